//go:build integration

package vm

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

const (
	slurmAccounting = "Prolog=/etc/hwaccel/slurm-prolog\nEpilog=/etc/hwaccel/slurm-epilog\nPrologFlags=Contain\nSelectTypeParameters=CR_CPU\n"
	// jobScript notes its job, its process, and the one GPU that Slurm's device cgroup lets it open.
	jobScript = `#!/bin/bash
for n in 0 1 2 3; do
	[[ $( (: </dev/nvidia$n) 2>&1) == *'not permitted'* ]] || gpus+=$n
done
echo $SLURM_JOB_ID $$ $gpus >/run/jobs/$1$SLURM_ARRAY_TASK_ID
exec "${@:2}"
`
)

// slurmJob is a job as it sees itself.
type slurmJob struct {
	id  string
	pid int64
	gpu int
}

func awaitJobStart(t *testing.T, g *Guest, name string) slurmJob {
	t.Helper()
	g.Await(t, "sleep 0.5; test -s /run/jobs/%s", name)
	fields := strings.Fields(g.Run(t, "cat /run/jobs/%s", name))
	require.Regexp(t, `^\d+ \d+ \d$`, strings.Join(fields, " "))
	pid, err := strconv.ParseInt(fields[1], 10, 64)
	require.NoError(t, err)
	return slurmJob{fields[0], pid, int(fields[2][0] - '0')}
}

// spent reports whether a job has been in a state for some scrapes.
func (j slurmJob) spent(scrape points.Set, state string) bool {
	seconds := scrape.Find("hwaccel.workload.time", "slurm.job.id", j.id, "hwaccel.workload.state", state)
	return len(seconds) == 1 && seconds[0].Value >= 3
}

func (j slurmJob) assertOwner(t *testing.T, scrape points.Set, attributes ...string) {
	t.Helper()
	held := scrape.Find("hwaccel.workload.info", append(attributes, "slurm.job.id", j.id)...)
	assert.Equal(t, []string{UUID(GPUs[j.gpu])}, held.Each("hw.id"), "job %s with %q", j.id, attributes)
}

