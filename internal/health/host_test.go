package health_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

const (
	secondController = "sys/devices/system/edac/mc/mc1"
	secondPackage    = "sys/devices/system/cpu/cpu56"
)

func TestHostMemoryErrors(t *testing.T) {
	r := watchLog(t)
	r.write(secondController, "ce_count=5000")
	assert.Empty(t, r.after(0), "old corrected errors")
	r.write(secondController, "ce_count=5100")
	assert.Empty(t, r.after(time.Minute))
	r.write(secondController, "ce_count=5101")
	assert.Equal(t, []string{"host host_memory_wear"}, r.after(time.Minute))
	assert.Equal(t, model.StateOK, r.last.Hosts[0].State)
	assert.Empty(t, r.after(time.Hour))

	r.write(secondController, "ue_count=1")
	want := []string{"host host_memory_errors"}
	assert.Equal(t, want, r.after(time.Minute))
	r.write(secondController, "ue_count=garbled")
	assert.Equal(t, want, r.after(time.Minute), "an unknown count clears nothing")
	r.write(secondController, "ue_count=0")
	assert.Empty(t, r.after(time.Minute))
}

func TestCPUThrottling(t *testing.T) {
	const millis, count = "thermal_throttle/package_throttle_total_time_ms", "thermal_throttle/package_throttle_count"
	r := watchLog(t)
	r.write(secondPackage, count+"=0")
	r.after(0)
	r.write(secondPackage, count+"=5000")
	r.write(secondPackage, millis+"=10000")
	assert.Empty(t, r.after(time.Minute), "many short spikes")
	r.write(secondPackage, millis+"=10001")
	assert.Equal(t, []string{"host cpu_throttled"}, r.after(time.Minute))
	assert.Contains(t, r.evidence("cpu_throttled"), "package of CPU 56 rose by 10001")
	assert.Empty(t, r.after(15*time.Minute))

	require.NoError(t, os.Remove(filepath.Join(r.Root, secondPackage, millis)))
	r.after(time.Minute)
	r.write(secondPackage, count+"=6000")
	assert.Empty(t, r.after(time.Minute))
	r.write(secondPackage, count+"=6001")
	assert.Equal(t, []string{"host cpu_throttled"}, r.after(time.Minute), "a kernel before 5.4 has only the count")
}

func TestCPUGovernor(t *testing.T) {
	r := watchLog(t)
	assert.Empty(t, r.after(0))
	assert.Empty(t, r.after(time.Minute))
	r.write(secondPackage, "cpufreq/scaling_governor=powersave")
	assert.Empty(t, r.after(15*time.Second), "a setting is read once a minute")
	assert.Equal(t, []string{"host cpu_governor"}, r.after(time.Minute))
	assert.Equal(t, "the governor of CPU 56 is powersave", r.last.Node.Advisories[0].Evidence)
	r.write(secondPackage, "cpufreq/energy_performance_preference=performance")
	assert.Empty(t, r.after(time.Minute+time.Second))

	plain := newRig(t, fleet.Machine{Files: `
-- proc/meminfo --
MemTotal: 9 kB
-- sys/devices/system/cpu/online --
0
-- sys/devices/system/cpu/cpu0/cpufreq/scaling_governor --
powersave
`})
	assert.Empty(t, plain.after(0), "it has no accelerator")
	assert.Equal(t, "powersave", plain.last.Hosts[0].Packages[0].Governor)
}
