package retry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// A batch is dropped after this many more refusals by a backend that takes others.
	// One that fails 9 of 10 requests at random refuses a good batch so often in 1 of 37,000 cases.
	lastAttempts = 100
	attemptPause = 100 * time.Millisecond
	// successWait is longer than the default time between two scrapes.
	successWait = 20 * time.Second
	// maxProbes is how many of the newest batches are held in memory while the backend fails.
	maxProbes = 8
	// maxMarks bounds the marks of batches that never come back, as when retries run out.
	maxMarks = 4096
)

// clientError finds the HTTP status in the exporter's message. Its code is Unknown for 413 as for 500.
var clientError = regexp.MustCompile(`^error exporting items, request to \S+ responded with HTTP Status Code 4\d\d`)

// refusal returns the backend's answer if OTLP forbids a retry that may yet succeed, and otherwise nil.
func refusal(err error) error {
	var answer interface{ GRPCStatus() *status.Status }
	if !consumererror.IsPermanent(err) || !errors.As(err, &answer) {
		return nil
	}
	s := answer.GRPCStatus()
	switch s.Code() {
	case codes.Unauthenticated, codes.PermissionDenied, codes.Internal:
		return s.Err()
	case codes.Unknown:
		if !clientError.MatchString(s.Message()) {
			return s.Err()
		}
	}
	return nil
}

// batchID is the hash of a batch's bytes, since the queue hands back a copy.
type batchID [sha256.Size]byte

// probe is a queued batch that can be sent out of turn, to learn whether the backend takes any.
type probe struct {
	id    batchID
	data  []byte
	tried bool
}

type mark int

const (
	unmarked mark = iota
	refused
	sentEarly
)

// sender keeps a refused batch in the queue until the backend takes it, or takes others in its place.
type sender[T any] struct {
	send      func(context.Context, T) error
	marshal   func(T) ([]byte, error)
	unmarshal func([]byte) (T, error)
	// sparse keeps probes even while all is well, for a signal whose next batch may be days away.
	sparse bool

	// probing is held while a probe is out, so that its turn in the queue waits for the answer.
	probing chan struct{}

	stopping chan struct{}
	// clock puts the starts and ends of requests in order.
	clock atomic.Uint64

	mu sync.Mutex
	// A success counts from its start and a failure from its end, so that in doubt the backend is failing.
	lastSuccess, lastFailure uint64
	probes                   []probe // the next to be tried is the last
	marks                    map[batchID]mark
}

func newSender[T any](send func(context.Context, T) error, marshal func(T) ([]byte, error), unmarshal func([]byte) (T, error)) *sender[T] {
	return &sender[T]{
		send: send, marshal: marshal, unmarshal: unmarshal,
		probing: make(chan struct{}, 1), stopping: make(chan struct{}), marks: map[batchID]mark{},
	}
}

// watch returns enqueue, changed to keep the newest batches as probes while any is in trouble.
// One that a full queue turns away is kept too, or a refused batch could block that queue for good.
func (s *sender[T]) watch(enqueue func(context.Context, T) error) func(context.Context, T) error {
	return func(ctx context.Context, batch T) error {
		if s.troubled() {
			p := s.newProbe(batch)
			s.mu.Lock()
			s.probes = slices.Delete(append(s.probes, p), 0, max(0, len(s.probes)+1-maxProbes))
			s.mu.Unlock()
		}
		return enqueue(ctx, batch)
	}
}

// push sends the batch whose turn it is. The queue drops it on a permanent error, and retries on another.
func (s *sender[T]) push(ctx context.Context, batch T) error {
	id := sync.OnceValue(func() batchID { return s.newProbe(batch).id })
	var before mark
	if s.troubled() {
		before = s.claim(id())
	}
	if before == sentEarly {
		return nil
	}
	err := s.attempt(ctx, batch, before == refused)
	if refusal(err) == nil {
		return err
	}
	s.setMark(id(), refused)
	if !s.takesOthers(ctx) {
		return refusal(err)
	}
	for range lastAttempts {
		err = s.attempt(ctx, batch, true)
		if refusal(err) == nil {
			s.setMark(id(), unmarked)
			return err
		}
		if !s.pause(ctx) || s.isFailing() {
			return refusal(err)
		}
	}
	s.setMark(id(), unmarked)
	return fmt.Errorf("the backend takes other data, and refuses this: %w", err)
}