func testSlurmJobsAreAccountedFor(t *testing.T, g *Guest) {
	t.Helper()
	// Slurm's numbers are then neither the minor numbers nor NVML's.
	g.Run(t, `cd /etc/slurm; cp gres.conf gres.kept; printf 'Name=gpu File=/dev/nvidia%%s\n' '[2-3]' '[0-1]' >gres.conf; install -d -m 777 /run/jobs`)
	t.Cleanup(func() { g.Run(t, "mv /etc/slurm/gres.kept /etc/slurm/gres.conf; rm -rf /run/jobs /run/hwaccel-slurm") })
	g.WriteFile(t, "/run/jobs/script", jobScript)
	g.ChangeNVML(t, func(s *fakenvml.Scenario) {
		for i := range s.GPUs {
			gpu := &s.GPUs[i]
			gpu.Utilization, gpu.MemoryBus, gpu.Encoder, gpu.Decoder, gpu.GPM = 0, 0, 0, 0, &fakenvml.Activity{}
		}
	})
	g.StartSlurm(t, slurmAccounting)
	service := g.StartService(t, "workloads: {slurm: true}")
	t.Cleanup(func() {
		g.Run(t, "scancel --partition=all")
		g.Await(t, `sleep 0.5; test -z "$(squeue --noheader)"`)
	})

	const sbatch = "sbatch --parsable --gres=gpu:1 --chdir=/ --output=/dev/null "
	g.Run(t, sbatch+"--uid=daemon --account=physics /run/jobs/script idle sleep infinity")
	g.Run(t, sbatch+"--account=ml /run/jobs/script working sleep infinity")
	g.Run(t, sbatch+"--account=ml /run/jobs/script starved bash -c 'until [ -e /run/jobs/go ]; do sleep 1; done; while :; do :; done'")
	array := strings.TrimSpace(g.Run(t, sbatch+"--account=sweep --array=3-4 /run/jobs/script task sleep infinity"))
	idle, working, starved, first := awaitJobStart(t, g, "idle"), awaitJobStart(t, g, "working"), awaitJobStart(t, g, "starved"), awaitJobStart(t, g, "task3")
	assert.Equal(t, 2, idle.gpu)
	// Slurm itself sets no quota.
	g.Run(t, `for dir in /sys/fs/cgroup system.slice "*slurmstepd.scope"; do cd $dir; echo +cpu >cgroup.subtree_control; done
		echo 5000 100000 >job_%s/cpu.max; touch /run/jobs/go`, starved.id)
	g.ChangeNVML(t, func(s *fakenvml.Scenario) {
		s.GPUs[working.gpu] = healthyGPUs().GPUs[working.gpu]
		s.GPUs[working.gpu].Processes = []fakenvml.Process{{PID: working.pid, Memory: 1 << 30}}
	})

	scrape := service.Until("each job has its state", func(s points.Set) bool {
		return idle.spent(s, "idle") && working.spent(s, "working") && starved.spent(s, "starved") && first.spent(s, "idle")
	})
	idle.assertOwner(t, scrape, "slurm.job.user", "daemon", "slurm.job.account", "physics", "slurm.array.job.id", "", "slurm.step.id", "")
	working.assertOwner(t, scrape, "slurm.job.user", "root", "slurm.job.account", "ml", "slurm.step.id", "batch", "slurm.task.id", "0")
	starved.assertOwner(t, scrape, "slurm.job.account", "ml")
	first.assertOwner(t, scrape, "slurm.job.account", "sweep", "slurm.array.job.id", array, "slurm.array.task.id", "3")
	assert.Greater(t, scrape.Value(t, "hwaccel.workload.cpu.throttled_time", "slurm.job.id", starved.id), 1.0)
	assert.Zero(t, scrape.Value(t, "hwaccel.workload.cpu.throttled_time", "slurm.job.id", idle.id))
	assert.Positive(t, scrape.Value(t, "hwaccel.workload.pressure.time", "slurm.job.id", starved.id, "hwaccel.pressure.resource", "cpu"))

	// The array's last job has the array's own id. The idle job's record is put back, as if its epilog had not run.
	g.Run(t, "cp /run/hwaccel-slurm/%s /run/jobs/record; scancel %[1]s %s_3", idle.id, array)
	last := awaitJobStart(t, g, "task4")
	g.Await(t, "sleep 0.5; test ! -e /run/hwaccel-slurm/%s -a ! -e /run/hwaccel-slurm/%s", idle.id, first.id)
	g.Run(t, "cp /run/jobs/record /run/hwaccel-slurm/%s", idle.id)
	scrape = service.Until("only three jobs are billed, and one was mostly starved", func(s points.Set) bool {
		seconds := func(state string) float64 {
			return s.Value(t, "hwaccel.workload.time", "slurm.job.id", starved.id, "hwaccel.workload.state", state)
		}
		return last.spent(s, "idle") && seconds("starved") > seconds("idle") && len(s.Find("hwaccel.workload.time", "hwaccel.workload.state", "idle")) == 3
	})
	last.assertOwner(t, scrape, "slurm.array.job.id", array, "slurm.array.task.id", "4")
	assert.Empty(t, scrape.Find("hwaccel.workload.info", "slurm.job.id", idle.id))

	for job, want := range map[string]string{
		idle.id:      `daemon, physics\): .*(?i:idle)`,
		working.id:   `(?s)root, ml\): .*working`,
		starved.id:   `root, ml\): .*CPU limit`,
		array + "_3": `sweep, array ` + array + `_3\): .*(?i:idle)`,
	} {
		summary := g.Run(t, "hwaccel jobs %s", job)
		t.Log(summary)
		assert.Regexp(t, want, summary)
	}
	assert.Equal(t, "none", slurmNode{g, t}.reason())
}
