package all_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
)

// These tests make single files and programs fail, which a receiver's root_path cannot.

const (
	amdGPU   = "/sys/class/drm/card1/device/"
	amdChip  = amdGPU + "hwmon/hwmon11/"
	amdNodes = "/sys/class/kfd/kfd/topology/nodes/"
	gaudi    = "/sys/devices/pci0003:19/0003:19:00.0/"
	neuron   = "/sys/devices/virtual/neuron_device/neuron0/"
)

type node struct {
	*testkit.Files
	t        *testing.T
	root     string
	programs testkit.Programs
	survey   *survey.Survey
}

func newNode(t *testing.T, cfg config.Config, archives ...string) *node {
	t.Helper()
	n := &node{t: t, root: testkit.Root(t, archives...), programs: testkit.Programs{}}
	m := testkit.Machine(n.root)
	n.Files, m.Commands = testkit.Watch(&m, n.root), n.programs
	cfg.Health.RaiseAfter, cfg.Health.ClearAfter = 0, 0
	n.survey = survey.New(m, all.Sources(m, cfg), cfg)
	t.Cleanup(func() { n.survey.Close(t.Context()) })
	return n
}

func fixture(t *testing.T, name string) *node {
	t.Helper()
	return newNode(t, config.Default(), testkit.Archive(t, name))
}

func (n *node) collect() *model.Snapshot { return n.survey.Collect(n.t.Context(), time.Minute) }

// verdict returns the first line of hwaccel health.
func (n *node) verdict() string { return n.collect().Node.Headline() }

func (n *node) set(name, content string) { testkit.Write(n.t, n.root, "-- "+name+" --\n"+content) }

func (n *node) failSensors(err error) {
	for _, name := range []string{amdGPU + "gpu_busy_percent", amdChip + "power1_input", amdChip + "temp2_input", amdChip + "temp3_input"} {
		n.Fail(name, err)
	}
}

func TestAMDSensorsThatFailFromTheFirstRead(t *testing.T) {
	for errno, failed := range map[syscall.Errno]bool{
		syscall.EPERM: true, syscall.EBUSY: true, syscall.EINVAL: true, syscall.ETIME: true,
		syscall.EOPNOTSUPP: false, syscall.ENOENT: false, syscall.EACCES: false, syscall.EMFILE: false, syscall.ENOMEM: false,
	} {
		for _, watched := range []bool{false, true} {
			n := fixture(t, "amd-mi300x")
			if watched {
				n.collect()
			}
			n.failSensors(errno)
			if verdict := n.verdict(); failed {
				assert.Regexp(t, "^unhealthy.*gpu0 unresponsive", verdict, "%v, watched: %t", errno, watched)
			} else {
				assert.NotContains(t, verdict, "unhealthy", "%v, watched: %t", errno, watched)
			}
			n.failSensors(nil)
			assert.Regexp(t, "^healthy", n.verdict())
		}
	}
}

func TestOurOwnTroubleLeavesAnAMDGPUUnknown(t *testing.T) {
	n := fixture(t, "amd-mi300x")
	n.failSensors(syscall.EMFILE)
	assert.False(t, n.collect().AcceleratorCount.Known())
}

func TestAFileThatCannotBeReadClearsNoFault(t *testing.T) {
	for _, c := range []struct {
		machine, file, bad, good string
		fault                    model.Fault
	}{
		{"amd-mi300x", amdGPU + "ras/umc_err_count", "ue: 1", "ue: 0", model.FaultUncorrected},
		{"gaudi3", gaudi + "status", "Needs reset", "Operational", model.FaultResetRequired},
		{"neuron-trn1", neuron + "stats/hardware/mem_ecc_uncorrected", "1", "0", model.FaultUncorrected},
		{"neuron-trn1", neuron + "stats/hardware/health_status/unhealthy_components", "hbm", "", model.FaultDriverFailed},
	} {
		n := fixture(t, c.machine)
		faults := func() []model.Fault { return n.collect().Accelerators[0].Reasons() }
		n.set(c.file, c.good)
		n.Fail(c.file, syscall.EIO)
		assert.NotContains(t, faults(), c.fault, "nor does it raise one")
		n.Fail(c.file, nil)
		n.set(c.file, c.bad)
		assert.Contains(t, faults(), c.fault, c.file)
		n.Fail(c.file, syscall.EIO)
		assert.Contains(t, faults(), c.fault, c.file)
		n.Fail(c.file, nil)
		n.set(c.file, c.good)
		assert.NotContains(t, faults(), c.fault, c.file)
	}
}

func TestSerialNumberOnAMD(t *testing.T) {
	n := fixture(t, "amd-mi300x")
	n.set(amdGPU+"serial_number", "692412000123")
	assert.Equal(t, "692412000123", n.collect().Accelerators[0].Serial)
}

