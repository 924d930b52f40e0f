package hwaccelreceiver

import (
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
