package store

import (
	"reflect"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/identity"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// Changed reports whether the state file needs a write. It ignores the times at which unchanged
// readings were last seen, which advance on a healthy machine too. The workloads' totals
// count as a change only every few minutes.
func Changed(a, b State) bool {
	return !workload.SameCheckpoint(a.Usage, b.Usage) || !reflect.DeepEqual(a.withoutTimestamps(), b.withoutTimestamps())
}

func (s State) withoutTimestamps() State {
	s.Accelerators, s.Ports, s.Disks = withoutTimestamps(s.Accelerators), withoutTimestamps(s.Ports), withoutTimestamps(s.Disks)
	s.Usage = model.Usage{}
	s.Hosts, s.Drivers, s.Switches = withoutTimestamps(s.Hosts), withoutTimestamps(s.Drivers), withoutTimestamps(s.Switches)
	s.Arrays, s.FileSystems = withoutTimestamps(s.Arrays), withoutTimestamps(s.FileSystems)
	return s
}

func withoutTimestamps[I any](records []identity.Record[I]) []identity.Record[I] {
	records = slices.Clone(records)
	for i := range records {
		h := &records[i].History
		h.Port.Seen, h.Trends = time.Time{}, slices.Clone(h.Trends)
		for j := range h.Trends {
			trend := &h.Trends[j]
			if trend.Seconds > 0 {
				trend.Time = time.Time{}
			}
			if len(trend.Marks) > 0 {
				trend.Marks = slices.Clone(trend.Marks)
				trend.Marks[len(trend.Marks)-1].Time = time.Time{}
			}
		}
	}
	return records
}
