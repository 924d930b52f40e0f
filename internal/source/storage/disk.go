package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// sector is the unit of size and stat, whatever the disk's own sector is.
const sector = 512

// disk belongs to the one call that reads it, apart from outline.
type disk struct {
	name string
	link hostfs.FS
	// outline holds the disk without its live values, for when the call hangs.
	outline atomic.Pointer[reading]

	refresh source.Refresh
	dir     hostfs.FS // where link leads
	// sequence is the kernel's number for this use of the name, from Linux 5.15 on.
	sequence string
	traits   traits
	facts    reading
	nvme     controller
	wear     wearLog
}

type reading struct {
	model.Disk
	problems   []source.Problem
	wearDenied bool
}

func (d *disk) read(now time.Time) reading {
	var r reading
	var size model.Opt[int64]
	if !d.refresh.Due(now) && d.dir.Text("diskseq") == d.sequence && !d.nvme.pathsChanged() {
		size = d.dir.Int("size")
	}
	// Without a size, the name may have passed to a disk in another place.
	if !size.Known() {
		d.describe(&r)
		d.refresh.Done(now, len(r.problems) == 0)
		size = r.number(d.dir, "size")
	}
	state, paths := d.state()
	// The kernel sets the size of a dead namespace to zero, as if it were an empty slot.
	if !state.Dead() || !size.Is(0) {
		d.facts.Size = model.Mul(size, sector)
	}
	d.outline.Store(new(d.facts))
	r.Disk = d.facts.Disk
	r.KernelState, r.Paths = state, paths
	if r.Size.Is(0) {
		return r
	}

	r.ReadBytes, r.WrittenBytes = r.stat(d.dir)
	// Older kernels count a multipath namespace's traffic on its paths only.
	if r.ReadBytes.Is(0) && r.WrittenBytes.Is(0) {
		for _, dir := range d.nvme.paths {
			read, written := r.stat(dir)
			r.ReadBytes, r.WrittenBytes = add(r.ReadBytes, read), add(r.WrittenBytes, written)
		}
	}
	if r.Kind == model.DiskNVMe {
		d.nvme.read(&r, &d.wear, now)
		// The estimate stays while the drive sleeps, and its link cannot be read.
		if rate := linkEstimate(r.PCIe); rate.Known() {
			d.facts.ReadBandwidth, d.facts.Basis = rate, model.BasisPCIeLink
			r.ReadBandwidth, r.Basis = rate, model.BasisPCIeLink
		}
	}
	return r
}

// state returns the kernel's state for the disk, and its paths. The paths of SCSI disks are added up later.
func (d *disk) state() (state model.KernelState, paths model.DiskPaths) {
	switch {
	case d.traits.isNVMe():
		state = model.KernelState(d.nvme.dir.Text("state"))
	case d.traits.named("sd"):
		state = model.KernelState(d.dir.Text("device/state"))
	}
	if state == "" {
		return state, paths
	}
	states := []model.KernelState{state}
	if len(d.nvme.paths) > 1 {
		states = nil
		for _, path := range d.nvme.paths {
			states = append(states, model.KernelState(path.Sub("..").Text("state")))
		}
	}
	for _, state := range states {
		if paths.Listed++; !state.Dead() && !state.Recovering() {
			paths.Usable++
		}
	}
	return state, paths
}

