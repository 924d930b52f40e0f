package smi_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/smi"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const (
	rtx2080 = "linux-x86_64__nvidia-geforce-rtx-2080-super__595.71.05"
	rtx4080 = "linux-x86_64__nvidia-geforce-rtx-4080-super__595.71.05"
	h100    = "linux-x86_64__nvidia-h100-80gb-hbm3__590.48.01"
	h100MIG = "linux-x86_64__nvidia-h100-mig__590.48.01"
	l40s    = "linux-x86_64__nvidia-l40s__595.80"
	windows = "windows-x86_64__nvidia-geforce-rtx-2080-super__591.86"
)

var rule = regexp.MustCompile(`(?m)^#{40,}\r?\n`)

// section returns what follows the heading that starts with title.
func section(text, title string) string {
	parts := rule.Split(text, -1)
	return parts[slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, "# "+title) })+1]
}

// project answers a query from a table of all fields, and refuses those that it lacks.
func project(table, query string) (string, error) {
	lines := strings.Split(strings.TrimSpace(table), "\n")
	header := strings.Split(regexp.MustCompile(` \[.*?\]`).ReplaceAllString(strings.TrimSpace(lines[0]), ""), ", ")
	var out strings.Builder
	for _, line := range lines[1:] {
		var cells []string
		for name := range strings.SplitSeq(query, ",") {
			i := slices.Index(header, strings.Replace(name, "clocks_throttle_", "clocks_event_", 1))
			if i < 0 {
				return fmt.Sprintf("Field %q is not a valid field to query.\n", name), &command.ExitError{Code: 2}
			}
			cells = append(cells, strings.Split(line, ", ")[i])
		}
		out.WriteString(strings.Join(cells, ", ") + "\n")
	}
	return out.String(), nil
}

// capturedMachine has an nvidia-smi that answers as a real one did.
func capturedMachine(t *testing.T, name, state string) source.Machine {
	t.Helper()
	text := testkit.Capture(t, "nvidia_gpu_exporter/"+name+".txt")
	m := testkit.Machine(t.TempDir())
	m.Commands = testkit.Programs{"nvidia-smi": func(args []string) (string, error) {
		switch option, query, _ := strings.Cut(args[0], "="); {
		case query != "":
			return project(section(text, state+" :: "+option[2:]), query)
		case option == "--help-query-gpu":
			return section(text, "capabilities :: help-query-gpu"), nil
		case option == "-q":
			return section(text, state+" :: query (-q)"), nil
		case option == "-L":
			return section(text, "capabilities :: list"), nil
		case args[1] == "-s":
			return section(text, "capabilities :: nvlink"), nil
		}
		return "", nil
	}}
	return m
}

func replay(t *testing.T, name, state string) model.Accelerator {
	t.Helper()
	report, err := smi.New(capturedMachine(t, name, state), config.Config{Processes: true}).Read(t.Context(), awake)
	require.NoError(t, err)
	assert.Empty(t, report.Problems)
	require.Len(t, report.Accelerators, 1)
	return report.Accelerators[0]
}

func TestCaptures(t *testing.T) {
	type sample struct {
		used                    int64
		percent, celsius, watts float64 // percent is negative where there is none
	}
	for _, c := range []struct {
		file, model, address, capability, architecture string
		total                                          int64
		idle, load                                     sample
	}{
		{rtx2080, "GeForce RTX 2080 SUPER", "0000:0c:00.0", "7.5", "turing", 8192, sample{214, 0, 40, 39.32}, sample{819, 8, 45, 111.5}},
		{rtx4080, "GeForce RTX 4080 SUPER", "0000:01:00.0", "8.9", "ada", 16376, sample{596, 0, 43, 26.2}, sample{1474, 7, 46, 84.24}},
		{h100, "H100 80GB HBM3", "0000:00:09.0", "9.0", "hopper", 81559, sample{0, 0, 41, 69.85}, sample{19818, 100, 59, 631.95}},
		{h100MIG, "H100 80GB HBM3", "0000:00:09.0", "9.0", "hopper", 81559, sample{59, -1, 42, 71.15}, sample{11125, -1, 53, 433.78}},
		{l40s, "L40S", "0000:01:00.0", "8.9", "ada", 46068, sample{0, 100, 63, 144.97}, sample{1235, 9, 54, 110.23}},
		{windows, "GeForce RTX 2080 SUPER", "0000:0c:00.0", "7.5", "turing", 8192, sample{702, 0, 40, 38.92}, sample{1296, 7, 45, 97.43}},
	} {
		for state, want := range map[string]sample{"idle": c.idle, "load": c.load} {
			t.Run(c.file+"/"+state, func(t *testing.T) {
				gpu := replay(t, c.file, state)
				assert.Equal(t, model.Identity{Model: "NVIDIA " + c.model}, gpu.Identity, "the captures' UUIDs are zeros")
				assert.Equal(t, c.address, gpu.PCI.Address)
				assert.Equal(t, model.Some(c.capability), model.Map(gpu.ComputeCapability, model.Capability.String))
				assert.Equal(t, c.architecture, gpu.Architecture)
				assert.Equal(t, c.file[strings.LastIndex(c.file, "_")+1:], gpu.Driver)
				assert.Equal(t, count(c.total<<20), gpu.Memory.Total)
				assert.Equal(t, count(want.used<<20), gpu.Memory.Used)
				assert.Equal(t, model.When(want.percent/100, want.percent >= 0), gpu.Utilization.General)
				assert.Equal(t, model.Some(want.celsius), gpu.Temperatures[0].Celsius)
				assert.Equal(t, model.Some(want.watts), gpu.Power.Watts)
				assert.Empty(t, testkit.Trouble(gpu))
				assert.Equal(t, c.file == h100, len(gpu.Interconnects) == 1)
			})
		}
	}
}

