package slurm

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// machineWith returns a machine that has one file.
func machineWith(t *testing.T, root, name, content string) source.Machine {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Join(root, path.Dir(name)), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	files := hostfs.New(hostfs.OpenDir(root))
	t.Cleanup(files.Close)
	return source.Machine{FS: files}
}

// With an error, jobs are private too. So nothing before the last line can make them public.
func FuzzSlurmConf(f *testing.F) {
	f.Add("ClusterName=a # b\\#\nPrivateData = \"usage\" \\\n\nNodeName=n[1-4]\r\nInclude *.conf")
	f.Add("include %c/../slurm.conf")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		const name = "/etc/slurm/slurm.conf"
		private, err := anyHidesJobs(machineWith(t, root, name, text+"\n\nPrivateData=jobs"), []string{name})
		assert.NotEqual(t, private, err != nil)
	})
}

func FuzzSlurmdConfs(f *testing.F) {
	f.Add("/usr/sbin/slurmd\x00-Df\x00/opt/slurm.conf\x00", "export SLURM_CONF='/etc/a.conf'\n")
	f.Add("slurmd\x00", "[Service]\nEnvironment=\"SLURM_CONF=/etc/a.conf\"\n")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, command, environment string) {
		machineWith(t, root, "/proc/7/cmdline", command)
		named, program := slurmdConfs(machineWith(t, root, "/etc/default/slurmd", environment).FS, "7")
		assert.True(t, strings.HasPrefix(command, program))
		assert.True(t, named == "" || path.IsAbs(named), named)
		assert.Contains(t, command+environment, named)
		assert.NotContains(t, named+program, "\x00")
	})
}
