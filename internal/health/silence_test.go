package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

const silenceLasts = 48 * time.Hour

// silence does what `hwaccel silence` does, on the rig's clock.
func (r *rig) silence(name, reason string) {
	stored, err := r.file.Load()
	require.NoError(r.t, err)
	devices := stored.FindDevices(strings.Replace(name, "node", "host", 1))
	require.NotEmpty(r.t, devices, name)
	for _, d := range devices {
		require.True(r.t, health.CanHave(d.Class, model.Fault(reason)), "%s %s", name, reason)
		s := model.Silence{
			Device: *d.Identity, Slot: d.Slot, HardwareID: d.HardwareID, BootID: fmt.Sprint("boot-", r.boots),
			SilenceTerms: model.SilenceTerms{Reason: model.Fault(reason), User: "ada", Note: "on order", Since: r.now, Until: r.now.Add(silenceLasts)},
		}
		for _, f := range slices.Concat(d.Faults, d.Advisories) {
			if f.Reason == s.Reason {
				s.Seen, s.Accepted = true, f.Symptoms
			}
		}
		require.NoError(r.t, r.file.Submit(model.Request{Kind: model.RequestSilence, Time: r.now, BootID: s.BootID, BootTime: r.booted, Silence: s}))
	}
}

// uncovered is [rig.found] without the silenced findings.
func (r *rig) uncovered() (found []string) {
	for _, f := range r.findings() {
		if !f.Silenced() {
			found = append(found, nameOf(f.Device)+" "+string(f.Reason))
		}
	}
	slices.Sort(found)
	return found
}

// settle scrapes once a minute, for as long as any level takes to be read.
func (r *rig) settle() {
	r.scrape(moment)
	for range 6 {
		r.scrape(time.Minute)
	}
}

func (r *rig) eventMessages() string {
	var messages []string
	for _, e := range r.last.Events {
		messages = append(messages, e.Message)
	}
	return strings.Join(messages, "\n")
}

func lanesOf(gpu int, width int64) step {
	return inDriver(func(s *fakenvml.Scenario) { s.GPUs[gpu].PCIe.Width = width })
}

// narrowAndSilenced returns a healthy node whose gpu0 runs at x8.
func narrowAndSilenced(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, gpuServer(5))
	inOrder(scrapes(0), lanesOf(0, 8), scrapes(moment), scrapes(time.Minute))(r)
	require.Equal(t, "unhealthy: gpu0 pcie_width", r.last.Node.Headline())
	r.silence("gpu0", "pcie_width")
	r.scrape(moment)
	require.Equal(t, "healthy", r.last.Node.Headline())
	return r
}

func TestEveryReasonCanBeSilenced(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range faultCases() {
		if seen[c.reason] {
			continue
		}
		seen[c.reason] = true
		t.Run(c.reason, func(t *testing.T) {
			l := newLife(t, c)
			if l.given != nil {
				l.given(l.rig)
			}
			l.scrape(0)
			l.scrape(time.Minute)
			l.raise()
			for _, finding := range l.faulty {
				name, reason, _ := strings.Cut(finding, " ")
				l.silence(name, reason)
			}
			for range 2 {
				l.scrape(moment)
				l.requireFound(l.faulty, "it stays visible")
				assert.Empty(t, l.uncovered())
				assert.NotEqual(t, model.NodeUnhealthy, l.last.Node.State)
				if !c.hidesDevices {
					assert.Equal(t, "healthy", l.last.Node.Headline())
				}
			}
		})
	}
}

func TestASilenceDoesNotCoverWhatIsWorse(t *testing.T) {
	counted := func(n int64) step { return inGPU0(func(g *fakenvml.GPU) { g.ECC = &fakenvml.Errors{Uncorrected: n} }) }
	replays := func(n int64) step { return inGPU0(func(g *fakenvml.GPU) { g.PCIe.Replays = n }) }
	generation := func(n int64) step { return inGPU0(func(g *fakenvml.GPU) { g.PCIe.Generation, g.Utilization = n, 100 }) }
	linksDown := func(n int) step {
		return inGPU0(func(g *fakenvml.GPU) {
			g.Links = slices.Clone(g.Links)
			for i := range g.Links {
				g.Links[i].State = fakenvml.LinkUp
				if i < n {
					g.Links[i].State = fakenvml.LinkDown
				}
			}
		})
	}
	for _, c := range []struct {
		finding string
		machine fleet.Machine
		// noWorse is the near miss.
		cause, noWorse, worse step
	}{
		{"gpu0 pcie_width", gpuServer(2), lanesOf(0, 4), lanesOf(0, 8), lanesOf(0, 1)},
		{"gpu0 pcie_speed", gpuServer(2), generation(3), generation(4), generation(2)},
		{"gpu0 pcie_errors", gpuServer(2), replays(200), replays(2000), replays(9000)},
		{"gpu0 links_down", gpuServer(2, fleet.Direct(4, 4, 4), fleet.InRack), linksDown(2), linksDown(1), linksDown(3)},
		{"gpu0 uncorrected_errors", gpuServer(2, withoutRecoveryAction), counted(2), counted(2), counted(3)},
		{"gpu0 fatal_error", gpuServer(2), logsXid("95, Uncontained"), logsXid("95, Uncontained"), logsXid("119, Timeout")},
		{"mlx5_0 pcie_path_width", railServer(2, model.InfiniBand), writes(switchUplink, "current_link_width=8"), inOrder(), writes(switchUplink, "current_link_width=4")},
		{"/scratch filesystem_errors", storageServer(), writes("sys/fs/ext4/md0", "errors_count=1"), inOrder(), writes("sys/fs/ext4/md0", "errors_count=2")},
	} {
		t.Run(c.finding, func(t *testing.T) {
			r := newRig(t, c.machine)
			inOrder(scrapes(0), c.cause, (*rig).settle)(r)
			require.Contains(t, r.uncovered(), c.finding)
			name, reason, _ := strings.Cut(c.finding, " ")
			r.silence(name, reason)
			inOrder(c.noWorse, (*rig).settle)(r)
			require.Contains(t, r.found(), c.finding)
			require.NotContains(t, r.uncovered(), c.finding)
			inOrder((*rig).stop, scrapes(moment), c.worse, (*rig).settle)(r)
			assert.Contains(t, r.uncovered(), c.finding)
			assert.True(t, r.last.Node.Silences[0].Exceeded)
		})
	}
}

