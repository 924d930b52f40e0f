//go:build integration

package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// outcomes counts rows by their label and the state that they got, as "label: state".
// The figures in this file add up to those of the table in docs/verification.md.
type outcomes map[string]int

// play gives each GPU its row, and takes scrapes until one has read nothing but those rows.
// The energy counter marks them. A scrape that meets the mark may have begun before it, but the next has not.
func play(p *packaged, node *fleet.Node, rows []fleet.Row) {
	p.t.Helper()
	mark := node.Driver.GPUs[0].Millijoules + 1000
	node.Change(p.t, func(s *fakenvml.Scenario) {
		for i, row := range rows {
			row.Apply(&s.GPUs[i])
		}
		s.GPUs[0].Millijoules = mark
	})
	p.until("the rows are read", func(set points.Set) bool {
		return slices.Equal(set.Find("hw.energy", "hw.name", "gpu0").Values(), []float64{float64(mark) / 1000})
	})
	p.next()
	for i, row := range rows {
		checkRow(p.t, row, p.now.Find("", "hw.name", gpuName(i)))
	}
	assert.Equal(p.t, "healthy", p.verdict())
	assert.Empty(p.t, p.findings())
}

func checkRow(t *testing.T, row fleet.Row, set points.Set) {
	t.Helper()
	for _, r := range []struct {
		column string
		factor float64
		metric string
		with   []string
	}{
		{"utilization_pct", 0.01, "hw.gpu.utilization", []string{"hw.gpu.task", "general"}},
		{"memory_bus_pct", 0.01, "hwaccel.memory.bus.utilization", nil},
		{"watts", 1, "hw.power", nil},
		{"limit_watts", 1, "hwaccel.power.limit", enforcedLimit},
		{"memory_used_mib", 1 << 20, "hw.gpu.memory.usage", nil},
		{"sm_mhz", 1e6, "hwaccel.clock.current", smClock},
		{"celsius", 1, "hw.temperature", core},
	} {
		if want := row.Number(r.column) * r.factor; row[r.column] != "" {
			assert.InDelta(t, want, set.Value(t, r.metric, r.with...), want*1e-8, "%s of %v", r.column, row)
		}
	}
}

// labelOf follows the captures' index.
func labelOf(row fleet.Row) string {
	switch load := row.Number("utilization_pct"); {
	case load < 5:
		return "idle"
	case load >= 90 && row.Number("memory_bus_pct") < 2 && row.Number("watts") <= 270:
		return "wait"
	}
	return "work"
}

func TestRealTrainingRunsGetTheirStates(t *testing.T) {
	const h100 = "NVIDIA H100 80GB HBM3"
	for _, trace := range []struct {
		file, product string
		topMegahertz  int64
		want          outcomes
	}{
		// The waits that count as work have only just begun: the power, which lags, is still over 200 W.
		{"kure/h100x8-a.csv", h100, 1980, outcomes{"work: working": 57, "wait: stalled": 14, "idle: idle": 1}},
		{"kure/h100x8-b.csv", h100, 1980, outcomes{"work: working": 241, "wait: stalled": 32, "wait: working": 3, "idle: idle": 4}},
		{"kure/h100x8-c.csv", h100, 1980, outcomes{"work: working": 287, "wait: stalled": 24, "wait: working": 6, "idle: idle": 3}},
		{"biot/a30x3-hot.csv", "NVIDIA A30", 1440, outcomes{"work: working": 44, "idle: idle": 1}},
		{"math-meme-repair/t4-notebook.csv", "Tesla T4", 1590, outcomes{"work: working": 6, "idle: idle": 14}},
	} {
		t.Run(trace.file, func(t *testing.T) {
			moments := fleet.ReadTrace(t, trace.file, "seconds")
			p, node := startTrace(t, trace.product, trace.topMegahertz, moments[0])
			got := outcomes{}
			for _, rows := range moments {
				play(p, node, rows)
				for i, row := range rows {
					got[labelOf(row)+": "+p.state(gpuName(i))]++
				}
			}
			assert.Equal(t, trace.want, got)
		})
	}
}

// startTrace starts on the first rows, since limits are read only once.
func startTrace(t *testing.T, product string, topMegahertz int64, rows []fleet.Row) (*packaged, *fleet.Node) {
	t.Helper()
	m := fleet.Traced(product, len(rows), topMegahertz)
	for i, row := range rows {
		row.Apply(&m.Driver.GPUs[i])
	}
	node := m.Through(config.ViaNVML).Create(t)
	return startOnNVIDIA(t, node), node
}

