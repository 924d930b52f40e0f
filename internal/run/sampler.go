package run

import (
	"context"
	"encoding/gob"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
)

const (
	// Interval is the time between two samples.
	Interval = 250 * time.Millisecond
	// lastSampleWithin is how long the summary waits for a sample after the command's end.
	lastSampleWithin = 2 * time.Second
	// samplerVariable holds the supervisor's process id, in the sampler alone.
	samplerVariable = "HWACCEL_INTERNAL_SAMPLER"
)

// message goes from the sampler to the supervisor.
type message struct {
	// Signal is one that the sampler has received.
	Signal syscall.Signal
	// Usage is set in the last message.
	Usage *Usage
}

// Machine is what the sampler reads.
type Machine struct {
	// Read takes one snapshot of the accelerators, with their processes.
	Read  func(context.Context) *model.Snapshot
	Close func()
}

// IsSampler reports whether [Supervise] has started this process.
func IsSampler() bool { return os.Getenv(samplerVariable) != "" }

// Sample reads the machine until standard input ends, and then writes the command's usage to standard output.
func Sample(open func() (Machine, error)) error {
	var mu sync.Mutex
	encoder := gob.NewEncoder(os.Stdout)
	send := func(m message) error {
		mu.Lock()
		defer mu.Unlock()
		return encoder.Encode(m)
	}
	signals := make(chan os.Signal, len(forwarded))
	signal.Notify(signals, forwarded...)
	go func() {
		for received := range signals {
			number, _ := received.(syscall.Signal)
			_ = send(message{Signal: number}) // the supervisor may be gone
		}
	}()

	running, end := context.WithCancel(context.Background())
	defer end()
	latest, done := make(chan Usage, 1), make(chan struct{})
	latest <- Usage{}
	go func() {
		defer close(done)
		sampleWhile(running, open, func(usage Usage) {
			<-latest
			latest <- usage
		})
	}()
	_, _ = io.Copy(io.Discard, os.Stdin) // an error also means that the supervisor is done
	end()
	select {
	case <-done:
	case <-time.After(lastSampleWithin):
	}
	usage := <-latest
	return send(message{Usage: &usage})
}

// sampleWhile takes one more sample after the end, which has the last energy and the error that ended the command.
func sampleWhile(running context.Context, open func() (Machine, error), publish func(Usage)) {
	machine, err := open()
	if err != nil {
		publish(Usage{Trouble: err.Error()})
		return
	}
	defer machine.Close()
	supervisor, _ := strconv.Atoi(os.Getenv(samplerVariable)) // Supervise wrote it
	account, host := NewAccount(descendants{supervisor, os.Getpid()}), ownCgroup()
	ticker := time.NewTicker(Interval)
	defer ticker.Stop()
	samples := 0
	for {
		isLast := running.Err() != nil
		account.Add(machine.Read(context.WithoutCancel(running)), host())
		usage := account.Usage()
		// A sample that ends after the command does not show that it used nothing.
		if running.Err() == nil {
			samples = usage.Samples
		}
		usage.Samples = samples
		if publish(usage); isLast || running.Err() != nil && len(usage.Allocations) == 0 {
			return
		}
		select {
		case <-ticker.C:
		case <-running.Done():
		}
	}
}

// ownCgroup returns a reader of the cgroup that the command shares with us.
func ownCgroup() func() model.WorkloadHost {
	root := hostfs.New(hostfs.OpenDir("/"))
	var groups []cgroup.Group
	membership, _ := os.ReadFile("/proc/self/cgroup") // only Linux has it
	for line := range strings.Lines(string(membership)) {
		if path, unified := strings.CutPrefix(strings.TrimSpace(line), "0::"); unified {
			groups = append(groups, cgroup.Group{Dir: root.Sub(cgroup.Root + path)})
		}
	}
	var reader cgroup.Reader
	return func() (host model.WorkloadHost) {
		for _, read := range reader.Read(groups) {
			host = read
		}
		return host
	}
}
