package scheduler

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/backoff"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// A scrape may start maxStarts sessions, which is enough to quarantine two GPUs
// that crash. Scrapes after it may start startsPerScrape each.
const maxStarts, startsPerScrape = 12, 3

var errClosed = errors.New("the reader is closed")

// Config is what a scheduler needs from outside.
type Config struct {
	Name   string // of the library or program, for messages
	Open   func(Options) Session
	Now    func() time.Time
	Errors *source.ErrorQueue
}

// Request is one scrape.
type Request struct {
	// Asleep reports whether the GPU at an address must not be woken.
	Asleep func(address string) bool
	// Enough, if set, is asked while a call is slow whether the GPUs so far will do.
	Enough func([]model.Accelerator) bool
}

// Scheduler reads the GPUs of one driver. The work that a scrape asks for goes
// on after its deadline, and is delivered by the next scrape.
type Scheduler struct {
	cfg       Config
	afterFunc func(time.Duration, func()) *time.Timer
	xids      xidFilter
	changed   chan struct{}

	mu         sync.Mutex
	closed     bool
	stuckAfter time.Duration
	scrapes    int
	scraping   bool // a Read is waiting
	scrapedAt  time.Time
	gap        time.Duration // between the last two scrapes
	maxAge     time.Duration // of a reading

	session  Session // nil when there is none
	opened   bool    // it has listed the GPUs
	previous Session // hears Xids until its successor does
	sessions int
	starts   int   // that are left
	failure  error // why the last session could not start
	retry    retries
	crash    error // the last one since the previous scrape

	wantList bool
	listing  Listing
	gpus     []gpu
	steps    int     // counts those that have ended
	calls    []*call // in flight, oldest first
	ticker   *time.Timer
	watch    watchdog
	probe    *probe
}

// gpu is what is kept of a GPU while the driver's list stays the same.
type gpu struct {
	name       model.AcceleratorInfo // enough to say which one hangs
	identified bool                  // in this session
	seesXids   bool
	// asleep is false until its address is known, since asking for that wakes it.
	asleep bool

	wantVitals, wantDetails bool
	vitalsStep, detailsStep int // when each last ended, by Scheduler.steps

	reading           *Reading // not delivered yet
	readAt, detailsAt time.Time
	hasDetails        bool // the session has details that were not delivered yet
	carriesDetails    bool // reading includes details

	status       model.Status // of the last reading
	offBus       bool         // by the last reading
	resetReports int          // scrapes in a row in which it asked for a reset
	suspicion    suspicion
	quarantine   model.Condition // set while only a probe may read it
	probes       retries
}

// New returns a scheduler, and starts nothing.
func New(cfg Config) *Scheduler {
	return &Scheduler{
		cfg: cfg, afterFunc: time.AfterFunc, changed: make(chan struct{}, 1),
		xids: xidFilter{now: cfg.Now, queue: cfg.Errors}, starts: maxStarts,
	}
}

// Read returns once every GPU is read, or ctx ends. Each GPU is listed in the
// driver's order, with readings or a status. The error is an [inflight.ErrStuck]
// when the driver as a whole has stopped answering.
func (s *Scheduler) Read(ctx context.Context, request Request) (source.Report, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stuckAfter, s.scraping = inflight.StuckAfter(ctx), true
	s.beginScrape(request)
	for ctx.Err() == nil && s.busy() && !s.enough(request) {
		s.mu.Unlock()
		select {
		case <-s.changed:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	s.scraping = false
	if s.closed {
		return source.Report{}, errClosed
	}
	s.startProbe()
	return s.deliver()
}

func (s *Scheduler) beginScrape(request Request) {
	now := s.cfg.Now()
	if s.scrapes++; s.scrapes > 1 {
		// The shorter of two gaps is the interval even after a pause.
		gap := now.Sub(s.scrapedAt)
		s.maxAge = gap
		if s.scrapes > 2 {
			s.maxAge = min(gap, s.gap)
		}
		s.gap = gap
	}
	s.scrapedAt, s.wantList = now, true
	s.starts = min(s.starts+startsPerScrape, maxStarts)
	if s.failure != nil && s.retry.due() {
		s.failure = nil
	}
	for i := range s.gpus {
		g := &s.gpus[i]
		g.wantVitals, g.wantDetails, g.asleep = true, true, request.Asleep(g.name.PCI.Address)
		oldDetails := now.Sub(g.detailsAt) > s.maxAge
		g.hasDetails = g.hasDetails && !oldDetails
		if now.Sub(g.readAt) > s.maxAge || g.carriesDetails && oldDetails {
			g.reading, g.carriesDetails = nil, false
		}
	}
	s.releaseForReset()
	s.dispatch()
}

// busy reports whether a step that a scrape should wait for is in flight.
func (s *Scheduler) busy() bool {
	return slices.ContainsFunc(s.calls, func(c *call) bool { return !c.blamed })
}

func (s *Scheduler) enough(request Request) bool {
	stalled := slices.ContainsFunc(s.calls, func(c *call) bool { return c.stalled >= 2*s.patience() })
	return request.Enough != nil && stalled && len(s.gpus) > 0 && request.Enough(s.report().Accelerators)
}

// Restart makes the next scrape use a new session, which lists the GPUs afresh.
func (s *Scheduler) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure, s.retry = nil, retries{}
	s.handOver()
}

// Release ends every session, and forgets the GPUs. The next scrape starts again.
func (s *Scheduler) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endSession()
	s.stopProbe()
	s.gpus, s.wantList, s.failure, s.retry, s.watch = nil, false, nil, retries{}, watchdog{}
	s.dispatch()
}

// Close is a Release for good. It may be called during a Read.
func (s *Scheduler) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.Release()
}

func (s *Scheduler) startSession() {
	s.sessions++
	s.starts--
	number := s.sessions
	s.session = s.cfg.Open(Options{
		Xid: func(listener int, device string, code int64) {
			s.xids.hear(subscription{number, listener}, device, code)
		},
		Died: func(cause error) { s.died(number, cause) },
	})
}

// died replaces an idle session at once, since nobody hears Xids meanwhile. A running step gets the error itself.
func (s *Scheduler) died(number int, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number == s.sessions && s.session != nil && len(s.calls) == 0 {
		s.crash = cause
		s.endSession()
		s.dispatch()
	}
}

// endSession closes the session at once, since it may hold a lock.
func (s *Scheduler) endSession() {
	s.handOver()
	s.closePrevious()
}

// handOver gives up the session, but leaves it listening for Xids for now.
func (s *Scheduler) handOver() {
	if s.session == nil {
		return
	}
	s.closePrevious()
	s.previous, s.session, s.opened, s.calls, s.wantList = s.session, nil, false, nil, true
	for i := range s.gpus {
		// A session hears a GPU's Xids only once it has read the GPU.
		g := &s.gpus[i]
		g.identified, g.wantVitals = false, true
		g.wantDetails, g.hasDetails = g.wantDetails || g.hasDetails && !g.carriesDetails, false
	}
}

func (s *Scheduler) closePrevious() {
	if s.previous != nil {
		s.previous.Close()
		s.previous = nil
	}
}

// retries spaces out attempts, counting in scrapes. Its zero value is due.
type retries struct{ failures, skip, nextSkip int }

// fail skips no scrape after the first failure, and then 1, 2, 4 and so on, up to most.
func (r *retries) fail(most int) {
	r.skip, r.nextSkip = r.nextSkip, backoff.Next(r.nextSkip, 1, most)
	r.failures++
}

// due is asked once in each scrape.
func (r *retries) due() bool {
	if r.skip == 0 {
		return true
	}
	r.skip--
	return false
}
