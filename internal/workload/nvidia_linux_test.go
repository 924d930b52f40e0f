//go:build cgo

package workload_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

const (
	interval                      = 15 * time.Second
	powerCap, thermal, powerBrake = 0x04, 0x20, 0x88
)

type gpu = fakenvml.GPU

// job is a pod that holds all the GPUs of a machine, on a clock that the test moves.
type job struct {
	*fleet.Node
	t       *testing.T
	survey  *survey.Survey
	advance func(time.Duration)
	last    model.Job
}

func startJob(t *testing.T, machine fleet.Machine) *job {
	t.Helper()
	j := &job{Node: machine.Through(cmp.Or(machine.Via, config.ViaNVML)).Create(t), t: t}
	var ids []string
	for i := range j.Driver.GPUs {
		ids = append(ids, j.Driver.GPUs[i].UUID)
	}
	m, cfg := testkit.Machine(j.Root), config.Default()
	m.Commands, j.advance = &command.Path{}, testkit.Clock(&m)
	cfg.NVIDIA = config.NVIDIA{Via: j.Via, LibraryPath: j.LibraryPath()}
	cfg.Workloads.KubeletSocket = fakekubelet.New(t, fakekubelet.Pod("ml", "job", "main", "nvidia.com/gpu", ids...)).Socket
	j.survey = survey.New(m, all.Sources(m, cfg), cfg, survey.WithStatusFile("", interval))
	t.Cleanup(func() { j.survey.Close(t.Context()) })
	j.after(0)
	return j
}

func (j *job) after(wait time.Duration) {
	j.t.Helper()
	j.advance(wait)
	jobs := workload.Jobs(j.survey.Collect(j.t.Context(), time.Minute).Usage.Allocations)
	require.Len(j.t, jobs, 1)
	j.last = jobs[0]
}

// run changes one GPU, and returns its state and any cause after some scrapes.
func (j *job) run(index, scrapes int, change func(*gpu)) string {
	j.t.Helper()
	j.Change(j.t, func(s *fakenvml.Scenario) { change(&s.GPUs[index]) })
	for range scrapes {
		j.after(interval)
	}
	now := j.last.Allocations[index].Present
	return strings.TrimSpace(fmt.Sprint(now.State, " ", now.Cause))
}

// card returns a machine of GPUs without counters, with their top clock and their default power limit.
func card(product string, count int, megahertz, watts int64) fleet.Machine {
	m := fleet.Traced(product, count, megahertz)
	for i := range m.Driver.GPUs {
		g := &m.Driver.GPUs[i]
		g.EnforcedLimit, g.MaxLimit, g.Milliwatts = watts*1000, watts*1000, watts*800
	}
	return m
}

func gb10() fleet.Machine {
	m := card("NVIDIA GB10", 1, 3003, 0)
	g := &m.Driver.GPUs[0]
	g.Capability, g.Memory = model.Capability{Major: 12, Minor: 1}, fakenvml.Memory{}
	return m
}

func at(load, memoryBus, watts int64, more ...func(*gpu)) func(*gpu) {
	return func(g *gpu) {
		g.Utilization, g.MemoryBus, g.Milliwatts = load, memoryBus, watts*1000
		for _, change := range more {
			change(g)
		}
	}
}

func clock(megahertz, reasons int64) func(*gpu) {
	return func(g *gpu) { g.Clocks.SM, g.Clocks.Graphics, g.ThrottleMask = megahertz, megahertz, reasons }
}

func limit(watts int64) func(*gpu) { return func(g *gpu) { g.EnforcedLimit = watts * 1000 } }

func quietCounters(g *gpu) { g.GPM = &fakenvml.Activity{Engine: 100, SM: 12} }

// bursts works for the first part of the 12 s that the driver's buffer holds, and then pauses.
func bursts(work time.Duration) func(*gpu) {
	return func(g *gpu) {
		g.Run(interval, 100)
		g.Run(72*fakenvml.SamplePeriod-work, 0)
	}
}

