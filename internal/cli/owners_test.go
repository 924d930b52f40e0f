package cli_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

const (
	podUID    = "a101c1c8-1589-4313-acf5-02e3ca8d3994"
	podSlice  = "kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-poda101c1c8_1589_4313_acf5_02e3ca8d3994.slice"
	container = "9ab7d9f56928aece13edee1cb8e5ea1fb9ff0a8711f95b2debd0ab1bae8d487c"
)

var allocationRow = regexp.MustCompile(`(?m)^(?:job|pod) (\S+) .*?(gpu\d+)`)

// jobRows scrapes once, and returns the rows of hwaccel jobs as "42 gpu0", sorted.
func (c *collector) jobRows() (rows []string) {
	c.scrapes(1)
	for _, row := range allocationRow.FindAllStringSubmatch(c.jobs().stdout, -1) {
		rows = append(rows, row[1]+" "+row[2])
	}
	slices.Sort(rows)
	return rows
}

// runOnGPU0 makes one process, with these cgroups, the only one on gpu0.
func (c *collector) runOnGPU0(cgroups string) {
	testkit.Write(c.t, c.Root, "-- proc/500/cgroup --\n"+cgroups+"\n")
	c.Change(c.t, func(s *fakenvml.Scenario) { s.GPUs[0].Processes = []fakenvml.Process{{PID: 500, Memory: 1 << 30}} })
}

// warnings scrapes once, and returns what the collector would log.
func (c *collector) warnings() string {
	c.now = c.now.Add(scrape)
	s := c.survey.Collect(c.t.Context(), 10*time.Minute)
	return fmt.Sprint(s.Diagnostics, slices.DeleteFunc(s.Sources, func(s model.SourceStatus) bool { return s.Up }))
}

func (c *collector) forget() {
	c.stop()
	require.NoError(c.t, os.RemoveAll(c.directory))
	c.restart()
}

func TestJobFilesKeepTheirGPUsWhenOneLeavesTheList(t *testing.T) {
	directory := t.TempDir()
	c := newCollector(t, fmt.Sprintf("workloads: {job_mapping_dir: %q}", directory))
	var want []string
	for i := range 8 {
		testkit.Write(t, directory, fmt.Sprintf("-- %d --\n10%[1]d\n", i))
		want = append(want, fmt.Sprintf("10%d gpu%[1]d", i))
	}
	all := slices.Clone(c.Scenario.GPUs)
	assertJobsAreOn := func(gpus ...int) {
		t.Helper()
		c.scrapes(1)
		for _, i := range gpus {
			assert.Contains(t, c.jobs(fmt.Sprint(100+i), "--json").stdout, all[i].UUID, "job %d", 100+i)
		}
	}
	require.Equal(t, want, c.jobRows())

	c.Change(t, func(s *fakenvml.Scenario) { s.GPUs = slices.Delete(s.GPUs, 3, 4) })
	c.restart()
	assert.Equal(t, want, c.jobRows())
	c.forget()
	assertJobsAreOn(0, 1, 2, 4, 5, 6, 7)

	restore := c.RemoveFromBus(t, all[3].Address)
	c.forget()
	assert.Contains(t, c.warnings(), "has a file for GPU 7, and a GPU has left the bus")
	assert.Empty(t, c.jobRows())

	restore()
	c.Change(t, func(s *fakenvml.Scenario) { s.GPUs = slices.Clone(all) })
	c.forget()
	c.scrapes(1)
	c.RemoveFromBus(t, all[3].Address)
	c.Change(t, func(s *fakenvml.Scenario) { s.GPUs = slices.Delete(s.GPUs[:7], 3, 4) })
	c.restart()
	assert.Equal(t, want, c.jobRows(), "two have left, and one is off the bus")
}

