package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// tolerate makes each silenced fault of the node tolerated. That includes the faults of no device.
func (c *silencer) tolerate(faults []model.NodeFault, booting bool) {
	if len(c.inForce) == 0 {
		return
	}
	byDevice := map[string][]*model.ActiveFault{}
	for i := range faults {
		byDevice[faults[i].Device.ID] = append(byDevice[faults[i].Device.ID], &faults[i].ActiveFault)
	}
	for id, own := range byDevice {
		c.cover(id, own, booting)
	}
	for i := range faults {
		f := &faults[i]
		if f.Silenced() {
			f.Role = model.RoleTolerated
		} else if s := c.find(f.Device.ID, f.Reason); s != nil {
			// Evidence goes into a vendor's report, so it names no user.
			f.Evidence = strings.TrimSuffix(f.Evidence, ".") + ". It is worse than when it was silenced: " + strings.Join(worseSymptoms(s, &f.ActiveFault), ", ")
		}
	}
}

// endsWait reports whether the operator has just silenced the cause of an unhealthy verdict. The node then skips health.clear_after.
func (c *silencer) endsWait(faults []model.NodeFault, lastCause string, cfg config.Health) bool {
	for _, s := range c.list() {
		if !slices.Contains(c.requested, s.SilenceTerms) {
			continue
		}
		drained := func(f model.NodeFault) bool {
			return f.Silence == s.SilenceTerms && effectOf(f.Reason, cfg) != Tolerated
		}
		// A fault that comes and goes may be absent in this scrape.
		if slices.ContainsFunc(faults, drained) || lastCause == s.Device.Name+" "+string(s.Reason) {
			return true
		}
	}
	return false
}

// list returns the silences that are in force.
func (c *silencer) list() (silences []model.Silence) {
	for _, ofDevice := range c.inForce {
		for _, s := range ofDevice {
			silences = append(silences, *s)
		}
	}
	slices.SortFunc(silences, CompareSilences)
	return silences
}

// CompareSilences orders silences by their end, the soonest first.
func CompareSilences(a, b model.Silence) int {
	return cmp.Or(a.Until.Compare(b.Until), cmp.Compare(a.Device.ID, b.Device.ID), cmp.Compare(a.Reason, b.Reason))
}
