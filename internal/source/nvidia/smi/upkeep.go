package smi

import (
	"strconv"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

const queryProcesses = "--query-compute-apps=gpu_bus_id,gpu_uuid,pid,used_gpu_memory " + csv

// condition holds the readings whose change may change what only -q tells: the clique, and unrepairable memory.
type condition struct {
	fabric                model.FabricState
	uncorrected, remapped model.Opt[int64]
}

func (g *gpu) condition() condition {
	c := condition{fabric: g.Fabric, uncorrected: g.Wear.DRAM.Uncorrected, remapped: g.rows.Uncorrected}
	if !c.uncorrected.Known() {
		c.remapped = model.Opt[int64]{} // older drivers give it only in -q
	}
	return c
}

func parseRack(n *node) model.Rack {
	platform, fabric := n.child("Platform Info"), n.child("Fabric")
	return facts.Rack(model.Rack{
		Serial: platform.child("Chassis Serial Number").value.text(),
		Slot:   platform.child("Slot Number").value.count(), Tray: platform.child("Tray Index").value.count(),
		Cluster: fabric.child("ClusterUUID").value.text(), Clique: fabric.child("CliqueId").value.count(),
	})
}

// addProcesses asks once a minute for the holders alone. nvidia-smi's list lacks the programs that only draw.
func (g *gpu) addProcesses(ask func(args string) string, wanted bool, now time.Time) {
	if !wanted && !facts.InUse(g.Memory) {
		g.holders, g.holdersRefresh = model.HoldersOf(nil, g.Memory.Used.Known()), source.Refresh{}
		return
	}
	if !wanted && !g.holdersRefresh.Due(now) {
		return
	}
	problems := len(g.problems)
	applyProcesses(ask(queryProcesses), []*gpu{g})
	var pids []int
	for _, p := range g.Processes {
		pids = append(pids, p.PID)
	}
	g.holders = model.HoldersOf(pids, len(g.problems) == problems)
	g.holdersRefresh.Keep(now, time.Minute)
	if !wanted {
		g.Processes = nil
	}
}

func (c cell) enabled() model.Opt[bool] {
	w := c.words()
	return model.When(w == "enabled", w == "enabled" || w == "disabled")
}

// bitErrorRatio reads 3e-13. The driver writes 15e-255 for zero.
func bitErrorRatio(text string) model.Opt[float64] {
	mantissa, exponent, _ := strings.Cut(strings.TrimSpace(text), "e-")
	m, badMantissa := strconv.ParseUint(mantissa, 10, 4)
	e, badExponent := strconv.ParseUint(exponent, 10, 8)
	if badMantissa != nil || badExponent != nil {
		return model.Opt[float64]{}
	}
	return facts.BitErrorRatio(int64(m<<8 | e))
}
