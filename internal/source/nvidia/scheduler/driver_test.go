package scheduler

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// failure is what a sick GPU does to a call.
type failure int

const (
	healthy failure = iota
	hangs
	hangsWithProcessLock
	hangsWithDriverLock // which is freed when its holder exits
	wedgesDriver
	crashes
	failures
)

// fakeDriver simulates NVML and the kernel driver on synctest's clock.
type fakeDriver struct {
	gpus                  int
	latency, attach, init time.Duration
	takesTurns            bool
	crashOneIn            int
	lock                  chan struct{} // of all processes

	mu          sync.Mutex
	random      *rand.Rand
	victim      int
	failure     failure
	failsIn     Stage // List stands for every stage
	listsNone   bool
	cured       chan struct{}
	pausedUntil time.Time
	sessions    []*fakeSession
	taken       []time.Time // when each reading was taken, by its serial number
}

func address(gpu int) string { return fmt.Sprintf("0000:%02x:00.0", gpu+1) }

// awaitResume blocks while the collector and its workers are stopped.
func (d *fakeDriver) awaitResume() {
	d.mu.Lock()
	left := time.Until(d.pausedUntil)
	d.mu.Unlock()
	if left > 0 {
		time.Sleep(left)
	}
}

func (d *fakeDriver) change(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f()
}

// sendXid reports whether any session was listening.
func (d *fakeDriver) sendXid(gpu int, code int64, copies int) (heard bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.sessions {
		if s.options.Xid != nil && s.attached[gpu] && !s.closed {
			for range copies {
				s.options.Xid(gpu, address(gpu), code)
			}
			heard = true
		}
	}
	return heard
}

// fakeSession is one worker. The driver's mutex guards it.
type fakeSession struct {
	*fakeDriver
	options     Options
	processLock chan struct{}
	exited      chan struct{}
	exit        func()

	closed, started bool
	positions       map[int]Position
	attached        map[int]bool
	detailCalls     map[int]int
	vitals, details map[int]int64 // serial numbers
}

func (d *fakeDriver) open(options Options) Session {
	s := &fakeSession{
		fakeDriver: d, options: options, processLock: make(chan struct{}, 1), exited: make(chan struct{}),
		positions: map[int]Position{}, attached: map[int]bool{}, detailCalls: map[int]int{},
		vitals: map[int]int64{}, details: map[int]int64{},
	}
	s.exit = sync.OnceFunc(func() { close(s.exited) })
	d.change(func() { d.sessions = append(d.sessions, s) })
	return s
}

func (s *fakeSession) Close() {
	s.change(func() { s.closed = true })
	time.AfterFunc(time.Second, s.exit)
}

func (s *fakeSession) Position(gpu int) Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.positions[gpu]
}

var errExited = errors.New("the worker exited")

func (s *fakeSession) acquire(lock chan struct{}) bool {
	select {
	case lock <- struct{}{}:
		return true
	case <-s.exited:
		return false
	}
}

func (s *fakeSession) call(gpu int, stage Stage, name string, takes time.Duration) error {
	s.mu.Lock()
	s.positions[gpu] = Position{Calls: s.positions[gpu].Calls + 1, Name: name}
	act, cured, closed := healthy, s.cured, s.closed
	if gpu == s.victim && (s.failsIn == List || s.failsIn == stage) {
		act = s.failure
	}
	if s.crashOneIn > 0 && s.random.IntN(s.crashOneIn) == 0 {
		act = crashes
	}
	s.mu.Unlock()
	if closed || !s.takeTurn(act, s.latency+takes, cured) {
		return errExited
	}
	if act == crashes {
		s.change(func() { s.closed = true })
		s.exit()
		return ErrCrashed
	}
	s.awaitResume()
	return nil
}

// takeTurn is false if the worker exited meanwhile.
func (s *fakeSession) takeTurn(act failure, takes time.Duration, cured chan struct{}) bool {
	hang := func(when failure) bool {
		if act != when {
			return true
		}
		select {
		case <-cured:
			return true
		case <-s.exited:
			return false
		}
	}
	if !s.takesTurns {
		time.Sleep(takes)
		takes = 0
	}
	if !hang(hangs) || !s.acquire(s.processLock) {
		return false
	}
	defer func() { <-s.processLock }()
	if !hang(hangsWithProcessLock) || !s.acquire(s.lock) {
		return false
	}
	defer func() { <-s.lock }()
	if time.Sleep(takes); act == wedgesDriver {
		<-cured
	}
	return hang(hangsWithDriverLock)
}

func (s *fakeSession) List(Plan) (Listing, error) {
	var takes time.Duration
	var none bool
	s.change(func() {
		none = s.listsNone
		if !s.started && !s.options.Probe {
			takes, s.started = s.init, true
		}
	})
	if none {
		return Listing{}, source.ErrAbsent
	}
	listing := Listing{GPUs: make([]model.AcceleratorInfo, s.gpus)}
	for i := range listing.GPUs {
		listing.GPUs[i].Index = model.Some(i)
	}
	return listing, s.call(NoGPU, List, "count", takes)
}

// attachTime is short while another process has the GPU open.
func (s *fakeSession) attachTime(gpu int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.sessions {
		if other.attached[gpu] && !other.closed {
			return 0
		}
	}
	return s.attach
}

var callNames = [...]string{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"}

func (s *fakeSession) Read(step Step) (Reading, error) {
	calls, start := callNames[:5], time.Now()
	switch step.Stage {
	case Identity:
		if err := s.call(step.GPU, Identity, "handle", s.attachTime(step.GPU)); err != nil {
			return Reading{}, err
		}
	case Details:
		s.change(func() { calls = callNames[s.detailCalls[step.GPU]:] })
	default:
	}
	for i, name := range calls {
		if step.Stage == Details && time.Since(start) > step.Slice {
			s.change(func() { s.detailCalls[step.GPU] += i })
			return Reading{More: true}, nil
		}
		if err := s.call(step.GPU, step.Stage, name, 0); err != nil {
			return Reading{}, err
		}
	}
	return s.reading(step), nil
}

// reading carries serial numbers, in place of the memory for vital signs and of the state for details.
func (s *fakeSession) reading(step Step) Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken = append(s.taken, time.Now())
	switch serial := int64(len(s.taken) - 1); step.Stage {
	case Vitals:
		s.vitals[step.GPU] = serial
	case Details:
		s.details[step.GPU], s.detailCalls[step.GPU] = serial, 0
	default:
		s.attached[step.GPU] = true
	}
	r := Reading{SeesXids: true}
	r.GPU.PCI.Address = address(step.GPU)
	r.GPU.Memory.Used = model.When(s.vitals[step.GPU], step.Stage != Identity)
	r.GPU.PerformanceState = model.When(s.details[step.GPU], step.Stage == Details || step.WithDetails)
	return r
}
