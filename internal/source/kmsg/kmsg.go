// Package kmsg finds NVIDIA's Xid and SXid errors in the kernel's log, and the
// GPUs that failed to start. Some Xids never reach NVML, and no SXid does.
package kmsg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	logPath = "/dev/kmsg"
	// A read stops at this limit. The rest waits in the kernel for the next one.
	maxLines = 1 << 16
	// retryAfter keeps a refusal from filling the audit log.
	retryAfter = time.Minute
	denied     = "Xid and SXid errors from the kernel log (read access to /dev/kmsg, and CAP_SYSLOG)"
)

// Source follows the kernel's log, from the oldest record that it still holds.
type Source struct {
	machine source.Machine
	bus     *pci.Scanner
	open    func(path string) (device, error)

	mu       sync.Mutex
	closed   bool
	log      *lines
	retryAt  time.Time
	next     uint64    // the sequence number after the last that was read
	skipTo   uint64    // records before this one were read before the log was reopened
	caughtUp time.Time // when the log was last read to its end
	sighted  sightings
}

// New returns the source for a machine.
func New(m source.Machine, _ config.Config) *Source {
	isNVIDIA := func(d pci.Device) bool { return d.Vendor == 0x10de && (d.Class>>16 == 0x03 || d.Class>>8 == 0x0680) }
	return &Source{machine: m, bus: pci.NewScanner(m.FS, isNVIDIA), open: openDevice, sighted: sightings{}}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return source.Report{}, fs.ErrClosed
	}
	if s.log != nil && s.log.replaced() {
		_ = s.drop() // it was only read
	}
	// An open log stays open: a GPU that has left the bus is what it tells of.
	if s.log == nil {
		if !s.wanted() {
			return source.Report{}, source.ErrAbsent
		}
		switch err := s.connect(); {
		case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist):
			return source.Report{MissingPrivileges: []string{denied}}, source.ErrAbsent
		case err != nil:
			return source.Report{}, fmt.Errorf("%s: %w", logPath, err)
		}
	}
	return s.drain(ctx)
}

// Close lets go of the log.
func (s *Source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.drop()
}

func (s *Source) drop() error {
	log := s.log
	if log == nil {
		return nil
	}
	s.log, s.skipTo = nil, s.next
	return log.Close()
}

func (s *Source) wanted() bool {
	if s.machine.OS != "linux" || s.machine.Offline {
		return false
	}
	if s.machine.FS.Exists("/dev/nvidiactl") {
		return true
	}
	devices, _ := s.bus.Scan() // the pci source reports a bus that cannot be listed
	return len(devices) > 0
}

func (s *Source) connect() error {
	path, ok := s.machine.FS.HostPath(logPath)
	if !ok {
		return fs.ErrNotExist
	}
	now := s.machine.Now()
	if now.Before(s.retryAt) {
		return fs.ErrPermission
	}
	d, err := s.open(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		s.retryAt = now.Add(retryAfter)
	case err == nil:
		s.log = &lines{device: d}
	}
	return err
}

func (s *Source) drain(ctx context.Context) (source.Report, error) {
	report := source.Report{SeesDriverErrors: true}
	now := s.machine.Now()
	uptime := s.log.uptime(s.machine.FS)
	for n := 0; n < maxLines && ctx.Err() == nil; n++ {
		line, err := s.log.next()
		switch {
		case errors.Is(err, errDrained):
			s.caughtUp = now
			return report, nil
		case errors.Is(err, errOverrun):
			if len(report.Problems) == 0 {
				report.Problem(logPath, err)
			}
			continue
		case err != nil:
			_ = s.drop() // the next read starts afresh
			return report, fmt.Errorf("%s: %w", logPath, err)
		}
		r, ok := parseRecord(line)
		if !ok || r.sequence < s.skipTo {
			continue
		}
		s.next, s.skipTo = r.sequence+1, 0
		if found, ok := s.sighted.find(r); ok {
			found.Time = r.wallTime(now, uptime, s.caughtUp)
			found.Source, found.Sequence = "kmsg", model.Some(r.sequence)
			s.machine.Errors.Add(found)
		}
	}
	report.Notes = []string{"the kernel log holds more than one read takes, so the counts of Xid errors lag behind"}
	return report, nil
}