func TestAGPUThatNeverHadANumberMovesNoJob(t *testing.T) {
	directory := testkit.Root(t, "-- 3 --\n42\n")
	c := newCollector(t, fmt.Sprintf("workloads: {job_mapping_dir: %q}", directory))
	testkit.Write(t, c.Root, "-- proc/driver/nvidia/params --\nExcludedGpus: \""+c.Scenario.GPUs[3].UUID+"\"\n")
	c.Change(t, func(s *fakenvml.Scenario) { s.GPUs = slices.Delete(s.GPUs, 3, 4) })
	c.scrapes(1)
	assert.Contains(t, c.jobs("42", "--json").stdout, c.Scenario.GPUs[3].UUID)
}

// allocate records a job that holds one of Slurm's GPUs, and has no process on it.
func (c *collector) allocate(gresConf string, number int) {
	testkit.Write(c.t, c.Root, fmt.Sprintf("-- run/hwaccel-slurm/8 --\njob=8\x00gpus=%d\x00\n-- sys/fs/cgroup/%s8/cgroup.events --\npopulated 1\n", number, slurmScope))
	require.NoError(c.t, os.WriteFile(c.Root+"/run/hwaccel-slurm/gres.conf", []byte(gresConf), 0o600))
}

func TestAutoDetectMovesNoJobWhenAGPULeaves(t *testing.T) {
	c := newCollector(t, "workloads: {slurm: true}")
	c.allocate("AutoDetect=nvml\n", 5)
	require.Equal(t, []string{"8 gpu5"}, c.jobRows())
	address := c.Scenario.GPUs[3].Address
	c.Change(t, func(s *fakenvml.Scenario) { s.GPUs = slices.Delete(s.GPUs, 3, 4) })
	c.restart()
	assert.Equal(t, []string{"8 gpu5"}, c.jobRows())

	c.forget()
	assert.Empty(t, c.jobRows(), "with no memory of it, the order is not guessed")
	c.RemoveFromBus(t, address)
	assert.Contains(t, c.warnings(), "a GPU has left since the driver was loaded")
	assert.Empty(t, c.jobRows())
}

func TestGRESConfAsEditorsSaveIt(t *testing.T) {
	c := newCollector(t, "workloads: {slurm: true}")
	const clean = "Name=gpu File=/dev/nvidia[4-7]\nName=gpu \\\n  File=/dev/nvidia[0-3]\n"
	for _, text := range []string{clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", " \t\n"), strings.ReplaceAll(clean, "=", " = ")} {
		c.allocate(text, 5)
		assert.Equal(t, []string{"8 gpu1"}, c.jobRows(), "%q", text)
	}
	for text, cause := range map[string]string{
		"Name=gpu File=/dev/nvidia[4-7]\rName=gpu File=/dev/nvidia[0-3]\r": "line 1 has a carriage return",
		"Name=gpu File=/dev/nvidia[4-7] Name=gpu File=/dev/nvidia[0-3]\n":  "line 1: it holds two lines' settings",
		"Name=gpu File=/dev/nvidia4\n":                                     `it gives this node 1 GPUs, and Slurm gave a job number "1"`,
		"\ufeff" + clean:                                                   "byte order mark",
		"\xff\xfeN\x00a\x00m\x00":                                          "UTF-16",
		clean + "Name=gpu Count\n":                                         `line 4: "Count" is no key=value`,
	} {
		c.allocate(text, 1)
		assert.Contains(t, c.warnings(), cause)
		assert.Empty(t, c.jobRows(), "%q", text)
	}
}

