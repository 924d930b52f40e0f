// Package nvml reads NVIDIA GPUs through NVML, which runs in a child process:
// there a crash or a hung call costs nothing else, and a new driver can be loaded.
package nvml

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/worker"
)

const (
	// initWithin may span many reads: without persistence mode, each GPU takes seconds to attach.
	initWithin = 2 * time.Minute
	// closeWithin is how long a worker that survives being killed is waited for.
	closeWithin = killAfter + time.Second
	// defaultBudget is the time for a read whose context sets none.
	defaultBudget = 5 * time.Second
)

var (
	// ErrNoLibrary marks a machine without NVML.
	ErrNoLibrary = errors.New("NVML is not installed")
	// ErrUnusable marks every failure to load or initialise NVML, as against one of answering in time.
	ErrUnusable = errors.New("NVML cannot be used")
	// ErrUnavailable marks a binary that cannot load NVML on any machine.
	ErrUnavailable = errors.New("this binary cannot load it")
)

// Reader reads every GPU that NVML lists.
type Reader struct {
	machine source.Machine
	cfg     config.Config
	pool    pool
	epoch   time.Time

	worker    *process // nil when there is none
	ready     bool     // it has initialised NVML
	startedAt time.Time
	failure   error // why the last one could not start
	restart   backoff

	gpus  []gpu // by NVML's index
	probe *probe
}

// New returns a reader, and starts nothing.
func New(m source.Machine, cfg config.Config) *Reader {
	return &Reader{machine: m, cfg: cfg, pool: pool{now: m.Now, alive: map[*process]bool{}}}
}

// Read reads the GPUs, but for those at an address that is asleep. A GPU that
// never answered has its index alone. It gives [source.ErrAbsent] if NVML lists none.
func (r *Reader) Read(ctx context.Context, asleep func(address string) bool) (source.Report, error) {
	budget := defaultBudget
	if deadline, ok := ctx.Deadline(); ok {
		budget = time.Until(deadline)
	}
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	if r.epoch.IsZero() {
		r.epoch = r.machine.Now()
	}

	round := round{Reader: r, budget: budget, asleep: asleep, clock: r.machine.Now().Sub(r.epoch)}
	report, err := round.run(ctx)
	if err == nil {
		r.startProbe(budget, asleep)
	}
	xids, dropped := r.pool.takeXids()
	for _, xid := range xids {
		xid.Source = "nvidia"
		r.machine.Errors.Add(xid)
	}
	report.SeesDriverErrors = err == nil
	if dropped > 0 {
		report.Problem("Xid events", fmt.Errorf("more than %d came between two reads, and the rest are not counted", maxXids))
	}
	return report, err
}

// Restart makes the next read use a new worker, which lists the GPUs afresh.
func (r *Reader) Restart() {
	r.retire()
	r.restart = backoff{}
}

// Release lets go of the driver until the next read.
func (r *Reader) Release(ctx context.Context) error {
	r.Restart()
	r.gpus, r.probe = nil, nil
	ctx, cancel := context.WithTimeout(ctx, closeWithin)
	defer cancel()
	return r.pool.empty(ctx, false)
}

// Close ends every worker. It may be called during a read.
func (r *Reader) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeWithin)
	defer cancel()
	return r.pool.empty(ctx, true)
}

func (r *Reader) retire() {
	if r.worker != nil {
		r.worker.stop()
	}
	r.worker, r.ready = nil, false
}

// connect makes sure of a worker that has initialised NVML.
func (r *Reader) connect(ctx context.Context) error {
	if r.ready {
		return nil
	}
	if r.worker == nil {
		if !r.restart.due() {
			return r.failure
		}
		if err := r.start(ctx); err != nil {
			return err
		}
	}
	m, err := r.worker.receive(ctx)
	switch {
	case errors.Is(err, inflight.ErrLate) && r.machine.Now().Sub(r.startedAt) < initWithin:
		return fmt.Errorf("NVML is still initialising: %w", err)
	case errors.Is(err, inflight.ErrLate):
		err = fmt.Errorf("NVML did not initialise within %v: %w", initWithin, err)
	case errors.Is(err, errStopped):
	case err != nil:
		err = fmt.Errorf("%w: %w", ErrUnusable, err)
	default:
		err = r.verdict(m.Hello)
	}
	if err != nil {
		r.retire()
		// A driver that loads late is soon found, and a machine without one is not kept busy.
		r.failure = err
		r.restart.fail(1)
		return err
	}
	r.ready, r.restart = true, backoff{}
	if m.Hello.GPUs != len(r.gpus) {
		r.gpus = make([]gpu, m.Hello.GPUs) // the indices have shifted
		r.dropProbe()
	}
	return nil
}

func (r *Reader) start(ctx context.Context) error {
	if err := worker.Unavailable(); err != nil {
		return fmt.Errorf("%w: %w: %w", ErrUnusable, ErrUnavailable, err)
	}
	setup := r.setup()
	setup.Xids = true
	for {
		started, err := r.pool.start(setup, maxWorkers)
		switch {
		case err == nil:
			r.worker, r.startedAt = started, r.machine.Now()
			return nil
		case errors.Is(err, errStopped):
			return err
		case !errors.Is(err, errCrowded):
			return fmt.Errorf("%w: %w", ErrUnusable, err)
		}
		select { // some may be on their way out
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (r *Reader) setup() worker.Setup {
	return worker.Setup{Libraries: libraries(r.machine, r.cfg.NVIDIA), PerLink: r.cfg.NVIDIA.PerLink, Processes: r.cfg.Processes}
}

func (r *Reader) verdict(hello *worker.Hello) error {
	switch {
	case hello.Mismatch:
		return fmt.Errorf("%w: the library is %s but the kernel module is %s; reload the module or reboot: %s",
			ErrUnusable, versionOrUnknown(hello.Library), versionOrUnknown(moduleVersion(r.machine.FS)), hello.Error)
	case hello.Error != "" && r.cfg.NVIDIA.LibraryPath != "":
		return fmt.Errorf("%w: nvidia.library_path: %s", ErrUnusable, hello.Error)
	case hello.NoLibrary:
		return fmt.Errorf("%w: %w", ErrUnusable, ErrNoLibrary)
	case hello.Error != "":
		return fmt.Errorf("%w: %s", ErrUnusable, hello.Error)
	case hello.GPUs == 0:
		return source.ErrAbsent
	}
	return nil
}

// backoff spaces out attempts, counting in reads. Its zero value is due.
type backoff struct{ failures, skip int }

// fail skips no read after the first failure, and then 1, 2, 4 and so on, up to most.
func (b *backoff) fail(most int) {
	b.skip = min(1<<min(b.failures, 16)/2, most)
	b.failures++
}

// due is asked once in each read.
func (b *backoff) due() bool {
	if b.skip == 0 {
		return true
	}
	b.skip--
	return false
}
