package diag_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/diag"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const patience = 2 * time.Minute

// site is a directory of programs, on a node with two GPUs.
type site struct {
	t         *testing.T
	directory string
	// change, if set, alters what each look sees.
	change atomic.Pointer[func(*model.Snapshot)]
	jobs   atomic.Pointer[[]string]
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, directory: t.TempDir()}
	require.NoError(t, os.Chmod(s.directory, 0o755))
	s.jobs.Store(new([]string))
	s.sees(func(*model.Snapshot) {})
	return s
}

func (s *site) sees(change func(*model.Snapshot)) { s.change.Store(&change) }

func (s *site) write(name, content string) string {
	path := filepath.Join(s.directory, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func (s *site) script(name, body string) string { return s.write(name, "#!/bin/sh\n"+body+"\n") }

func twoGPUs() (gpus []model.Accelerator) {
	for _, n := range []string{"0", "1"} {
		gpus = append(gpus, model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Identity: model.Identity{ID: "GPU-" + n, Name: "gpu" + n}, Vendor: "nvidia", Backend: "cuda"}})
	}
	return gpus
}

func (s *site) runner(level diag.Level) *diag.Runner {
	programs, _, err := diag.FindPrograms(s.directory, level)
	require.NoError(s.t, err)
	guard := &diag.Guard{Devices: twoGPUs(), Timeout: patience, SlurmJobs: func() []string { return *s.jobs.Load() }}
	guard.Look = func(context.Context, time.Duration) *model.Snapshot {
		snapshot := &model.Snapshot{Inventory: model.Inventory{Accelerators: twoGPUs()}}
		(*s.change.Load())(snapshot)
		return snapshot
	}
	return &diag.Runner{Level: level, Seed: 7, Limit: patience, Programs: programs, Guard: guard, Progress: func(string) {}, Announce: func(model.TestRun) {}}
}

func (s *site) run(r *diag.Runner) (lines []string) {
	for _, result := range r.Run(s.t.Context()).Results {
		lines = append(lines, string(result.Outcome)+" "+result.Describe())
	}
	return lines
}

