package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func TestCheck(t *testing.T) {
	n := newNode(t)
	train := strings.Fields("check --count 8 --memory 80GB --vendor NVIDIA --architecture hopper --backend cuda " +
		"--compute-capability sm_90 --name H100 --host-memory 2TB --rdma-ports 8 --rdma-speed 400")
	assert.Equal(t, result{0, `FIELD               REQUIRED               OBSERVED                    RESULT
count               at least 8             8                           satisfied
memory              at least 80 GB         8 × 85.5 GB                 satisfied
vendor              NVIDIA                 8 × nvidia                  satisfied
architecture        hopper                 8 × hopper                  satisfied
backend             cuda                   8 × cuda                    satisfied
compute_capability  at least 9.0           8 × 9.0                     satisfied
name                H100                   8 × NVIDIA H100 80GB HBM3   satisfied
host_memory         at least 2 TB          2.1 TB                      satisfied
rdma_ports          at least 8 active      12                          satisfied
rdma_speed          at least 8 × 400 Gb/s  8 × 400 Gb/s, 4 × 200 Gb/s  satisfied
overall                                                                satisfied
`, ""}, n.run(t, train...))

	config := file(t, "receivers: {hwaccel: {root_path: /hostfs, requirements: {big: {count: 8, memory: 80GiB}}}}")
	r := n.run(t, "check", "--config", config, "big")
	assert.Equal(t, 1, r.code)
	assert.Regexp(t, `memory +at least 80 GiB +8 × 79.6 GiB +unsatisfied`, r.stdout)
	r = n.run(t, "check", "--config", config, "big", "--memory", "80GB", "--json")
	assert.Equal(t, 0, r.code)
	assert.Contains(t, r.stdout, "\"schema_version\": 1,\n  \"name\": \"big\",\n  \"overall\": \"satisfied\"")
	assert.Contains(t, r.stdout, "at least 8\"", "the fields without a flag stay")

	n.change(t, loseGPU3)
	r = n.run(t, train...)
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stdout, "7; 1 more failed")
	assert.Contains(t, r.stdout, "! gpu3 failed: lost")

	n.change(t, breakDriver)
	r = n.run(t, train...)
	assert.Equal(t, 3, r.code)
	assert.Contains(t, r.stderr, "source nvidia failed")
	assert.Equal(t, 1, n.run(t, "check", "--vendor", "amd").code)
}

func TestCheckCPUsAndNUMANodes(t *testing.T) {
	n := newNode(t)
	testkit.Write(t, n.root, "-- sys/devices/system/node/node2/cpulist --\n\n") // a GPU's memory
	for flags, code := range map[string]int{
		"--cpus 112 --numa-nodes 2": 0, "--cpus 56": 0, "--cpus 113": 1, "--numa-nodes 1": 1, "--numa-nodes 3": 1, "--cpus -1": 2,
	} {
		assert.Equal(t, code, n.run(t, strings.Fields("check --count 0 "+flags)...).code, flags)
	}
	assert.Regexp(t, `numa_nodes +exactly 8 +2 +unsatisfied`, n.run(t, "check", "--numa-nodes", "8").stdout)
	testkit.Write(t, n.root, "-- sys/devices/system/cpu/online --\n")
	assert.Equal(t, 3, n.run(t, "check", "--count", "0", "--cpus", "1").code)
}

func TestCheckCountsVisibleDevicesOnly(t *testing.T) {
	n := newNode(t)
	t.Setenv("CUDA_VISIBLE_DEVICES", "1,2")
	assert.Equal(t, 0, n.run(t, "check", "--count", "2").code)
	assert.Equal(t, 1, n.run(t, "check", "--count", "3").code)
}

func TestCheckSaysWhenNoDeviceMeetsAllFieldsTogether(t *testing.T) {
	n := newNode(t)
	testkit.Write(t, n.root, testkit.Archive(t, "amd-mi300x"))
	r := n.run(t, "check", "--vendor", "nvidia", "--memory", "150GB")
	assert.Equal(t, 1, r.code)
	assert.Regexp(t, `together +1 with all of these +0 +unsatisfied`, r.stdout)
}

