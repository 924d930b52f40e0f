package dcgm

import (
	"regexp"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// labeler makes dcgm-exporter's labels for one snapshot.
type labeler struct {
	cfg        Config
	rows       []row
	snapshot   *model.Snapshot
	soleOwners map[string]model.Workload
}

func newLabeler(cfg Config, rows []row, s *model.Snapshot) labeler {
	return labeler{cfg, rows, s, workload.SoleOwners(s.Assignments)}
}

// labels returns a set for each series of a GPU, or of one of its MIG instances.
func (l labeler) labels(g *gpu, partition *model.Partition) []pcommon.Map {
	common, id := l.gpuLabels(g), g.ID
	if partition != nil {
		instance, _ := partition.Instance.Get()
		setLabel(common, "GPU_I_PROFILE", partition.Profile)
		setLabel(common, "GPU_I_ID", strconv.Itoa(instance))
		id = partition.ID
	}
	var sets []pcommon.Map
	for _, owner := range l.owners(id) {
		labels := pcommon.NewMap()
		common.CopyTo(labels)
		setLabel(labels, "namespace", owner.Namespace)
		setLabel(labels, "pod", owner.Pod)
		setLabel(labels, "container", owner.Container)
		setLabel(labels, "hpc_job", owner.SlurmJob)
		l.addPodMetadata(labels, owner)
		sets = append(sets, labels)
	}
	return sets
}

func (l labeler) gpuLabels(g *gpu) pcommon.Map {
	labels := pcommon.NewMap()
	index, _ := g.Index.Or(model.Some(g.Number)).Get()
	setLabel(labels, "gpu", strconv.Itoa(index))
	setLabel(labels, "UUID", g.ID)
	setLabel(labels, "pci_bus_id", busID(g.PCI.Address))
	setLabel(labels, "device", "nvidia"+strconv.Itoa(index))
	setLabel(labels, "modelName", g.Model)
	for _, key := range hostnameLabels[l.cfg.HostnameLabel] {
		setLabel(labels, key, l.snapshot.Environment.Host.Name)
	}
	for _, r := range l.rows {
		if r.rowType == labelRow {
			setLabel(labels, r.name, r.asText(g))
		}
	}
	return labels
}

// asText formats a number as dcgm-exporter does in a label.
func (f field) asText(g *gpu) string {
	var r reading
	switch {
	case f.text != nil:
		return f.text(g)
	case f.ofGPU != nil:
		r = f.ofGPU(g)
	default:
		r = f.ofInstance(g.Memory, &g.Activity)
	}
	value, known := r.Get()
	switch {
	case !known:
		return ""
	case f.fractional:
		return strconv.FormatFloat(value, 'f', 6, 64)
	}
	return strconv.FormatInt(int64(value), 10)
}

// owners returns at least one, which is empty for a device that is free or shared.
func (l labeler) owners(id string) (owners []model.Workload) {
	for _, a := range l.snapshot.Assignments {
		if l.cfg.SharedOwners && a.Device.ID == id && !slices.Contains(owners, a.Workload) {
			owners = append(owners, a.Workload)
		}
	}
	if len(owners) == 0 {
		return []model.Workload{l.soleOwners[id]}
	}
	return owners
}

var notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

func (l labeler) addPodMetadata(labels pcommon.Map, owner model.Workload) {
	i := slices.IndexFunc(l.snapshot.Pods, func(p model.Pod) bool { return p.Namespace == owner.Namespace && p.Name == owner.Pod })
	if i < 0 {
		return
	}
	if l.cfg.PodUID {
		setLabel(labels, "pod_uid", l.snapshot.Pods[i].UID)
	}
	for _, label := range l.snapshot.Pods[i].Labels {
		// A pod label must not override the labels that identify the pod or the node.
		key := notInLabelName.ReplaceAllString(label.Key, "_")
		if _, taken := labels.Get(key); l.cfg.PodLabels && !taken && !slices.Contains(reservedLabels, key) {
			setLabel(labels, key, label.Value)
		}
	}
}

// reservedLabels are used by Prometheus, the chart's PodMonitor or our other series.
var reservedLabels = []string{
	"job", "instance", "node", "Hostname", "hostname", "container", "hpc_job", "pod_uid", "GPU_I_ID", "GPU_I_PROFILE", "xid", "clock_event",
}

func setLabel(labels pcommon.Map, key, value string) {
	if value != "" {
		labels.PutStr(key, value)
	}
}
