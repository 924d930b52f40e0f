package health

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

var (
	// worseThanAReset are the faults that come with an Xid, and that a reset does not cure.
	worseThanAReset = []model.Fault{model.FaultLost, model.FaultRemapFailed, "memory_unrepairable"}
	needsAReset     = append([]model.Fault{model.FaultFatalError, model.FaultResetRequired}, worseThanAReset...)
)

// addFollowers names, in the evidence of each fault, those that follow from it.
func addFollowers(faults []model.NodeFault) {
	for i := range faults {
		cause := &faults[i]
		if slices.ContainsFunc(faults, func(f model.NodeFault) bool { return follows(cause, &f) }) {
			continue
		}
		var followers []string
		for j := range faults {
			if follows(&faults[j], cause) {
				followers = append(followers, string(faults[j].Reason))
			}
		}
		if len(followers) > 0 {
			cause.Evidence = strings.TrimSuffix(cause.Evidence, ".") + ". It explains " + strings.Join(followers, ", ")
		}
	}
}

func follows(f, cause *model.NodeFault) bool {
	return f.Device.ID == cause.Device.ID && slices.Contains(ruleOf(f.Reason).FollowsFrom, cause.Reason)
}
