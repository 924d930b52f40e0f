package workload_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

func statesOn(t *testing.T, root string) (states []string) {
	t.Helper()
	m := testkit.Machine(root)
	s := survey.New(m, all.Sources(m, config.Default()), config.Default())
	defer s.Close(t.Context())
	snapshot := s.Collect(t.Context(), time.Minute)
	for i := range snapshot.Accelerators {
		states = append(states, string(workload.Signals{Accelerator: &snapshot.Accelerators[i]}.Status().State))
	}
	return states
}

func TestStatesOfAnAMDGPU(t *testing.T) {
	const card = "sys/class/drm/card1/device/"
	root := testkit.Root(t, testkit.Archive(t, "amd-mi300x"))
	for _, c := range []struct{ busy, memory, watts, want string }{
		{"0", "0", "140", "idle"},
		{"100", "0", "220", "stalled"},
		{"100", "0", "700", "working"},
		{"100", "30", "220", "working"},
		{"60", "0", "220", "working"},
	} {
		for name, value := range map[string]string{"gpu_busy_percent": c.busy, "mem_busy_percent": c.memory, "hwmon/hwmon11/power1_input": c.watts + "000000"} {
			require.NoError(t, os.WriteFile(filepath.Join(root, card, name), []byte(value+"\n"), 0o600))
		}
		assert.Equal(t, c.want, statesOn(t, root)[0], "%+v", c)
	}
}

func TestAPartitionWithoutCountersIsIdleOnlyWithItsWholeAccelerator(t *testing.T) {
	for load, want := range map[float64]model.WorkloadState{0: model.WorkloadIdle, 0.02: model.WorkloadUnknown, 1: model.WorkloadUnknown} {
		var a model.Accelerator
		a.Utilization.General, a.Partitions = model.Some(load), make([]model.Partition, 8)
		assert.Equal(t, want, workload.Signals{Accelerator: &a, Partition: &a.Partitions[0]}.Status().State, load)
	}
}
