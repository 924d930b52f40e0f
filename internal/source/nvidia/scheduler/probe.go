package scheduler

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// maxProbeGap is how many scrapes may pass between two probes of a GPU, and
	// blockingProbeGap how many pass after one that held up the other GPUs.
	maxProbeGap, blockingProbeGap = 4, 20
	// resetReports is in how many scrapes a GPU that needs a reset is still read.
	// A command reads twice, and so shows its readings.
	resetReports = 2
)

// probe tries a failed GPU in a session of its own, where a crash costs the others nothing.
type probe struct {
	gpu     int
	session Session
}

func (s *Scheduler) startProbe() {
	if s.probe != nil || !s.opened || slices.ContainsFunc(s.calls, func(c *call) bool { return c.slow && !c.blamed }) {
		return
	}
	chosen := NoGPU
	for i := range s.gpus {
		g := &s.gpus[i]
		// The session's handle of a lost GPU may stay dead after the GPU is back.
		failed := g.quarantine.Status != "" || g.status.Unreachable() && !s.listing.HoldsNoGPU
		if !failed || g.asleep || !g.probes.due() {
			continue
		}
		if chosen == NoGPU || g.probes.failures < s.gpus[chosen].probes.failures {
			chosen = i
		}
	}
	if chosen == NoGPU {
		return
	}
	p := &probe{gpu: chosen, session: s.cfg.Open(Options{Probe: true})}
	s.probe = p
	go func(gpus int, limit, slice time.Duration) {
		passed := p.run(gpus, limit, Step{GPU: p.gpu, Time: s.cfg.Now(), Slice: slice})
		s.finishProbe(p, passed)
	}(len(s.gpus), max(s.stuckAfter, 2*s.watch.attach[Identity]), s.tickLength())
}

// run reports whether the GPU is worth another try among the others.
func (p *probe) run(gpus int, limit time.Duration, step Step) bool {
	timeout := time.AfterFunc(maxLimits*limit, p.session.Close)
	defer timeout.Stop()
	listing, err := p.session.List(Plan{Selective: true, StuckAfter: limit})
	if err != nil || len(listing.GPUs) != gpus {
		return err == nil // the positions have changed, so all GPUs are listed afresh
	}
	// The second Details compares two samples, which the first cannot.
	for _, step.Stage = range []Stage{Identity, Vitals, Details, Details} {
		for more := true; more; {
			timeout.Reset(limit)
			r, err := p.session.Read(step)
			if err != nil || !r.answered() || needsReset(&r.GPU) {
				return false
			}
			more = r.More
		}
		step.Time = step.Time.Add(time.Second)
	}
	return true
}

func (s *Scheduler) finishProbe(p *probe, passed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.probe != p {
		return
	}
	s.stopProbe()
	g := &s.gpus[p.gpu]
	g.probes.fail(maxProbeGap) // until it has been read among the others
	if !passed || g.quarantine.Status == "" && !g.status.Unreachable() {
		return
	}
	g.quarantine, g.resetReports = model.Condition{}, 0
	g.wantVitals, g.wantDetails = true, true
	s.handOver() // the session may be stuck on the GPU, or hold a dead handle
	s.dispatch()
}

// yieldProbe stops the probe if a call may be waiting for a lock that it holds.
func (s *Scheduler) yieldProbe(c *call) {
	if s.probe == nil || c.stalled < s.attachPatience() {
		return
	}
	if s.opened { // opening a session may be slow by itself
		s.gpus[s.probe.gpu].probes.skip = blockingProbeGap
	}
	s.stopProbe()
}

func (s *Scheduler) stopProbe() {
	if s.probe != nil {
		s.probe.session.Close()
		s.probe = nil
	}
}

// needsReset leaves out the recovery actions that need a reboot, which we do not block.
func needsReset(a *model.Accelerator) bool {
	resets := []model.RecoveryAction{model.RecoveryReset, model.RecoveryDrainAndReset, model.RecoveryBusReset}
	return slices.Contains(a.DriverFaults, model.FaultResetRequired) || slices.Contains(resets, a.Recovery)
}

// releaseForReset moves to a session without the GPUs that need a reset, since
// a GPU cannot be reset while any process has it open.
func (s *Scheduler) releaseForReset() {
	if s.listing.HoldsAllGPUs || s.listing.HoldsNoGPU {
		return
	}
	for i := range s.gpus {
		if g := &s.gpus[i]; g.resetReports >= resetReports && g.quarantine.Status == "" {
			s.quarantine(i, model.StatusAwaitingReset, "the driver asks for a reset, so the GPU is left alone")
			g.probes.skip = maxProbeGap
			s.handOver()
		}
	}
}
