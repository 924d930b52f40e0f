package workload_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

const scrapeInterval = 15 * time.Second

// cluster is a node with two whole GPUs and one in two partitions, a kubelet, and a backend that adds up counters.
type cluster struct {
	t               *testing.T
	root, directory string
	statusFile      string
	survey          *survey.Survey
	errors          *source.ErrorQueue
	now, booted     time.Time // by the wall clock

	pods                map[string][]string // by device
	load, watts, joules [3]float64
	late                [3]bool
	// power holds what a GPU reports besides its counter. A known Joules is a misreading of that.
	power                [3]model.Power
	kubeletFails, noGPUs bool
	// setBack is set once the clock has been set back. A counter may then start again with its first interval.
	setBack               bool
	seconds, billedJoules map[string]float64 // what the backend has added up, by device and by pod
	last                  map[string]sample
	ends                  []string
	endedJobs             []*model.Job
}

type sample struct {
	start time.Time
	value float64
}

type readFunc func() (source.Report, error)

func (f readFunc) Read(context.Context) (source.Report, error) { return f() }

var heldDevices = []string{"GPU-0", "GPU-1", "MIG-a", "MIG-b"}

func newCluster(t *testing.T, withStatusFile bool) *cluster {
	t.Helper()
	c := &cluster{
		t: t, root: t.TempDir(), directory: t.TempDir(), now: time.Unix(1_800_000_000, 0), booted: time.Unix(1_700_000_000, 0), pods: map[string][]string{},
		load: [3]float64{1, 1, 1}, watts: [3]float64{100, 100, 100},
		seconds: map[string]float64{}, billedJoules: map[string]float64{}, last: map[string]sample{},
	}
	if withStatusFile {
		c.statusFile = filepath.Join(c.directory, "status")
	}
	c.reboot("1")
	return c
}

func (c *cluster) reboot(id string) {
	testkit.Write(c.t, c.root, "-- proc/sys/kernel/random/boot_id --\n"+id+"\n")
	c.crash()
}

// crash starts a collector without stopping the one before it.
func (c *cluster) crash() {
	m := testkit.Machine(c.root)
	m.Now = func() time.Time { return c.now }
	m.BootTime = func(time.Time) time.Time { return c.booted }
	c.errors = m.Errors
	entries := []source.Entry{{Name: "nvidia", Vendor: "nvidia", Source: readFunc(c.gpus)}, {Name: "kubelet", Source: readFunc(c.claims)}}
	c.survey = survey.New(m, entries, config.Default(), survey.WithStateFile(c.stateFile()), survey.WithStatusFile(c.statusFile, scrapeInterval))
}

func (c *cluster) stateFile() store.File { return store.FileIn(c.directory, "hwaccel") }

func (c *cluster) restart() {
	c.survey.Close(c.t.Context())
	c.crash()
}

func (c *cluster) gpus() (r source.Report, err error) {
	if c.noGPUs {
		return r, errors.New("the driver is away")
	}
	for i := range c.load {
		var a model.Accelerator
		a.ID, a.Model = fmt.Sprint("GPU-", i), "H100"
		a.Utilization.General, a.Power = model.Some(c.load[i]), c.power[i]
		a.Power.Joules = a.Power.Joules.Or(model.Some(c.joules[i]))
		if i == 2 {
			size := model.DeviceMemory{Total: model.Some[int64](1 << 30)}
			a.Partitions = []model.Partition{
				{ID: "MIG-a", Memory: size, Activity: model.Activity{SM: model.Some(c.load[0])}},
				{ID: "MIG-b", Memory: size, Activity: model.Activity{SM: model.Some(c.load[1])}},
			}
		}
		if c.late[i] {
			a.Readings, a.Status = model.Readings{}, model.StatusLate
		}
		r.Accelerators = append(r.Accelerators, a)
	}
	return r, nil
}

func (c *cluster) claims() (r source.Report, err error) {
	if c.kubeletFails {
		return r, errors.New("the kubelet is down")
	}
	for device, pods := range c.pods {
		for _, pod := range pods {
			r.Claims = append(r.Claims, model.Claim{Device: device, Workload: model.Workload{Namespace: "ml", Pod: pod}})
		}
	}
	return r, nil
}

func (c *cluster) pass(d time.Duration) {
	c.now = c.now.Add(d)
	for i := range c.joules {
		c.joules[i] += c.watts[i] * d.Seconds()
	}
}

func (c *cluster) stepClock(d time.Duration) {
	c.now, c.booted, c.setBack = c.now.Add(d), c.booted.Add(d), c.setBack || d < 0
}

