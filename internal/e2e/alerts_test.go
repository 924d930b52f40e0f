//go:build integration

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

const rulesFile = "deploy/prometheus/rules.yaml"

func projectText(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(Project(name))
	require.NoError(t, err)
	return string(data)
}

func TestAlertRulesPassPromtool(t *testing.T) {
	for _, args := range [][]string{
		{"check", "config", "--lint-fatal", Project("deploy/prometheus/prometheus.yaml")},
		{"test", "rules", Project("deploy/prometheus/rules_test.yaml")},
	} {
		out, err := exec.Command(Built(t, "tools/promtool"), args...).CombinedOutput()
		assert.NoError(t, err, "%s", out)
	}
}

func TestAlertsLinkToTheirRunbook(t *testing.T) {
	for rules, runbook := range map[string]string{rulesFile: "docs/alerts.md", jobRulesFile: "docs/workloads.md"} {
		var file struct {
			Groups []struct {
				Rules []struct {
					Alert       string
					Annotations struct {
						Runbook string `yaml:"runbook_url"`
					}
				}
			}
		}
		require.NoError(t, yaml.Unmarshal([]byte(projectText(t, rules)), &file))
		alerts := 0
		for _, group := range file.Groups {
			for _, rule := range group.Rules {
				if rule.Alert != "" {
					alerts++
					assert.Equal(t, runbook+"#"+strings.ToLower(rule.Alert), rule.Annotations.Runbook)
					assert.Contains(t, projectText(t, runbook), "# "+rule.Alert+"\n")
				}
			}
		}
		assert.Positive(t, alerts, rules)
	}
}

func TestEveryFaultHasOneAlertWhileItLasts(t *testing.T) {
	var series, firing strings.Builder
	for _, entry := range health.Catalog() {
		if entry.Effect == health.Advisory {
			continue
		}
		fmt.Fprintf(&series, "      - {series: 'hwaccel_fault{instance=\"n1\", hw_id=%[1]q, hwaccel_fault_reason=%[1]q}', values: 1x59}\n", entry.Reason)
		fmt.Fprintf(&firing, "{labels: '{reason=%q}', value: 1}, ", entry.Reason)
	}
	test := fmt.Sprintf(`
rule_files: [%q]
tests:
  - input_series:
      - {series: 'hwaccel_source_up{instance="n1"}', values: 1x70}
%s    promql_expr_test:
      - {eval_time: 16m, expr: &firing 'count by (reason) (ALERTS{alertstate="firing"})', exp_samples: &all [%s]}
      - {eval_time: 59m, expr: *firing, exp_samples: *all}
      - {eval_time: 60m, expr: *firing, exp_samples: []}
`, Project(rulesFile), &series, &firing)
	out, err := exec.Command(Built(t, "tools/promtool"), "test", "rules", WriteFile(t, "test.yaml", test)).CombinedOutput()
	assert.NoError(t, err, "%s", out)
}

// startAlerting runs Prometheus with the shipped rules, which then wait seconds instead of minutes.
func startAlerting(t *testing.T, config string) *Prometheus {
	t.Helper()
	rules := regexp.MustCompile(`(?m)(^ +for: \d+|max_over_time\(\w+_(?:watts|ratio)\[1)m`).ReplaceAllString(projectText(t, rulesFile), "${1}s")
	return StartPrometheus(t, fmt.Sprintf("global: {evaluation_interval: 1s, scrape_interval: 2s}\nrule_files: [%q]\n%s", WriteFile(t, "rules.yaml", rules), config))
}

func namedNode(t *testing.T, name string) *demo.Node {
	t.Helper()
	node := demo.New(t)
	testkit.Write(t, node.Root, "-- etc/hostname --\n"+name+"\n")
	return node
}

// patient gives a slow machine time enough, so that it causes no fault of its own.
const patient = "receivers: {hwaccel: {collection_interval: 1s, initial_delay: 0s, timeout: 1m}}"

func pushFrom(t *testing.T, node *demo.Node, prometheus *Prometheus, configs ...string) *Process {
	t.Helper()
	return StartCollector(t, append([]string{node.Config(), patient, ShipMetrics(prometheus.OTLP())}, configs...)...)
}

// trainingPod returns the config for a node that needs eight GPUs, and has a pod on them.
func trainingPod(t *testing.T, node *demo.Node) string {
	t.Helper()
	var ids []string
	for _, gpu := range node.Scenario.GPUs {
		ids = append(ids, gpu.UUID)
	}
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "trainer", "main", "nvidia.com/gpu", ids...))
	return fmt.Sprintf("receivers: {hwaccel: {requirements: {train: {count: 8}}, workloads: {kubelet_socket: %q, label_devices: true}}}", kubelet.Socket)
}

