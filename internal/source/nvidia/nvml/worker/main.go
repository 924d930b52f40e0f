//go:build linux && cgo

package worker

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/protocol"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/query"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
)

const requestPipe, messagePipe, positionFile = 3, 4, 5

// The worker starts here, so that it needs nothing of the binary's main.
func init() {
	protocol.ErrNoWorker = checkPrivileges()
	token := os.Getenv(protocol.Marker)
	if len(os.Args) != 2 || os.Args[1] != protocol.Argument || token == "" ||
		!isPipe(requestPipe) || !isPipe(messagePipe) || protocol.ErrNoWorker != nil {
		return
	}
	os.Exit(serve(token))
}

func checkPrivileges() error {
	// A worker loads the library that it is told to, which would hand any user those privileges.
	const atSecure = 23
	vector, err := unix.Auxv()
	if err != nil || slices.Contains(vector, [2]uintptr{atSecure, 1}) {
		return errors.New("NVML is not loaded by a binary that is setuid or has file capabilities")
	}
	return nil
}

func isPipe(fd int) bool {
	var status unix.Stat_t
	return unix.Fstat(fd, &status) == nil && status.Mode&unix.S_IFMT == unix.S_IFIFO
}

// serve makes no NVML call itself, so it always notices that the parent is gone.
func serve(token string) (exitCode int) {
	// NVML may run nvidia-modprobe, which must not keep the pipes open.
	unix.CloseOnExec(requestPipe)
	unix.CloseOnExec(messagePipe)
	unix.CloseOnExec(positionFile)
	_ = unix.SetNonblock(requestPipe, true) // waiting then takes no thread
	requests := os.NewFile(requestPipe, "requests")
	in := gob.NewDecoder(requests)
	var setup protocol.Setup
	if in.Decode(&setup) != nil || setup.Token != token {
		return 2
	}

	// A signal to the whole process group must not cut a call short.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM)
	signal.Ignore(unix.SIGHUP, unix.SIGPIPE)
	go func() {
		<-signals
		requests.Close()
	}()

	// Package initialization is locked to the main thread, which makes every wake-up cost two.
	done := make(chan struct{})
	go func() {
		newServer(setup).run(in)
		close(done)
	}()
	<-done
	return 0
}

// server answers each request on a goroutine of its own, since one may never return.
type server struct {
	driver *query.Driver
	send   func(protocol.Message)
	steps  sync.WaitGroup
	// positions is kept so that no garbage collection closes it.
	positions *os.File

	mu        sync.Mutex
	exchanges map[int][]libcall.Exchange // by GPU, since its last answer
}

func newServer(setup protocol.Setup) *server {
	s := &server{send: sender(os.NewFile(messagePipe, "messages")), exchanges: map[int][]libcall.Exchange{}}
	s.positions = os.NewFile(positionFile, "positions")
	positions := protocol.MapPositions(s.positions)
	var calls atomic.Uint64
	hooks := query.Hooks{
		Before: func(call libcall.Call) { protocol.WritePosition(positions, calls.Add(1), call) },
		Xid: func(listener int, device string, code int64) {
			s.send(protocol.Message{Xid: &protocol.Xid{Listener: listener, Device: device, Code: code}})
		},
	}
	if setup.Record {
		hooks.After = s.record
	}
	s.driver = query.New(newLibrary(setup.Libraries), setup.Options, hooks)
	return s
}

func (s *server) record(call libcall.Call, answer libcall.Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.Fields, answer.Fields = slices.Clone(call.Fields), slices.Clone(answer.Fields) // both are scratch space
	s.exchanges[call.Device] = append(s.exchanges[call.Device], libcall.Exchange{Call: call, Answer: answer})
}

func (s *server) run(in *gob.Decoder) {
	for {
		var request protocol.Request
		if in.Decode(&request) != nil {
			break
		}
		s.steps.Go(func() { s.send(s.answer(request)) })
	}
	// The calls in flight end first: a client that vanishes in the middle of one
	// can hang the GPU (https://github.com/NVIDIA/dcgm-exporter/issues/84).
	closed := make(chan struct{})
	go func() {
		s.driver.Interrupt()
		s.steps.Wait()
		s.driver.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(protocol.ExitWithin):
	}
}

func (s *server) answer(request protocol.Request) protocol.Message {
	m := protocol.Message{GPU: request.Step.GPU}
	if request.Step.Stage == scheduler.List {
		m.Listing = new(s.driver.List(request.NoAttach))
	} else if reading, err := s.driver.Read(request.Step); err != nil {
		m.Ended = err.Error()
	} else {
		m.Reading = &reading
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m.Exchanges = s.exchanges[m.GPU]
	delete(s.exchanges, m.GPU)
	return m
}

func sender(pipe *os.File) func(protocol.Message) {
	var mu sync.Mutex
	out := gob.NewEncoder(pipe)
	return func(m protocol.Message) {
		mu.Lock()
		defer mu.Unlock()
		_ = out.Encode(&m) // a parent that no longer listens has closed the other pipe too
	}
}
