package state

import (
	"reflect"
	"slices"
	"time"
)

// Changed reports whether two states differ in more than when an unchanged
// reading was last seen. Those times move on by themselves on a healthy machine,
// and so do the workloads' totals, which count only every few minutes.
func Changed(a, b State) bool { return !reflect.DeepEqual(a.undated(), b.undated()) }

func (s State) undated() State {
	s.Accelerators, s.Ports, s.Disks = undated(s.Accelerators), undated(s.Ports), undated(s.Disks)
	s.Usage = checkpoint(s.Usage)
	s.Hosts = undated(s.Hosts)
	return s
}

func undated[I any](records []Record[I]) []Record[I] {
	records = slices.Clone(records)
	for i := range records {
		h := &records[i].History
		h.Port.Seen, h.Trends = time.Time{}, slices.Clone(h.Trends)
		for j := range h.Trends {
			if trend := &h.Trends[j]; len(trend.Marks) > 0 {
				trend.Marks = slices.Clone(trend.Marks)
				trend.Marks[len(trend.Marks)-1].Time = time.Time{}
			}
		}
	}
	return records
}
