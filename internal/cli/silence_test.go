package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func (c *collector) lanesOfGPU3(width int64) {
	c.Change(c.t, func(s *fakenvml.Scenario) { s.GPUs[3].PCIe.Width = width })
}

// onNode runs a command as a user on the collector's node would.
func (c *collector) onNode(args ...string) result {
	settings := file(c.t, "hwaccel: {state_directory: "+c.directory+"}")
	return run(c.t, append(args, "--config", settings, "--status-file", c.statusFile(), "--root", c.Root, "--nvml-library", c.Library.Path, "--timeout", "2m")...)
}

func narrowCollector(t *testing.T) *collector {
	t.Helper()
	c := newCollector(t, "health: {raise_after: 0s}")
	c.after(scrape)
	c.lanesOfGPU3(8)
	require.Equal(t, "1 unhealthy: gpu3 pcie_width", c.after(scrape))
	return c
}

func TestSilenceFromThePageToItsRemoval(t *testing.T) {
	c := narrowCollector(t)
	set := c.onNode("silence", "0000:5d:00.0", "pcie width", "--for", "7d", "--note", "riser\x1b[2J\non order", "--by", "ada")
	require.Equal(t, 0, set.code, set.stderr)
	assert.Contains(t, set.stdout, "It covers this and no worse: the PCIe link is x8")

	var listed schema.Silences
	require.NoError(t, json.Unmarshal([]byte(c.onNode("silence", "--json").stdout), &listed))
	require.Len(t, listed.Silences, 1, "it is listed while its request waits")
	s := listed.Silences[0]
	assert.Equal(t, 7*24*time.Hour, s.Until.Sub(s.Since))
	mark := "silenced by ada until " + s.Until.UTC().Format("2006-01-02 15:04 UTC") + ": riser on order"

	require.Equal(t, healthy, c.after(scrape))
	assert.Contains(t, c.onNode("show").stdout, "gpu3 pcie width is "+mark)
	assert.Contains(t, c.onNode("health").stdout, mark)
	assert.Contains(t, c.onNode("top", "--once").stdout, "gpu3 pcie width: silenced by ada")
	var verdict schema.Health
	require.NoError(t, json.Unmarshal([]byte(c.onNode("health", "--json").stdout), &verdict))
	assert.Equal(t, "riser on order", verdict.Faults[0].Silence.Note)
	assert.Equal(t, listed.Silences, verdict.Silences)
	assert.Contains(t, run(t, "silence", "--status-file", c.statusFile(), "--config", file(t, "hwaccel: {state_directory: /nowhere}")).stdout, "riser on order",
		"who cannot read the state gets the status file's list")

	c.lanesOfGPU3(1)
	require.Equal(t, "1 unhealthy: gpu3 pcie_width", c.after(scrape))
	assert.Contains(t, c.onNode("silence").stdout, "worse now, so not covered")
	require.Equal(t, 0, c.onNode("silence", "gpu3", "pcie_width", "--for", "90m", "--note", "x1 will do").code)
	require.Equal(t, healthy, c.after(scrape))

	assert.Equal(t, 1, c.onNode("silence", "gpu2", "pcie_width", "--remove").code)
	assert.Equal(t, 0, c.onNode("silence", "gpu3", "pcie_width", "--remove").code)
	assert.Equal(t, result{0, "no fault is silenced\n", ""}, c.onNode("silence"))
	assert.Equal(t, "1 unhealthy: gpu3 pcie_width", c.after(scrape))
}

func TestSilenceWhileTheCollectorIsStopped(t *testing.T) {
	c := newCollector(t, "health: {raise_after: 0s}")
	c.after(scrape)
	c.stop()
	require.NoError(t, os.Remove(c.statusFile()))
	c.lanesOfGPU3(8)
	require.Equal(t, 1, c.onNode("health").code)

	require.Equal(t, 0, c.onNode("silence", "gpu3", "pcie_width", "--for", "48h", "--note", "known").code)
	assert.Equal(t, 0, c.onNode("health").code)
	c.lanesOfGPU3(1)
	assert.Equal(t, 1, c.onNode("health").code)
	c.restart()
	assert.Equal(t, "1 unhealthy: gpu3 pcie_width", c.after(scrape), "the collector never saw x8")
	c.lanesOfGPU3(8)
	c.after(scrape)
	assert.Equal(t, healthy, c.after(10*time.Minute))
}

func TestSilenceRefusesAMistake(t *testing.T) {
	c := narrowCollector(t)
	for args, want := range map[string]result{
		"gpu3 pcie_widht --for 1h --note x":    {2, "", `"pcie_widht" is not a reason; gpu3 has pcie_width`},
		"gpu3 port_down --for 1h --note x":     {2, "", "port_down is no reason that gpu3 can have"},
		"host lost --for 1h --note x":          {2, "", "lost is no reason that host can have"},
		"host unresponsive --for 1h --note x":  {2, "", "unresponsive is no reason that host can have"},
		"nvidia kernel_oops --for 1h --note x": {2, "", "kernel_oops is no reason that nvidia can have"},
		"gpu33 pcie_width --for 1h --note x":   {1, "", `no device "gpu33"`},
		"gpu3 pcie_width --note x":             {2, "", "needs an end"},
		"gpu3 pcie_width --for 1h":             {2, "", "needs a note"},
		"gpu3 pcie_width --for 48 --note x":    {2, "", "such as 90m"},
		"gpu3 pcie_width --for 0 --note x":     {2, "", "above zero"},
		"gpu3 pcie_width --for -1h --note x":   {2, "", "above zero"},
		"gpu3 pcie_width --for 2y --note x":    {2, "", "365d"},
		"gpu3 pcie_width --for 1h --remove":    {2, "", "cannot go with"},
		"gpu3 --for 1h --note x":               {2, "", "name a device and a reason"},
		"--remove":                             {2, "", "name a device and a reason"},

		"gpu3 pcie_width --for 1h --note " + strings.Repeat("x", 257): {2, "", "limit is 256"},
	} {
		got := c.onNode(append([]string{"silence"}, strings.Fields(args)...)...)
		assert.Equal(t, want.code, got.code, args)
		assert.Contains(t, got.stderr, want.stderr, args)
	}
	assert.Equal(t, "1 unhealthy: gpu3 pcie_width", c.after(scrape))
	assert.Equal(t, 3, run(t, "silence", "gpu3", "pcie_width", "--for", "1h", "--note", "x", "--state-directory", t.TempDir()).code)
}