func TestOnlySlurmsOwnCgroupsCount(t *testing.T) {
	c := newCollector(t, "workloads: {slurm: true}")
	const job, user = "/slurmstepd.scope/job_42/step_0/user/task_0", "/user.slice/user-1000.slice/user@1000.service"
	for _, cgroups := range []string{
		"0::" + user + "/app.slice" + job,
		"0::" + user + "/system.slice" + job,
		"0::" + user + "/" + podSlice + "/system.slice" + job,
		"0::" + user + "/user.slice/libpod-" + container + ".scope/system.slice" + job,
		"0::" + user + "/x:0::/system.slice" + job,
		"0::/../../user@1000.service/app.slice" + job,
		"0::/user.slice/user-1000.slice/session-3.scope" + job,
		"0::/system.slice/jupyter-ada.service" + job,
		"0::/delegated/ada" + job,
		"0::/system.slice/docker-" + container + ".scope" + user + job,
		"4:freezer:/\n1:name=systemd:" + user + "/slurm/uid_5/job_42/step_0",
	} {
		c.runOnGPU0(cgroups)
		assert.Empty(t, c.jobRows(), cgroups)
	}
	assert.Contains(t, c.warnings(), "named like a Slurm job's")
	for _, cgroups := range []string{
		"0::/system.slice" + job,
		"0::/slurm.slice/gpu07_slurmstepd.scope/job_42",
		"0::/system.slice" + job + "/slurmstepd.scope/job_7",
		"0::/../../../system.slice" + job,
		"0::/" + podSlice + "/system.slice" + job,
		"0::/" + podSlice + "/cri-containerd-" + container + ".scope/system.slice" + job,
		"0::/system.slice/docker-" + container + ".scope/system.slice" + job,
		"4:freezer:/kubepods/burstable/pod" + podUID + "/" + container + "/slurm/uid_5/job_42/step_0",
		"1:name=systemd:" + user + "/slurm/uid_5/job_7/step_0\n4:freezer:/slurm/uid_5/job_42/step_0",
	} {
		c.runOnGPU0(cgroups)
		assert.Equal(t, []string{"42 gpu0"}, c.jobRows(), cgroups)
	}
}

func TestAUsersCgroupThatImitatesAPodsIsNotThePods(t *testing.T) {
	uuid := fakenvml.H100Node().GPUs[0].UUID
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "a", "main", "nvidia.com/gpu", uuid+"::0"), fakekubelet.Pod("ml", "b", "main", "nvidia.com/gpu", uuid+"::1"))
	c := newCollector(t, fmt.Sprintf("workloads: {kubelet_socket: %q}", kubelet.Socket))
	c.Change(t, func(s *fakenvml.Scenario) {
		s.GPUs[0].Processes = []fakenvml.Process{{PID: 10, Utilization: 90}, {PID: 11}}
	})
	share := func(parent string) string {
		testkit.Write(t, c.Root, strings.ReplaceAll("-- var/log/pods/ml_a_"+podUID+"/main --\n-- proc/10/cgroup --\n0::/DIR\n"+
			"-- sys/fs/cgroup/DIR/cgroup.events --\n-- sys/fs/cgroup/DIR/cgroup.procs --\n10\n", "DIR", parent+podSlice))
		c.scrapes(2)
		return c.jobs().stdout
	}
	assert.Regexp(t, `pod ml/a .* 50% \(even\)`, share("user.slice/user-1000.slice/user@1000.service/"))
	assert.Regexp(t, `pod ml/a .* 100% \(use\)`, share(""))
}

func TestWorkOutsideAUsersJobIsNotBilledToOthers(t *testing.T) {
	c := newCollector(t, "workloads: {slurm: true}")
	runAs := func(pid, uid int) {
		testkit.Write(t, c.Root, fmt.Sprintf("-- proc/%d/status --\nUid:\t%d\n", pid, uid))
	}
	for job, uid := range []int{1001, 1002, 1002} {
		c.startJob(int64(11+job), 0)
		runAs(11+job, uid)
	}
	c.Change(t, func(s *fakenvml.Scenario) {
		s.GPUs[0].Processes = append(s.GPUs[0].Processes, fakenvml.Process{PID: 500, Utilization: 90})
	})
	const login, even = "user.slice/user-1001.slice/user@1001.service/", "33% (even), 33% (even), 33% (even)"
	for _, test := range []struct {
		name, cgroup string
		uid          int
		want         string
	}{
		{"a user with one job", login + "app.slice", 1001, "100% (use), 0% (use), 0% (use)"},
		{"a user with two", "system.slice/cron.service", 1002, "0% (use), 50% (use), 50% (use)"},
		{"named like a pod", login + podSlice, 1001, "100% (use), 0% (use), 0% (use)"},
		{"a pod with that uid", podSlice + "/cri-containerd-" + container + ".scope", 1001, even},
		{"a user with none", "system.slice/cron.service", 1003, even},
	} {
		testkit.Write(t, c.Root, "-- proc/500/cgroup --\n0::/"+test.cgroup+"\n")
		runAs(500, test.uid)
		c.scrapes(2)
		assert.Equal(t, test.want, strings.Join(regexp.MustCompile(`\d+% \(\w+\)`).FindAllString(c.jobs().stdout, -1), ", "), test.name)
	}
}

