package run

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// Summary is a command's use of the accelerators.
type Summary struct {
	Command    []string
	ExitCode   int
	Signal     string
	Start, End time.Time
	Seconds    float64
	Samples    int

	Devices []Device
	// Figures are over all devices. The peaks are those of any one.
	Figures
	// Finding is one sentence on what held it back.
	Finding string
	// Notes say what was shared, inferred or not read.
	Notes []string
}

// Device is one accelerator or partition that the command used.
type Device struct {
	Device model.Identity
	Parent string
	// Name is as in hwaccel jobs.
	Name string
	Figures
	// SharedSeconds is the time for which another program was on it too.
	SharedSeconds float64
	Inferred      bool
}

// Figures is the use of one device or of several.
type Figures struct {
	Total                               model.Totals
	MeanLoad, PeakLoad, FLOPUtilization model.Opt[float64]
	MeanMemory, PeakMemory              model.Opt[int64]
	Errors                              []string
}

// Summarize sums up an outcome.
func Summarize(o *Outcome) Summary {
	s := Summary{Command: o.Command, ExitCode: o.ExitCode, Signal: o.Signal, Start: o.Start, End: o.End, Seconds: o.End.Sub(o.Start).Seconds(), Samples: o.Usage.Samples}
	allocations := slices.Clone(o.Usage.Allocations)
	slices.SortFunc(allocations, func(a, b model.Allocation) int {
		return natural.Compare(workload.DeviceName(&a), workload.DeviceName(&b))
	})
	for i := range allocations {
		h, extra := &allocations[i], o.Usage.Extras[allocations[i].Device.ID]
		// The cgroup may hold other programs, and the kill was not this one's if it succeeded.
		if o.ExitCode == 0 {
			h.Host.OOMKills = model.Opt[int64]{}
		}
		d := Device{Device: h.Device, Parent: h.Parent, Name: workload.DeviceName(h), SharedSeconds: extra.SharedSeconds, Inferred: extra.InferredFor != ""}
		d.Figures, _ = figuresOf(allocations[i:i+1], o.Usage.Extras)
		d.Errors = h.Errors
		s.Devices = append(s.Devices, d)
	}
	switch {
	case len(allocations) > 0:
		s.Figures, s.Finding = figuresOf(allocations, o.Usage.Extras)
	case o.Usage.Samples > 0 && len(o.Usage.Unread) > 0:
		s.Finding = "It was seen on none of the accelerators that could be read."
	case o.Usage.Samples > 0:
		s.Finding = "It was seen on no accelerator."
	case o.Usage.Trouble != "" || len(o.Usage.Unread) > 0:
		s.Finding = "Its use of the accelerators is unknown, since they could not be read."
	default:
		s.Finding = "Its use of the accelerators is unknown, since it ended before their first reading."
	}
	s.Notes = notes(s.Devices, &o.Usage)
	return s
}

func figuresOf(allocations []model.Allocation, extras map[string]Extra) (_ Figures, finding string) {
	job := workload.Jobs(allocations)[0]
	f := Figures{Total: job.Total, MeanLoad: job.Load, FLOPUtilization: job.FLOPUtilization, PeakMemory: job.PeakMemory, Errors: job.Errors}
	var memory model.Mean
	for i := range allocations {
		extra := extras[allocations[i].Device.ID]
		memory = memory.With(extra.MeanMemory.Value(), extra.MeanMemory.Seconds)
		if peak, known := extra.PeakLoad.Get(); known {
			before, _ := f.PeakLoad.Get()
			f.PeakLoad = model.Some(max(before, peak))
		}
	}
	f.MeanMemory = model.Map(memory.Value(), func(bytes float64) int64 { return int64(bytes + 0.5) })
	return f, job.Finding
}

func notes(devices []Device, usage *Usage) (notes []string) {
	var inferred []string
	for i := range devices {
		d := &devices[i]
		how := "by use"
		if d.Total.SharedEvenly > d.Total.SharedByUse {
			how = "evenly"
		}
		switch {
		case d.SharedSeconds > 0:
			notes = append(notes, d.Name+" was shared with other programs for "+Duration(d.SharedSeconds)+", and its energy was divided "+how+".")
		case d.Total.SharedEvenly+d.Total.SharedByUse > 0:
			notes = append(notes, d.Name+" is a part of an accelerator, whose energy was divided "+how+".")
		}
		if d.Inferred {
			inferred = append(inferred, d.Name)
		}
	}
	if len(inferred) > 0 {
		notes = append(notes, "No driver named its processes, so the figures of "+strings.Join(inferred, ", ")+" may include other programs.")
	}
	if len(usage.Unread) > 0 {
		notes = append(notes, "At its end, no answer came from "+strings.Join(usage.Unread, ", ")+".")
	}
	if usage.Trouble != "" {
		notes = append(notes, usage.Trouble)
	}
	return notes
}

// Duration writes seconds with a tenth, where they are less than a minute.
func Duration(seconds float64) string {
	if seconds < 59.95 {
		return strconv.FormatFloat(seconds, 'f', 1, 64) + " s"
	}
	return workload.Duration(seconds)
}