// awaitPID waits until a program has written a process id to the file pid.
func (s *site) awaitPID() (pid int) {
	assert.Eventually(s.t, func() bool {
		data, _ := os.ReadFile(filepath.Join(s.directory, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid > 0
	}, patience, 10*time.Millisecond)
	return pid
}

func (s *site) awaitEnd(pid int) {
	assert.Eventually(s.t, func() bool {
		stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z ")
	}, patience, 10*time.Millisecond)
}

func TestProgramsGiveTheirOutcomeAndOutput(t *testing.T) {
	s := newSite(t)
	s.script("passive/a", `echo "$HWACCEL_TEST_LEVEL $HWACCEL_TEST_SEED"`)
	s.script("quick/b", `printf '\033[31mbad\033[0m   sum\n\non %s\n' "$CUDA_VISIBLE_DEVICES" >&2; exit 1`)
	s.script("quick/c", "echo no tool; exit 2")
	s.script("quick/d", "kill -9 $$")
	s.write("quick/e", "#!/bin/sh\r\nexit 0\r\n")
	s.write("quick/f", "\ufeff#!/bin/sh\n")
	require.NoError(t, os.Chmod(s.script("quick/g", ""), 0o644))
	for _, name := range []string{"quick/README", "quick/b~", "quick/.b.swp", "quick/b.rpmsave", "long/h"} {
		s.script(name, "exit 1")
	}
	assert.Equal(t, []string{
		"passed passive/a: quick 7",
		"failed quick/b: bad sum / on GPU-0,GPU-1",
		"unknown quick/c: exit status 2: no tool",
		"unknown quick/d: signal: killed",
		"unknown quick/e: the interpreter in its #! line does not exist, or that line ends in a carriage return",
		"unknown quick/f: it does not start with #!, or has a byte order mark before that",
		"unknown quick/g: it cannot be executed; run chmod +x on it, or move it away",
	}, s.run(s.runner(diag.Quick)))
}

func TestOnlyTheEndOfLongOutputIsKept(t *testing.T) {
	s := newSite(t)
	s.script("passive/a", "seq 200000; echo verdict")
	assert.Regexp(t, `^passed passive/a: \.\.\..{700,800} / verdict$`, s.run(s.runner(diag.Passive))[0])
}

func TestProgramThatOthersCanChangeIsRefused(t *testing.T) {
	s := newSite(t)
	require.NoError(t, os.Chmod(s.script("passive/a", ""), 0o775))
	target := s.script("open/b", "")
	require.NoError(t, os.Chmod(filepath.Dir(target), 0o777))
	require.NoError(t, os.Symlink("../open/b", filepath.Join(s.directory, "passive/b")))
	require.NoError(t, os.Symlink(s.script("closed/c", ""), filepath.Join(s.directory, "passive/c")))
	lines := s.run(s.runner(diag.Passive))
	assert.Regexp(t, `^unknown passive/a: refused: others than its owner can write to \S+/passive/a;`, lines[0])
	assert.Regexp(t, `^unknown passive/b: refused: others than its owner can write to \S+/open;`, lines[1])
	assert.Equal(t, "passed passive/c", lines[2])
	if os.Chown(filepath.Join(s.directory, "closed/c"), 4242, -1) == nil {
		assert.Contains(t, s.run(s.runner(diag.Passive))[2], "belongs to uid 4242")
	}
}

func TestWhatHangsIsUnknownAtItsLimit(t *testing.T) {
	s := newSite(t)
	s.script("quick/a", "trap '' TERM; sleep 1000")
	r, release := s.runner(diag.Quick), make(chan struct{})
	defer close(release)
	r.Limit = 50 * time.Millisecond
	r.Suites = []diag.Suite{{
		Tests: []diag.Test{{Name: "memory", Level: diag.Quick}, {Name: "sustained", Level: diag.Long}}, Limit: func(diag.Level) time.Duration { return time.Hour },
		Covers: func(a *model.Accelerator) bool { return a.Name == "gpu1" }, Run: func(context.Context, *diag.Session) { <-release },
	}}
	assert.Equal(t, []string{"unknown memory on gpu1: it did not end within 50ms", "unknown quick/a: it did not end within 50ms"}, s.run(r))
}

func TestSuiteOwesAResultForEachDevice(t *testing.T) {
	s := newSite(t)
	r := s.runner(diag.Quick)
	r.Suites = []diag.Suite{{
		Tests: []diag.Test{{Name: "memory", Level: diag.Quick}}, Limit: func(diag.Level) time.Duration { return time.Hour },
		Covers: func(*model.Accelerator) bool { return true },
		Run: func(_ context.Context, session *diag.Session) {
			session.Report(diag.Result{Test: "memory", Device: session.Devices[0].Identity, Outcome: diag.Passed})
		},
	}}
	assert.Equal(t, []string{"passed memory on gpu0", "unknown memory on gpu1: it gave no result"}, s.run(r))
}

func onGPU1(pid int) func(*model.Snapshot) {
	return func(s *model.Snapshot) { s.Accelerators[1].Processes = []model.Process{{PID: pid}} }
}

func intruders() map[string]func(*site) {
	return map[string]func(*site){
		"process 1 uses gpu1":           func(s *site) { s.sees(onGPU1(1)) },
		"process 99999999 uses gpu1":    func(s *site) { s.sees(onGPU1(99999999)) },
		"a Slurm job runs on this node": func(s *site) { s.jobs.Store(&[]string{"17"}) },
		"gpu1 is held by a pod": func(s *site) {
			s.sees(func(s *model.Snapshot) {
				s.Assignments = []model.Assignment{{Device: model.Identity{ID: "MIG-1"}, Parent: "GPU-1", Workload: model.Workload{Pod: "train"}}}
			})
		},
	}
}

func TestLoadIsRefusedUnlessTheDevicesAreSeenToBeFree(t *testing.T) {
	cases := intruders()
	const unseen = "process 99999999 uses gpu1"
	cases[unseen+", and only with the host's process ids can it be told from ours"] = cases[unseen]
	delete(cases, unseen)
	cases["gpu1 cannot be read, so it may be in use"] = func(s *site) {
		s.sees(func(s *model.Snapshot) { s.Accelerators[1].Status = model.StatusLate })
	}
	cases["the kubelet does not say which pods hold the accelerators"] = func(s *site) {
		s.sees(func(s *model.Snapshot) { s.Lookups.Pods = model.LookupFailed })
	}
	cases["gpu1 has 1024 MiB in use, and its processes cannot be listed"] = func(s *site) {
		s.sees(func(s *model.Snapshot) {
			s.Accelerators[1].Memory = model.DeviceMemory{Used: model.Some[int64](1 << 30), Reserved: model.Some[int64](1)}
		})
	}
	for why, intrude := range cases {
		s := newSite(t)
		s.script("passive/a", "")
		s.script("quick/b", "")
		intrude(s)
		r := s.runner(diag.Quick)
		r.Guard.ProcessesHidden = true
		assert.Equal(t, []string{"passed passive/a", "unknown quick/b: not run: " + why}, s.run(r))
	}
}

func TestFreeDeviceIsTestedBesideABusyOne(t *testing.T) {
	s := newSite(t)
	s.script("quick/a", "echo $HWACCEL_TEST_SCOPE $CUDA_VISIBLE_DEVICES")
	s.sees(onGPU1(1))
	r := s.runner(diag.Quick)
	r.Guard.Devices, r.Guard.Partial = r.Guard.Devices[:1], true
	assert.Equal(t, []string{"passed quick/a on gpu0: devices GPU-0"}, s.run(r))
}

func TestLoadGivesWayAndLeavesNothingBehind(t *testing.T) {
	for why, intrude := range intruders() {
		s := newSite(t)
		s.script("quick/a", "trap 'exit 1' TERM; setsid sleep 1000 & echo $! >"+s.directory+"/pid; wait")
		s.script("quick/b", "")
		go func() {
			s.awaitPID()
			intrude(s)
		}()
		lines := s.run(s.runner(diag.Quick))
		assert.Contains(t, lines[0], "unknown quick/a: gave way: "+why)
		assert.Equal(t, "unknown quick/b: gave way: "+why, lines[1])
		s.awaitEnd(s.awaitPID())
	}
}

func TestOwnProcessIsNoJob(t *testing.T) {
	s := newSite(t)
	// The process is an orphan, and the driver still lists it after its end.
	s.script("quick/a", "cd "+s.directory+"; (sleep 1000 >/dev/null 2>&1 & echo $! >pid); until [ -e seen ]; do sleep 0.05; done")
	go func() {
		list, looks := onGPU1(s.awaitPID()), 0
		s.sees(func(snapshot *model.Snapshot) {
			list(snapshot)
			if looks++; looks == 2 {
				assert.NoError(t, os.WriteFile(filepath.Join(s.directory, "seen"), nil, 0o600))
			}
		})
	}()
	assert.Equal(t, []string{"passed quick/a"}, s.run(s.runner(diag.Quick)))
	s.awaitEnd(s.awaitPID())
}

func TestFailureBesideAJobIsUnknown(t *testing.T) {
	s := newSite(t)
	s.script("quick/a", "touch "+s.directory+"/job; exit 1")
	s.sees(func(snapshot *model.Snapshot) {
		if _, err := os.Stat(filepath.Join(s.directory, "job")); err == nil {
			onGPU1(1)(snapshot)
		}
	})
	assert.Regexp(t, `^unknown quick/a: .*process 1 uses gpu1`, s.run(s.runner(diag.Quick))[0])
}

func TestTwoRunsNeverCollide(t *testing.T) {
	root := t.TempDir()
	for _, state := range []string{t.TempDir(), ""} {
		unlock, err := diag.Lock(t.Context(), state, root, diag.Long)
		require.NoError(t, err)
		for _, level := range model.TestLevels {
			_, err := diag.Lock(t.Context(), state, root, level)
			require.ErrorIs(t, err, diag.ErrLocked)
		}
		unlock()
	}

	state := t.TempDir()
	unlockPassive, err := diag.Lock(t.Context(), state, root, diag.Passive)
	require.NoError(t, err)
	var released atomic.Bool
	time.AfterFunc(50*time.Millisecond, func() {
		released.Store(true)
		unlockPassive()
	})
	unlock, err := diag.Lock(t.Context(), state, root, diag.Quick)
	require.NoError(t, err, "a run that loads waits for a passive one")
	assert.True(t, released.Load())
	unlock()
}
