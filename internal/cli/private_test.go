//go:build linux

package cli_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// The tests of what real users see are in internal/e2e.

const privateConf = "-- etc/slurm/slurm.conf --\nPrivateData=jobs\n"

// readableByAll returns the text of the collector's files that any user may read.
func (c *collector) readableByAll() (text string) {
	for _, pattern := range []string{"*", "run/*"} {
		names, _ := filepath.Glob(filepath.Join(c.directory, pattern))
		for _, name := range names {
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Mode()&0o044 != 0 {
				data, err := os.ReadFile(name)
				require.NoError(c.t, err)
				text += string(data)
			}
		}
	}
	return text
}

func (c *collector) showsJobToAll() bool {
	c.scrapes(1)
	return strings.Contains(c.readableByAll(), `"slurm_job":"4242"`)
}

func TestWhatMakesJobsPrivate(t *testing.T) {
	const conf, slurmd = "-- etc/slurm/slurm.conf --\n", "-- proc/2/comm --\nkthreadd\n-- proc/900/comm --\nslurmd\n-- proc/900/status --\nState:\tS\nUid:\t0\n"
	const prolog, site = "-- run/hwaccel-slurm/private-jobs --\n", "-- site/etc/slurm.conf --\nPrivateData=jobs\n"
	const inPod = "-- proc/800/comm --\nslurmd\n-- proc/800/status --\nState:\tS\nUid:\t0\n-- proc/800/cgroup --\n0::/kubepods/pod1/1f\n"
	const build = "-- proc/900/cmdline --\n/apps/sbin/slurmd\x00\n-- apps/lib64/slurm/libslurmfull.so --\n"
	for _, test := range []struct {
		name, files, setting string
		private              bool
		warning              string
	}{
		{name: "jobs", files: privateConf, private: true},
		{name: "as people type it", files: conf + " privatedata = usage,\\\r\nJob # ours\r\n", private: true},
		{name: "all", files: conf + "PrivateData=\"ALL\"\n", private: true},
		{name: "other data", files: conf + "PrivateData=accounts,users # jobs\n#PrivateData=jobs\nInclude conf.d/*\n"},
		{name: "the last line holds", files: conf + "PrivateData=jobs\nPrivateData=usage\n"},
		{name: "included", files: conf + "ClusterName=Big\ninclude /site/a.conf\n-- site/a.conf --\nInclude big-%c.conf\n-- etc/slurm/big-big.conf --\nPrivateData=jobs\n", private: true},
		{name: "configless", files: conf + "-- run/slurm/conf -> /var/spool/conf-cache --\n-- var/spool/conf-cache/slurm.conf --\nPrivateData=jobs\n", private: true},
		{name: "only the prolog finds it", files: conf + prolog + "yes\n", private: true},
		{name: "an Include that is missing", files: conf + "Include gone.conf\n", private: true, warning: "/etc/slurm/gone.conf"},
		{name: "which the prolog could read", files: conf + "Include gone.conf\n" + prolog + "no\n"},
		{name: "set since the last prolog", files: privateConf + prolog + "no\n", private: true},
		{name: "a loop", files: conf + "Include slurm.conf\n", private: true, warning: "more than 256 files"},
		{name: "CR line ends", files: conf + "# ours\rPrivateData=jobs\r\n", private: true, warning: "slurm.conf: line 1 has a carriage return"},
		{name: "slurmd's file is not found", files: slurmd, private: true, warning: "slurm.conf is not found. Set workloads.private_jobs"},
		{name: "a user's process is no slurmd", files: strings.Replace(slurmd, "Uid:\t0", "Uid:\t1000", 1)},
		{name: "slurmd is hidden", files: "-- sys/fs/cgroup/system.slice/slurmd.service/cgroup.events --\n", private: true, warning: "slurm.conf is not found"},
		{name: "slurmd is stopped, and jobs go on", files: strings.Replace(slurmd, "slurmd", "slurmstepd", 1), private: true, warning: "slurm.conf is not found"},
		{name: "a stale file, and -f", files: conf + site + slurmd + "-- proc/900/cmdline --\nslurmd\x00-D\x00-f\x00/site/etc/slurm.conf\x00", private: true},
		{name: "the same, beside a pod that poses", files: conf + site + inPod + slurmd + "-- proc/900/cmdline --\nslurmd\x00-f\x00/site/etc/slurm.conf\x00", private: true},
		{name: "slurmd in a pod", files: "-- proc/2/comm --\nkthreadd\n" + inPod, private: true, warning: "slurm.conf is not found"},
		{name: "a stale file, and a prefix", files: conf + site + slurmd + "-- proc/900/cmdline --\n/site/sbin/slurmd\x00-D\x00", private: true},
		{name: "a stale file, and --sysconfdir", files: conf + site + slurmd + build + "\x00%s/slurm.conf\x00/site/etc/slurm.conf\x00", private: true},
		{name: "which names another", files: conf + site + slurmd + build + "\x00/etc/slurm/slurm.conf\x00see /site/etc/slurm.conf\x00"},
		{name: "a stale file, and SLURM_CONF", files: conf + site + "-- etc/default/slurmd --\nA=b\r\nSLURM_CONF=\"/site/etc/slurm.conf\"\r\n", private: true},
		{name: "which a drop-in sets", files: conf + site + "-- etc/systemd/system/slurmd.service.d/a.conf --\nEnvironment=SLURM_CONF=/site/etc/slurm.conf\n", private: true},
		{name: "which is a comment", files: conf + site + slurmd + "-- etc/default/slurmd --\n#SLURM_CONF=/site/etc/slurm.conf\n-- proc/900/cmdline --\n/usr/sbin/slurmd\x00"},
		{name: "which we cannot see", files: conf + slurmd + "-- proc/900/environ --\nA=b\x00SLURM_CONF=/home/slurm.conf\x00", private: true, warning: "slurmd's /home/slurm.conf is not found"},
		{name: "switched off", files: privateConf, setting: "private_jobs: false"},
		{name: "switched on", files: conf, setting: "private_jobs: true", private: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newCollector(t, "workloads: {slurm: true, "+test.setting+"}")
			testkit.Write(t, c.Root, test.files)
			c.startJob(4242, 0)
			assert.Equal(t, !test.private, c.showsJobToAll())
			assert.Equal(t, 0, c.jobs("4242").code, "the collector's own user sees it")
			warnings := c.warnings()
			assert.Equal(t, test.warning != "", strings.Contains(warnings, "kept private"), warnings)
			assert.Contains(t, warnings, test.warning)
		})
	}
}

