package hwaccelreceiver

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// owner adds the attributes that name a workload on its counters: k8s.namespace.name, k8s.pod.name,
// k8s.container.name, slurm.job.id, slurm.job.user and slurm.job.account. The rules for usage sum by these.
func (o options) owner(w model.Workload, owner *model.Owner) options {
	return o.text(metadata.WithK8sNamespaceNameMetricAttribute, w.Namespace).
		text(metadata.WithK8sPodNameMetricAttribute, w.Pod).
		text(metadata.WithK8sContainerNameMetricAttribute, w.Container).
		text(metadata.WithSlurmJobIDMetricAttribute, w.SlurmJob).
		text(metadata.WithSlurmJobUserMetricAttribute, owner.User).
		text(metadata.WithSlurmJobAccountMetricAttribute, owner.Account)
}

// ownerDetails adds what may change while a device is held. Only hwaccel.workload.info
// has these, since a change would start a counter's series anew.
func (o options) ownerDetails(owner *model.Owner) options {
	return o.text(metadata.WithK8sPodUIDMetricAttribute, owner.PodUID).
		text(metadata.WithHwaccelWorkloadJobKindMetricAttribute, owner.JobKind).
		text(metadata.WithHwaccelWorkloadJobNameMetricAttribute, owner.JobName).
		text(metadata.WithSlurmArrayJobIDMetricAttribute, owner.ArrayJob).
		text(metadata.WithSlurmArrayTaskIDMetricAttribute, owner.ArrayTask).
		text(metadata.WithSlurmStepIDMetricAttribute, owner.Step).
		text(metadata.WithSlurmTaskIDMetricAttribute, owner.Task)
}

// podLabelPrefix is that of the semantic conventions.
const podLabelPrefix = "k8s.pod.label."

// podLabels adds the labels that workloads.pod_labels selects.
func (o options) podLabels(owner *model.Owner) options {
	for _, label := range owner.Labels {
		o = append(slices.Clip(o), metadata.WithAttribute(podLabelPrefix+label.Key, label.Value))
	}
	return o
}

func (r recorder) recordWorkloadHosts(hosts []model.WorkloadHost) {
	for _, h := range hosts {
		who := options{}.owner(h.Workload, &model.Owner{})
		if seconds, known := h.CPUSeconds.Get(); known {
			r.mb.RecordHwaccelWorkloadCPUTimeDataPoint(r.ts, seconds, who...)
		}
		if seconds, known := h.ThrottledSeconds.Get(); known {
			r.mb.RecordHwaccelWorkloadCPUThrottledTimeDataPoint(r.ts, seconds, who...)
		}
		if kills, known := h.OOMKills.Get(); known {
			r.mb.RecordHwaccelWorkloadOomKillsDataPoint(r.ts, kills, who...)
		}
		r.recordWorkloadPressure(h.CPUPressure, metadata.AttributeHwaccelPressureResourceCPU, who)
		r.recordWorkloadPressure(h.IOPressure, metadata.AttributeHwaccelPressureResourceIo, who)
		r.recordWorkloadPressure(h.MemoryPressure, metadata.AttributeHwaccelPressureResourceMemory, who)
	}
}

func (r recorder) recordWorkloadPressure(pressure model.Opt[float64], resource metadata.AttributeHwaccelPressureResource, who options) {
	if seconds, known := pressure.Get(); known {
		r.mb.RecordHwaccelWorkloadPressureTimeDataPoint(r.ts, seconds, resource, who...)
	}
}
