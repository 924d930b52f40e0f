package workload_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const limitWatts = 700

// busyCluster has a pod on GPU-0, which draws 400 W and has counted 500 MJ.
func busyCluster(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t, true)
	c.pods["GPU-0"], c.watts[0], c.joules[0] = []string{"a"}, 400, 500e6
	c.power[0] = model.Power{Watts: model.Some(400.0), EnforcedLimit: model.Some[float64](limitWatts)}
	c.run(1)
	return c
}

func TestAMisreadEnergyCounterIsNotBilled(t *testing.T) {
	for name, misread := range map[string]func(joules float64) float64{
		"zero":             func(float64) float64 { return 0 },
		"2^60 mJ":          func(float64) float64 { return 1 << 60 / 1000 },
		"a megajoule more": func(joules float64) float64 { return joules + 1e6 },
		"a little lower":   func(joules float64) float64 { return joules - 0.001 },
	} {
		for scrapes := 1; scrapes <= 2; scrapes++ {
			t.Run(fmt.Sprint(name, " in ", scrapes, " scrapes"), func(t *testing.T) {
				c := busyCluster(t)
				c.run(2)
				c.power[0].Joules = model.Some(misread(c.joules[0]))
				c.run(scrapes)
				c.power[0].Joules = model.Opt[float64]{}
				c.run(6 - scrapes)
				assert.InDelta(t, 8*15*400.0, c.billedJoules["a"], 0.01)
			})
		}
	}
}

func TestWithoutAPowerReadingAMisreadIntervalWaitsForTheCounter(t *testing.T) {
	c := busyCluster(t)
	c.power[0] = model.Power{Joules: model.Some(0.0)}
	c.run(1)
	c.power[0] = model.Power{}
	c.run(3)
	assert.Equal(t, 4*15*400.0, c.billedJoules["a"])
}

func TestACounterThatIsReadLateInItsScrapeLosesNothing(t *testing.T) {
	c := busyCluster(t)
	c.watts[0] = 690
	for range 5 {
		c.power[0].Joules = model.Some(c.joules[0] + 690*(15+0.2))
		c.run(1)
		c.power[0].Joules = model.Some(c.joules[0] + 690*(15+0.5))
		c.run(1)
		c.power[0].Joules = model.Opt[float64]{}
		c.run(1)
	}
	assert.InDelta(t, 15*15*690.0, c.billedJoules["a"], 0.01)
}

func TestTheIntervalInWhichALimitIsLoweredIsBilledInFull(t *testing.T) {
	c := busyCluster(t)
	c.power[0].EnforcedLimit = model.Some(200.0)
	c.run(1)
	assert.Equal(t, 15*400.0, c.billedJoules["a"])
}

func TestAStepOfTheClockIsNotBilled(t *testing.T) {
	for name, interrupt := range map[string]func(*cluster){"running": func(*cluster) {}, "restart": (*cluster).restart, "crash": (*cluster).crash} {
		for _, step := range []time.Duration{8 * time.Hour, -8 * time.Hour, 0} {
			t.Run(fmt.Sprint(name, " ", step), func(t *testing.T) {
				c := busyCluster(t)
				c.run(3)
				interrupt(c)
				c.stepClock(step)
				c.run(2)
				c.pods = nil
				c.run(1)
				assert.Equal(t, 90.0, c.seconds["a working"])
				assert.Equal(t, 90*400.0, c.billedJoules["a"])
				require.Len(t, c.endedJobs, 1)
				assert.Equal(t, 90*time.Second, c.endedJobs[0].Until.Sub(c.endedJobs[0].Since))
			})
		}
	}
}

func TestTimeThatPassesWithoutACollectorIsBilled(t *testing.T) {
	c := busyCluster(t)
	c.restart()
	c.pass(8 * time.Hour)
	c.scrape()
	assert.Equal(t, 8*3600.0, c.seconds["a unknown"])
	assert.Equal(t, 8*3600*400.0, c.billedJoules["a"])
}

// glitch misreads, resets or steps something, or lets a misreading end.
func (c *cluster) glitch(random *rand.Rand) {
	for i := range c.power {
		c.power[i] = model.Power{Watts: model.When(c.watts[i], random.IntN(4) > 0), EnforcedLimit: model.Some[float64](limitWatts)}
		switch random.IntN(12) {
		case 0:
			c.power[i].Joules = model.Some(0.0)
		case 1:
			c.power[i].Joules = model.Some(float64(random.Uint64()>>random.IntN(64)) / 1000)
		case 2:
			c.power[i].Joules = model.Some(max(c.joules[i]+random.NormFloat64()*20_000, 0))
		case 3:
			c.joules[i] = 0
		case 4:
			c.power[i].Watts = model.Some(90_000.0)
		}
	}
	if random.IntN(8) == 0 {
		c.stepClock(time.Duration(random.Int64N(int64(20*time.Hour))-int64(10*time.Hour)) >> random.IntN(14))
	}
}