func TestASilenceIsForOneDeviceAndOneReason(t *testing.T) {
	r := narrowAndSilenced(t)
	assert.Equal(t, "gpu0 pcie_width is silenced by ada until 2027-01-17 08:01 UTC: on order\n"+
		"gpu0 is degraded: pcie_width (silenced by ada until 2027-01-17 08:01 UTC: on order)\nThe node is healthy", r.eventMessages())
	inOrder(lanesOf(1, 1), logsXid("95, Uncontained"), scrapes(moment))(r)
	assert.Equal(t, []string{"gpu0 fatal_error", "gpu1 pcie_width"}, r.uncovered())
}

func TestAFaultThatGotWorseDrainsAndSaysSo(t *testing.T) {
	r := narrowAndSilenced(t)
	inOrder((*rig).reboot, lanesOf(0, 1), (*rig).settle)(r)
	require.Equal(t, "unhealthy: gpu0 pcie_width", r.last.Node.Headline())
	assert.Contains(t, r.last.Node.Faults[0].Evidence, "It is worse than when it was silenced: PCIe lanes")
	inOrder((*rig).reboot, lanesOf(0, 8), scrapes(moment))(r)
	assert.Equal(t, "healthy", r.last.Node.Headline(), "it is as it was accepted")
}

func TestASilenceOutlastsRebootsCountsTowardNoHoldAndEnds(t *testing.T) {
	r := narrowAndSilenced(t)
	end := r.last.Node.Silences[0].Until
	for range 4 {
		inOrder((*rig).reboot, scrapes(moment), scrapes(time.Hour))(r)
		require.Equal(t, "healthy", r.last.Node.Headline())
	}
	r.scrape(end.Sub(r.now) - moment)
	require.Equal(t, "healthy", r.last.Node.Headline())
	r.scrape(moment)
	assert.Equal(t, "unhealthy: gpu0 pcie_width", r.last.Node.Headline())
	assert.Equal(t, []string{"gpu0 pcie_width"}, r.found())
	assert.Contains(t, r.eventMessages(), "The silence of gpu0 pcie_width has expired")
	assert.Empty(t, r.last.Node.Silences)
}

func TestASilenceCoversTheHoldThatItsReasonCaused(t *testing.T) {
	r := newRig(t, gpuServer(2))
	remapFailed := func(failed bool) step { return inGPU0(func(g *fakenvml.GPU) { g.Remapped.Failed = failed }) }
	offense := inOrder(scrapes(moment), remapFailed(true), scrapes(moment), (*rig).reboot, remapFailed(false))
	inOrder(offense, offense, offense, scrapes(moment))(r)
	r.silence("gpu0", "pcie_width")
	r.scrape(moment)
	require.Equal(t, "unhealthy: gpu0 repeat_offender", r.last.Node.Headline())
	r.silence("gpu0", "remap_failed")
	r.scrape(moment)
	assert.Equal(t, "healthy", r.last.Node.Headline())
	r.scrape(silenceLasts)
	assert.Equal(t, "unhealthy: gpu0 repeat_offender", r.last.Node.Headline())
}

func TestASilenceCoversWhatItsFaultExplainsAndNotItsCause(t *testing.T) {
	r := newRig(t, gpuServer(2))
	pending := inGPU0(func(g *fakenvml.GPU) { g.Remapped = &fakenvml.Repairs{Uncorrected: 1, Pending: true} })
	inOrder(scrapes(0), logsXid("95, Uncontained"), pending, (*rig).settle)(r)
	other := newRig(t, gpuServer(2))
	inOrder(scrapes(0), logsXid("95, Uncontained"), pending, (*rig).settle)(other)
	require.Equal(t, []string{"gpu0 fatal_error", "gpu0 remap_pending"}, r.found())

	r.silence("gpu0", "fatal_error")
	r.scrape(moment)
	assert.Equal(t, "healthy", r.last.Node.Headline())
	other.silence("gpu0", "remap_pending")
	other.scrape(moment)
	assert.Equal(t, "unhealthy: gpu0 fatal_error", other.last.Node.Headline())
}

