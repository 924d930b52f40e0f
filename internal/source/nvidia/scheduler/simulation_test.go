package scheduler

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// The default interval, and the sources' share of the default timeout.
const interval, budget = 15 * time.Second, 3250 * time.Millisecond

// world is a collector in front of a simulated driver.
type world struct {
	*testing.T
	*fakeDriver
	scheduler *Scheduler
	queue     source.ErrorQueue
	delivered map[int64]bool
	scrapes   int
	history   []string
	paused    bool
}

// scrape is one report: a letter for each GPU, and the error.
type scrape struct {
	gpus string // D with details, v with vital signs only, . late, X failed
	err  error
}

func (s scrape) reads(gpu int) bool {
	return gpu < len(s.gpus) && strings.ContainsAny(s.gpus[gpu:gpu+1], "Dv")
}

func (s scrape) readsAllBut(victim, gpus int) bool {
	for gpu := range gpus {
		if gpu != victim && !s.reads(gpu) {
			return false
		}
	}
	return true
}

func simulate(t *testing.T, d *fakeDriver, run func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		d.lock, d.cured, d.victim = make(chan struct{}, 1), make(chan struct{}), d.gpus
		w := &world{T: t, fakeDriver: d, delivered: map[int64]bool{}}
		w.startCollector()
		defer func() {
			if t.Failed() {
				t.Logf("%d GPUs, latency %v, attach %v, init %v, crash 1 in %d\n%s",
					d.gpus, d.latency, d.attach, d.init, d.crashOneIn, strings.Join(w.history, "\n"))
			}
			w.scheduler.Close()
			w.cure()
			time.Sleep(time.Hour)
		}()
		run(w)
	})
}

func (w *world) startCollector() {
	if w.scheduler != nil {
		w.scheduler.Close()
	}
	w.scheduler = New(Config{Name: "NVML", Open: w.open, Now: time.Now, Errors: &w.queue})
	w.scheduler.afterFunc = func(d time.Duration, f func()) *time.Timer {
		return time.AfterFunc(d, func() {
			w.awaitResume()
			f()
		})
	}
}

func (w *world) note(format string, args ...any) {
	w.history = append(w.history, fmt.Sprintf(format, args...))
}

func (w *world) sicken(victim int, f failure, stage Stage) {
	w.note("gpu%d gets failure %d in stage %d", victim, f, stage)
	w.change(func() { w.victim, w.failure, w.failsIn = victim, f, stage })
}

func (w *world) cure() {
	w.note("cured")
	w.change(func() {
		close(w.cured)
		w.failure, w.cured = healthy, make(chan struct{})
	})
}

// holdLock is another program that holds the driver's lock.
func (w *world) holdLock(after, d time.Duration) {
	w.note("the lock is held for %v after %v", d, after)
	time.AfterFunc(after, func() {
		w.lock <- struct{}{}
		time.Sleep(d)
		<-w.lock
	})
}

func (w *world) pause(after, d time.Duration) {
	w.note("paused for %v after %v", d, after)
	w.paused = true
	time.AfterFunc(after, func() { w.change(func() { w.pausedUntil = time.Now().Add(d) }) })
}

// scrape checks what must hold in every scrape, and then waits for the next.
func (w *world) scrape() scrape {
	w.awaitResume()
	next := time.Now().Add(interval)
	ctx, cancel := context.WithTimeout(w.Context(), budget)
	defer cancel()
	report, err := w.scheduler.Read(ctx, Request{Asleep: func(string) bool { return false }})
	s := scrape{err: err}
	for gpu, a := range report.Accelerators {
		switch {
		case a.Status == model.StatusLate:
			s.gpus += "."
		case !a.Status.Answered():
			s.gpus += "X"
			assert.Equal(w, w.victim, gpu, "a healthy GPU is %s: %s", a.Status, a.Cause)
		case a.PerformanceState.Known():
			s.gpus += "D"
		default:
			s.gpus += "v"
		}
		assert.Equal(w, strings.HasSuffix(s.gpus, "v"), a.HealthIncomplete, "vital signs alone clear no fault that the driver declared")
		w.checkFresh(a.Memory.Used)
		w.checkFresh(a.PerformanceState)
	}
	w.scrapes++
	w.note("%2d %s %v", w.scrapes, s.gpus, err)
	time.Sleep(time.Until(next))
	return s
}

