package smi_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const noHandle = "Unable to determine the device handle for "

func TestALostGPUCostsTheOthersNothing(t *testing.T) {
	for name, lose := range map[string]func(*card){
		"cells":     func(c *card) { c.cells["uuid"], c.cells["power.draw"] = "[GPU is lost]", "[GPU is lost]" },
		"exit 0":    func(c *card) { c.says = noHandle + "GPU1: 0000:1B:00.0: Unknown Error" },
		"cut short": func(c *card) { c.says, c.exit = noHandle+"GPU0000:1B:00.0: Unknown Error", 255 },
		"old form":  func(c *card) { c.says, c.exit = noHandle+"GPU 0000:1B:00.0: GPU is lost.  Reboot the system", 15 },
	} {
		for _, id := range []string{uuid(1), address(1)} {
			t.Run(name+"/"+id, func(t *testing.T) {
				r := newRig(t, 4, 4)
				if id == uuid(1) {
					r.mustRead(t)
				}
				lose(r.cards[1])
				for range 3 {
					report := r.mustRead(t)
					require.Equal(t, "40 lost 42 43", states(report))
					assert.Equal(t, id, cmp.Or(report.Accelerators[1].ID, report.Accelerators[1].PCI.Address))
					assert.Zero(t, report.Accelerators[1].Readings)
					assert.Equal(t, model.Some(2), report.Accelerators[3].Interconnects[0].Usable())
					r.advance(3 * time.Minute)
				}
				r.cards[1] = newDriver(2).cards[1]
				assert.Equal(t, "40 41 42 43", states(r.mustRead(t)))
			})
		}
	}
}

func TestAGPUThatLeavesTheListIsNotListed(t *testing.T) {
	r := newRig(t, 3, 3)
	r.mustRead(t)
	r.cards[1].gone, r.cards[2].cells["index"] = true, "1"
	report := r.mustRead(t)
	require.Equal(t, "40 42", states(report))
	assert.Equal(t, model.Some(1), report.Accelerators[1].Index)
}

func TestAGPUThatNeedsAResetKeepsItsOtherValues(t *testing.T) {
	r := newRig(t, 2, 0)
	r.cards[1].cells["power.draw"], r.cards[1].cells["pstate"] = "[GPU requires reset]", "[GPU requires reset]"
	assert.Equal(t, "40 41+reset_required", states(r.mustRead(t)))
}

func TestGPUsThatAreNotOursAreNotFailed(t *testing.T) {
	r := newRig(t, 3, 4)
	r.cards[0].says, r.cards[0].exit = noHandle+"GPU0000:1A:00.0: Insufficient Permissions", 4
	assert.Equal(t, "denied 41 42", states(r.mustRead(t)))
}

func TestAWarningBesideTheRows(t *testing.T) {
	r := newRig(t, 3, 0)
	r.cards[2].says, r.cards[2].exit = "WARNING: infoROM is corrupted at gpu 0000:1B:00.0", 14
	report := r.mustRead(t)
	assert.Equal(t, "40 41+driver_reports_fault", states(report))
	assert.Contains(t, fmt.Sprint(report.Problems), "exit code 14")
}

func TestADriverThatIsDownBlamesNoGPU(t *testing.T) {
	for text, code := range map[string]int{
		"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.": 9,
		"Failed to initialize NVML: Driver/library version mismatch":                    0,
		"something new": 0,
	} {
		r := newRig(t, 2, 2)
		r.mustRead(t)
		for _, c := range r.cards {
			c.says, c.exit = text, code
		}
		report, err := r.read(t)
		require.ErrorContains(t, err, text)
		assert.Empty(t, strings.TrimSpace(strings.ReplaceAll(states(report), "late", "")))

		r.cards = newDriver(2).cards
		assert.Equal(t, "40 41", states(r.mustRead(t)))
		assert.NotContains(t, strings.Join(r.calls, " "), " -i ")
	}
}

// scrape reads at the default interval and timeout, on synctest's clock.
func (r *rig) scrape(t *testing.T) (source.Report, error) {
	t.Helper()
	const interval, budget = 15 * time.Second, 3250 * time.Millisecond
	next := time.Now().Add(interval)
	defer func() { time.Sleep(time.Until(next)) }()
	ctx, cancel := context.WithTimeout(t.Context(), budget)
	defer cancel()
	r.advance(interval)
	return r.reader.Read(ctx, awake)
}

