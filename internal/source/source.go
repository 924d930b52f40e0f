// Package source says what a source is. Each package below it reads one sort
// of thing into the model, and knows nothing of the others or of the collector.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/boot"
	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/netdev"
)

// ErrAbsent is a source's answer on a machine without its hardware. It is not
// logged, and no metric mentions the source.
var ErrAbsent = errors.New("no such hardware")

// ErrGone is the cause for a device that is still listed, but is off its bus.
var ErrGone = errors.New("it has fallen off the PCI bus")

const (
	// MaxDevices is the most accelerators of one family, or adapters, that a source takes.
	MaxDevices = 1024
	// MaxProcesses is the most that an accelerator lists. Those with the most memory are kept.
	MaxProcesses = 256
)

// Source reads one sort of thing. Making one touches nothing. One that holds a
// process, file or connection is also an [io.Closer], whose Close may be called
// while Read is stuck.
type Source interface {
	// Read is never called while an earlier call runs. When ctx ends it returns
	// what it has. An error means that the source as a whole failed, and the
	// report is used all the same; one device's trouble is a [Problem].
	Read(ctx context.Context) (Report, error)
}

// Enricher is a source that starts from the accelerators that the others found.
type Enricher interface {
	Enrich(ctx context.Context, accelerators []model.Accelerator) (Report, error)
}

// Follower is a source whose driver errors reach [Machine.Errors] only when it looks for them.
type Follower interface {
	// Follow queues the errors that have come since it was last read. It must cost next to nothing.
	Follow(ctx context.Context)
}

// Entry is a source, and what the survey must know about it.
type Entry struct {
	Name string
	// One of Source and Enricher is set.
	Source   Source
	Enricher Enricher
	// Vendor is set on a source of accelerators, Ports on one of RDMA ports, and Disks on one of disks.
	// While it fails, those are unknown rather than absent.
	Vendor string
	Ports  bool
	Disks  bool
	// Vital is set on any other source without which a fault that drains may go unseen.
	Vital bool
	// OffBus is set where this machine may have such accelerators although its PCI bus shows none.
	OffBus bool
	// SelfNumbered is set where users know the accelerators by the driver's index.
	SelfNumbered bool
	// HasDriverErrors is set where the driver announces errors by code.
	HasDriverErrors bool
	// AsksDriver is set where the source asks this machine's driver, whatever files it is given.
	AsksDriver bool
	// Live is set on a source that talks to a library, socket or stream, and so
	// cannot be replayed from files.
	Live bool
}

// Report is what a source saw in one read. The survey takes it over and changes
// it, so it shares no slice with the source's own state.
//
// A device that gives no readings is listed with its id or its PCI address, and
// a status. Package identity restores the rest of its identity, and also notices a
// device that is no longer listed.
type Report struct {
	model.Inventory
	// SecondaryPCIAddresses lists further functions that belong to the listed accelerators.
	SecondaryPCIAddresses []string
	// Incomplete is set when the source may have more devices than it lists.
	Incomplete bool
	// SeesDriverErrors is set when the source would see a driver's error now.
	SeesDriverErrors bool
	Claims           []model.Claim
	WorkloadHosts    []model.WorkloadHost
	ProcessOwners    []model.ProcessOwner
	// PrivateJobs says whether a user may see only their own Slurm jobs.
	PrivateJobs model.Opt[bool]

	// The rest is repeated in every report while it lasts, and becomes diagnostics.
	Problems []Problem
	Notes    []string
	// Warnings say what the operator should do.
	Warnings []string
	// OrdinalCaveat says that the accelerators' ordinals rest on an assumption.
	OrdinalCaveat string
	// MissingPrivileges says what more privilege would add, and which: "Xid errors (CAP_SYSLOG)".
	MissingPrivileges []string
}

// Problem is trouble that cost one device or one value.
type Problem struct {
	Subject string // the device or file; it tells problems apart
	Cause   string
	// Address is the PCI address of the one device that it concerns, where Subject does not hold that.
	Address string
	// Calls names each call that failed, where Cause tells only of the first. Harmless is set if no verdict needs any.
	Calls    []model.FailedRead
	Harmless bool
}

// Problem records trouble with a device or file.
func (r *Report) Problem(subject string, cause error) {
	r.Problems = append(r.Problems, Problem{Subject: subject, Cause: cause.Error()})
}

// Unreachable records that the read of a device gave nothing, and why.
func (r *Report) Unreachable(device *model.Condition, subject string, cause error) {
	SetStatus(device, cause)
	r.Problem(subject, cause)
}

