package hwaccelreceiver

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// workloadLabels holds each device's sole owner, by hw.id.
type workloadLabels map[string]model.Workload

// addTo puts a device's owner on a point of that device, or of one of its
// links or unclaimed partitions. The workloads' own metrics already name theirs.
func (owners workloadLabels) addTo(metric pmetric.Metric, point pmetric.NumberDataPoint) {
	if len(owners) == 0 || strings.HasPrefix(metric.Name(), "hwaccel.workload.") {
		return
	}
	attributes := point.Attributes()
	owner, owned := owners[stringAttribute(attributes, "hw.id")]
	if !owned {
		owner = owners[stringAttribute(attributes, "hw.parent")]
	}
	putIfNotEmpty(attributes, "k8s.namespace.name", owner.Namespace)
	putIfNotEmpty(attributes, "k8s.pod.name", owner.Pod)
	putIfNotEmpty(attributes, "k8s.container.name", owner.Container)
	putIfNotEmpty(attributes, "slurm.job.id", owner.SlurmJob)
}

func stringAttribute(attributes pcommon.Map, key string) string {
	if value, ok := attributes.Get(key); ok {
		return value.Str()
	}
	return ""
}

func putIfNotEmpty(attributes pcommon.Map, key, value string) {
	if value != "" {
		attributes.PutStr(key, value)
	}
}