// breakEverything gives each GPU, and most ports, a fault of its own.
func breakEverything(t *testing.T, node *demo.Node) {
	t.Helper()
	node.Change(t, func(s *fakenvml.Scenario) {
		g := s.GPUs
		g[0].Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.Lost}}
		g[1].Xids, g[1].PCIe.Replays = []int64{119}, 500
		g[2].ECC.Uncorrected, g[2].Remapped.Pending = 1, true
		g[3].Links[1].CRCErrors, g[3].Fabric.State = 500, 1
		g[4].ThrottleMask = 0x80
		g[5].PCIe.Width, g[5].Links[0].State = 8, fakenvml.LinkDown
		g[6].Utilization, g[6].MemoryBus, g[6].Milliwatts = 100, 0, 130_000
		g[7].Clocks.Graphics = 1100
	})
	node.WritePort(t, "mlx5_4", "state", "1: DOWN")
	node.WritePort(t, "mlx5_3", "rate", "200 Gb/sec (4X HDR)")
	node.WritePort(t, "mlx5_5", "counters/link_downed", "20")
	node.WritePort(t, "mlx5_6", "counters/symbol_error", "65535")
	node.WritePort(t, "mlx5_9", "hw_counters/local_ack_timeout_err", "90000")
}

// lookSuspicious makes the changes that must raise no alert.
func lookSuspicious(t *testing.T, node *demo.Node) {
	t.Helper()
	node.Change(t, func(s *fakenvml.Scenario) {
		g := s.GPUs
		g[0].Xids = []int64{13, 31, 43, 45}
		g[1].Utilization, g[1].Milliwatts, g[1].Clocks.Graphics, g[1].PCIe.Generation = 0, 70_000, 345, 1
		g[2].ThrottleMask, g[2].ECC.Corrected = 0x04, 900
		g[3].Links[0].State = fakenvml.LinkAsleep
		g[4].MIG = []fakenvml.Instance{{UUID: "MIG-a", Profile: "3g.40gb", GPUInstance: 1, Memory: fakenvml.Memory{Total: 40 << 30, Used: 1 << 30}}}
	})
	node.WritePort(t, "mlx5_0", "counters/port_xmit_wait", "4000000000")
}

// awaitAlerts waits until just these alerts fire, each given as its name, device and reason.
func awaitAlerts(t *testing.T, prometheus *Prometheus, selector string, want ...string) {
	t.Helper()
	var firing []string
	slices.Sort(want)
	defer func() { assert.Equal(t, want, firing, selector) }()
	Until(t, "the right alerts fire", func() bool {
		firing = nil
		for _, s := range prometheus.Query(`ALERTS{alertstate="firing",` + selector + `}`) {
			firing = append(firing, strings.Join(strings.Fields(s.Labels["alertname"]+" "+s.Labels["hw_name"]+" "+s.Labels["reason"]), " "))
		}
		slices.Sort(firing)
		return slices.Equal(want, firing)
	})
}

// assertAlertsExplain checks what the alerts of the sick node say.
func assertAlertsExplain(t *testing.T, prometheus *Prometheus) {
	t.Helper()
	var response struct {
		Data struct {
			Alerts []struct {
				Labels      map[string]string
				Annotations struct{ Summary, Description, Action, Affected string }
			}
		}
	}
	_, body := Get(prometheus.URL + "/api/v1/alerts")
	require.NoError(t, json.Unmarshal([]byte(body), &response))
	var summaries []string
	for _, alert := range response.Data.Alerts {
		if alert.Labels["instance"] != "sick" {
			continue
		}
		reason, says := alert.Labels["reason"], alert.Annotations
		summaries = append(summaries, says.Summary)
		assert.Contains(t, says.Summary, "sick", reason)
		assert.Contains(t, says.Summary, alert.Labels["hw_name"], reason)
		assert.Equal(t, "pod ml/trainer", says.Affected, reason)
		assert.NotEmpty(t, says.Description, reason)
		assert.NotEmpty(t, says.Action, reason)
		if entry, isFault := health.Lookup(model.Fault(reason)); isFault {
			assert.Equal(t, entry.Meaning+".", says.Description)
			assert.Equal(t, entry.Action+".", says.Action)
		}
	}
	assert.Contains(t, summaries, "gpu0 on sick is missing: lost")
	assert.Contains(t, summaries, "gpu4 on sick is slowed by heat or its power supply: hardware_slowdown, hw_power_brake")
	assert.Contains(t, strings.Join(summaries, "\n"), "sick is unhealthy: gpu0 lost")
}