// describe reads what seldom changes. A fact that fails keeps its last value.
func (d *disk) describe(r *reading) {
	dir, _ := d.link.Resolve(".") // if it has just gone, its files are missing
	if sequence := dir.Text("diskseq"); dir.Path() != d.dir.Path() || sequence != d.sequence {
		d.dir, d.sequence, d.traits = dir, sequence, traits{name: d.name, path: dir.Path()}
		d.refresh, d.facts, d.wear = source.Refresh{}, reading{}, wearLog{}
	}
	t := &d.traits
	t.model = cmp.Or(r.text(dir, "device/model"), dir.Text("device/name"), t.model)
	t.vendor = cmp.Or(r.text(dir, "device/vendor"), t.vendor)
	t.rotational = r.number(dir, "queue/rotational").Or(t.rotational)
	if t.isNVMe() {
		d.nvme = findController(dir)
		t.transport = cmp.Or(r.text(d.nvme.dir, "transport"), t.transport)
	}
	wwid := cmp.Or(d.wwid(), d.facts.WWID) // a path that has failed may no longer give it
	if fresh := newDisk(d.name, t.model, t.kind()); fresh.Identity != d.facts.Identity || fresh.Kind != d.facts.Kind {
		d.facts.Disk = fresh
	}
	if d.facts.Kind == model.DiskNVMe {
		d.facts.PCI = d.nvme.function.Place()
	}
	d.facts.WWID, d.facts.Removable = wwid, t.isRemovable()
}

// wwid is the same on every path to a volume. USB enclosures and cheap NVMe
// drives share their ids, so a namespace's is joined to its subsystem's name,
// which the kernel keeps unique (nvme_init_subsystem in drivers/nvme/host/core.c).
func (d *disk) wwid() string {
	if d.traits.isNVMe() {
		if id, subsystem := d.dir.Text("wwid"), d.dir.Text("device/subsysnqn"); id != "" && subsystem != "" {
			return subsystem + "/" + id
		}
	}
	if strings.HasPrefix(d.name, "sd") && !d.traits.under("usb") {
		if id := d.dir.Text("device/wwid"); strings.HasPrefix(id, "naa.") && strings.Trim(id[len("naa."):], "0") != "" {
			return id
		}
	}
	for _, holder := range d.dir.Match("holders", "dm-*") {
		if id := d.dir.Sub("holders").Sub(holder).Text("dm/uuid"); strings.HasPrefix(id, "mpath-") {
			return id
		}
	}
	return ""
}

// lastOutline is safe beside a stuck read.
func (d *disk) lastOutline() reading {
	if outline := d.outline.Load(); outline != nil {
		return *outline
	}
	// Nothing is known that could ground an estimate.
	unknown := newDisk(d.name, "", model.DiskUnknown)
	return reading{Disk: model.Disk{DiskInfo: model.DiskInfo{Identity: unknown.Identity, Kind: unknown.Kind}}}
}

// text ignores a file that is missing: drivers differ in what they have.
func (r *reading) text(dir hostfs.FS, name string) string {
	text, err := dir.ReadText(name)
	if failure, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, fs.ErrNotExist) {
		r.problem(dir, name, failure.Err.Error())
	}
	return text
}

func (r *reading) number(dir hostfs.FS, name string) model.Opt[int64] {
	text := r.text(dir, name)
	n := parseNumber(text)
	if !n.Known() && text != "" {
		r.problem(dir, name, fmt.Sprintf("%.40q is not a number", text))
	}
	return n
}

func (r *reading) stat(dir hostfs.FS) (read, written model.Opt[int64]) {
	text := r.text(dir, "stat")
	read, written = parseStat(text)
	if text != "" && (!read.Known() || !written.Known()) {
		r.problem(dir, "stat", fmt.Sprintf("%.40q lacks a count of sectors", text))
	}
	return read, written
}

func (r *reading) problem(dir hostfs.FS, name, cause string) {
	r.problems = append(r.problems, source.Problem{Subject: dir.Sub(name).Path(), Cause: cause})
}

// parseStat returns the bytes read and written, from the third and seventh fields.
func parseStat(text string) (read, written model.Opt[int64]) {
	const shortest = 11 // fields, since Linux 2.6
	fields := strings.Fields(text)
	if len(fields) < shortest {
		return read, written
	}
	return model.Mul(parseNumber(fields[2]), sector), model.Mul(parseNumber(fields[6]), sector)
}

func parseNumber(text string) model.Opt[int64] {
	n, err := strconv.ParseInt(text, 10, 64)
	return model.When(n, err == nil)
}