func TestStatesOfRealJobsBesideTheirNearMisses(t *testing.T) {
	type step struct {
		name, want string
		change     func(*gpu)
	}
	b300 := card("NVIDIA B300 SXM6 AC", 1, 2032, 1100)
	withCounters := card("NVIDIA B300 with counters", 1, 2032, 1100)
	quietCounters(&withCounters.Driver.GPUs[0])
	inCache := []step{
		{"kernels that stay in the cache", "working", at(100, 0, 300)},
		{"spinning", "stalled", at(100, 0, 270)},
		{"spinning under a lowered limit", "stalled", at(100, 0, 270, limit(500))},
		{"drawing most of a lowered limit", "working", at(100, 0, 270, limit(300))},
		{"at its default limit", "working", at(100, 60, 1090, clock(1326, powerCap))},
	}
	onGB10 := []step{
		{"training", "working", at(96, 0, 36)},
		{"hung", "stalled", at(96, 0, 22)},
		{"asleep", "idle", at(0, 0, 5)},
		{"working at a low clock", "throttled low_clock", at(96, 0, 14, clock(513, 0))},
	}
	for _, c := range []struct {
		machine fleet.Machine
		steps   []step
	}{
		{gb10(), onGB10},
		{gb10().Through(config.ViaSMI), onGB10[:3]},
		{b300, inCache},
		{withCounters, inCache},
		{card("Tesla T4", 1, 1590, 70), []step{
			{"hung", "stalled", at(100, 0, 41)},
			{"computing in the cache", "working", at(100, 0, 50)},
			{"light work", "working", at(100, 2, 41)},
			{"at its default limit", "working", at(90, 73, 62, clock(1020, powerCap))},
			{"at a trimmed limit", "working", at(90, 73, 62, clock(1020, powerCap), limit(69))},
			{"under a lowered limit", "throttled power_cap", at(90, 73, 60, clock(1020, powerCap), limit(60))},
			{"hardly slowed by a lowered limit", "working", at(90, 73, 60, clock(1200, powerCap), limit(60))},
			{"at its default limit and half its clock", "throttled power_cap", at(90, 73, 70, clock(780, powerCap))},
		}},
		{card("NVIDIA H100 80GB HBM3", 1, 1980, 700), []step{
			{"working under the power brake", "throttled hw_power_brake", at(100, 1, 130, clock(86, powerBrake))},
		}},
	} {
		t.Run(c.machine.Name, func(t *testing.T) {
			j := startJob(t, c.machine)
			usual := j.Driver.GPUs[0]
			for _, step := range c.steps {
				assert.Equal(t, step.want, j.run(0, 1, func(g *gpu) { *g = usual; step.change(g) }), step.name)
			}
		})
	}
}

func TestBurstyWorkIsJudgedByItsMeanLoad(t *testing.T) {
	m := card("NVIDIA A100-SXM4-80GB", 1, 1410, 400)
	m.Driver.GPUs[0].Run(interval, 0)
	j := startJob(t, m)
	const seventh = 10 * fakenvml.SamplePeriod
	assert.Equal(t, "working", j.run(0, 1, at(0, 0, 70, bursts(seventh))))
	load, _ := j.last.Load.Get()
	assert.InDelta(t, 0.14, load, 0.01)
	assert.Equal(t, "idle", j.run(0, 1, at(0, 0, 70, bursts(time.Second/3))), "a mean of 3%")
	assert.Equal(t, "idle", j.run(0, 1, func(g *gpu) { g.Run(interval, 0); g.Run(time.Second/3, 100) }), "a burst just as it is read")

	// In each of these it is read in a pause, and shows what a spinning or a slowed GPU does.
	const nearlyAll = 11500 * time.Millisecond
	assert.Equal(t, "working", j.run(0, 1, at(0, 0, 70, bursts(nearlyAll))), "a quiet memory bus and a low draw")
	assert.Equal(t, "working", j.run(0, 1, at(0, 0, 70, bursts(nearlyAll), clock(210, 0))), "a low clock")
	assert.Equal(t, "working", j.run(0, 1, at(0, 0, 70, bursts(seventh), clock(0, powerCap))), "the power cap, as an idle A40 flags it")
	assert.Equal(t, "stalled", j.run(0, 1, at(0, 0, 70, func(g *gpu) { g.Run(interval, 100) }, clock(1410, 0))), "no pause")
}