func TestNoGlitchBillsMoreThanPhysicsAllows(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			c, random, held := newCluster(t, seed%4 != 0), rand.New(rand.NewPCG(seed, 1)), map[string]float64{}
			c.joules = [3]float64{500e6, 500e6, 1e3}
			c.glitch(random)
			start := c.scrape().Time.Sub(c.booted)
			for range 120 {
				c.glitch(random)
				c.randomStep(random, held)
				uptime := (c.now.Sub(c.booted) - start).Seconds()
				for allocation, joules := range c.billedJoules {
					if strings.Contains(allocation, " on ") {
						require.LessOrEqual(t, joules, limitWatts*c.seconds[allocation]+1e-6, allocation)
						// A step too small to notice is made up for by the next.
						require.LessOrEqual(t, c.seconds[allocation], uptime+0.1, allocation)
					}
				}
			}
			for _, device := range heldDevices {
				assert.LessOrEqual(t, c.seconds[device], held[device]+1, device)
			}
			assert.Positive(t, c.billedJoules["GPU-0"]+c.billedJoules["GPU-1"])
			for _, job := range c.endedJobs {
				joules, _ := job.Total.Joules.Get()
				assert.LessOrEqual(t, joules, limitWatts*job.Total.Elapsed()+1e-6)
			}
		})
	}
}

func TestTheEventsOfAJobThatReturnsAddUp(t *testing.T) {
	c := busyCluster(t)
	c.pods["GPU-1"] = []string{"a"}
	for _, turn := range []struct {
		load    float64
		devices []string
	}{{1, nil}, {0.5, []string{"GPU-0"}}, {0.25, []string{"GPU-1"}}} {
		c.load = [3]float64{turn.load, turn.load}
		for _, device := range turn.devices {
			c.pods[device] = []string{"a"}
		}
		c.run(4)
		c.restart()
		c.pods = map[string][]string{}
		c.run(2)
	}
	var events []string
	var joules float64
	for _, job := range c.endedJobs {
		used, _ := job.Total.Joules.Get()
		load, _ := job.Load.Get()
		joules, events = joules+used, append(events, fmt.Sprint(len(job.Allocations), " devices, ", job.Total.Elapsed(), " s in ", job.Until.Sub(job.Since), " at ", load))
	}
	assert.Equal(t, []string{"2 devices, 135 s in 1m15s at 1", "1 devices, 60 s in 1m0s at 0.5", "1 devices, 60 s in 1m0s at 0.25"}, events)
	assert.Equal(t, c.billedJoules["a"], joules)

	var whole model.Totals
	for _, h := range c.scrape().Usage.Allocations {
		whole = whole.Plus(h.Total)
	}
	assert.Equal(t, 255.0, whole.Elapsed(), "hwaccel jobs still sums up the whole job")
}

func TestAJobThatMovesToAnotherDeviceHasOneEvent(t *testing.T) {
	c := busyCluster(t)
	c.pods = map[string][]string{"GPU-1": {"a"}}
	c.run(2)
	c.pods = nil
	c.run(1)
	require.Len(t, c.endedJobs, 1)
	assert.Equal(t, 45.0, c.endedJobs[0].Total.Elapsed())
}

func TestAJobThatAFatalXidEndsIsBilledOnceAndInFull(t *testing.T) {
	c := busyCluster(t)
	c.run(2)
	c.pass(5 * time.Second)
	c.pods = nil
	c.errors.Add(model.DriverError{Time: c.now, Source: "nvidia", Kind: model.Xid, Code: 95, Device: "GPU-0"})
	early := c.survey.CollectIfUrgent(t.Context(), time.Minute, time.Minute)
	require.NotNil(t, early)
	assert.Contains(t, early.Events[0].Message, "(held by pod ml/a)")

	c.pass(10 * time.Second)
	c.scrape()
	assert.Equal(t, 45*400.0, c.billedJoules["a"])
	require.Len(t, c.endedJobs, 1)
	assert.Contains(t, c.endedJobs[0].Errors, "Xid 95 on gpu0")
}