func TestJobsAreAsPrivateAsTheirFilesWhereSlurmIsOutOfSight(t *testing.T) {
	for mode, public := range map[os.FileMode]bool{0o755: true, 0o750: false} {
		t.Run(mode.String(), func(t *testing.T) {
			directory := t.TempDir()
			testkit.Write(t, directory, "-- 0 --\n4242\n")
			require.NoError(t, os.Chmod(directory, mode))
			c := newCollector(t, fmt.Sprintf("workloads: {job_mapping_dir: %q}", directory))
			assert.Equal(t, public, c.showsJobToAll())
			assert.Equal(t, 0, c.jobs("4242").code, "the collector's own user sees it")
		})
	}
	t.Run("a host that shows no Slurm", func(t *testing.T) {
		directory := t.TempDir()
		testkit.Write(t, directory, "-- 0 --\n4242\n")
		require.NoError(t, os.Chmod(directory, 0o700))
		c := newCollector(t, fmt.Sprintf("workloads: {job_mapping_dir: %q}", directory))
		testkit.Write(t, c.Root, "-- proc/2/comm --\nkthreadd\n")
		assert.True(t, c.showsJobToAll())
	})
}

func TestPrivateJobsOutlastAStopOfAConfiglessSlurmd(t *testing.T) {
	const unit, conf = "sys/fs/cgroup/system.slice/slurmd.service", "run/slurm/conf/slurm.conf"
	c := newCollector(t, "workloads: {slurm: true}")
	testkit.Write(t, c.Root, "-- "+unit+"/cgroup.events --\n-- "+conf+" --\nPrivateData=jobs\n")
	c.startJob(4242, 0)
	require.False(t, c.showsJobToAll())
	for _, name := range []string{unit, conf} {
		require.NoError(t, os.RemoveAll(filepath.Join(c.Root, name)))
	}
	assert.False(t, c.showsJobToAll())
	testkit.Write(t, c.Root, "-- "+unit+"/cgroup.events --\n-- "+conf+" --\n")
	assert.True(t, c.showsJobToAll(), "it is back without the setting")
}

func TestPrivateJobsOutlastARestartAndTheLookUp(t *testing.T) {
	c := newCollector(t, "workloads: {slurm: true}")
	c.startJob(4242, 0)
	require.True(t, c.showsJobToAll())
	testkit.Write(t, c.Root, privateConf+"-- run/hwaccel-slurm/4242 --\ndamaged\n")
	assert.False(t, c.showsJobToAll())
	assert.Contains(t, c.warnings(), "/run/hwaccel-slurm  it names no job")

	c.stop()
	require.NoError(t, os.Remove(filepath.Join(c.directory, "hwaccel.json")))
	c.restart()
	assert.False(t, c.showsJobToAll())
	assert.Regexp(t, `held +0:00:45`, c.jobs("4242").stdout, "it goes on from the status file alone")

	c.cfg.Workloads.Slurm = false
	c.restart()
	assert.False(t, c.showsJobToAll())

	c.cfg.Workloads.Slurm = true
	testkit.Write(t, c.Root, "-- etc/slurm/slurm.conf --\n")
	c.restart()
	assert.True(t, c.showsJobToAll())
	assert.NoFileExists(t, c.statusFile()+".private")
}

func TestACaptureHasNoPrivateJobAndNoSlurmConf(t *testing.T) {
	c := newCollector(t, "")
	c.startJob(4242, 0)
	capture := func() string {
		r := node{c.Root, c.Library}.run(t, "capture", "-", "--no-mask", "--config", file(t, "hwaccel: {workloads: {slurm: true}}"))
		unpacked, err := gzip.NewReader(strings.NewReader(r.stdout))
		require.NoError(t, err, r.stderr)
		text, err := io.ReadAll(unpacked)
		require.NoError(t, err)
		return string(text)
	}
	testkit.Write(t, c.Root, "-- etc/slurm/slurm.conf --\nSlurmctldHost=head\n")
	public := capture()
	assert.Contains(t, public, `"slurm_job"`)
	assert.NotContains(t, public, "slurm.conf")
	testkit.Write(t, c.Root, privateConf)
	assert.NotContains(t, capture(), `"slurm_job"`)
}

func TestFilesOfAKilledWriteAreRemoved(t *testing.T) {
	c := newCollector(t, "")
	left := []string{".tmp-hwaccel.json17", "run/.tmp-status.json1234", "run/.tmp-status.json.private99"}
	others := []string{".tmp-hwaccel.json.bak", "run/.tmp-status.json2.json1234", "run/status.json1234"}
	for _, name := range append(others, left...) {
		testkit.Write(t, c.directory, fmt.Sprintf("-- %s --\n{", name))
	}
	c.scrapes(1)
	for i := range left {
		assert.NoFileExists(t, filepath.Join(c.directory, left[i]))
		assert.FileExists(t, filepath.Join(c.directory, others[i]))
	}
}