func TestRealHangsGetTheirStates(t *testing.T) {
	reports, got := fleet.ReadTrace(t, "hangs/hangs.csv", "url"), outcomes{}
	require.Len(t, reports, 14)
	for i, rows := range reports {
		t.Run(fmt.Sprint(i, " ", rows[0]["model"]), func(t *testing.T) {
			// No report gives a clock, so each GPU runs at its top.
			p, node := startTrace(t, rows[0]["model"], 1500, rows)
			play(p, node, rows)
			for i, row := range rows {
				state := p.state(gpuName(i))
				assert.Equal(t, row["right_state"], state, row)
				got[row["right_state"]+": "+state]++
			}
		})
	}
	if len(got) > 0 {
		assert.Equal(t, outcomes{"stalled: stalled": 23, "idle: idle": 6}, got)
	}
}

// mi300xTable returns a gpu_metrics table of version 1.7 with a row's readings. Its energy counter is the mark.
func mi300xTable(row fleet.Row, mark int) []byte {
	const load, energy, time, loadSum = 12, 24, 32, 76
	table := []byte(fleet.XGMITable(0xffff, 1, 1, 1, 1, 1, 1, 1))
	binary.LittleEndian.PutUint16(table[load:], uint16(row.Number("gpu_use_percent")))
	binary.LittleEndian.PutUint64(table[energy:], uint64(mark)<<16)
	binary.LittleEndian.PutUint64(table[time:], uint64(row.Number("timestamp"))*1e9)
	binary.LittleEndian.PutUint32(table[loadSum:], uint32(row.Number("gfx_activity")))
	return table
}

func TestARealBurstyServerOnAnMI300XGetsItsStates(t *testing.T) {
	const address, stride = "0000:0c:00.0", 3 // every third row makes the default interval
	moments := fleet.ReadTrace(t, "amd-mi300x-ml-benchmarks/mi300x-vllm-usage.csv", "timestamp")
	node := fleet.MI300X().Create(t)
	link, err := os.Readlink(filepath.Join(node.Root, "sys/bus/pci/devices", address))
	require.NoError(t, err)
	dir := filepath.Join(node.Root, link)
	require.NoError(t, os.Remove(filepath.Join(dir, "gpu_busy_percent")), "one file then holds both loads")
	// The table comes last, so the scrape that finds its mark has read the whole row.
	write := func(i int) {
		require.NoError(t, testkit.Replace(filepath.Join(dir, "mem_info_vram_used"), []byte(moments[i][0]["vram_used_bytes"])))
		require.NoError(t, testkit.Replace(filepath.Join(dir, "gpu_metrics"), mi300xTable(moments[i][0], i+1)))
	}
	write(0)
	p, got := startPackaged(t, node, "amd.com/gpu", address), outcomes{}
	for i := stride; i < len(moments); i += stride {
		before, row := moments[i-stride][0], moments[i][0]
		write(i)
		set := p.until("the row is read", func(set points.Set) bool {
			return slices.Equal(set.Find("hw.energy", "hw.name", "gpu0").Values(), []float64{float64(i + 1)})
		}).Find("", "hw.name", "gpu0")

		percent := (row.Number("gfx_activity") - before.Number("gfx_activity")) / 1000 / (row.Number("timestamp") - before.Number("timestamp"))
		assert.Equal(t, row.Number("gpu_use_percent")/100, set.Value(t, "hw.gpu.utilization"))
		assert.Equal(t, row.Number("vram_used_bytes"), set.Value(t, "hw.gpu.memory.usage"))
		assert.InDelta(t, min(percent/100, 1), set.Value(t, "hwaccel.unit.activity", "hwaccel.unit.name", "engine"), 1e-9)
		assert.Equal(t, "healthy", p.verdict())
		label := "work"
		if percent < 5 {
			label = "idle"
		} else if row.Number("gpu_use_percent") < 5 {
			label = "work that ends in a pause"
		}
		got[label+": "+p.state("gpu0")]++
	}
	assert.Equal(t, outcomes{"work: working": 50, "work that ends in a pause: working": 28, "idle: idle": 101}, got)
}
