package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// stallStrikes is how many sessions a GPU must stall. One is not enough: a
	// lock that another program holds stalls whichever call comes next.
	stallStrikes = 2
	// crashStrikes is how many sessions a GPU must crash, all in the same call.
	crashStrikes = 4
	// maxLimits is the longest that a call is waited for, in multiples of StuckAfter.
	// nvmlInit may take that long, since it attaches every GPU.
	maxLimits = 12
)

// watchdog tells a slow driver from a stuck one. It counts time in ticks, each
// of which sets the timer for the next, so a pause of our own counts as one.
type watchdog struct {
	silence time.Duration // since any call made progress
	// attach is how long the last slow call took, while opening a session and a GPU.
	attach [Identity + 1]time.Duration
	stall  stall
}

// stall is a silence of the whole driver, which lasts until some GPU completes its stage.
type stall struct {
	sessions int // that were given up
	stage    Stage
	first    string // the call that stalled first, and its GPU
	declared bool   // the driver is to blame
}

// suspicion counts the sessions in a row that ended in a call on one GPU.
type suspicion struct {
	strikes int
	scrape  int // of the last strike
	stage   Stage
	crash   string // the call, if it crashed
	// witnessed is set once another GPU has completed the stage since the last strike.
	witnessed bool
}

func (s *Scheduler) tickLength() time.Duration { return s.stuckAfter / 40 }

// patience is how long a call has the driver to itself.
func (s *Scheduler) patience() time.Duration { return s.stuckAfter / 10 }

// attachPatience is for a call that may be attaching a GPU, or waiting for one that does.
func (s *Scheduler) attachPatience() time.Duration {
	return min(s.watch.attach[Identity]+s.patience(), 7*s.patience())
}

// limit is how long a call may stall. It grows where the driver has proved slow.
func (s *Scheduler) limit(c *call) time.Duration {
	limit := s.stuckAfter * time.Duration(1+s.watch.stall.sessions)
	if c.Stage == Identity || !s.opened {
		limit = max(limit, 2*s.watch.attach[c.Stage])
	}
	return min(limit, maxLimits*s.stuckAfter)
}

func (s *Scheduler) startTicker() {
	var timer *time.Timer
	timer = s.afterFunc(s.tickLength(), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.ticker == timer {
			s.ticker = nil
			s.tick()
			s.dispatch()
			s.notify()
		}
	})
	s.ticker = timer
}

func (s *Scheduler) stopTicker() {
	if s.ticker != nil {
		s.ticker.Stop()
		s.ticker = nil
	}
}

func (s *Scheduler) tick() {
	s.watch.silence += s.tickLength()
	for _, c := range s.calls {
		c.waited, c.stalled = c.waited+s.tickLength(), c.stalled+s.tickLength()
	}
	for _, c := range s.calls {
		if position := s.session.Position(c.GPU); position != c.position {
			s.moved(c)
			c.position, c.waited = position, 0
		}
	}
	var oldest *call
	for _, c := range s.calls {
		if c.blamed {
			continue
		}
		c.slow = c.slow || c.stalled >= s.attachPatience() || c.Stage != Identity && c.stalled >= s.patience()
		s.yieldProbe(c)
		if s.blameIfStuck(c); !c.blamed && (oldest == nil || c.waited > oldest.waited) {
			oldest = c
		}
	}
	if oldest != nil {
		s.abandonSession(oldest)
	}
}

// moved notes that a call has returned. If it was slow, the others may have
// been queued behind it, so their wait starts again.
func (s *Scheduler) moved(c *call) {
	if c.stalled >= s.patience() && !c.blamed && (c.Stage == Identity || !s.opened) {
		s.watch.attach[c.Stage] = c.stalled
	}
	s.watch.silence = 0
	for _, other := range s.calls {
		if other == c || c.slow {
			other.stalled, other.overdue, other.bypassed = 0, false, false
		}
	}
}

// blameIfStuck blames a GPU whose call is still stuck after another GPU has answered.
func (s *Scheduler) blameIfStuck(c *call) {
	switch {
	case c.GPU == NoGPU || c.stalled < s.limit(c):
	case c.bypassed:
		c.blamed = true
		s.quarantine(c.GPU, model.StatusUnresponsive,
			fmt.Sprintf("%s did not return within %v, while other GPUs answered", s.callName(c), s.limit(c)))
	case !c.overdue:
		c.overdue = true
		s.scheduleWitness(c.GPU, c.Stage)
	}
}