func TestMaskingChangesNoReadingOfARealGPU(t *testing.T) {
	list := func(m source.Machine, cfg config.Config) []source.Entry {
		return []source.Entry{{Name: "nvidia", Source: nvidia.New(m, cfg), Live: true}}
	}
	cfg := config.Default()
	cfg.NVIDIA.Via, cfg.Processes = config.ViaSMI, true
	for _, name := range []string{rtx2080, rtx4080, h100, h100MIG, l40s, windows} {
		var want, got source.Report
		var err error
		recorder := capture.NewRecorder(capturedMachine(t, name, "load"), cfg)
		recorder.Round(func() { want, err = recorder.Sources(list)[0].Source.Read(t.Context()) })
		require.NoError(t, err)
		c := recorder.Capture()
		require.NoError(t, c.Mask())
		player := capture.NewPlayer(c)
		require.NoError(t, player.Play(func() { got, err = player.Sources(list, config.Default())[0].Source.Read(t.Context()) }))
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
}

func TestCapturedH100(t *testing.T) {
	gpu := replay(t, h100, "idle")
	assert.Equal(t, []model.Temperature{
		{Sensor: model.SensorCore, Celsius: model.Some(41.0), Margin: model.Some(46.0)},
		{Sensor: model.SensorMemory, Celsius: model.Some(48.0)},
	}, gpu.Temperatures)
	assert.Equal(t, model.Power{Watts: model.Some(69.85), EnforcedLimit: model.Some(700.0), MaxLimit: model.Some(700.0)}, gpu.Power)
	core := model.Clock{Current: count(345e6), Max: count(1980e6)}
	assert.Equal(t, model.Clocks{Graphics: core, SM: core, Memory: model.Clock{Current: count(2619e6), Max: count(2619e6)}}, gpu.Clocks)
	assert.Equal(t, model.PCIeLink{Generation: count(5), MaxGeneration: count(5), Width: count(16), MaxWidth: count(16)}, gpu.PCIe)
	assert.Equal(t, []model.MemoryRepair{
		{Method: model.RowRemapping, Corrected: count(0), Uncorrected: count(0), Pending: model.Some(false), Failed: model.Some(false)},
	}, gpu.Repairs)
	assert.Contains(t, gpu.Throttles, model.Throttle{Reason: model.ThrottlePowerCap, Active: model.Some(false), Seconds: model.Some(0.0)})
	assert.Len(t, gpu.Errors, 2)
	assert.Equal(t, count(479<<20), gpu.Memory.Reserved)
	assert.Equal(t, count(0), gpu.PerformanceState)
	assert.Equal(t, "96.00.A5.00.01", gpu.Firmware)
	assert.Equal(t, []string{"nvidia0"}, gpu.Nodes)
	assert.Equal(t, model.FabricReady, gpu.Fabric)
	assert.Equal(t, model.RecoveryNone, gpu.Recovery)
	assert.Equal(t, model.Some(18), gpu.Interconnects[0].Count(model.LinkUp))
	assert.Equal(t, count(26_562e6), gpu.Interconnects[0].Links[17].Bandwidth)
}

func TestCapturedThresholds(t *testing.T) {
	assert.Equal(t, []model.Temperature{{
		Sensor: model.SensorCore, Celsius: model.Some(40.0),
		Shutdown: model.Some(100.0), Slowdown: model.Some(97.0), Max: model.Some(89.0), Acoustic: model.Some(84.0),
	}}, replay(t, windows, "idle").Temperatures)
}

func TestCapturedMIG(t *testing.T) {
	const first = "MIG-00000000-0000-0000-0000-000000000000"
	gpu := replay(t, h100MIG, "load")
	require.Len(t, gpu.Partitions, 4)
	assert.Equal(t, model.Partition{
		ID: first, Profile: "3g.40gb", Instance: model.Some(2),
		Memory: model.DeviceMemory{Total: count(40448 << 20), Used: count(11091 << 20), Reserved: count(0)},
	}, gpu.Partitions[0])
	assert.Equal(t, model.Some(10), gpu.Partitions[3].Instance)
	require.Len(t, gpu.Processes, 3)
	assert.Equal(t, model.Process{PID: 21198, Partition: first, Memory: count(7484 << 20)}, gpu.Processes[2])
}

func TestCapturedProcessesWithoutMemory(t *testing.T) {
	assert.Contains(t, replay(t, windows, "load").Processes, model.Process{PID: 2056})
}

func TestCapturedLinks(t *testing.T) {
	header := regexp.MustCompile(`GPU (\d): .*UUID: (.*)\)`)
	links := func(text string) (usable []int) {
		r := newRig(t, 8, 0)
		for _, c := range r.cards {
			clear(c.texts)
		}
		r.cards[0].texts["nvlink -s"] = text
		for _, m := range header.FindAllStringSubmatch(text, -1) {
			r.cards[m[1][0]-'0'].cells["uuid"] = m[2]
		}
		for _, gpu := range r.mustRead(t).Accelerators {
			for _, c := range gpu.Interconnects {
				require.Len(t, c.Links, 12)
				assert.Equal(t, model.When(int64(25e9), c.Links[11].Usable()), c.Links[11].Bandwidth)
				n, _ := c.Usable().Get()
				usable = append(usable, n)
			}
		}
		return usable
	}
	assert.Equal(t, slices.Repeat([]int{12}, 8), links(testkit.Capture(t, "gpud/nvlink-status-a100x8.txt")))
	bad, good := testkit.Capture(t, "azure-health-checks/bad_nvlink_status.txt"), testkit.Capture(t, "azure-health-checks/good_nvlink_status.txt")
	assert.Equal(t, []int{0, 12}, links(bad+"\n"+good))
}
