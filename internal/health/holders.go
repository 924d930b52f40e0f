package health

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// holderDelay is longer than a large job takes to end.
	holderDelay = 5 * time.Minute
	// minMemlock is far above the defaults of the kernel and systemd, which are 64 KiB and 8 MiB.
	minMemlock = 1 << 30
)

func (e *evaluation) memlock(a *model.Accelerator, f *family) {
	e.check(model.AdvisoryMemlock, model.When(false, a.Holders.Listed), "")
	for _, h := range a.Holders.Processes {
		limit, known := h.Lockable.Get()
		e.check(model.AdvisoryMemlock, model.When(f.hasRDMA && limit < minMemlock, known), "process %d may lock %d KiB", h.PID, limit>>10)
	}
}

func (s *Signals) holders(a *model.Accelerator) {
	h := a.Holders
	// A process that has no status has ended, and is gone from the next list.
	var blocked model.Holder
	if i := slices.IndexFunc(h.Processes, func(p model.Holder) bool { return p.Blocked.Is(true) }); i >= 0 {
		blocked = h.Processes[i]
	}
	seen := len(h.Processes) == 0 || slices.ContainsFunc(h.Processes, func(p model.Holder) bool { return p.Blocked.Known() })
	s.spell(model.FaultProcessStuck, "blocked process", model.When(blocked.PID != 0, h.Listed && seen), holderDelay,
		"process %d cannot be woken, and has not run", blocked.PID)

	used, known := a.Memory.Used.Get()
	// Without a reserve of its own the driver's memory counts as used, and a superchip's may hold the page cache.
	programsOnly := a.Memory.Reserved.Known() && !a.PCIe.Onboard
	leftovers := func(present model.Opt[bool], evidence string, args ...any) {
		s.spell(model.AdvisoryLeftovers, "used memory", present, holderDelay, "%d MiB are in use, "+evidence, append([]any{used >> 20}, args...)...)
	}
	switch {
	case !known:
	case used <= model.IdleMemory:
		leftovers(model.Some(false), "")
	case h.Unowned.Is(true) && len(h.Processes) > 0:
		leftovers(model.Some(true), "process %d holds it, and no job or pod owns it", h.Processes[0].PID)
	case programsOnly && h.None:
		leftovers(model.Some(true), "and no process holds it")
	case programsOnly && h.Unowned.Is(true) && !h.Listed:
		leftovers(model.Some(true), "and no job or pod owns it")
	default:
		leftovers(model.When(false, h.Listed || h.Unowned.Known()), "")
	}
}
