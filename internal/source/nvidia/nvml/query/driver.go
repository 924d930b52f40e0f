// Package query knows which calls read a GPU through NVML, and what their
// answers mean. It calls through a [libcall.Library], so the same code parses a
// driver's answers in the worker and a capture's in a replay.
//
// To add a call, give it a line in the worker's bindings.go, and parse its
// answer in readings.go.
package query

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
)

// Load is the call that loads the library. It fails with NVML_ERROR_LIBRARY_NOT_FOUND
// if there is none, and its text is the loader's.
const Load = "dlopen"

// Options say what is read.
type Options struct {
	PerLink, Processes bool
	RawQueries         []model.RawQuery
	// SharedProcesses lists the processes of a GPU that had several when its holders were last read.
	SharedProcesses bool
	// TopologyOnly reads who the GPUs and their MIG instances are, and nothing else.
	TopologyOnly bool
	Xids         bool
}

// Hooks connect a driver to its process. Each may be nil.
type Hooks struct {
	// Before and After surround each call of a step, on that step's goroutine.
	Before func(libcall.Call)
	After  func(libcall.Call, libcall.Answer)
	// Xid takes the Xids that the event set of one GPU delivers.
	Xid func(listener int, device string, code int64)
}

// Listing is the outcome of loading NVML, starting it and counting its GPUs.
type Listing struct {
	GPUs    int
	Version string // the driver's
	Error   string
	// NoLibrary and Mismatch say more of Error. With Mismatch, Version is the library's.
	NoLibrary, Mismatch bool
}

// Driver is one use of NVML. Steps on different GPUs may run at the same time.
type Driver struct {
	library libcall.Library
	options Options
	hooks   Hooks
	closing atomic.Bool

	// The first List sets these.
	initialized bool
	version     string
	timers      []timer
	fieldIDs    []uint32
	gpus        []*gpu
}

// New returns a driver, and makes no call.
func New(library libcall.Library, options Options, hooks Hooks) *Driver {
	return &Driver{library: library, options: options, hooks: hooks}
}

func (d *Driver) invoke(call libcall.Call) libcall.Answer {
	if d.hooks.Before != nil {
		d.hooks.Before(call)
	}
	answer := d.library.Call(call)
	if d.hooks.After != nil {
		d.hooks.After(call, answer)
	}
	return answer
}

// system makes a call that concerns no GPU, and describes its failure.
func (d *Driver) system(function string, arg uint64) (libcall.Answer, string) {
	answer := d.invoke(libcall.Call{Function: function, Device: libcall.NoDevice, Arg: arg})
	if answer.Return != success {
		return answer, describe(function, answer)
	}
	return answer, ""
}

func describe(function string, answer libcall.Answer) string {
	if answer.Text == "" {
		return fmt.Sprintf("%s: code %d", function, answer.Return)
	}
	return fmt.Sprintf("%s: %s (code %d)", function, answer.Text, answer.Return)
}

// List starts NVML at its first call, with no GPU attached if noAttach is set.
// Later calls fail if the number of GPUs has changed.
func (d *Driver) List(noAttach bool) Listing {
	if !d.initialized {
		return d.open(noAttach)
	}
	count, failure := d.count()
	if failure == "" && count != len(d.gpus) {
		failure = fmt.Sprintf("the number of GPUs went from %d to %d", len(d.gpus), count)
	}
	return Listing{GPUs: count, Version: d.version, Error: failure}
}

func (d *Driver) count() (int, string) {
	count, failure := d.system("nvmlDeviceGetCount_v2", 0)
	n := answer{values: count.Values}.raw(0)
	if n > source.MaxDevices {
		return 0, fmt.Sprintf("it lists %d GPUs, and the limit is %d", n, source.MaxDevices)
	}
	return int(n), failure
}

func (d *Driver) open(noAttach bool) Listing {
	if loaded, failure := d.system(Load, 0); failure != "" {
		return Listing{Error: loaded.Text, NoLibrary: loaded.Return == libraryNotFound || loaded.Return == notSupported}
	}
	if !noAttach || !d.initWithoutAttaching() {
		switch init, failure := d.system("nvmlInit_v2", 0); init.Return {
		case success:
		case driverVersionMismatch:
			// NVML's version starts with CUDA's: 12.550.54.15.
			_, version, _ := strings.Cut(d.systemText("nvmlSystemGetNVMLVersion"), ".")
			return Listing{Error: failure, Mismatch: true, Version: version}
		case unknownError, noPermission, operatingSystem:
			return Listing{Error: failure + "; check that this process may still open /dev/nvidiactl"}
		default:
			return Listing{Error: failure}
		}
	}
	d.initialized = true
	count, failure := d.count()
	if failure != "" {
		return Listing{Error: failure}
	}
	d.version = d.systemText("nvmlSystemGetDriverVersion")
	d.timers = throttleTimers(d.version)
	d.fieldIDs = vitalFields(d.timers)
	for index := range count {
		d.gpus = append(d.gpus, &gpu{Driver: d, index: index})
	}
	return Listing{GPUs: count, Version: d.version}
}

// initWithoutAttaching fails on a driver that then counts no GPU, as those before 590.37 do.
func (d *Driver) initWithoutAttaching() bool {
	if _, failure := d.system("nvmlInitWithFlags", initNoAttach); failure != "" {
		return false
	}
	count, _ := d.count()
	if count == 0 {
		d.system("nvmlShutdown", 0)
	}
	return count > 0
}

func (d *Driver) systemText(function string) string {
	if answer, failure := d.system(function, 0); failure == "" {
		return answer.Text
	}
	return ""
}

// Read runs one step. After an error, only a new process can go on.
func (d *Driver) Read(step scheduler.Step) (scheduler.Reading, error) {
	if step.GPU >= len(d.gpus) {
		return scheduler.Reading{Absent: true}, nil
	}
	g := d.gpus[step.GPU]
	reading := g.read(step)
	switch {
	case g.outcome.ended != "":
		return reading, errors.New(g.outcome.ended)
	case d.closing.Load():
		return reading, errors.New("the read was interrupted")
	}
	return reading, nil
}

// Interrupt makes the running steps skip the rest of their calls.
func (d *Driver) Interrupt() { d.closing.Store(true) }

// Close shuts NVML down. No step may be running.
func (d *Driver) Close() {
	d.Interrupt()
	for _, g := range d.gpus {
		g.abandonDetails()
		g.freeSamplers(every)
	}
	if d.initialized {
		d.system("nvmlShutdown", 0) // the exit closes whatever it leaves
	}
}