func TestASilenceAheadOfItsFaultAcceptsWhatFirstShows(t *testing.T) {
	r := newRig(t, gpuServer(2))
	r.scrape(0)
	r.silence("gpu0", "pcie_width")
	inOrder(scrapes(moment), lanesOf(0, 8), (*rig).settle)(r)
	require.Equal(t, "healthy", r.last.Node.Headline())
	inOrder(lanesOf(0, 4), scrapes(moment))(r)
	assert.Equal(t, "unhealthy: gpu0 pcie_width", r.last.Node.Headline())
}

func TestAnUnrelatedSilenceDoesNotEndTheWait(t *testing.T) {
	r := newRig(t, gpuServer(2))
	inOrder(scrapes(0), lanesOf(0, 8), (*rig).settle, lanesOf(0, 16), scrapes(moment))(r)
	r.silence("gpu1", "pcie_width")
	r.scrape(moment)
	require.Equal(t, model.NodeUnhealthy, r.last.Node.State)
	r.silence("gpu0", "pcie_width")
	r.scrape(moment)
	assert.Equal(t, model.NodeHealthy, r.last.Node.State)
}

func TestASilenceFollowsTheHardware(t *testing.T) {
	t.Run("into another slot", func(t *testing.T) {
		r := narrowAndSilenced(t)
		swap := inDriver(func(s *fakenvml.Scenario) { s.GPUs[0].UUID, s.GPUs[1].UUID = s.GPUs[1].UUID, s.GPUs[0].UUID })
		inOrder((*rig).reboot, swap, lanesOf(1, 8), scrapes(moment))(r)
		assert.Equal(t, []string{"gpu0 pcie_width", "gpu1 pcie_width"}, r.found())
		assert.Equal(t, []string{"gpu0 pcie_width"}, r.uncovered())
	})
	t.Run("and ends with its replacement", func(t *testing.T) {
		r := narrowAndSilenced(t)
		inOrder((*rig).reboot, replacesGPU0, lanesOf(0, 8), scrapes(moment))(r)
		assert.Equal(t, []string{"gpu0 pcie_width"}, r.uncovered())
		assert.Contains(t, r.eventMessages(), "has ended, since the device was replaced")
	})
	t.Run("that stays away over a reboot", func(t *testing.T) {
		r := newRig(t, gpuServer(2))
		inOrder(scrapes(0), (*rig).reboot, inDriver(func(s *fakenvml.Scenario) { s.GPUs = s.GPUs[:1] }), removes("sys/bus/pci/devices/0000:11:00.0"))(r)
		inOrder(scrapes(moment), scrapes(time.Hour))(r)
		require.Equal(t, "unhealthy: gpu1 lost", r.last.Node.Headline())
		r.silence("gpu1", "lost")
		inOrder((*rig).reboot, scrapes(moment))(r)
		assert.Equal(t, "healthy", r.last.Node.Headline())
		r.scrape(time.Hour)
		assert.Equal(t, "healthy", r.last.Node.Headline())
		assert.Equal(t, []string{"gpu1 lost"}, r.found())
	})
}

func TestASilenceAndTheClock(t *testing.T) {
	stepped := func(by time.Duration) step {
		return func(r *rig) {
			r.stop()
			r.locked(func() { r.now, r.booted = r.now.Add(by), r.booted.Add(by) })
		}
	}
	const year = 365 * 24 * time.Hour
	for name, happens := range map[string]step{
		"is stepped forward":                 stepped(year),
		"is stepped back":                    stepped(-year),
		"boots in the past, and is set":      inOrder((*rig).reboot, stepped(-year), scrapes(moment), stepped(year)),
		"boots in the future, and is set":    inOrder((*rig).reboot, stepped(year), scrapes(moment), stepped(-year)),
		"boots in the past, and stays there": inOrder((*rig).reboot, stepped(-year), scrapes(moment)),
	} {
		t.Run(name, func(t *testing.T) {
			r := narrowAndSilenced(t)
			inOrder(happens, (*rig).settle, scrapes(silenceLasts-time.Hour))(r)
			require.Equal(t, "healthy", r.last.Node.Headline())
			r.scrape(time.Hour)
			assert.Equal(t, "unhealthy: gpu0 pcie_width", r.last.Node.Headline())
		})
	}
}

func TestASilenceOutranksDrainOn(t *testing.T) {
	r := newRig(t, storageServer())
	inOrder(configures(func(c *config.Config) { c.Health.DrainOn = []model.Fault{"filesystem_errors"} }), writes("sys/fs/ext4/md0", "errors_count=1"), (*rig).settle)(r)
	require.Equal(t, model.NodeUnhealthy, r.last.Node.State)
	r.silence("/scratch", "filesystem_errors")
	r.scrape(moment)
	assert.Equal(t, "healthy", r.last.Node.Headline())
}