// scrape feeds the backend, which takes any fall of a counter for a bug unless the counter starts anew.
func (c *cluster) scrape() *model.Snapshot {
	s := c.survey.Collect(c.t.Context(), time.Minute)
	for _, h := range s.Usage.Allocations {
		if !h.Live() && !h.Ended.Equal(s.Time) {
			continue
		}
		grow := func(series string, value float64) float64 {
			key := h.Device.ID + h.Workload.Pod + series
			before := c.last[key]
			if !before.start.Equal(h.CountedSince) {
				require.True(c.t, value == 0 || c.setBack, "%s starts at zero", key)
				before.value = 0
			}
			require.GreaterOrEqual(c.t, value, before.value, key)
			c.last[key] = sample{h.CountedSince, value}
			return value - before.value
		}
		for _, state := range model.WorkloadStates {
			more := grow(string(state), h.Counted.In(state).Seconds)
			c.seconds[h.Device.ID] += more
			c.seconds[h.Workload.Pod+" on "+h.Device.ID] += more
			c.seconds[h.Workload.Pod+" "+string(state)] += more
		}
		joules, _ := h.Counted.Joules.Get()
		more := grow("energy", joules)
		c.billedJoules[h.Accelerator()] += more
		c.billedJoules[h.Workload.Pod] += more
		c.billedJoules[h.Workload.Pod+" on "+h.Device.ID] += more
	}
	for _, e := range s.Events {
		if e.Name == model.EventWorkloadEnded {
			c.ends, c.endedJobs = append(c.ends, e.Job.Workload.Pod), append(c.endedJobs, e.Job)
		}
	}
	return s
}

func (c *cluster) run(scrapes int) (s *model.Snapshot) {
	for range scrapes {
		c.pass(scrapeInterval)
		s = c.scrape()
	}
	return s
}

// randomStep passes time, changes something, and scrapes. Owners change only in sight, since
// nobody can know when they changed in a blind spell.
func (c *cluster) randomStep(random *rand.Rand, held map[string]float64) {
	d := time.Duration(1+random.IntN(30_000)) * time.Millisecond
	wasBlind := c.kubeletFails || c.noGPUs || c.late[2]
	c.kubeletFails, c.noGPUs = random.IntN(10) == 0, random.IntN(20) == 0
	for i := range c.late {
		c.late[i], c.load[i], c.watts[i] = random.IntN(10) == 0, float64(random.IntN(3))/2, 70+630*random.Float64()
	}
	switch random.IntN(12) {
	case 0:
		c.restart()
	case 1:
		c.crash()
	case 2:
		c.restart()
		d, wasBlind = 10*time.Minute, true
	}
	c.pass(d)
	for device, pods := range c.pods {
		held[device] += d.Seconds() * float64(min(len(pods), 1))
	}
	if blind := c.kubeletFails || c.noGPUs || c.late[2]; !blind && !wasBlind && random.IntN(2) == 0 {
		var pods []string
		for _, pod := range random.Perm(4)[:random.IntN(4)] {
			pods = append(pods, fmt.Sprint("pod-", pod))
		}
		c.pods[heldDevices[random.IntN(len(heldDevices))]] = pods
	}
	c.scrape()
}

func TestADevicesSecondsEqualTheTimeThatItWasHeld(t *testing.T) {
	for seed := range uint64(8) {
		exact := seed%4 != 0 // without the status file, a crash costs the counters an interval
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			c, random, held := newCluster(t, exact), rand.New(rand.NewPCG(seed, 0)), map[string]float64{}
			c.scrape()
			for step := 0; step < 80 || c.kubeletFails || c.noGPUs || c.late[2]; step++ {
				c.randomStep(random, held)
			}
			require.NotEmpty(t, c.ends)
			for _, device := range heldDevices {
				if assert.LessOrEqual(t, c.seconds[device], held[device]+1e-6, device); exact {
					assert.InDelta(t, held[device], c.seconds[device], 1e-6, device)
				}
			}
			for i, used := range c.joules {
				assert.LessOrEqual(t, c.billedJoules[fmt.Sprint("GPU-", i)], used+1e-6)
			}
		})
	}
}

func TestEachOwnerPaysForItsOwnTurns(t *testing.T) {
	for name, interrupt := range map[string]func(*cluster){"restart": (*cluster).restart, "crash": (*cluster).crash} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, true)
			for _, turn := range []struct {
				pods  []string
				watts float64
			}{{[]string{"a"}, 100}, {[]string{"b"}, 700}, {[]string{"a"}, 100}, {nil, 70}} {
				c.pods["GPU-0"] = turn.pods
				c.run(1)
				c.watts[0] = turn.watts
				c.run(4)
				interrupt(c)
				c.run(5)
			}
			assert.Equal(t, 300.0, c.seconds["a working"])
			assert.Equal(t, 150.0, c.seconds["b working"])
			assert.Equal(t, 300.0*100, c.billedJoules["a"])
			assert.Equal(t, 150.0*700, c.billedJoules["b"])
			assert.Equal(t, []string{"a", "b", "a"}, c.ends)
		})
	}
}

func TestACrashWithoutAStatusFileKeepsTheTotalsAndCountsNothingTwice(t *testing.T) {
	c := newCluster(t, false)
	c.pods["GPU-0"] = []string{"a"}
	c.run(31)
	c.crash()
	c.kubeletFails = true
	c.run(1)
	c.kubeletFails = false
	h := c.run(3).Usage.Allocations[0]
	assert.Equal(t, model.Some(34*15*100.0), h.Total.Joules)
	assert.Equal(t, 32*15*100.0, c.billedJoules["a"])
}

