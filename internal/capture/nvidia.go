package capture

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// NVIDIA's source is recorded twice: by what NVML and nvidia-smi answered, which
// a replay parses again, and by its report, for earlier releases and for hangs.
const nvidiaSource, nvidiaSMI = "nvidia", "nvidia-smi"

// nvidiaSettings are those that decided which calls were made.
type nvidiaSettings struct {
	Via         config.Via `json:"via"`
	LibraryPath string     `json:"library_path,omitempty"`
	PerLink     bool       `json:"per_link,omitempty"`
	Processes   bool       `json:"processes,omitempty"`

	SharedProcesses bool `json:"shared_processes,omitempty"`
}

func nvidiaSettingsOf(cfg config.Config) *nvidiaSettings {
	return &nvidiaSettings{
		Via: cfg.NVIDIA.Via, LibraryPath: cfg.NVIDIA.LibraryPath, PerLink: cfg.NVIDIA.PerLink,
		Processes: cfg.Processes || cfg.Workloads.Slurm, SharedProcesses: cfg.Workloads.KubeletSocket != "",
	}
}

// call is a [libcall.Exchange].
type call struct {
	Function  string   `json:"function"`
	Partition int      `json:"partition,omitempty"`
	Arg       uint64   `json:"arg,omitempty"`
	Return    int      `json:"return,omitempty"`
	Values    []uint64 `json:"values,omitempty"`
	Text      string   `json:"text,omitempty"`
	// Fields are those that were asked for, if the call failed.
	Fields []field `json:"fields,omitempty"`
}

// field is a [libcall.Field].
type field struct {
	ID     uint32 `json:"id"`
	Scope  uint32 `json:"scope,omitempty"`
	Return int    `json:"return,omitempty"`
	Type   uint32 `json:"type,omitempty"`
	Bits   uint64 `json:"bits,omitempty"`
}

func callOf(e libcall.Exchange) call {
	c := call{
		Function: e.Call.Function, Partition: e.Call.Partition, Arg: e.Call.Arg,
		Return: e.Answer.Return, Values: e.Answer.Values[:min(len(e.Answer.Values), maxList)], Text: e.Answer.Text,
	}
	fields := e.Answer.Fields
	if c.Return != 0 {
		fields = e.Call.Fields
	}
	for _, f := range fields {
		c.Fields = append(c.Fields, field(f))
	}
	return c
}

func (c call) exchange(device int) libcall.Exchange {
	e := libcall.Exchange{
		Call:   libcall.Call{Function: c.Function, Device: device, Partition: c.Partition, Arg: c.Arg},
		Answer: libcall.Answer{Return: c.Return, Values: c.Values, Text: c.Text},
	}
	for _, f := range c.Fields {
		e.Call.Fields = append(e.Call.Fields, libcall.Field(f))
	}
	if c.Return == 0 {
		e.Answer.Fields = e.Call.Fields
	}
	return e
}

// libraryTree lets NVML be loaded from the tree, since its answers are recorded in its place.
type libraryTree struct{ recordedTree }

func (t libraryTree) HostPath(name string) (string, bool) { return t.machine.FS.HostPath(name) }

func (r *Recorder) nvidiaMachine() source.Machine {
	m := r.Machine()
	m.FS = hostfs.New(libraryTree{recordedTree{r}})
	m.RecordCalls = func(exchanges []libcall.Exchange) {
		r.begin()(func(in *round) {
			if in.NVML == nil {
				in.NVML = map[int][]call{}
			}
			for _, e := range exchanges {
				if calls := in.NVML[e.Call.Device]; len(calls) < maxList {
					in.NVML[e.Call.Device] = append(calls, callOf(e))
				}
			}
		})
	}
	return m
}

func (p *Player) nvidiaMachine(cfg config.Config) (source.Machine, config.Config) {
	m, recorded := p.Machine(), p.capture.Settings.NVIDIA
	m.RecordedCalls = func() (exchanges []libcall.Exchange) {
		for device, calls := range p.current().NVML {
			for _, c := range calls {
				exchanges = append(exchanges, c.exchange(device))
			}
		}
		return exchanges
	}
	cfg.NVIDIA = config.NVIDIA{Via: recorded.Via, LibraryPath: recorded.LibraryPath, PerLink: recorded.PerLink}
	cfg.Processes, cfg.Workloads.Slurm = recorded.Processes, false
	cfg.SharedProcesses = recorded.SharedProcesses
	return m, cfg
}

// hasNVIDIAAnswers reports whether the driver was asked in every round, and
// every call returned. What a hang or a crash did is only in the reports.
func (c *Capture) hasNVIDIAAnswers() bool {
	return c.Settings.NVIDIA != nil && !slices.ContainsFunc(c.Rounds, func(r *round) bool { return !r.hasNVIDIAAnswers() })
}

func (r *round) hasNVIDIAAnswers() bool {
	recorded := r.Reports[nvidiaSource]
	runs := slices.DeleteFunc(slices.Collect(maps.Keys(r.Programs)), func(line string) bool { return !strings.HasPrefix(line, nvidiaSMI+" ") })
	late := func(line string) bool { return errors.Is(r.Programs[line].Error.err(), inflight.ErrLate) }
	if errors.Is(recorded.Error.err(), inflight.ErrLate) || slices.ContainsFunc(runs, late) {
		return false
	}
	if len(runs) > 0 {
		return true
	}
	output, _ := recorded.decode() // Read has checked it
	return len(r.NVML[libcall.NoDevice]) > 0 && !slices.ContainsFunc(output.Accelerators, func(a model.Accelerator) bool {
		return a.Status == model.StatusLate || a.Status == model.StatusUnresponsive
	})
}

// parsedAgain is NVIDIA's source on the recorded answers. Xids come between
// calls, so they are taken from the report.
type parsedAgain struct {
	budgetedSource
	reported playedSource
}

func (s parsedAgain) Read(ctx context.Context) (source.Report, error) {
	_, _ = s.reported.Read(ctx) // only to queue its Xids
	return s.budgetedSource.Read(ctx)
}
