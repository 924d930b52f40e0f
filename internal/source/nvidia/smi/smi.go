// Package smi reads NVIDIA GPUs through nvidia-smi, where NVML cannot be used.
//
// One run serves all GPUs while they are well. Since one sick GPU hangs or cuts
// short such a run, each is then asked by itself, and the scheduler finds the cause.
package smi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
)

const (
	// retryAfter is how long GPUs are asked one by one after a run for all was
	// slow, and how long a question that gave nothing rests.
	retryAfter = 5 * time.Minute
	// blindProbes is how many indices are tried where nothing lists the GPUs.
	blindProbes = 8
)

// Reader reads GPUs through nvidia-smi. It lists them in NVML's order, and
// leaves the visibility variables and the devices' files to its caller. Its Read
// gives [source.ErrAbsent] if there is no GPU, and with it [command.ErrNotFound]
// if there is no nvidia-smi.
type Reader struct {
	*scheduler.Scheduler
	machine source.Machine
	cfg     config.Config
	fields  fields
	cache   cache

	mu            sync.Mutex
	bound         []string                // the addresses that the driver has
	listed        []model.AcceleratorInfo // what to ask for, if a run for all fails
	separateUntil time.Time
	failure       error // of the driver, for the next listing
}

// New returns a reader for a machine.
func New(m source.Machine, cfg config.Config) *Reader {
	r := &Reader{machine: m, cfg: cfg}
	r.Scheduler = scheduler.New(scheduler.Config{Name: program, Open: r.open, Now: m.Now})
	return r
}

// SetAddresses says which GPUs the kernel driver has. Some may not be ours to open.
func (r *Reader) SetAddresses(bound []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(bound, r.bound) {
		r.bound, r.listed = bound, nil
	}
}

func (r *Reader) separate() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.separateUntil = r.machine.Now().Add(retryAfter)
}

// beginScrape returns whether one run may serve all GPUs.
func (r *Reader) beginScrape(plan scheduler.Plan) (together bool, failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	failure, r.failure = r.failure, nil
	return !plan.Selective && !r.machine.Now().Before(r.separateUntil), failure
}

// driverFailure returns nil for an error that may concern one GPU only.
func driverFailure(err error) error {
	switch {
	case errors.Is(err, command.ErrNotFound):
		return fmt.Errorf("%w: %w", source.ErrAbsent, err)
	case errors.Is(err, errDriver):
		return err
	}
	return nil
}

func (r *Reader) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure, r.separateUntil = err, time.Time{}
}

// list names the GPUs of a scrape. Unless the rows are complete, it adds every GPU that there may be.
func (r *Reader) list(rows []*gpu, complete, blind bool) []model.AcceleratorInfo {
	r.mu.Lock()
	defer r.mu.Unlock()
	var listed []model.AcceleratorInfo
	add := func(name model.AcceleratorInfo) {
		if !slices.ContainsFunc(listed, func(other model.AcceleratorInfo) bool { return sameGPU(name, other) }) {
			listed = append(listed, name)
		}
	}
	for _, g := range rows {
		add(model.AcceleratorInfo{Identity: g.Identity, Index: g.Index, PCI: g.PCI})
	}
	if !complete {
		for _, name := range r.listed {
			add(name)
		}
	}
	if !complete && r.listed == nil {
		for _, address := range r.bound {
			add(model.AcceleratorInfo{PCI: model.PCI{Address: address}})
		}
	}
	if blind && len(listed) == 0 {
		for index := range blindProbes {
			add(model.AcceleratorInfo{Index: model.Some(index)})
		}
	}
	sortGPUs(listed)
	r.listed = listed[:min(len(listed), source.MaxDevices)]
	return r.listed
}

// target is a GPU's name for -i. An address makes the driver open no other.
func target(name model.AcceleratorInfo) string {
	index, _ := name.Index.Get()
	return cmp.Or(name.PCI.Address, name.ID, strconv.Itoa(index))
}

// sameGPU compares by the surest name that both have.
func sameGPU(a, b model.AcceleratorInfo) bool {
	switch {
	case a.PCI.Address != "" && b.PCI.Address != "":
		return a.PCI.Address == b.PCI.Address
	case a.ID != "" && b.ID != "":
		return a.ID == b.ID
	}
	return a.Index.Known() && a.Index == b.Index
}

func sortGPUs(names []model.AcceleratorInfo) {
	numbered := !slices.ContainsFunc(names, func(name model.AcceleratorInfo) bool { return !name.Index.Known() })
	slices.SortStableFunc(names, func(a, b model.AcceleratorInfo) int {
		if !numbered {
			return cmp.Compare(a.PCI.Address, b.PCI.Address)
		}
		first, _ := a.Index.Get()
		second, _ := b.Index.Get()
		return cmp.Compare(first, second)
	})
}
