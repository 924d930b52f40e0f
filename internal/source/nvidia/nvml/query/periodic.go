package query

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

// period is how often the readings of this file are taken.
const period = time.Minute

// periodic holds the readings that change too seldom to be worth calls in every scrape.
type periodic struct {
	refresh  source.Refresh
	settings model.Settings
	wear     model.Wear
	holders  model.Holders
	repair   model.Opt[bool]
	turn     int // of wearQueries

	// A change in one of these has the readings that follow from it taken at once.
	damage [4]model.Opt[int64]
	inUse  bool
}

// wearQueries take turns, one in each period.
var wearQueries = []func(*gpu, *periodic){
	func(g *gpu, p *periodic) {
		p.wear.Unrepairable = g.get("nvmlDeviceGetUnrepairableMemoryFlag_v1").flag(0)
	},
	func(g *gpu, p *periodic) { p.wear.SRAM.Corrected = g.getAt(getSRAMErrors, errorCorrected).uint64(0) },
	func(g *gpu, p *periodic) { g.readUncorrectedSRAM(&p.wear) },
	func(g *gpu, p *periodic) { p.repair = g.repairPending() },
}

// getSRAMErrors is bound to the lifetime count of SRAM, and takes the type of error.
const getSRAMErrors = "nvmlDeviceGetMemoryErrorCounter"

func (g *gpu) addPeriodic(r *model.Readings) {
	p, v := g.static.periodic, g.vitals.fields
	first := p.refresh.Last().IsZero() || g.now.Before(p.refresh.Last()) // a replay starts again
	due := p.refresh.Due(g.now)
	damage := [...]model.Opt[int64]{v.of(fieldECCUncorrected), v.of(fieldRemappedUncorrected), v.of(fieldRemappedFailure), v.of(fieldRecoveryAction)}
	inUse := facts.InUse(g.vitals.memory)

	if due {
		p.turn = (p.turn + 1) % len(wearQueries)
		p.refresh.Keep(g.now, period)
	}
	if due || damage != p.damage {
		g.readSettings(&p)
	}
	for turn, read := range wearQueries {
		if first || damage != p.damage || due && turn == p.turn {
			read(g, &p)
		}
	}
	if due || inUse != p.inUse {
		p.holders = g.holders(inUse)
	}
	p.damage, p.inUse = damage, inUse
	if !g.halted() {
		g.static.periodic = p
	}
	r.Settings, r.Wear, r.Holders, r.RepairPending = p.settings, p.wear, p.holders, p.repair
}

// readSettings also takes the lifetime counts that come in the same batch.
func (g *gpu) readSettings(p *periodic) {
	v := g.fields(1, fieldECCMode, fieldPendingECCMode, fieldDefaultPowerLimit, fieldLifetimeDRAMCorrected, fieldLifetimeDRAMUncorrected)
	p.wear.DRAM = model.LifetimeErrors{Corrected: v.of(fieldLifetimeDRAMCorrected), Uncorrected: v.of(fieldLifetimeDRAMUncorrected)}
	p.settings = model.Settings{
		ECC: v.flag(fieldECCMode), PendingECC: v.flag(fieldPendingECCMode),
		Persistence:             g.get("nvmlDeviceGetPersistenceMode").flag(0),
		DefaultPowerLimit:       model.Div(v.of(fieldDefaultPowerLimit).If(model.Positive), 1000),
		DefaultApplicationClock: model.Mul(g.static.defaultClock.If(model.Positive), 1e6),
	}
	if p.settings.DefaultApplicationClock.Known() {
		p.settings.ApplicationClock = model.Mul(g.getAt("nvmlDeviceGetApplicationsClock", clockGraphics).uint32(0).If(model.Positive), 1e6)
	}
}

// readUncorrectedSRAM asks for the threshold only where it may be passed, since that takes root (nvml.h).
func (g *gpu) readUncorrectedSRAM(w *model.Wear) {
	w.SRAM.Uncorrected = g.getAt(getSRAMErrors, errorUncorrected).uint64(0)
	w.SRAMThreshold = model.When(false, w.SRAM.Uncorrected.Is(0))
	if w.SRAM.Uncorrected.If(model.Positive).Known() {
		w.SRAMThreshold = g.get("nvmlDeviceGetSramEccErrorStatus").flag(0)
	}
}

func (g *gpu) holders(inUse bool) model.Holders {
	list := g.get("nvmlDeviceGetComputeRunningProcesses_v3")
	var pids []int
	for _, info := range list.rows(processMembers) {
		if pid, ok := info.uint32(processPID).If(model.Positive).Get(); ok {
			pids = append(pids, int(pid))
		}
	}
	h := model.HoldersOf(pids, list.ok)
	if list.ok && len(list.values) == 0 && inUse {
		drawing := g.get("nvmlDeviceGetGraphicsRunningProcesses_v3")
		h.None = drawing.ok && len(drawing.values) == 0
	}
	return h
}

func (a answer) flag(i int) model.Opt[bool] {
	return model.Map(a.uint32(i), func(n int64) bool { return n != 0 })
}