func TestAFailedLookUpEndsNothing(t *testing.T) {
	c := newCluster(t, true)
	c.pods["GPU-0"], c.pods["GPU-1"] = []string{"stays"}, []string{"leaves"}
	c.run(2)
	c.kubeletFails = true
	c.pass(2 * time.Hour)
	assert.Len(t, c.scrape().Usage.Allocations, 2)
	assert.Empty(t, c.ends)

	c.kubeletFails, c.pods["GPU-1"] = false, nil
	c.run(1)
	assert.Equal(t, []string{"leaves"}, c.ends)
	assert.Equal(t, 7215.0, c.seconds["stays unknown"])
	assert.Equal(t, 7230*100.0, c.billedJoules["stays"])
	assert.Equal(t, 15.0, c.seconds["GPU-1"], "nobody knows when it left")
}

func TestEnergyWaitsForALateGPUButNotForItsNextOwner(t *testing.T) {
	c := newCluster(t, false)
	c.pods["GPU-0"], c.pods["GPU-1"] = []string{"stays"}, []string{"leaves"}
	c.run(1)
	c.late = [3]bool{true, true}
	c.run(2)
	c.pods["GPU-1"] = []string{"next"}
	c.run(1)
	c.late = [3]bool{}
	c.run(2)
	assert.Equal(t, 45.0, c.seconds["stays unknown"])
	assert.Equal(t, 75*100.0, c.billedJoules["stays"])
	assert.Equal(t, 15*100.0, c.billedJoules["next"])

	c.joules[0] = 0
	c.run(2)
	assert.Equal(t, 90*100.0, c.billedJoules["stays"], "the interval of a reset is not charged")
}

func TestARebootEndsEveryAllocation(t *testing.T) {
	c := newCluster(t, true)
	c.pods["GPU-0"] = []string{"a"}
	c.run(3)
	c.reboot("2")
	assert.Empty(t, c.run(1).Usage.Allocations[0].Total.Times)
}

func TestRunningTotalsSeldomWriteTheStateFile(t *testing.T) {
	c := newCluster(t, true)
	c.pods["GPU-0"] = []string{"a"}
	c.run(2)
	writes := 0
	for i := range 40 {
		c.load[0] = float64(i % 2)
		c.run(1)
		if os.Remove(string(c.stateFile())) == nil && i > 0 {
			writes++
		}
	}
	assert.Equal(t, 2, writes, "in ten minutes")
}

func TestAllocationsAreBounded(t *testing.T) {
	c := newCluster(t, false)
	for i := range 100 {
		c.pods["GPU-0"] = append(c.pods["GPU-0"], fmt.Sprint("pod-", i))
	}
	s := c.run(2)
	assert.Len(t, s.Usage.Allocations, 64)
	assert.InDelta(t, 0.15, c.seconds["pod-0 working"], 1e-9, "it does not pay for those left out")
	assert.Contains(t, fmt.Sprint(s.Diagnostics), "more than 64 workloads hold one device")

	for round := range 40 {
		c.pods["GPU-0"] = nil
		for i := range 8 {
			c.pods["GPU-0"] = append(c.pods["GPU-0"], fmt.Sprint("short-", round, i))
		}
		s = c.run(1)
	}
	assert.Len(t, s.Usage.Allocations, 128+8)

	c.pods = nil
	c.run(1)
	c.pass(time.Hour)
	assert.Zero(t, c.run(1).Usage)
}

func TestAJobIdThatAnotherUserGetsIsANewJob(t *testing.T) {
	ledger, now := workload.Ledger{}, time.Unix(1_800_000_000, 0)
	scrape := func(owners ...model.Owner) *model.Snapshot {
		now = now.Add(scrapeInterval)
		s := &model.Snapshot{Time: now, Lookups: model.Lookups{Slurm: model.LookupComplete}}
		s.Accelerators = make([]model.Accelerator, 1)
		s.Accelerators[0].ID = "GPU-0"
		for _, owner := range owners {
			s.Assignments = append(s.Assignments, model.Assignment{Device: s.Accelerators[0].Identity, Workload: model.Workload{SlurmJob: "1"}, Owner: owner})
		}
		ledger.Account(s, scrapeInterval, "", time.Time{})
		return s
	}
	ada, bob := model.Owner{User: "ada", Account: "physics"}, model.Owner{User: "bob"}
	scrape(ada)
	scrape()
	assert.Equal(t, 15.0, scrape(ada).Usage.Allocations[0].Total.Elapsed(), "a requeued job goes on")
	scrape()
	allocations := scrape(bob).Usage.Allocations
	require.Len(t, allocations, 1)
	assert.Equal(t, bob, allocations[0].Owner)
	assert.Zero(t, allocations[0].Total.Elapsed())
}