func TestAMachineWithNothing(t *testing.T) {
	root := t.TempDir()
	assert.Equal(t, 1, run(t, "check", "--root", root).code)
	assert.Equal(t, 0, run(t, "check", "--root", root, "--count", "0").code)
	assert.Equal(t, result{1, "", "hwaccel: this machine has no RDMA adapter\n"}, run(t, "nic", "--root", root))
	assert.Contains(t, run(t, "show", "--root", root).stdout, "no accelerator\n")
}

func TestNumbersAreDecimal(t *testing.T) {
	n := newNode(t)
	assert.Equal(t, 1, n.run(t, "check", "--count", "010").code)
	assert.Equal(t, 0, n.run(t, "check", "--count", "08").code)
	assert.Equal(t, 1, n.run(t, "check", "--rdma-ports", "014").code)
}

func TestAnEmptyFieldOfARequirementIsNamed(t *testing.T) {
	n := newNode(t)
	t.Setenv("HWACCEL_TEST_SET", "8")
	config := file(t, `
hwaccel:
  requirements:
    train:
      count: ${env:HWACCEL_TEST_SET}
      architecture: ${env:HWACCEL_TEST_UNSET:-hopper}
      memory: ${env:HWACCEL_TEST_UNSET}
      name: " "
      vendor:
`)
	const rest = " is empty, or its variable is unset, so it counts as left out\n"
	r := n.run(t, "check", "--config", config)
	assert.Equal(t, result{0, r.stdout, "hwaccel: requirements.train.memory" + rest +
		"hwaccel: requirements.train.name" + rest + "hwaccel: requirements.train.vendor" + rest}, r)
	assert.Contains(t, n.run(t, "show", "--config", config).stdout, "requirements.train.memory"+rest)
	assert.Empty(t, n.run(t, "check", "--config", file(t, "hwaccel: {requirements: {any: }}")).stderr)
}

func TestTheAcceleratorsOfADisabledSourceAreUnknown(t *testing.T) {
	n := newNode(t)
	without := func(sources string) string { return file(t, "hwaccel: {disabled_sources: ["+sources+"]}") }
	for _, sources := range []string{"nvidia", "nvidia, pci"} {
		r := n.run(t, "check", "--count", "8", "--config", without(sources))
		assert.Equal(t, 3, r.code)
		assert.Contains(t, r.stdout, "the source for nvidia is disabled")
		assert.False(t, snapshot(t, n.run(t, "show", "--json", "--config", without(sources))).AcceleratorCount.Known())
		assert.Equal(t, 3, n.run(t, "nic", "cuda:0", "--config", without(sources)).code)
	}
	assert.Contains(t, n.run(t, "show", "--config", without("nvidia")).stdout, "gpu[0-7] not monitored: its source is disabled")
	assert.Equal(t, 1, n.run(t, "check", "--vendor", "amd", "--config", without("nvidia")).code)

	// The machine has none of these, and the driver keeps one GPU from us.
	n.change(t, func(s *fakenvml.Scenario) { s.GPUs = s.GPUs[:7] })
	assert.Equal(t, 1, n.run(t, "check", "--count", "8", "--config", without("amd, apple, jetson, tpu")).code)
}

func TestNvidiaSMIIsFoundWithoutAPath(t *testing.T) {
	root := testkit.Root(t, testkit.H100Node())
	usual := command.DefaultPath
	t.Cleanup(func() { command.DefaultPath = usual })
	command.DefaultPath = t.TempDir() + ":" + testkit.Script(t, "nvidia-smi", `echo "found in $PATH"; exit 9`)
	args := []string{"check", "--root", root, "--config", file(t, "hwaccel: {nvidia: {via: smi}}"), "--count", "8", "--timeout", "2m"}

	t.Setenv("PATH", "")
	assert.Contains(t, run(t, args...).stderr, "found in "+command.DefaultPath)
	t.Setenv("PATH", t.TempDir())
	assert.NotContains(t, run(t, args...).stderr, "found in /", "a PATH that is given is all that is searched")
}

func TestCheckDisks(t *testing.T) {
	n := newNode(t)
	for flags, code := range map[string]int{
		"--disks 2 --disk-size 3.84TB --disk-kind nvme": 0, "--disks 3": 1, "--disk-size 3.85TB": 1, "--disk-kind hdd": 1, "--disk-kind tape": 2,
	} {
		assert.Equal(t, code, n.run(t, strings.Fields("check --count 0 "+flags)...).code, flags)
	}
}
