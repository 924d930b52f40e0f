package config_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
)

func TestGoodSettingsPassTheCheck(t *testing.T) {
	c := config.Default()
	require.NoError(t, c.Check(nil))
	c.RootPath, c.DisabledSources, c.TPU.Endpoints = t.TempDir(), []string{"kmsg"}, []string{"[::1]:8431"}
	c.Requirements = map[string]config.Requirement{"none": {Count: new(0)}, "train": {Memory: 80e9, ComputeCapability: 8.6}}
	assert.NoError(t, c.Check([]string{"kmsg"}))
}

func TestTheCheckNamesEveryProblemAtOnce(t *testing.T) {
	err := config.Config{
		RootPath:        t.TempDir() + "/gone",
		DisabledSources: []string{"kmsg", "gpu"},
		NVIDIA:          config.NVIDIA{Via: "dcgm"},
		RDMA:            config.RDMA{Exclude: config.Patterns{"mlx5_[", "mlx5_*", "mlx*["}},
		Storage: config.Storage{
			Exclude: config.Patterns{""}, Datasets: map[string]config.Dataset{"empty": {}}, ReadBandwidth: map[string]config.Size{"vda": -1},
		},
		TPU: config.TPU{Endpoints: []string{"localhost", ":8431", "localhost:0", "localhost:70000"}},
		Requirements: map[string]config.Requirement{
			"a": {Count: new(-1), Memory: -1, HostMemory: -1, RDMAPorts: -1, RDMASpeed: config.Speed(math.NaN()), ComputeCapability: 90},
			"b": {ComputeCapability: 8.65},
		},
	}.Check([]string{"kmsg", "rdma"})
	require.ErrorContains(t, err, `"gpu" is not a source; there are kmsg, rdma`)
	var keys []string
	for line := range strings.Lines(err.Error()) {
		key, _, _ := strings.Cut(line, ": ")
		keys = append(keys, key)
	}
	assert.Equal(t, []string{
		"root_path", "disabled_sources", "nvidia.via", "rdma.exclude", "rdma.exclude",
		"storage.exclude", "storage.datasets.empty", "storage.read_bandwidth.vda",
		"tpu.endpoints", "tpu.endpoints", "tpu.endpoints", "tpu.endpoints",
		"requirements.a.count", "requirements.a.memory", "requirements.a.host_memory", "requirements.a.rdma_ports",
		"requirements.a.rdma_speed", "requirements.a.compute_capability", "requirements.b.compute_capability",
	}, keys)
}

func TestTheRootMustBeADirectory(t *testing.T) {
	c := config.Default()
	c.RootPath = "check_test.go"
	assert.EqualError(t, c.Check(nil), `root_path: "check_test.go" is not a directory`)
}

func TestSlipsThatWouldPassOrMatchNothingAreRefused(t *testing.T) {
	c := config.Default()
	c.Storage = config.Storage{Exclude: config.Patterns{"/dev/sd*"}, ReadBandwidth: map[string]config.Size{"/dev/vda": 250e6}}
	c.Requirements = map[string]config.Requirement{"": {}, "a": {Memory: 80, HostMemory: 512000, RDMASpeed: 400e9}}
	assert.EqualError(t, c.Check(nil), `storage.exclude: "/dev/sd*" is a path; give the device's name, such as sd*
storage.read_bandwidth: "/dev/vda" is a path; give the device's name, such as vda
requirements: a name is empty
requirements.a.memory: is only 80 bytes; give a unit, as in 80GB or 80GiB
requirements.a.host_memory: is only 512000 bytes; give a unit, as in 80GB or 80GiB
requirements.a.rdma_speed: 4e+11 is not a speed in gigabits, such as 400Gb/s`)
}
