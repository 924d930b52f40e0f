package nvml

import (
	"sync/atomic"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/query"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
)

// replay is the [scheduler.Session] that parses a capture's answers, in this process.
type replay struct {
	reader    *Reader
	driver    *query.Driver
	recording atomic.Pointer[query.Recording]
	calls     atomic.Uint64
}

func newReplay(r *Reader, options query.Options) *replay {
	s := &replay{reader: r}
	s.driver = query.New(s, options, query.Hooks{})
	return s
}

// Call implements [libcall.Library].
func (s *replay) Call(call libcall.Call) libcall.Answer {
	s.calls.Add(1)
	return s.recording.Load().Call(call)
}

// List implements [scheduler.Session].
func (s *replay) List(scheduler.Plan) (scheduler.Listing, error) {
	s.recording.Store(query.NewRecording(s.reader.machine.RecordedCalls()))
	listing, err := s.reader.listing(s.driver.List(false))
	listing.HoldsNoGPU = !listing.HoldsAllGPUs // a replay that is repeated must not let go of a GPU
	return listing, err
}

// Read implements [scheduler.Session].
func (s *replay) Read(step scheduler.Step) (scheduler.Reading, error) {
	step.Slice = time.Hour // nothing is left half read at Close
	return s.driver.Read(step)
}

// Position implements [scheduler.Session].
func (s *replay) Position(int) scheduler.Position { return scheduler.Position{Calls: s.calls.Load()} }

// Close implements [scheduler.Session].
func (s *replay) Close() { s.driver.Interrupt() }
