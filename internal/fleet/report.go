// Package fleet reads many nodes' metrics, from Prometheus or from their own ports, and
// says which nodes are worst and what holds a job up. docs/alerts.md#hwaccel-fleet describes it.
package fleet

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// Source is Prometheus, or the nodes' ports.
type Source interface {
	// read returns every node or, given a job's id, at least that job's nodes.
	read(ctx context.Context, job string) (*reading, error)
}

type reading struct {
	time    time.Time
	reports []*report
	// unreached names the silent nodes whose jobs are not known.
	unreached []string
	// hangStart and settled come from the alert rules. The latter has the culprits that the alert names.
	hangStart time.Time
	settled   prom.Vector
}

// report is the latest that one node has sent.
type report struct {
	name string
	// silence says why there is no report.
	silence  string
	state    model.NodeState
	since    time.Time
	faults   []fault
	causes   map[fault]bool
	silenced []fault
	// devices has whatever a series names by hw_id, so partitions and ports too.
	devices     map[string]*device
	adapters    []version
	allocations []allocation
	// recent has the allocations of the last 15 minutes, where the source remembers.
	recent        []allocation
	usage         []usage
	ownersUnknown bool
	privateJobs   bool
}

func newReport(name string) *report {
	return &report{name: name, causes: map[fault]bool{}, devices: map[string]*device{}}
}

type fault struct{ id, device, reason string }

type device struct {
	isAccelerator, asleep, braked                     bool
	name, model, vendor, driver, firmware             string
	load, memory, memoryBus, watts, wattsLimit, clock model.Opt[float64]
	ports                                             []string
}

func (r *report) device(id string) *device {
	if r.devices[id] == nil {
		r.devices[id] = &device{}
	}
	return r.devices[id]
}

// worker is a pod, or a Slurm job's part on one node.
type worker struct{ namespace, pod, slurmJob string }

type allocation struct {
	worker
	id, parent, device, model         string
	jobKind, jobName, user, arrayTask string
}

// job names the whole job, as the label workload of the alert rules does.
func (h *allocation) job() string {
	switch {
	case h.slurmJob != "":
		return "slurm/" + h.slurmJob
	case h.jobName != "":
		return h.namespace + "/" + h.jobKind + "/" + h.jobName
	}
	return h.namespace + "/" + h.pod
}

// usage is seconds in a state or, without a state, joules.
type usage struct {
	worker
	state string
	value float64
}

// sample is one value of a series, whose labels are made safe to show.
type sample struct{ *prom.Sample }

func (s sample) label(name prom.LabelName) string { return text.Clean(string(s.Metric[name])) }

func (s sample) value() model.Opt[float64] {
	v := float64(s.Value)
	return model.When(v, !math.IsNaN(v) && !math.IsInf(v, 0))
}

// time is the value as a Unix time.
func (s sample) time() time.Time {
	if seconds, known := s.value().Get(); known && seconds > 0 && seconds < math.MaxUint32 {
		return time.UnixMilli(int64(seconds * 1000)).UTC()
	}
	return time.Time{}
}

func (s sample) fault() fault {
	return fault{s.label("hw_id"), s.label("hw_name"), s.label("hwaccel_fault_reason")}
}

func (s sample) worker() worker {
	return worker{s.label("k8s_namespace_name"), s.label("k8s_pod_name"), s.label("slurm_job_id")}
}

var acceleratorName = regexp.MustCompile(`^[gnt]pu\d+$`)

// appendAllocation leaves out the allocations of ports.
func appendAllocation(list []allocation, s sample) []allocation {
	h := allocation{
		worker: s.worker(), id: s.label("hw_id"), parent: s.label("hw_parent"), device: s.label("hw_name"), model: s.label("hw_model"),
		jobKind: s.label("hwaccel_workload_job_kind"), jobName: s.label("hwaccel_workload_job_name"), user: s.label("slurm_job_user"),
	}
	if array := s.label("slurm_array_job_id"); array != "" {
		h.arrayTask = array + "_" + s.label("slurm_array_task_id")
	}
	if !acceleratorName.MatchString(h.device) {
		return list
	}
	return append(list, h)
}

// metric says how to ask for a metric, and where its samples go.
type metric struct {
	name string
	// Only the series whose label has one of the values, which | separates, are taken.
	label  prom.LabelName
	values string
	// by lists the labels that add reads. Series that agree in them are summed if summed is set.
	by     string
	summed bool
	// lasting is set if a series still holds after it has stopped, which spares Prometheus half of the work.
	lasting bool
	add     func(*report, sample)
}

func (m *metric) takes(s *prom.Sample) bool {
	return m.label == "" || strings.Contains("|"+m.values+"|", "|"+string(s.Metric[m.label])+"|")
}

func onDevice(set func(*device, sample)) func(*report, sample) {
	return func(r *report, s sample) { set(r.device(s.label("hw_id")), s) }
}

