// Package store keeps what outlasts a restart. Each stage of a scrape owns a part of the [State].
package store

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/boot"
	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/identity"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// State is all that is remembered, as one value that can be stored. A slice in
// it is replaced and never changed, so a copy stays as it was.
type State struct {
	BootID string `json:"boot_id"`
	// BootTime is when the machine booted, by the clock that the other times are on.
	BootTime time.Time `json:"boot_time,omitzero"`
	// Since is when watching began in this boot. Older driver errors send no event.
	Since time.Time `json:"since"`
	// DoneRequests holds the ids of the requests that have been carried out, until their files are gone.
	DoneRequests []string `json:"done_requests,omitempty"`

	identity.Records
	xid.Counts
	health.Past
	workload.Ledger
}

// IsOfBoot is false where the boot is unknown.
func (s *State) IsOfBoot(bootID string) bool { return bootID != "" && s.BootID == bootID }

// Resume returns what is still valid of a stored state. A reboot renames devices, resets them and empties the kernel
// log. So it leaves only the devices that the node should have, the offenses, the silences and the results of tests.
func Resume(stored State, bootID string, now time.Time) State {
	// Release 0.1.0 stored the mounts, and not which disks they need.
	stored.ChangeHistories(health.MarkNeededStorage)
	if stored.IsOfBoot(bootID) {
		return stored
	}
	next := State{BootID: bootID, Since: now, Past: health.Past{Offenses: stored.Offenses}}
	next.DoneRequests, next.Silences = stored.DoneRequests, stored.Silences
	next.Tests = stored.Tests.InNextBoot()
	if stored.Earlier.Other {
		next.Offenses = health.OwnOffenses(stored.Offenses, stored.Devices(), stored.BootID)
		next.Silences = health.OwnSilences(stored.Silences, stored.Devices(), stored.BootID)
	}
	if bootID != "" {
		stored.ChangeHistories(func(inv *model.Inventory) { health.MarkServingPorts(inv, &stored.Node) })
		next.Records = stored.Inherit()
	}
	return next
}

// FollowClock takes when the machine booted, by the wall clock as it is set now. If that clock
// was stepped, every remembered time moves with it. The time between any two is then uptime.
func (s *State) FollowClock(bootTime time.Time) {
	if step := boot.Step(s.BootTime, bootTime); step != 0 {
		// The times of earlier boots were not read from this clock.
		offenses, ledger := slices.Clone(s.Offenses), s.Ledger
		for i := range offenses {
			if o := &offenses[i]; o.BootID == s.BootID && len(o.Times) > 0 {
				last := len(o.Times) - 1
				o.Times = append(slices.Clip(o.Times[:last]), boot.Shifted(o.Times[last], step))
			}
		}
		results, failures := s.Tests.Results, s.Tests.Failures
		silences := slices.Clone(s.Silences)
		for i := range silences {
			if s.IsOfBoot(silences[i].BootID) {
				silences[i] = boot.Shifted(silences[i], step)
			}
		}
		*s = boot.Shifted(*s, step)
		s.Tests.Results, s.Tests.Failures, s.Silences = results, failures, silences
		s.Offenses, s.Ledger = offenses, ledger
	}
	if s.BootTime.IsZero() {
		s.BootTime = bootTime
	}
	s.Usage = workload.OnClock(s.Usage, s.BootTime)
}
