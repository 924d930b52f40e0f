package hwaccelreceiver

import (
	"context"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// eventOptions collects the attributes that are left out when unknown.
type eventOptions []metadata.EventAttributeOption

func addKnown[T comparable](o *eventOptions, with func(T) metadata.EventAttributeOption, reading model.Opt[T]) {
	if value, known := reading.Get(); known {
		*o = append(*o, with(value))
	}
}

func (o *eventOptions) text(with func(string) metadata.EventAttributeOption, value string) {
	addKnown(o, with, model.When(value, value != ""))
}

// list converts to the generated methods' type for a list.
func (o *eventOptions) list(with func([]any) metadata.EventAttributeOption, values []string) {
	var list []any
	for _, value := range values {
		list = append(list, value)
	}
	if len(list) > 0 {
		*o = append(*o, with(list))
	}
}

// holders names the jobs on an event's device.
func holders(e *model.Event) (o eventOptions) {
	var pods, jobs []string
	for _, w := range e.Workloads {
		if w.SlurmJob != "" {
			jobs = append(jobs, w.SlurmJob)
		} else {
			pods = append(pods, w.Namespace+"/"+w.Pod)
		}
	}
	o.list(metadata.WithHwaccelWorkloadPodsEventAttribute, pods)
	o.list(metadata.WithHwaccelWorkloadSlurmJobsEventAttribute, jobs)
	return o
}

func (r eventRecorder) recordJobEnd(ts pcommon.Timestamp, j *model.Job) {
	var o eventOptions
	o.text(metadata.WithK8sNamespaceNameEventAttribute, j.Workload.Namespace)
	o.text(metadata.WithK8sPodNameEventAttribute, j.Workload.Pod)
	o.text(metadata.WithK8sPodUIDEventAttribute, j.Owner.PodUID)
	o.text(metadata.WithSlurmJobIDEventAttribute, j.Workload.SlurmJob)
	o.text(metadata.WithSlurmJobUserEventAttribute, j.Owner.User)
	o.text(metadata.WithSlurmJobAccountEventAttribute, j.Owner.Account)
	o.list(metadata.WithHwaccelWorkloadDevicesEventAttribute, workload.DeviceNames(j))
	o.list(metadata.WithHwaccelWorkloadErrorsEventAttribute, j.Errors)
	addKnown(&o, metadata.WithHwaccelWorkloadJoulesEventAttribute, j.Total.Joules)
	addKnown(&o, metadata.WithHwaccelWorkloadMeanLoadEventAttribute, j.Load)
	addKnown(&o, metadata.WithHwaccelWorkloadPeakMemoryEventAttribute, j.PeakMemory)
	seconds := map[string]any{}
	for _, state := range model.WorkloadStates {
		seconds[string(state)] = j.Total.In(state).Seconds
	}
	r.lb.RecordHwaccelWorkloadEndedEvent(context.Background(), ts, seconds, o...)
}