func TestEachThrottledGPUIsNamedWithItsOwnCause(t *testing.T) {
	m := card("NVIDIA H100 80GB HBM3", 6, 1980, 700)
	gpus := m.Driver.GPUs
	clock(1100, thermal)(&gpus[2])
	at(100, 40, 300, clock(1100, powerCap), limit(300))(&gpus[5])
	j := startJob(t, m)
	j.run(0, 2, func(*gpu) {})
	assert.Equal(t, "For 100% of the time gpu2 ran at lowered clocks, because of heat; "+
		"for 100% of the time gpu5 ran at lowered clocks, because of the power cap.", j.last.Finding)

	j.run(5, 6, clock(1100, thermal))
	assert.Equal(t, "For 100% of the time gpu2, gpu5 ran at lowered clocks, because of heat.", j.last.Finding)
}

func TestOnlyALongSpellIsCalledAHang(t *testing.T) {
	const stalled = " it kept gpu0 busy with no arithmetic, memory or fabric work, as in "
	spin, work := at(100, 0, 120), at(100, 27, 580)
	j := startJob(t, card("NVIDIA H100 80GB HBM3", 1, 1980, 700))
	for range 5 {
		require.Equal(t, "stalled", j.run(0, 3, spin))
		j.run(0, 1, work)
	}
	assert.Equal(t, "For 75% of the time"+stalled+"a wait for a peer.", j.last.Finding)

	j.run(0, 7, spin)
	assert.NotContains(t, j.last.Finding, "hang")
	require.Equal(t, "unknown", j.run(0, 1, limit(0)))
	j.run(0, 9, limit(700))
	assert.Equal(t, "For 0:04:00 on end"+stalled+"a hang.", j.last.Finding, "a gap in the readings does not end it")
	j.run(0, 1, work)
	assert.Equal(t, "For 0:04:00 on end"+stalled+"a hang.", j.last.Finding)
	j.run(0, 40, at(0, 0, 70))
	assert.Regexp(t, `^For 5\d% of the time it left gpu0 idle`, j.last.Finding, "that has cost more")
	j.run(0, 8, spin)
	assert.Contains(t, j.last.Finding, "a hang", "it hangs again")
}

func TestAHangNeedsBothTimeAndScrapes(t *testing.T) {
	for _, c := range []struct {
		every   time.Duration
		scrapes int
		hang    bool
	}{{time.Second, 60, false}, {time.Minute, 3, false}, {time.Minute, 4, true}} {
		j := startJob(t, card("NVIDIA H100 80GB HBM3", 1, 1980, 700))
		j.run(0, 0, at(100, 0, 120))
		for range c.scrapes {
			j.after(c.every)
		}
		assert.Equal(t, c.hang, strings.Contains(j.last.Finding, "hang"), "%+v: %s", c, j.last.Finding)
	}
}

func TestTheWaitsOfRealTrainingRunsAreNoHang(t *testing.T) {
	for _, file := range []string{"kure/h100x8-a.csv", "kure/h100x8-b.csv", "kure/h100x8-c.csv"} {
		moments := fleet.ReadTrace(t, file, "seconds")
		j := startJob(t, card("NVIDIA H100 80GB HBM3", 8, 1980, 700))
		for n := 1; n < len(moments); n++ {
			j.Change(t, func(s *fakenvml.Scenario) {
				for i, row := range moments[n] {
					row.Apply(&s.GPUs[i])
				}
			})
			j.after(time.Duration(moments[n][0].Number("seconds")-moments[n-1][0].Number("seconds")) * time.Second)
			assert.NotContains(t, j.last.Finding, "hang", file)
		}
		assert.Contains(t, j.last.Finding, "as in a wait for a peer", file)
	}
}