// takesOthers reports whether the backend takes a batch that is sent from now on. An earlier
// success proves nothing, since a backend may come and go. It only makes the next worth a wait.
func (s *sender[T]) takesOthers(ctx context.Context) bool {
	since := s.tick()
	for i := range successWait / attemptPause {
		s.sendProbe(ctx, i == 0)
		s.mu.Lock()
		succeeded := s.lastSuccess > since
		s.mu.Unlock()
		if succeeded || s.isFailing() || !s.pause(ctx) {
			return succeeded
		}
	}
	return false
}

// attempt sends a batch, and notes what the answer says of the backend. A repeated refusal says nothing.
func (s *sender[T]) attempt(ctx context.Context, batch T, refusedBefore bool) error {
	began := s.tick()
	err := s.send(ctx, batch)
	ended := s.tick()

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.lastSuccess = max(s.lastSuccess, began)
	case !consumererror.IsPermanent(err), refusal(err) != nil && !refusedBefore:
		s.lastFailure = max(s.lastFailure, ended)
	}
	return err
}

func (s *sender[T]) tick() uint64 { return s.clock.Add(1) }

// pause returns false if the request or the exporter ends first.
func (s *sender[T]) pause(ctx context.Context) bool {
	select {
	case <-time.After(attemptPause):
		return true
	case <-ctx.Done():
	case <-s.stopping:
	}
	return false
}

// component returns the queue's life cycle, with a shutdown that first ends our own waits.
func (s *sender[T]) component(queue component.Component) component.Component {
	stop := sync.OnceFunc(func() { close(s.stopping) })
	return struct {
		component.StartFunc
		component.ShutdownFunc
	}{queue.Start, func(ctx context.Context) error {
		stop()
		return queue.Shutdown(ctx)
	}}
}

// sendProbe tries one probe, the newest first and then each in turn, since some may be bad batches too.
func (s *sender[T]) sendProbe(ctx context.Context, evenIfTried bool) {
	select {
	case s.probing <- struct{}{}:
		defer func() { <-s.probing }()
	default:
		return
	}
	s.mu.Lock()
	last := len(s.probes) - 1
	if last < 0 || s.probes[last].tried && !evenIfTried {
		s.mu.Unlock()
		return
	}
	p := s.probes[last]
	s.probes = slices.Insert(s.probes[:last], 0, probe{p.id, p.data, true})
	s.mu.Unlock()

	if batch, err := s.unmarshal(p.data); err == nil && s.attempt(ctx, batch, p.tried) == nil {
		s.dropProbe(p.id)
		s.setMark(p.id, sentEarly)
	}
}

// claim returns and removes the mark of a batch whose turn has come, and which is then no probe.
func (s *sender[T]) claim(id batchID) mark {
	s.probing <- struct{}{}
	defer func() { <-s.probing }()
	s.dropProbe(id)
	return s.setMark(id, unmarked)
}

func (s *sender[T]) newProbe(batch T) probe {
	data, _ := s.marshal(batch) // pdata's protobuf marshalers return no error
	return probe{id: sha256.Sum256(data), data: data}
}

func (s *sender[T]) dropProbe(id batchID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.probes = slices.DeleteFunc(s.probes, func(p probe) bool { return p.id == id })
}

// setMark returns the mark that it replaces.
func (s *sender[T]) setMark(id batchID, m mark) mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.marks[id]
	delete(s.marks, id)
	if len(s.marks) == maxMarks {
		clear(s.marks)
	}
	if m != unmarked {
		s.marks[id] = m
	}
	return before
}

func (s *sender[T]) isFailing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastFailure > s.lastSuccess
}

// troubled is false while all is well, when no batch needs to be copied or hashed.
func (s *sender[T]) troubled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sparse || s.lastFailure > s.lastSuccess || len(s.probes)+len(s.marks) > 0
}
