package workload

import (
	"fmt"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// In public run logs, a job in progress waited for a peer for at most 3 scrapes of 15 to 20 s, and a hang
// lasted 16. Both limits are needed: a short interval fits many scrapes in a wait, and a long one rests on one sample.
const hangSeconds, hangScrapes = 120, 4

// FollowStall adds an interval to an allocation's stall. An interval in an unknown state neither ends a stall nor adds to it.
func FollowStall(s model.Stall, state model.WorkloadState, seconds float64) model.Stall {
	switch state {
	case model.WorkloadUnknown:
	case model.WorkloadStalled:
		s.Seconds, s.Scrapes = s.Seconds+seconds, s.Scrapes+1
	default:
		s.Seconds, s.Scrapes = 0, 0
	}
	if isHanging(s) {
		s.LongestHang = max(s.LongestHang, s.Seconds)
	}
	return s
}

func isHanging(s model.Stall) bool { return s.Seconds >= hangSeconds && s.Scrapes >= hangScrapes }

// explainHang is empty if a job has not hung. lasts says whether it hung when it was last seen.
func explainHang(j *model.Job) (finding string, lasts bool) {
	var names []string
	longest := 0.0
	for i := range j.Allocations {
		if h := &j.Allocations[i]; h.Stall.LongestHang > 0 {
			names, longest, lasts = append(names, h.Device.Name), max(longest, h.Stall.LongestHang), lasts || isHanging(h.Stall)
		}
	}
	if names == nil {
		return "", false
	}
	return fmt.Sprintf("For %s on end it kept %s busy with no arithmetic, memory or fabric work, as in a hang.", Duration(longest), listOf(names)), lasts
}
