package gaudi

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const (
	first, second = "0003:19:00.0", "0003:9b:00.0"
	firstDir      = "sys/devices/pci0003:19/" + first
	// The indexes run against the bus ids, as they may in a container.
	secondRow = "0, 01P4-B, HL-325L, 1.22.1, 131072 MiB, 768 MiB, 130304 MiB, 210 W, 850 W, 40 C, 0 %, 0003:9B:00.0, 0, 0\n"
	firstRow  = "1, 01P4-A, HL-325L, 1.22.1, 131072 MiB, 65536 MiB, 65536 MiB, 612 W, 850 W, 71 C, 93 %, 0003:19:00.0, 5, 1\n"
)

func machine(tb testing.TB, smi func([]string) (string, error), overlays ...string) (m source.Machine, root string) {
	tb.Helper()
	root = testkit.Root(tb, append([]string{testkit.Archive(tb, "gaudi3")}, overlays...)...)
	m = testkit.Machine(root)
	if smi != nil {
		m.Commands = testkit.Programs{program: smi}
	}
	return m, root
}

func prints(out string) func([]string) (string, error) {
	return func([]string) (string, error) { return out, nil }
}

func read(t *testing.T, s *Source) source.Report {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := s.Read(ctx)
	require.NoError(t, err)
	return report
}

func TestJoinsByBusID(t *testing.T) {
	m, _ := machine(t, prints(secondRow+firstRow))
	report := read(t, New(m, config.Default()))
	require.Len(t, report.Accelerators, 2)
	assert.Empty(t, report.Problems)
	five, sixteen := model.Some[int64](5), model.Some[int64](16)
	assert.Equal(t, model.Accelerator{
		AcceleratorInfo: model.AcceleratorInfo{
			Identity:     model.Identity{ID: "01P4-A", Model: "HL-325L"},
			Vendor:       "intel",
			Kind:         model.NPU,
			Nodes:        []string{"accel/accel0"},
			Architecture: "gaudi3",
			Backend:      "synapse",
			Driver:       "1.22.1-97ec1a4",
			Firmware:     "hl-gaudi3-1.22.0-fw-61.3.2",
			PCI:          model.PCI{Address: first, NUMANode: model.Some(0), Path: []string{"pci0003:19", first}},
		},
		Readings: model.Readings{
			PCIe:         model.PCIeLink{Generation: five, MaxGeneration: five, Width: sixteen, MaxWidth: sixteen},
			Utilization:  model.Utilization{General: model.Some(0.93)},
			Memory:       model.DeviceMemory{Used: model.Some[int64](64 << 30), Total: model.Some[int64](128 << 30)},
			Temperatures: []model.Temperature{{Sensor: model.SensorCore, Celsius: model.Some(71.0)}},
			Power:        model.Power{Watts: model.Some(612.0), EnforcedLimit: model.Some(850.0)},
			Clocks:       model.Clocks{Graphics: model.Clock{Current: model.Some[int64](1600e6), Max: model.Some[int64](1600e6)}},
			Errors:       []model.ErrorCount{{Source: "memory", Type: "corrected", Count: 5}, {Source: "memory", Type: "uncorrected", Count: 1}},
		},
	}, report.Accelerators[0])
	assert.Equal(t, "01P4-B", report.Accelerators[1].ID)
}

func TestCaptureThroughARealProcess(t *testing.T) {
	capture := testkit.CapturePath(t, "all-smi/hl-smi-gaudi3.csv")
	t.Setenv("PATH", testkit.Script(t, program, "cat '"+capture+"'")+":"+os.Getenv("PATH"))
	m, _ := machine(t, nil, "-- "+firstDir+"/max_power --\n")
	m.Commands = &command.Path{}
	report := read(t, New(m, config.Default()))
	require.Len(t, report.Accelerators, 2)
	assert.Empty(t, report.Problems)
	for i, want := range []struct {
		id             string
		watts, celsius float64
	}{{"01P4-HL3090A0-18-U4V193-22-07-00", 226, 36}, {"01P4-HL3090A0-18-U4V298-03-04-04", 230, 39}} {
		a := report.Accelerators[i]
		assert.Equal(t, model.Identity{ID: want.id, Model: "HL-325L"}, a.Identity)
		assert.Equal(t, model.DeviceMemory{Used: model.Some[int64](672 << 20), Total: model.Some[int64](131072 << 20)}, a.Memory)
		assert.Equal(t, model.Power{Watts: model.Some(want.watts), EnforcedLimit: model.Some(850.0)}, a.Power)
		assert.Equal(t, model.Some(want.celsius), a.Temperatures[0].Celsius)
		assert.Equal(t, model.Some(0.0), a.Utilization.General)
		assert.Empty(t, a.Errors)
	}
}