const (
	workerLabels     = "k8s_namespace_name, k8s_pod_name, slurm_job_id"
	allocationLabels = workerLabels + ", hw_id, hw_parent, hw_name, hw_model, hwaccel_workload_job_kind, hwaccel_workload_job_name, " +
		"slurm_job_user, slurm_array_job_id, slurm_array_task_id"
	faultLabels = "hw_id, hw_name, hwaccel_fault_reason"
)

var commonMetrics = []metric{
	{name: "hwaccel_node_status", by: "hwaccel_node_state", add: func(r *report, s sample) {
		if s.Value == 1 {
			r.state = model.NodeState(s.label("hwaccel_node_state"))
		}
	}},
	{name: "hwaccel_fault", by: faultLabels, add: func(r *report, s sample) { r.faults = append(r.faults, s.fault()) }},
	{name: "hwaccel_silence_end_time_seconds", by: faultLabels, add: func(r *report, s sample) { r.silenced = append(r.silenced, s.fault()) }},
	{name: "hwaccel_workload_info", by: allocationLabels, add: func(r *report, s sample) { r.allocations = appendAllocation(r.allocations, s) }},
	{name: "hwaccel_accelerator_info", by: "hw_id, hw_name, hw_model, hw_vendor, hw_driver_version, hw_firmware_version", add: onDevice(func(d *device, s sample) {
		d.isAccelerator, d.name, d.model, d.vendor = true, s.label("hw_name"), s.label("hw_model"), s.label("hw_vendor")
		d.driver, d.firmware = s.label("hw_driver_version"), s.label("hw_firmware_version")
	})},
	{name: "hw_gpu_utilization_ratio", label: "hw_gpu_task", values: "general", by: "hw_id", add: onDevice(func(d *device, s sample) { d.load = s.value() })},
	{name: "hw_gpu_memory_usage_bytes", by: "hw_id", add: onDevice(func(d *device, s sample) { d.memory = s.value() })},
	{name: "hwaccel_source_up", label: "hwaccel_source_name", values: "kubelet|slurm", by: "hwaccel_source_name", add: func(r *report, s sample) {
		r.ownersUnknown = r.ownersUnknown || s.Value == 0
	}},
}

var nodeMetrics = []metric{
	{name: "target_info", label: "hwaccel_workload_private", values: "true", add: func(r *report, _ sample) { r.privateJobs = true }},
	{name: "hwaccel_node_status_start_time_seconds", add: func(r *report, s sample) { r.since = s.time() }},
	{name: "hwaccel_node_cause", by: faultLabels, add: func(r *report, s sample) { r.causes[s.fault()] = true }},
	{name: "hwaccel_accelerator_asleep", by: "hw_id", add: onDevice(func(d *device, s sample) { d.asleep = s.Value == 1 })},
	{name: "hwaccel_link_info", label: "hw_parent", values: "", by: "hw_model, hw_firmware_version", add: func(r *report, s sample) {
		r.adapters = append(r.adapters, version{component{s.label("hw_model"), "adapter firmware"}, s.label("hw_firmware_version")})
	}},
}

var jobMetrics = []metric{
	{name: "hwaccel_memory_bus_utilization_ratio", by: "hw_id", add: onDevice(func(d *device, s sample) { d.memoryBus = s.value() })},
	{name: "hw_power_watts", by: "hw_id", add: onDevice(func(d *device, s sample) { d.watts = s.value() })},
	{name: "hwaccel_power_limit_watts", label: "hw_limit_type", values: "enforced", by: "hw_id", add: onDevice(func(d *device, s sample) { d.wattsLimit = s.value() })},
	{name: "hwaccel_clock_current_hertz", label: "hwaccel_clock_domain", values: "graphics", by: "hw_id", add: onDevice(func(d *device, s sample) { d.clock = s.value() })},
	{
		name: "hwaccel_throttle_active", label: "hwaccel_throttle_reason", values: "thermal|hw_slowdown|hw_thermal|hw_power_brake", by: "hw_id",
		add: onDevice(func(d *device, s sample) { d.braked = d.braked || s.Value == 1 }),
	},
	{
		name: "hwaccel_affinity_info", label: "hwaccel_affinity_preferred", values: "true", by: "hw_id, hwaccel_nic_id", lasting: true,
		add: onDevice(func(d *device, s sample) { d.ports = append(d.ports, s.label("hwaccel_nic_id")) }),
	},
	{name: "hwaccel_workload_time_seconds_total", by: workerLabels + ", hwaccel_workload_state", summed: true, lasting: true, add: addUsage},
	{name: "hwaccel_workload_energy_joules_total", by: workerLabels, summed: true, lasting: true, add: addUsage},
}

// addUsage leaves out a value that no job reaches, since a sum of such may be infinite, which JSON cannot hold.
func addUsage(r *report, s sample) {
	if value, known := s.value().Get(); known && math.Abs(value) < math.MaxInt64 {
		r.usage = append(r.usage, usage{s.worker(), s.label("hwaccel_workload_state"), value})
	}
}

func metricsFor(job string) []metric {
	if job == "" {
		return slices.Concat(commonMetrics, nodeMetrics)
	}
	return slices.Concat(commonMetrics, jobMetrics)
}