func TestAlertsFireOnInjectedFaults(t *testing.T) {
	address := FreeAddress(t)
	prometheus := startAlerting(t, fmt.Sprintf(`
scrape_configs:
  - job_name: scraped
    honor_labels: true
    static_configs: [{targets: [%q]}]
    metric_relabel_configs: [{target_label: job, replacement: scraped}]`, address))
	sick, healthy, rebooted := namedNode(t, "sick"), namedNode(t, "healthy"), namedNode(t, "rebooted")
	for file, text := range map[string]string{"state": "1: DOWN", "phys_state": "2: Polling", "counters/link_downed": "0", "counters/port_rcv_data": "0"} {
		healthy.WritePort(t, "mlx5_1", file, text) // never cabled
	}
	pushFrom(t, sick, prometheus, trainingPod(t, sick), fmt.Sprintf(`
receivers: {hwaccel: {staleness_markers: true}}
exporters: {prometheus: {endpoint: %q, without_scope_info: true}}
service: {pipelines: {metrics: {exporters: [otlp_http, prometheus]}}}`, address))
	pushFrom(t, healthy, prometheus, trainingPod(t, healthy))
	beforeReboot, dying := pushFrom(t, rebooted, prometheus), pushFrom(t, namedNode(t, "dead"), prometheus)
	prometheus.Await(`count(hwaccel:accelerators:count == 8) == 5`)
	dying.Stop()
	beforeReboot.Stop()

	breakEverything(t, sick)
	lookSuspicious(t, healthy)
	rebooted.Change(t, func(s *fakenvml.Scenario) { s.GPUs = s.GPUs[:7] })
	pushFrom(t, rebooted, prometheus)
	// These are judged over a window, or wait for a reset, and outlast the test.
	lasting := []string{
		"HwaccelNodeUnhealthy unhealthy",
		"HwaccelNodeNotFit requirement_unmet",
		"HwaccelFatalDriverError gpu1 fatal_error",
		"HwaccelInterconnectDegraded gpu3 link_errors",
		"HwaccelPortFlappingOrDirty mlx5_5 port_flapping",
		"HwaccelPortFlappingOrDirty mlx5_5 port_keeps_dropping",
		"HwaccelPortFlappingOrDirty mlx5_6 port_errors",
		"HwaccelPortFlappingOrDirty mlx5_9 port_timeouts",
		"HwaccelPCIeDegraded gpu1 pcie_errors",
	}
	passing := []string{
		"HwaccelDeviceMissing gpu0 lost",
		"HwaccelMemoryFailing gpu2 remap_pending",
		"HwaccelInterconnectDegraded gpu5 links_down",
		"HwaccelInterconnectDegraded gpu3 fabric_unhealthy",
		"HwaccelPortDownOrSlow mlx5_4 port_down",
		"HwaccelPortDownOrSlow mlx5_3 port_slow",
		"HwaccelPortFlappingOrDirty mlx5_6 counter_saturated",
		"HwaccelSlowdown gpu4 hardware_slowdown",
		"HwaccelPCIeDegraded gpu5 pcie_width",
		"HwaccelJobStalled gpu6 busy_at_low_power",
		"HwaccelJobStalled gpu7 straggler",
	}
	ways := []string{`instance="sick",job="hwaccel"`, `instance="sick",job="scraped"`}
	for _, way := range ways {
		awaitAlerts(t, prometheus, way, slices.Concat(lasting, passing)...)
	}
	assert.Len(t, prometheus.Query(`ALERTS{alertname="HwaccelJobStalled",k8s_namespace_name="ml",k8s_pod_name="trainer"}`), 4)
	assertAlertsExplain(t, prometheus)
	awaitAlerts(t, prometheus, `instance="rebooted"`, "HwaccelDeviceMissing fewer_accelerators")

	sick.Change(t, func(s *fakenvml.Scenario) {
		g := s.GPUs
		g[0].Faults, g[2].Remapped.Pending, g[5].Links[0].State, g[3].Fabric.State = nil, false, fakenvml.LinkUp, 3
		g[4].ThrottleMask, g[5].PCIe.Width, g[6].Milliwatts, g[7].Clocks.Graphics = 0, 16, 650_000, 1980
	})
	sick.WritePort(t, "mlx5_4", "state", "4: ACTIVE")
	sick.WritePort(t, "mlx5_3", "rate", "400 Gb/sec (4X NDR)")
	sick.WritePort(t, "mlx5_6", "counters/symbol_error", "0")
	for _, way := range ways {
		// The count outlasts the remap, and the driver asks for no recovery.
		awaitAlerts(t, prometheus, way, append(lasting, "HwaccelOtherFault gpu2 contained_errors")...)
	}

	rebooted.Change(t, func(s *fakenvml.Scenario) {
		s.Driver, s.Faults = "595.80", fakenvml.Faults{fakenvml.Init: {Return: fakenvml.DriverNotLoaded}}
	})
	prometheus.Await(`ALERTS{instance="rebooted", alertstate="firing", alertname="HwaccelNodeNotFit", reason="source_down"}`)
	prometheus.Await(`ALERTS{instance="rebooted", alertstate="firing", alertname="HwaccelNodeUnknown"}`)
	prometheus.Await(`ALERTS{instance="rebooted", alertstate="firing", alertname="HwaccelAcceleratorUnreadable", reason="driver_silent"}`)
	awaitAlerts(t, prometheus, `instance="dead"`, "HwaccelNodeNotFit silent")

	assert.Len(t, prometheus.Query(`hwaccel_driver_errors_total{instance="healthy"}`), 4, "its near misses arrived")
	assert.Empty(t, prometheus.Query(`last_over_time(ALERTS{instance="healthy"}[1h])`), "not even pending, at any time")
	assert.NotContains(t, prometheus.Log(), "Evaluating rule failed")
	assert.NotContains(t, prometheus.Log(), "Expanding alert template failed")
}