func TestAHungAMDGPUKeepsItsIdentity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := fixture(t, "amd-mi300x")
		before := n.collect().Accelerators[0].AcceleratorInfo
		n.Hang(t, amdGPU+"gpu_busy_percent")
		for range 2 {
			hung := n.collect().Accelerators[0]
			assert.Equal(t, before, hung.AcceleratorInfo)
			assert.Equal(t, model.StateFailed, hung.State)
		}
	})
}

func TestAGaudiKeepsItsIdentityWithoutItsProgram(t *testing.T) {
	n := fixture(t, "gaudi3")
	n.programs["hl-smi"] = func([]string) (string, error) {
		return "0, 01P4-A, HL-325L, 1.22.1, 131072 MiB, 768 MiB, 130304 MiB, 210 W, 850 W, 40 C, 0 %, 0003:19:00.0, 0, 0, AO123", nil
	}
	before := n.collect().Accelerators[0].AcceleratorInfo
	require.Equal(t, []string{"01P4-A", "HL-325L", "AO123"}, []string{before.ID, before.Model, before.Serial})
	delete(n.programs, "hl-smi")
	for range 2 {
		s := n.collect()
		assert.Equal(t, before, s.Accelerators[0].AcceleratorInfo)
		assert.Empty(t, s.Events)
	}
}

func TestANeuronDeviceThatWeCannotListIsUnknown(t *testing.T) {
	n := fixture(t, "neuron-trn1")
	n.Fail(neuron, syscall.EMFILE)
	s := n.collect()
	assert.False(t, s.AcceleratorCount.Known())
	assert.Empty(t, s.Node.Faults)
	n.Fail(neuron, nil)
	assert.Equal(t, model.Some(2), n.collect().AcceleratorCount)
}

func TestAMacWhoseProgramsFailGetsNoVerdict(t *testing.T) {
	m := testkit.Machine(t.TempDir())
	m.OS, m.Commands = "darwin", testkit.Programs{
		"sysctl": func([]string) (string, error) { return "Apple M2 Pro", nil },
		"ioreg":  func([]string) (string, error) { return "", &command.ExitError{Code: 1} },
	}
	s := survey.New(m, all.Sources(m, config.Default()), config.Default())
	defer s.Close(t.Context())
	snapshot := s.Collect(t.Context(), time.Minute)
	assert.Empty(t, snapshot.Accelerators)
	require.Len(t, snapshot.Unmonitored, 1)
	assert.Equal(t, model.DriverSilent, snapshot.Unmonitored[0].Reason)
}

func TestWhoOwnsAPartitionedAMDGPU(t *testing.T) {
	const gpu, first, second = "GPU-a1b2c3d4e5f60001", "1", "3"
	// The device plugin calls the first partition by the GPU's address, and the others by their platform devices.
	cfg := config.Default()
	cfg.Workloads.KubeletSocket = fakekubelet.New(t,
		fakekubelet.Pod("ml", "first", "main", "amd.com/gpu", "0001:13:00.0"),
		fakekubelet.Pod("ml", "second", "main", "amd.com/gpu", "amdgpu_xcp_0")).Socket
	owners := func(mode string, denied ...string) (held []string) {
		n := newNode(t, cfg, testkit.Archive(t, "amd-mi300x"))
		if n.set(amdGPU+"current_compute_partition", mode); mode != "SPX" {
			n.set(amdNodes+second+"/properties", "simd_count 152\nlocation_id 4865\ndomain 1\n")
		}
		for _, name := range denied {
			n.Fail(amdNodes+name+"/properties", syscall.EPERM)
		}
		for _, a := range n.collect().Assignments {
			held = append(held, fmt.Sprint(a.Workload.Pod, " has gpu0", strings.TrimPrefix(a.Device.ID, gpu)))
		}
		return held
	}
	assert.Empty(t, owners("CPX", first, second))
	assert.Empty(t, owners("CPX", first))
	assert.Equal(t, []string{"first has gpu0:0"}, owners("CPX", second))
	assert.Equal(t, []string{"first has gpu0:0"}, owners("CPX"))
	assert.Equal(t, []string{"first has gpu0"}, owners("SPX", first))
}

func TestTheTopologyNeedsNoSensorAndNoCounter(t *testing.T) {
	cfg := config.Default()
	cfg.Detail = config.DetailTopology
	for _, name := range []string{"amd-mi300x", "intel-arc-npu", "neuron-trn1"} {
		n := newNode(t, cfg, testkit.Archive(t, name))
		assert.Len(t, n.collect().Accelerators, 2)
		assert.NotRegexp(t, `_input|busy|gpu_metrics|err_count|ecc_`, strings.Join(n.Opened(), "\n"), name)
	}
}
