package health_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

// queriedGPU is one GPU's part of what `nvidia-smi -q` printed.
type queriedGPU string

// text returns the value of the last key, which is the first such line after the other keys.
func (q queriedGPU) text(keys ...string) string {
	if found := regexp.MustCompile(`(?ms)^ +` + strings.Join(keys, `\s.*?^ +`) + ` +: ([^\r\n]*)`).FindStringSubmatch(string(q)); found != nil {
		return found[1]
	}
	return ""
}

func (q queriedGPU) reading(keys ...string) model.Opt[int64] {
	n, err := strconv.ParseInt(regexp.MustCompile(`-?\d+`).FindString(q.text(keys...)), 10, 64)
	return model.When(n, err == nil)
}

// apply gives a GPU the readings of heat, clocks, settings, PCIe and the fabric.
func (q queriedGPU) apply(i int, g *fakenvml.GPU) {
	number := func(keys ...string) int64 {
		n, _ := q.reading(keys...).Get()
		return n
	}
	g.Name, g.Utilization, g.PerformanceState = q.text("Product Name"), number("Utilization", "Gpu"), number("Performance State")
	g.Temperature, g.Margin, g.MemoryTemperature = number("GPU Current Temp"), q.reading("GPU T.Limit Temp"), q.reading("Memory Current Temp")
	g.Thresholds = fakenvml.Thresholds{Slowdown: number("GPU Slowdown Temp"), MemoryMax: number("Memory Max Operating Temp")}
	g.Clocks.Graphics, g.MaxClocks.Graphics = number(`Clocks\r?\n +Graphics`), number("Max Clocks", "Graphics")
	g.EnforcedLimit, g.DefaultLimit = 1000*number("Current Power Limit"), 1000*number("Default Power Limit")
	g.PCIe = fakenvml.PCIe{
		Generation: number("PCIe Generation", "Current"), MaxGeneration: number("PCIe Generation", "Max"),
		Width: number("Link Width", "Current"), MaxWidth: number("Link Width", "Max"),
	}
	for reason, bit := range map[string]int64{"SW Power Cap": 0x4, "HW Slowdown": 0x8, "SW Thermal Slowdown": 0x20, "HW Thermal Slowdown": 0x40, "HW Power Brake Slowdown": 0x80} {
		if q.text(reason) == "Active" {
			g.ThrottleMask |= bit
		}
	}
	g.ECCOff = q.text("ECC Mode", "Current") == "Disabled"
	if q.text("ECC Mode", "Current") == "N/A" {
		g.ECC = nil
	}
	if q.text("Fabric", "State") == "Completed" {
		g.Fabric = fakenvml.H100(i, g.Address).Fabric
	}
}

func TestRealNodes(t *testing.T) {
	all := []int{0, 1, 2, 3, 4, 5, 6, 7}
	for name, want := range map[string][]string{
		"gpud/q-h100x8-power-brake-535.txt":         slices.Concat(onGPUs("hardware_slowdown", all...), onGPUs("throttled", all...)),
		"gpud/q-rtx4090x8-busy-535.txt":             nil,
		"thamada-nvidia-smi/q-h100x8-565.txt":       nil,
		"thamada-nvidia-smi/q-a40x10-550.txt":       nil,
		"thamada-nvidia-smi/q-rtx6000adax8-550.txt": nil,
		"thamada-nvidia-smi/q-rtx4060tix2-550.txt":  nil,
		"thamada-nvidia-smi/q-l4-550.txt":           nil,
		"thamada-nvidia-smi/q-rtx3090x2-560.txt":    nil,
	} {
		t.Run(name, func(t *testing.T) {
			gpus := regexp.MustCompile(`(?m)^GPU 0000`).Split(testkit.Capture(t, name), -1)[1:]
			require.NotEmpty(t, gpus)
			// The captures do not show the slots.
			r := newRig(t, boardOf("", testkit.NoSlot, len(gpus), func(i int, g *fakenvml.GPU) {
				queriedGPU(gpus[i]).apply(i, g)
				require.NotContains(t, []int64{g.Temperature, g.MaxClocks.Graphics, g.PCIe.Width, g.EnforcedLimit}, int64(0))
			}))
			r.watchFor(6 * time.Minute)
			assert.ElementsMatch(t, want, r.found())
			assert.Equal(t, want == nil, r.last.Node.State == model.NodeHealthy, r.last.Node.Summary)
		})
	}
}

func TestRealJobsRaiseNoFault(t *testing.T) {
	for name, c := range map[string]struct {
		product string
		top     int64
	}{
		"kure/h100x8-b.csv":                {"NVIDIA H100 80GB HBM3", 1980},
		"kure/h100x8-c.csv":                {"NVIDIA H100 80GB HBM3", 1980},
		"biot/a30x3-hot.csv":               {"NVIDIA A30", 1440},
		"math-meme-repair/t4-notebook.csv": {"Tesla T4", 1590},
	} {
		t.Run(name, func(t *testing.T) {
			samples := fleet.ReadTrace(t, name, "seconds")
			r := newRig(t, withFiles(fleet.Traced(c.product, len(samples[0]), c.top), testkit.BareHost()))
			for n, rows := range samples {
				everyGPU(func(i int, g *fakenvml.GPU) { rows[i].Apply(g) })(r)
				r.scrape(scrapeInterval)
				require.Empty(t, r.found(), "sample %d", n)
			}
		})
	}
}