func TestOneECCErrorIsOnePageThatEndsWithItsFault(t *testing.T) {
	prometheus, node, state := startAlerting(t, ""), namedNode(t, "ecc"), t.TempDir()
	node.Boot(t, "first")
	pushFrom(t, node, prometheus, fmt.Sprintf("receivers: {hwaccel: {state_directory: %q}}", state))
	prometheus.Await(`hwaccel_node_status{hwaccel_node_state="healthy"} == 1`)
	inGPU2 := func(change func(*fakenvml.GPU)) { node.Change(t, func(s *fakenvml.Scenario) { change(&s.GPUs[2]) }) }

	inGPU2(func(g *fakenvml.GPU) {
		g.Xids, g.Recovery, g.ECC.Uncorrected = []int64{48, 95}, 1, 1
		g.Remapped = &fakenvml.Repairs{Uncorrected: 1, Pending: true}
	})
	awaitAlerts(t, prometheus, `instance="ecc"`, "HwaccelNodeUnhealthy unhealthy", "HwaccelFatalDriverError gpu2 fatal_error")

	inGPU2(func(g *fakenvml.GPU) { g.Recovery, g.ECC.Uncorrected, g.Remapped.Pending = 0, 0, false })
	prometheus.Await(`absent(hwaccel:verdict:info{reason="remap_pending"})`)
	out, err := exec.Command(Built(t, "hwaccel"), "clear", "gpu2", "--state-directory", state).CombinedOutput()
	require.NoError(t, err, "%s", out)
	awaitAlerts(t, prometheus, `instance="ecc"`)
	assert.Len(t, prometheus.Query(`last_over_time(ALERTS{severity="critical"}[1h])`), 1)
}

// rightlyRaised holds the reasons that follow from what a capture lacks, or from its machine's past.
var rightlyRaised = map[string]string{
	// These have a GPU on the bus, and none of its driver's files.
	"ghw/desktop-radeon-sata": "unknown|no_driver",
	"ghw/laptop-i915-nvme":    "unknown",
	"ghw/vm-fake-accel":       "unknown",
	"ghw/vm-nvidia-p100":      "unknown",
	// One port has gone down 255 times or more.
	"gpud/sys-class-infiniband-h100": "counter_saturated",
	// Idle time and energy stand still in a capture, as on a GPU that is busy at no power.
	"lact/intel-a380-i915": "busy_at_low_power",
	"lact/intel-b580":      "busy_at_low_power",
}

func TestHealthyMachinesRaiseNoAlert(t *testing.T) {
	prometheus := startAlerting(t, "")
	for i, machine := range fleet.Healthy() {
		t.Run(machine.Name, func(t *testing.T) {
			node, instance := machine.Create(t), fmt.Sprint("machine-", i)
			cmd := CollectorCommand(t,
				"receivers:\n  hwaccel:\n    "+strings.ReplaceAll(node.Settings(), "\n", "\n    "), patient, ShipMetrics(prometheus.OTLP()),
				fmt.Sprintf(`
processors: {resource: {attributes: [{key: service.instance.id, value: %s, action: upsert}]}}
service: {pipelines: {metrics: {processors: [resource]}}}`, instance))
			cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
			Start(t, cmd)
			// By then the rules have run to their end on at least two reports.
			prometheus.Await(fmt.Sprintf(`changes(hwaccel:last_report:timestamp_seconds{instance=%q}[1h]) >= 2`, instance))
			raised := fmt.Sprintf(`last_over_time(ALERTS{instance=%q, reason!~%q}[1h])`, instance, cmp.Or(rightlyRaised[machine.Name], "none"))
			assert.Empty(t, prometheus.Query(raised), "not even pending")
		})
	}
}