func TestAJobInSlurmdsPodGetsTheWholeGPU(t *testing.T) {
	gpus := fakenvml.H100Node().GPUs
	kubelet := fakekubelet.New(t, fakekubelet.Pod("slurm", "worker", "slurmd", "nvidia.com/gpu", gpus[0].UUID, gpus[1].UUID))
	c := newCollector(t, fmt.Sprintf("workloads: {slurm: true, kubelet_socket: %q}", kubelet.Socket))
	const job = podSlice + "/system.slice/slurmstepd.scope/job_42"
	c.runOnGPU0("0::/" + job + "/step_0/user/task_0")
	testkit.Write(t, c.Root, "-- sys/fs/cgroup/"+job+"/memory.events --\noom_kill 1\n")
	assert.Equal(t, []string{"42 gpu0", "slurm/worker gpu1"}, c.jobRows())
	c.Change(t, func(s *fakenvml.Scenario) { s.GPUs[0].Millijoules += 3.6e6 })
	c.scrapes(1)
	assert.Regexp(t, `(?s)out of host memory.*working 0:00:15 \(100%\).*energy +1.0 Wh`, c.jobs("42").stdout)

	split := []string{"42 gpu0", "slurm/worker gpu0", "slurm/worker gpu1"}
	c.runOnGPU0("0::/" + slurmScope + "42")
	assert.Equal(t, split, c.jobRows(), "a job of the host's own slurmd")

	testkit.Write(t, c.Root, "-- var/log/pods/slurm_worker_"+podUID+"/slurmd --\n-- sys/fs/cgroup/"+podSlice+"/cgroup.events --\npopulated 1\n")
	c.runOnGPU0("0::/" + strings.Replace(job, "a101", "b202", 1))
	assert.Equal(t, split, c.jobRows(), "a job in another pod")

	c.runOnGPU0("0::/" + job)
	kubelet.Set(fakekubelet.Pod("slurm", "worker", "slurmd", "nvidia.com/gpu", gpus[0].UUID+"::0"), fakekubelet.Pod("ml", "other", "main", "nvidia.com/gpu", gpus[0].UUID+"::1"))
	assert.Equal(t, []string{"42 gpu0", "ml/other gpu0"}, c.jobRows())
}

func TestAJobFileInSlurmdsPodGetsTheWholeGPU(t *testing.T) {
	kubelet := fakekubelet.New(t, fakekubelet.Pod("slurm", "worker", "slurmd", "nvidia.com/gpu", fakenvml.H100Node().GPUs[0].UUID))
	directory := testkit.Root(t, "-- 0 --\n42\n")
	c := newCollector(t, fmt.Sprintf("workloads: {job_mapping_dir: %q, kubelet_socket: %q}", directory, kubelet.Socket))
	assert.Equal(t, []string{"42 gpu0"}, c.jobRows())
	testkit.Write(t, c.Root, "-- sys/fs/cgroup/"+slurmScope+"42/cgroup.events --\npopulated 1\n")
	assert.Equal(t, []string{"42 gpu0", "slurm/worker gpu0"}, c.jobRows(), "a job of the host's own slurmd")
	testkit.Write(t, directory, "-- 0 --\n")
	assert.Equal(t, []string{"slurm/worker gpu0"}, c.jobRows())
}