func TestAnIndexAloneDoesNotNameOneCardOfTwo(t *testing.T) {
	m, _ := machine(t, prints("0, 01P4-B, HL-325L, 1.22.1, 1 MiB, 1 MiB, 0 MiB, 210 W, 850 W, 40 C, 0 %\n"))
	for _, a := range read(t, New(m, config.Default())).Accelerators {
		assert.Equal(t, a.PCI.Address, a.ID)
		assert.Zero(t, a.Power.Watts)
	}
}

func TestWithoutSMI(t *testing.T) {
	m, _ := machine(t, nil)
	report := read(t, New(m, config.Default()))
	assert.Empty(t, report.Problems)
	assert.Len(t, report.Notes, 1)
	a := report.Accelerators[1]
	assert.Equal(t, model.Identity{ID: second, Model: "1da3:1060"}, a.Identity)
	assert.Equal(t, model.Some(38.0), a.Temperatures[0].Celsius)
	assert.Equal(t, model.Some[int64](1400e6), a.Clocks.Graphics.Current)
	assert.Zero(t, a.Memory)
	assert.Zero(t, a.Utilization)
}

func TestHungSMICostsOnlyItsReadings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang, hungRuns, release := false, 0, make(chan struct{})
		m, _ := machine(t, func([]string) (string, error) {
			if hang {
				hungRuns++
				<-release
			}
			return firstRow + secondRow, nil
		})
		s := New(m, config.Default())
		before := read(t, s)
		hang = true
		for range 3 {
			report := read(t, s)
			assert.Equal(t, []source.Problem{{Subject: program, Cause: "no answer before the deadline"}}, report.Problems)
			a := report.Accelerators[0]
			assert.Equal(t, before.Accelerators[0].Memory.Total, a.Memory.Total)
			assert.Empty(t, testkit.Trouble(a))
			assert.Zero(t, a.Utilization)
			assert.Zero(t, a.Memory.Used)
			assert.Equal(t, model.Some(35.0), a.Temperatures[0].Celsius)
		}
		close(release)
		synctest.Wait()
		assert.Equal(t, 1, hungRuns)
		assert.Equal(t, before, read(t, s))
	})
}

func TestBadOutput(t *testing.T) {
	for name, c := range map[string]struct {
		out, cause string
		err        error
		watts      model.Opt[float64]
	}{
		"error with exit code 0": {out: "driver not loaded\n", cause: `"driver not loaded"`},
		"nothing":                {cause: "listed no device"},
		"one bad line":           {out: "device 0 failed\n" + firstRow, cause: "device 0 failed", watts: model.Some(612.0)},
		"rows and a failure":     {out: firstRow, err: &command.ExitError{Code: 3}, cause: "exit code 3", watts: model.Some(612.0)},
		"too many rows":          {out: strings.Repeat(firstRow, source.MaxDevices+1), cause: "limit of 1024"},
	} {
		t.Run(name, func(t *testing.T) {
			m, _ := machine(t, func([]string) (string, error) { return c.out, c.err })
			report := read(t, New(m, config.Default()))
			require.Len(t, report.Problems, 1)
			assert.Contains(t, report.Problems[0].Cause, c.cause)
			assert.Equal(t, c.watts, report.Accelerators[0].Power.Watts)
			assert.True(t, report.Accelerators[0].Clocks.Graphics.Current.Known())
		})
	}
}

func TestUnknownCells(t *testing.T) {
	rows, err := parseRows("0, N/A, [N/A], N/A, 5 GiB, -1 MiB, N/A, NaN W, 0 W, Inf C, N/A %, N/A, N/A, N/A", allColumns)
	require.NoError(t, err)
	assert.Equal(t, []row{{index: model.Some[int64](0)}}, rows)
}

func TestOlderSMIIsAskedForLess(t *testing.T) {
	calls := 0
	m, _ := machine(t, func(args []string) (string, error) {
		if calls++; strings.Contains(args[1], "power.max") {
			return "", &command.ExitError{Code: 1}
		}
		return "0, 00P1-A, HL-225, 1.15.0, 98304 MiB, 768 MiB, 95 W, 30 C, 4 %, " + first, nil
	})
	s := New(m, config.Default())
	for range 3 {
		report := read(t, s)
		assert.Empty(t, report.Problems)
		assert.Equal(t, model.Some(95.0), report.Accelerators[0].Power.Watts)
	}
	assert.Equal(t, 4, calls)
}

func TestStatus(t *testing.T) {
	m, root := machine(t, nil)
	s := New(m, config.Default())
	for _, c := range []struct {
		status   string
		faults   []model.Fault
		problems int
	}{
		{status: "Needs reset", faults: []model.Fault{model.FaultResetRequired}},
		{status: "Disabled", faults: []model.Fault{model.FaultDriverFailed}},
		{status: "In reset", faults: []model.Fault{model.FaultDriverDegraded}},
		{status: "In reset after device release"},
		{status: "Something new", problems: 1},
		{status: "Operational"},
	} {
		testkit.Write(t, root, "-- "+firstDir+"/status --\n"+c.status)
		report := read(t, s)
		assert.Equal(t, c.faults, report.Accelerators[0].DriverFaults, c.status)
		assert.Len(t, report.Problems, c.problems, c.status)
		assert.Empty(t, testkit.Trouble(report.Accelerators[1]))
	}
}

func TestHungCardCostsTheOtherNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, root := machine(t, prints(firstRow+secondRow))
		files := testkit.Watch(&m, root)
		s := New(m, config.Default())
		before := read(t, s)

		release := files.Hang(t, "/"+firstDir+"/clk_cur_freq_mhz")
		for range 2 {
			report := read(t, s)
			assert.Equal(t, "01P4-A", report.Accelerators[0].ID)
			assert.Equal(t, model.StatusUnresponsive, report.Accelerators[0].Status)
			assert.Zero(t, report.Accelerators[0].Readings)
			assert.Equal(t, before.Accelerators[1], report.Accelerators[1])
		}
		release()
		synctest.Wait()
		assert.Equal(t, before, read(t, s))
		assert.Equal(t, 1, files.Reads("/"+firstDir+"/cpucp_ver"))

		files.Fail("/"+firstDir+"/status", syscall.EIO)
		report := read(t, s)
		assert.Contains(t, report.Problems[0].Cause, "status: input/output error")
		before.Accelerators[0].HealthIncomplete = true
		assert.Equal(t, before.Accelerators, report.Accelerators)
	})
}

func TestCardOffTheBusIsLost(t *testing.T) {
	m, _ := machine(t, prints(secondRow+firstRow), "-- "+firstDir+"/current_link_width --\n63")
	all := read(t, New(m, config.Default())).Accelerators
	assert.Equal(t, model.StatusLost, all[0].Status)
	assert.Zero(t, all[0].Readings)
	assert.Empty(t, testkit.Trouble(all[1]))
}

func TestSensorsAreFoundAgain(t *testing.T) {
	m, root := machine(t, nil)
	s := New(m, config.Default())
	read(t, s)
	dir := filepath.Join(root, firstDir, "hwmon")
	require.NoError(t, os.Rename(dir+"/hwmon30", dir+"/hwmon50"))
	assert.Equal(t, coreTemperature(model.Some(35.0)), read(t, s).Accelerators[0].Temperatures)
}

func TestOlderDriver(t *testing.T) {
	m, root := machine(t, nil, `
-- sys/class/habanalabs/hl0/pci_addr --
0003:19:00.0
-- sys/class/habanalabs/hl0/status --
Needs reset
-- sys/class/habanalabs/hl_controlD0/ --
-- sys/devices/pci0003:9b/0003:9b:00.0/class --
0x088000
`)
	require.NoError(t, os.RemoveAll(filepath.Join(root, "sys/class/accel")))
	report := read(t, New(m, config.Default()))
	require.Len(t, report.Accelerators, 1)
	assert.Equal(t, []string{"hl0"}, report.Accelerators[0].Nodes)
	assert.Contains(t, report.Accelerators[0].DriverFaults, model.FaultResetRequired)
	assert.Equal(t, []model.Unmonitored{{
		Identity: model.Identity{ID: second, Model: "1da3:1060"}, Vendor: "intel", Kind: model.NPU, Reason: model.NotShown,
		PCI: model.PCI{Address: second, NUMANode: model.Some(1), Path: []string{"pci0003:9b", second}},
	}}, report.Unmonitored)
}

func TestNoProgramRunsWithoutACard(t *testing.T) {
	m, root := machine(t, func([]string) (string, error) {
		t.Error("hl-smi ran")
		return "", nil
	})
	s := New(m, config.Default())
	require.NoError(t, os.RemoveAll(filepath.Join(root, "sys/class/accel")))
	assert.Zero(t, read(t, s), "the pci source lists these")
	require.NoError(t, os.RemoveAll(filepath.Join(root, "sys/bus")))
	_, err := s.Read(t.Context())
	assert.ErrorIs(t, err, source.ErrAbsent)
}

func FuzzParseRows(f *testing.F) {
	f.Add(firstRow + secondRow)
	f.Add("0, N/A, N/A, N/A, 9223372036854775807 MiB, -1, 0, NaN, Inf, 1e400, %\nerror")
	f.Fuzz(func(t *testing.T, out string) {
		rows, err := parseRows(out, allColumns)
		require.True(t, len(rows) > 0 || err != nil)
		for _, r := range rows {
			require.True(t, r.index.Known() || r.address != "")
			require.Equal(t, r.used, r.used.If(model.NotNegative))
			require.Equal(t, r.watts, r.watts.If(model.NotNegative))
			require.NotContains(t, fmt.Sprint(r.watts, r.celsius, r.utilization), "Inf")
		}
	})
}

func BenchmarkRead(b *testing.B) {
	m, _ := machine(b, prints(firstRow+secondRow))
	s := New(m, config.Default())
	for b.Loop() {
		_, err := s.Read(b.Context())
		require.NoError(b, err)
	}
}