// abandonSession gives up a session in which nothing answers. Its oldest call may
// hold a lock that only the end of its process frees.
func (s *Scheduler) abandonSession(oldest *call) {
	st, grace, limit := &s.watch.stall, 2*s.patience(), s.limit(oldest)
	if !s.opened {
		st.declared = st.declared || st.sessions > 0 && oldest.stalled >= limit
		limit = maxLimits * s.stuckAfter
	}
	if oldest.stalled >= s.stuckAfter {
		s.closePrevious() // it may hold the lock
	}
	if oldest.stalled < limit+grace || s.watch.silence < grace {
		return
	}
	name := s.callName(oldest)
	if st.sessions == 0 {
		st.stage, st.first = oldest.Stage, name
		if oldest.GPU != NoGPU {
			st.first += " on " + s.label(oldest.GPU)
		}
	}
	st.sessions++
	st.declared = st.sessions > 1 || !s.opened
	s.endSession()
	if oldest.GPU != NoGPU && s.strike(oldest, "") >= stallStrikes {
		s.quarantine(oldest.GPU, model.StatusUnresponsive, name+" did not return, and stalled the driver twice")
	}
}

// crashed holds a crash against the call that was running, which is the newest.
func (s *Scheduler) crashed(err error) {
	c := s.calls[len(s.calls)-1]
	c.position = s.session.Position(c.GPU)
	name := s.callName(c)
	s.endSession()
	s.crash = fmt.Errorf("%s: %w", name, err)
	if c.GPU == NoGPU {
		return
	}
	if s.strike(c, name) >= crashStrikes {
		status := model.StatusUnresponsive
		// Under a memory limit, attaching the last GPU is killed every time.
		if errors.Is(err, ErrKilled) {
			status = model.StatusLate
		}
		s.quarantine(c.GPU, status, s.crash.Error())
		s.crash = nil
	}
}

// strike returns a GPU's strikes. They add up only if others answered in between.
func (s *Scheduler) strike(c *call, crash string) int {
	g := &s.gpus[c.GPU]
	strikes := 1
	if g.suspicion.witnessed && g.suspicion.crash == crash {
		strikes += g.suspicion.strikes
	}
	g.suspicion = suspicion{strikes: strikes, scrape: s.scrapes, stage: max(c.Stage, Vitals), crash: crash}
	// Among suspects, the one that failed last is tried last.
	s.steps++
	g.vitalsStep, g.detailsStep = s.steps, s.steps
	s.scheduleWitness(c.GPU, c.Stage)
	return strikes
}

// scheduleWitness makes sure that another GPU is about to go through a stage.
func (s *Scheduler) scheduleWitness(suspect int, stage Stage) {
	var chosen *gpu
	for i := range s.gpus {
		g := &s.gpus[i]
		if i == suspect || !s.available(i) || !g.status.Answered() || g.suspicion.strikes > 0 {
			continue
		}
		if chosen == nil || g.detailsStep < chosen.detailsStep {
			chosen = g
		}
	}
	if chosen != nil {
		chosen.wantVitals, chosen.wantDetails = true, chosen.wantDetails || stage == Details
	}
}

// witness notes that a GPU has completed a stage. Only the same stage counts as
// evidence against another GPU, since some calls take the lock of every GPU and
// others do not (open-gpu-kernel-modules, src/nvidia/src/kernel/rmapi/control.c).
func (s *Scheduler) witness(gpu int, stage Stage) {
	for _, c := range s.calls {
		c.bypassed = c.bypassed || c.overdue && stage >= c.Stage
	}
	for i := range s.gpus {
		if suspicion := &s.gpus[i].suspicion; i != gpu && suspicion.strikes > 0 && stage >= suspicion.stage {
			suspicion.witnessed = true
		}
	}
	if stage >= s.watch.stall.stage {
		s.watch.stall = stall{}
	}
}

// hasOneGPU leaves out those that we may not open.
func (s *Scheduler) hasOneGPU() bool {
	ours := slices.DeleteFunc(slices.Clone(s.gpus), func(g gpu) bool { return g.status == model.StatusDenied })
	return len(ours) == 1
}

func (s *Scheduler) quarantine(i int, status model.Status, cause string) {
	g := &s.gpus[i]
	g.quarantine, g.suspicion = model.Condition{Status: status, Cause: cause}, suspicion{}
	g.reading, g.hasDetails, g.carriesDetails = nil, false, false
	g.probes.fail(maxProbeGap)
}

// driverError is set while the driver as a whole is to blame.
func (s *Scheduler) driverError() error {
	if !s.watch.stall.declared {
		return nil
	}
	return fmt.Errorf("%s answers for no GPU, and the first call to stall was %s: %w", s.cfg.Name, s.watch.stall.first, inflight.ErrStuck)
}

func (s *Scheduler) callName(c *call) string { return cmp.Or(c.position.Name, s.cfg.Name) }

func (s *Scheduler) label(i int) string {
	name := s.gpus[i].name
	device := cmp.Or(name.PCI.Address, name.ID)
	switch index, ok := name.Index.Get(); {
	case !ok:
		return "GPU " + device
	case device == "":
		return fmt.Sprintf("GPU %d", index)
	default:
		return fmt.Sprintf("GPU %d (%s)", index, device)
	}
}