// SetStatus gives a device whose read failed its status, and the evidence for it.
func SetStatus(device *model.Condition, cause error) {
	device.Status, device.Cause = statusOf(cause), cause.Error()
	if errors.Is(cause, inflight.ErrStuck) {
		device.Cause = "a read of it is stuck"
	}
}

func statusOf(cause error) model.Status {
	switch {
	case errors.Is(cause, ErrGone):
		return model.StatusLost
	case errors.Is(cause, inflight.ErrStuck):
		return model.StatusUnresponsive
	case errors.Is(cause, fs.ErrPermission):
		return model.StatusDenied
	// A panic is a bug of ours, and says nothing about the device.
	case errors.Is(cause, inflight.ErrLate), errors.Is(cause, inflight.ErrPanic), OutOfResources(cause):
		return model.StatusLate
	}
	return model.StatusUnresponsive
}

// OutOfResources reports whether a call failed for lack of descriptors or memory, which says nothing about a device.
func OutOfResources(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

// Machine is all that a source may touch, besides its own library or socket.
type Machine struct {
	FS       hostfs.FS
	Commands command.Runner
	// Interfaces gives the counters of a network interface. It may be nil.
	Interfaces netdev.Reader
	// Errors takes the errors that drivers announce.
	Errors *ErrorQueue
	// RecordCalls, if set, takes the calls that are made into a vendor's library.
	RecordCalls func([]libcall.Exchange)
	// RecordedCalls, if set, gives a capture's calls, which stand in for that library.
	RecordedCalls func() []libcall.Exchange
	// IsProcessRoot is set when FS is the root that this process runs in.
	IsProcessRoot bool
	// IsCopy is set when FS does not show the kernel that this process runs on.
	IsCopy bool
	// TrustFS is set when a library may be loaded from FS.
	TrustFS bool
	// Offline is set when no library may be loaded and no socket dialed.
	Offline  bool
	OS, Arch string // as runtime.GOOS and runtime.GOARCH
	Getenv   func(key string) (string, bool)
	Hostname func() (string, error)
	Now      func() time.Time
	// BootTime is as [boot.Time], or zero where it is unknown.
	BootTime func(now time.Time) time.Time
}

// Local returns this machine, with its files read under root.
func Local(root string) Machine {
	if root == "" {
		root = "/"
	}
	files, isProcessRoot := hostfs.New(hostfs.OpenDir(root)), sameFile(root, "/")
	return Machine{
		FS:            files,
		Commands:      &command.Path{},
		Interfaces:    netdev.Read,
		Errors:        &ErrorQueue{},
		IsProcessRoot: isProcessRoot,
		IsCopy:        !isProcessRoot && !isRunningSystem(root, files),
		TrustFS:       true,
		OS:            runtime.GOOS,
		Arch:          runtime.GOARCH,
		Getenv:        os.LookupEnv,
		Hostname:      os.Hostname,
		Now:           time.Now,
		BootTime:      boot.Time,
	}
}

// Uptime returns how long ago the machine booted. Only a copy's comes from /proc, which a pod may not have.
func (m *Machine) Uptime(now time.Time) model.Opt[time.Duration] {
	if m.IsCopy {
		return CopiedUptime(m.FS)
	}
	booted := m.BootTime(now)
	return model.When(now.Sub(booted), !booted.IsZero())
}

// CopiedUptime returns the uptime that a copy of a machine's files states.
func CopiedUptime(root hostfs.FS) model.Opt[time.Duration] {
	seconds, _, _ := strings.Cut(root.Text("/proc/uptime"), " ")
	uptime, err := time.ParseDuration(seconds + "s")
	return model.When(uptime, err == nil && uptime >= 0)
}

// isRunningSystem reports whether root shows the kernel that we run on, as a
// host's root does when it is mounted into a container.
func isRunningSystem(root string, files hostfs.FS) bool {
	if id := files.Text(boot.IDFile); id != "" {
		return id == boot.ID()
	}
	own, ownErr := os.Stat("/sys")
	other, otherErr := os.Lstat(filepath.Join(root, "sys"))
	return ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

// sameFile is false for a host's root that is mounted into a container.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Devices lists a directory with an entry for each device, such as a sysfs
// class. It gives [ErrAbsent] if there is none, and refuses more than limit.
func Devices(dir hostfs.FS, limit int, keep func(name string) bool) ([]string, error) {
	names, err := dir.List(".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var kept []string
	for _, name := range names {
		if keep(name) {
			kept = append(kept, name)
		}
	}
	switch {
	case len(kept) == 0:
		return nil, ErrAbsent
	case len(kept) > limit:
		return nil, fmt.Errorf("%s holds %d devices, and the limit is %d", dir.Path(), len(kept), limit)
	}
	return kept, nil
}
