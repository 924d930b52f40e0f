package memory

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const sample = "-- proc/meminfo --\nMemTotal:       2048 kB\nMemFree:         512 kB\nMemAvailable:   1024 kB\n"

// kibibytes takes a negative figure as unknown.
func kibibytes(total, available int64) model.HostMemory {
	return model.HostMemory{Total: model.When(total<<10, total >= 0), Available: model.When(available<<10, available >= 0)}
}

func TestMeminfo(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want model.HostMemory
	}{
		"whole":          {"MemTotal: 8 kB\nMemFree: 1 kB\nMemAvailable: 4 kB", kibibytes(8, 4)},
		"old kernel":     {"MemTotal: 8 kB\nMemFree: 1 kB", kibibytes(8, -1)},
		"none available": {"MemTotal: 8 kB\nMemAvailable: 0 kB", kibibytes(8, 0)},
		"cut short":      {"MemTotal: 8 kB\nMemAvailable: 4", kibibytes(8, -1)},
		"junk total":     {"MemTotal: much kB\nMemAvailable: 4 kB", kibibytes(-1, 4)},
		"out of range":   {"MemTotal: 9007199254740992 kB\nMemAvailable: -4 kB", kibibytes(-1, -1)},
		"empty":          {"", kibibytes(-1, -1)},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := New(testkit.Machine(testkit.Root(t, "-- proc/meminfo --\n"+c.text)), config.Default()).Read(t.Context())
			assert.Equal(t, c.want, report.Memory)
			if c.want.Total.Known() {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "/proc/meminfo: no MemTotal")
			}
		})
	}
}

func TestFailureServesNothingStale(t *testing.T) {
	root := testkit.Root(t, sample)
	m := testkit.Machine(root)
	files := testkit.Watch(&m, root)
	s := New(m, config.Default())
	report, err := s.Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, kibibytes(2048, 1024), report.Memory)

	files.Fail(meminfo, syscall.EIO)
	report, err = s.Read(t.Context())
	require.ErrorIs(t, err, syscall.EIO)
	assert.Zero(t, report.Memory)
}

func TestAbsent(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		m := testkit.Machine(t.TempDir())
		m.OS = system
		_, err := New(m, config.Default()).Read(t.Context())
		require.ErrorIs(t, err, source.ErrAbsent, system)
	}
}

func TestMacAsksUntilItKnows(t *testing.T) {
	m := testkit.Machine(t.TempDir())
	answers := []string{"", "unknown oid\n", "17179869184\n"}
	m.OS, m.Commands = "darwin", testkit.Programs{"sysctl": func(args []string) (answer string, err error) {
		assert.Equal(t, []string{"-n", "hw.memsize"}, args)
		require.NotEmpty(t, answers, "asked again")
		answer, answers = answers[0], answers[1:]
		if answer == "" {
			err = &command.ExitError{Code: 1}
		}
		return answer, err
	}}
	s := New(m, config.Default())
	for _, want := range []string{"exit code 1", `hw.memsize is "unknown oid\n"`} {
		_, err := s.Read(t.Context())
		require.ErrorContains(t, err, want)
	}
	for range 2 {
		report, err := s.Read(t.Context())
		require.NoError(t, err)
		assert.Equal(t, kibibytes(16<<20, -1), report.Memory)
	}
}

func TestCaptures(t *testing.T) {
	for name, want := range map[string]model.HostMemory{
		"hwloc/dell-mlx4-nvme-pmem": kibibytes(32836008, -1),
		"hwloc/nec-8ve-2mlx5":       kibibytes(97445600, 83337000),
		"hwloc/dgx-spark-gb10":      kibibytes(125508468, 121737812),
		"hwloc/kvm-pcidomain32":     kibibytes(2052540, 1507196),
		"hwloc/amd-sparse-numa":     kibibytes(99202688, -1),
		"hwloc/huawei-arm64-4numa":  kibibytes(527031224, 478155232),
		"ghw/vm-nvidia-p100":        kibibytes(30601816, 29987976),
		"ghw/vm-fake-accel":         kibibytes(2007536, 1437536),
		"ghw/laptop-i915-nvme":      kibibytes(32542668, 23101772),
		"ghw/desktop-radeon-sata":   kibibytes(32777916, 30323716),
		"procfs/fixtures":           kibibytes(15666184, -1),
	} {
		t.Run(name, func(t *testing.T) {
			report, err := New(testkit.Machine(testkit.CaptureRoot(t, name+".tar.gz", "")), config.Default()).Read(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, report.Memory)
		})
	}
}

func FuzzMeminfo(f *testing.F) {
	f.Add(sample)
	f.Add("MemTotal: 9223372036854775807 kB\nMemAvailable: -1 kB")
	f.Fuzz(func(t *testing.T, text string) {
		memory := parseMeminfo(text)
		for label, size := range map[string]model.Opt[int64]{"MemTotal:": memory.Total, "MemAvailable:": memory.Available} {
			if n, known := size.Get(); known {
				assert.True(t, n >= 0 && n%1024 == 0 && strings.Contains(text, label), "%s %d", label, n)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	s := New(testkit.Machine(testkit.Root(b, sample)), config.Default())
	for b.Loop() {
		_, err := s.Read(b.Context())
		require.NoError(b, err)
	}
}