func TestAHungGPUIsNamedWithinThreeScrapes(t *testing.T) {
	for _, c := range []struct {
		name, hangs string
		onBus       int
		seenBefore  bool
	}{
		{"later", "-", 0, true},
		{"in its details", "nvlink", 3, true},
		{"from the start", "-", 3, false},
		{"from the start, without sysfs", "-", 0, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, 3, c.onBus)
				if c.seenBefore {
					r.mustRead(t)
				}
				r.setHang(1, c.hangs)
				for i := range 30 {
					report, _ := r.scrape(t)
					if i >= 2 {
						require.Equal(t, "40 unresponsive 42", states(report), i)
					}
				}

				r.setHang(1, "")
				for range 30 {
					_, _ = r.scrape(t)
				}
				assert.Equal(t, "40 41 42", states(r.mustRead(t)))
				assert.Len(t, r.calls, 4, "one run serves all again")
			})
		})
	}
}

func TestSlowRunsFailNoGPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 4, 4)
		r.attach = 2 * time.Second
		read := map[string]bool{}
		for range 10 {
			report, _ := r.scrape(t)
			for state := range strings.FieldsSeq(states(report)) {
				read[state] = true
			}
		}
		delete(read, "late")
		assert.Equal(t, map[string]bool{"40": true, "41": true, "42": true, "43": true}, read)
	})
}

func TestWhenEveryGPUHangsTheDriverIsToBlame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 2, 2)
		r.setHang(0, "-")
		r.setHang(1, "-")
		for i := range 10 {
			report, err := r.scrape(t)
			assert.Empty(t, strings.TrimSpace(strings.ReplaceAll(states(report), "late", "")))
			if i >= 3 {
				require.ErrorIs(t, err, inflight.ErrStuck)
				require.ErrorContains(t, err, address(0))
			}
		}
	})
}

func TestAGPUWhoseRunsKeepFailingIsNamed(t *testing.T) {
	r := newRig(t, 3, 3)
	r.mustRead(t)
	r.cards[1].says, r.cards[1].exit = "Segmentation fault", 139
	report := r.mustRead(t)
	require.Equal(t, "40 unresponsive 42", states(report))
	assert.Contains(t, report.Accelerators[1].Cause, "exit code 139")
}

func TestASleepingGPUIsLeftAlone(t *testing.T) {
	r := newRig(t, 2, 2)
	r.mustRead(t)
	r.asleep = address(1)
	assert.Equal(t, "40 asleep", states(r.mustRead(t)))
	for _, call := range r.calls {
		assert.True(t, strings.HasSuffix(call, " -i "+address(0)), call)
	}
}

func TestARowOfErrorsIsNoHealthyGPU(t *testing.T) {
	r := newRig(t, 3, 3)
	r.cards[0].cells["fan.speed"] = "[Unknown Error]"
	r.cards[1].cells["temperature.gpu"] = "[Unknown Error]"
	r.cards[2].cells["temperature.gpu"], r.cards[2].cells["fan.speed"] = "[N/A]", "[Unknown Error]"
	gpus := r.mustRead(t).Accelerators
	assert.Empty(t, testkit.Trouble(gpus[0]))
	assert.Equal(t, model.StatusUnresponsive, gpus[1].Status)
	assert.Empty(t, testkit.Trouble(gpus[2]))
}

func TestLinksThatMIGSwitchesOffAreNotDown(t *testing.T) {
	r := newRig(t, 2, 2)
	r.cards[1].cells["mig.mode.current"] = "Enabled"
	r.cards[1].texts["nvlink -s"] = "GPU 1: NVIDIA H100 (UUID: " + uuid(1) + ")\nNVML: Unable to retrieve NVLink information as all links are inActive\n"
	gpus := r.mustRead(t).Accelerators
	assert.Len(t, gpus[0].Interconnects, 1)
	assert.Empty(t, gpus[1].Interconnects)
}

func TestALinkThatGoesDownTakesNoCountsFromTheTotal(t *testing.T) {
	r := newRig(t, 1, 1)
	before := r.mustRead(t).Accelerators[0].Interconnects[0].Links[0].LinkStats
	before.Bandwidth = model.Opt[int64]{}
	require.True(t, before.SentBytes.Known())

	header, texts := "GPU 0: NVIDIA H100 (UUID: "+uuid(0)+")\n", r.cards[0].texts
	texts["nvlink -s"] = header + "Link 0: <inactive>\nLink 1: 26.562 GB/s\n"
	texts["nvlink -gt d"] = header + "Link 1: Data Tx: 7 KiB\n"
	texts["nvlink -e"] = header + "Link 1: Replay Errors: 0\n"
	assert.Equal(t, before, r.mustRead(t).Accelerators[0].Interconnects[0].Links[0].LinkStats)

	texts["nvlink -gt d"], texts["nvlink -e"] = "", ""
	links := r.mustRead(t).Accelerators[0].Interconnects[0].Links
	assert.Empty(t, links[0].Errors, "alone they would pass for the total")
	assert.Zero(t, links[1].SentBytes, "nothing stale")
}
