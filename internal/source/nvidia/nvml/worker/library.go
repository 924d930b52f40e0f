//go:build linux && cgo

package worker

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/query"
)

// essential are the functions without which no GPU can be read. go-nvml calls
// the first two without looking.
var essential = []string{"nvmlInit_v2", "nvmlErrorString", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2"}

// companions must be there for a function to be of any use.
var companions = map[string][]string{
	"nvmlGpmSampleAlloc": {"nvmlGpmSampleFree"},
	"nvmlEventSetCreate": {"nvmlEventSetWait_v2", "nvmlEventSetFree"},
}

// olderVersions stand in for a function, since go-nvml takes the newest that there is.
var olderVersions = map[string]string{
	"nvmlDeviceGetComputeRunningProcesses_v3":  "nvmlDeviceGetComputeRunningProcesses_v2",
	"nvmlDeviceGetGraphicsRunningProcesses_v3": "nvmlDeviceGetGraphicsRunningProcesses_v2",
}

// library is the [libcall.Library] that calls NVML. It keeps the handles, which mean nothing elsewhere.
type library struct {
	paths     []string
	nvml      nvml.Interface
	available map[string]binding // a call to a missing symbol would end the process
	// wideProcesses is set by the call for the driver's version, which comes before any on a GPU.
	wideProcesses bool

	mu      sync.Mutex // for handles[i].device, which the waits for events read
	handles [source.MaxDevices]*handles
}

// handles are those of one GPU.
type handles struct {
	device     nvml.Device
	partitions map[int]nvml.Device
	samples    map[[2]uint64]nvml.GpmSample // by argument and cursor
	events     nvml.EventSet
	batch      []nvml.FieldValue // scratch space
}

// target is a call, with the handles that it needs.
type target struct {
	libcall.Call
	library *library
	gpu     *handles
	device  nvml.Device // the GPU's or the partition's
}

func newLibrary(paths []string) *library { return &library{paths: paths} }

// Call implements [libcall.Library].
func (l *library) Call(call libcall.Call) libcall.Answer {
	if call.Function == query.Load {
		return l.load()
	}
	bound := l.available[call.Function]
	if bound == nil {
		return libcall.Answer{Return: int(nvml.ERROR_FUNCTION_NOT_FOUND)}
	}
	answer := bound(l.target(call))
	if answer.Return != int(nvml.SUCCESS) {
		return libcall.Answer{Return: answer.Return, Text: nvml.Return(answer.Return).Error()}
	}
	return answer
}

func (l *library) target(call libcall.Call) target {
	t := target{Call: call, library: l}
	if call.Device == libcall.NoDevice {
		return t
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.handles[call.Device] == nil {
		l.handles[call.Device] = &handles{partitions: map[int]nvml.Device{}, samples: map[[2]uint64]nvml.GpmSample{}}
	}
	t.gpu = l.handles[call.Device]
	t.device = t.gpu.device
	if call.Partition != 0 {
		t.device = t.gpu.partitions[call.Partition]
	}
	return t
}

func (l *library) setDevice(gpu *handles, device nvml.Device) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gpu.device = device
}

// indexOf is -1 for a handle that we never got.
func (l *library) indexOf(device nvml.Device) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.IndexFunc(l.handles[:], func(gpu *handles) bool { return gpu != nil && gpu.device == device })
}

// load opens the library itself, since go-nvml would throw away the loader's reason.
func (l *library) load() libcall.Answer {
	var reasons []string
	code := nvml.ERROR_LIBRARY_NOT_FOUND
	for _, path := range l.paths {
		loaded := dl.New(path, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
		err := loaded.Open()
		if err == nil {
			return l.bind(loaded)
		}
		if !strings.HasPrefix(err.Error(), path+": cannot open shared object file: No such file") {
			code = nvml.ERROR_UNKNOWN
		}
		reasons = append(reasons, err.Error())
	}
	return libcall.Answer{Return: int(code), Text: strings.Join(reasons, "; ")}
}

func (l *library) bind(loaded *dl.DynamicLibrary) libcall.Answer {
	lacks := func(symbol string) bool { return symbol == "" || loaded.Lookup(symbol) != nil }
	if i := slices.IndexFunc(essential, lacks); i >= 0 {
		return libcall.Answer{Return: int(nvml.ERROR_FUNCTION_NOT_FOUND), Text: fmt.Sprintf("%s has no function %s", loaded.Name, essential[i])}
	}
	l.nvml, l.available = nvml.New(nvml.WithLibraryPath(loaded.Name)), map[string]binding{}
	for function, bound := range bindings {
		if (!lacks(function) || !lacks(olderVersions[function])) && !slices.ContainsFunc(companions[function], lacks) {
			l.available[function] = bound
		}
	}
	return libcall.Answer{}
}