func (w *world) checkFresh(reading model.Opt[int64]) {
	serial, ok := reading.Get()
	if !ok {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.delivered[serial] || !w.paused && time.Since(w.taken[serial]) > interval+budget {
		w.Errorf("scrape %d has a reading that is repeated, or %v old", w.scrapes+1, time.Since(w.taken[serial]))
	}
	w.delivered[serial] = true
}

// within scrapes until done, and returns in which scrape that was.
func (w *world) within(scrapes int, what string, done func(scrape) bool) int {
	w.Helper()
	for i := range scrapes {
		if done(w.scrape()) {
			return i + 1
		}
	}
	require.Failf(w, "too late", "not within %d scrapes: %s", scrapes, what)
	return 0
}

func (w *world) allRead(s scrape) bool { return s.readsAllBut(NoGPU, w.gpus) }

func (w *world) workers() (n int) {
	w.change(func() { n = len(w.sessions) })
	return n
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func between(r *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(r.Int64N(int64(most-least)))
}

// disturb does something that is no GPU's fault, and sends an Xid that must be counted once.
func (w *world) disturb(r *rand.Rand) {
	switch r.IntN(12) {
	case 0:
		w.pause(between(r, 0, budget), between(r, time.Second, time.Minute))
	case 1:
		w.note("a new worker")
		w.scheduler.Restart()
	case 2:
		w.note("a new collector")
		w.startCollector()
	case 3:
		w.holdLock(between(r, 0, interval), 3500*time.Millisecond)
	}
	gpu, code, copies := r.IntN(w.gpus), pick[int64](r, 13, 48, 79), 1+r.IntN(3)
	heard := make(chan bool, 1)
	time.AfterFunc(between(r, 0, interval/2), func() { heard <- w.sendXid(gpu, code, copies) })
	w.scrape()
	var want []string
	if <-heard {
		if code == xidOffBus {
			copies = 1
		}
		want = slices.Repeat([]string{fmt.Sprint(address(gpu), code)}, copies)
	}
	var got []string
	for _, e := range w.queue.Take().Errors {
		got = append(got, fmt.Sprint(e.Device, e.Code))
	}
	assert.Equal(w, want, got)
}

func TestSimulation(t *testing.T) {
	runs := uint64(2000)
	if testing.Short() {
		runs = 200
	}
	for seed := range runs {
		r := rand.New(rand.NewPCG(seed, 0))
		d := &fakeDriver{
			gpus: pick(r, 2, 3, 4, 8), takesTurns: r.IntN(4) > 0, random: rand.New(rand.NewPCG(seed, 1)),
			latency: pick[time.Duration](r, 0, 0, 2, 25, 50, 200) * time.Millisecond,
			attach:  pick[time.Duration](r, 0, 0, 0, 2, 5) * time.Second,
			init:    pick[time.Duration](r, 0, 0, 0, 15) * time.Second,
		}
		if d.attach == 0 {
			d.crashOneIn = pick(r, 0, 0, 400)
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { simulate(t, d, func(w *world) { w.live(r) }) })
	}
}

// live has a GPU fall sick and recover, among disturbances.
func (w *world) live(r *rand.Rand) {
	const eventually = 40
	for range r.IntN(4) {
		w.disturb(r)
	}
	if r.IntN(4) == 0 {
		w.holdLock(between(r, 0, interval), pick[time.Duration](r, 6, 18, 45, 135)*time.Second)
		for range 12 {
			w.scrape()
		}
		w.within(eventually, "all are read", w.allRead)
	}
	victim, f := r.IntN(w.gpus), failure(r.IntN(int(failures)))
	w.sicken(victim, f, pick(r, List, Vitals, Details))
	for range r.IntN(3) {
		w.disturb(r)
	}
	switch f {
	case healthy:
	case wedgesDriver:
		w.within(eventually, "the driver is blamed", func(s scrape) bool { return errors.Is(s.err, inflight.ErrStuck) })
	default:
		w.within(eventually, "the sick GPU is named, and the others are read", func(s scrape) bool {
			return strings.Contains(s.gpus, "X") && s.readsAllBut(victim, w.gpus)
		})
	}
	w.cure()
	w.within(eventually, "all are read again", w.allRead)
}

func TestSlowDriverFailsNothingAndLosesNoWorker(t *testing.T) {
	for _, c := range []struct {
		latency, attach, init time.Duration
		startedBy             int // the scrape from which all but a few late GPUs have vital signs
		late                  int
	}{
		{25 * time.Millisecond, 0, 0, 1, 0},
		{50 * time.Millisecond, 0, 0, 2, 0},
		{200 * time.Millisecond, 0, 0, 3, 1},
		{0, 2 * time.Second, 0, 2, 0},
		{0, 5 * time.Second, 0, 4, 0},
		{200 * time.Millisecond, 5 * time.Second, 0, 6, 1},
		{0, 0, 100 * time.Second, 8, 0},
	} {
		simulate(t, &fakeDriver{gpus: 8, takesTurns: true, latency: c.latency, attach: c.attach, init: c.init}, func(w *world) {
			detailed := make([]bool, w.gpus)
			for i := 1; i <= 20; i++ {
				s := w.scrape()
				require.NotErrorIs(w, s.err, inflight.ErrStuck)
				if i >= c.startedBy {
					assert.Len(w, s.gpus, w.gpus)
					assert.LessOrEqual(w, strings.Count(s.gpus, "."), c.late, "scrape %d", i)
				}
				for gpu, letter := range s.gpus {
					detailed[gpu] = detailed[gpu] || letter == 'D'
				}
			}
			assert.NotContains(w, detailed, false)
			assert.Equal(w, 1, w.workers())
		})
	}
}

func TestDriverThatIsSlowerThanTheLimitIsGivenMoreTime(t *testing.T) {
	simulate(t, &fakeDriver{gpus: 4, takesTurns: true, attach: 15 * time.Second}, func(w *world) {
		w.within(8, "all are read", func(s scrape) bool {
			require.NotErrorIs(w, s.err, inflight.ErrStuck)
			return w.allRead(s)
		})
		assert.Equal(w, 2, w.workers())
	})
}

func TestOthersAreBackWithinThreeScrapesAndTheSickGPUIsNamedWithinFive(t *testing.T) {
	var slowestBack, slowestNamed int
	for _, f := range []failure{hangs, hangsWithProcessLock, hangsWithDriverLock, crashes} {
		for i := range 3 * 3 * 8 {
			stage, latency, victim := []Stage{List, Vitals, Details}[i%3], []time.Duration{0, 5, 50}[i/3%3]*time.Millisecond, i/9
			simulate(t, &fakeDriver{gpus: 8, takesTurns: true, latency: latency}, func(w *world) {
				w.within(2, "all are read", w.allRead)
				w.sicken(victim, f, stage)
				back, scrapes := 0, 0
				named := w.within(5, "it is named", func(s scrape) bool {
					if scrapes++; back == 0 && s.readsAllBut(victim, w.gpus) {
						back = scrapes
					}
					require.NotErrorIs(w, s.err, inflight.ErrStuck)
					return strings.Contains(s.gpus, "X") && s.readsAllBut(victim, w.gpus)
				})
				assert.LessOrEqual(w, back, 3)
				slowestBack, slowestNamed = max(slowestBack, back), max(slowestNamed, named)
				for range 12 {
					s := w.scrape()
					assert.True(w, s.readsAllBut(victim, w.gpus) && s.gpus[victim] == 'X', "probes cost the others nothing")
				}
			})
		}
	}
	t.Logf("the others were back by scrape %d, and the GPU was named by scrape %d", slowestBack, slowestNamed)
}

func TestProbesOfAGPUThatKeepsCrashingBackOff(t *testing.T) {
	simulate(t, &fakeDriver{gpus: 8}, func(w *world) {
		w.scrape()
		w.sicken(3, crashes, Vitals)
		const rounds = 10
		scrape := func() {
			for range rounds * (maxProbeGap + 1) {
				require.Equal(w, "DDDXDDDD", w.scrape().gpus)
			}
		}
		scrape() // reaches the longest gap
		before := w.workers()
		scrape()
		assert.Equal(w, rounds, w.workers()-before)
	})
}

func TestWedgedDriverNamesTheGPUThatStalledFirst(t *testing.T) {
	simulate(t, &fakeDriver{gpus: 8, takesTurns: true, latency: time.Millisecond}, func(w *world) {
		w.scrape()
		w.sicken(3, wedgesDriver, List)
		w.within(3, "the driver is blamed", func(s scrape) bool { return errors.Is(s.err, inflight.ErrStuck) })
		for range 40 {
			s := w.scrape()
			require.ErrorIs(w, s.err, inflight.ErrStuck)
			require.ErrorContains(w, s.err, "GPU 3 ("+address(3)+")")
			require.Equal(w, "........", s.gpus)
		}
		assert.Less(w, w.workers(), 10)
		w.cure()
		w.within(2, "all are read", w.allRead)
	})
}

func TestPauseOfAnyLengthBlamesNobody(t *testing.T) {
	simulate(t, &fakeDriver{gpus: 8, takesTurns: true, latency: 5 * time.Millisecond}, func(w *world) {
		w.scrape()
		w.pause(100*time.Millisecond, time.Hour)
		require.NotErrorIs(w, w.scrape().err, inflight.ErrStuck)
		w.scrape()
		assert.Equal(w, "DDDDDDDD", w.scrape().gpus)
		assert.Equal(w, 1, w.workers())
	})
}

func TestOnlyGPUIsBlamedIfTheDriverAnswersWithoutIt(t *testing.T) {
	for _, f := range []failure{hangs, hangsWithDriverLock, crashes} {
		simulate(t, &fakeDriver{gpus: 1}, func(w *world) {
			w.scrape()
			w.sicken(0, f, List)
			w.within(3, "it is named", func(s scrape) bool { return s.gpus == "X" && s.err == nil })
		})
	}
}

func TestXidsAreHeardThroughAPlannedChangeOfWorker(t *testing.T) {
	simulate(t, &fakeDriver{gpus: 8, takesTurns: true, latency: 50 * time.Millisecond}, func(w *world) {
		w.scrape()
		w.scheduler.Restart()
		const sent = 100
		for i := range int64(sent) {
			time.AfterFunc(time.Duration(i)*100*time.Millisecond, func() { assert.True(w, w.sendXid(int(i%8), 200+i, 1)) })
		}
		w.scrape()
		assert.Len(w, w.queue.Take().Errors, sent)
		assert.Equal(w, 2, w.workers())
	})
}

func TestLastGPUMayLeaveTheListWhileItIsProbed(t *testing.T) {
	simulate(t, &fakeDriver{gpus: 1}, func(w *world) {
		w.scrape()
		w.sicken(0, hangs, List)
		w.within(3, "it is named", func(s scrape) bool { return s.gpus == "X" })
		read := func() error {
			_, err := w.scheduler.Read(w.Context(), Request{Asleep: func(string) bool { return false }})
			return err
		}
		for range maxProbeGap + 1 {
			require.NoError(w, read())
		}
		synctest.Wait() // a probe now hangs
		w.change(func() { w.listsNone = true })
		require.ErrorIs(w, read(), source.ErrAbsent)
		w.scrape()
		time.Sleep(time.Minute)
		w.change(func() { w.listsNone = false })
		w.cure()
		w.within(3, "it is read again", w.allRead)
	})
}
