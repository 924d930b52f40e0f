//go:build linux && cgo

package nvidia_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func slice(id, profile string, instance int64, busy float64) fakenvml.Instance {
	return fakenvml.Instance{
		UUID: id, Profile: profile, GPUInstance: instance,
		Memory: fakenvml.Memory{Total: 9984 * mib, Used: instance * mib}, GPM: &fakenvml.Activity{SM: busy},
	}
}

func TestMIGIsFollowedThroughReslicing(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	g := &n.GPUs[0]
	g.MIG = []fakenvml.Instance{slice("MIG-a", "3g.40gb", 1, 25), {}, slice("MIG-b", "1g.10gb", 9, 50)}
	n.read()
	a := n.gpu()
	require.Len(t, a.Partitions, 2)
	b := a.Partitions[1]
	assert.Equal(t, model.Partition{
		ID: "MIG-b", Profile: "1g.10gb", Instance: model.Some(9), Activity: b.Activity,
		Memory: model.DeviceMemory{Total: some(9984 * mib), Used: some(9 * mib), Reserved: some(0)},
	}, b)
	assert.Equal(t, model.Some(0.5), b.Activity.SM)
	assert.Zero(t, a.Utilization)

	g.MIG = []fakenvml.Instance{slice("MIG-c", "7g.80gb", 1, 75)} // in the slot and instance that MIG-a had
	a = n.gpu()
	require.Len(t, a.Partitions, 1)
	assert.Equal(t, "MIG-c 7g.80gb", a.Partitions[0].ID+" "+a.Partitions[0].Profile)
	assert.Zero(t, a.Partitions[0].Activity, "its predecessor's sample is no baseline")
	assert.Equal(t, model.Some(0.75), n.gpu().Partitions[0].Activity.SM)

	g.MIG = nil
	assert.Empty(t, n.gpu().Partitions)
	assert.Equal(t, model.Some(0.9), n.gpu().Utilization.General)
	calls := n.calls()
	assert.Equal(t, 2, count(calls, "nvmlGpmSampleAlloc")-count(calls, "nvmlGpmSampleFree"), "only the whole GPU's are left")
}

func TestComputeInstancesCountTheirSharedMemoryOnce(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].MIG = []fakenvml.Instance{slice("MIG-a", "1c.3g.40gb", 1, 25), slice("MIG-b", "2c.3g.40gb", 1, 25)}
	n.GPUs[0].MIG[1].ComputeInstance = 1
	partitions := n.gpu().Partitions
	require.Len(t, partitions, 2)
	assert.True(t, partitions[0].Memory.Total.Known())
	assert.Zero(t, partitions[1].Memory)
}

func TestMIGParentWithoutPrivilegeIsHealthy(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].MIG = []fakenvml.Instance{slice("MIG-a", "3g.40gb", 1, 25)}
	n.GPUs[0].Memory.Denied = true
	n.read()
	report := n.read()
	require.Equal(t, "ok", states(report))
	assert.Empty(t, report.Problems)
	assert.NotEmpty(t, report.MissingPrivileges)
	assert.Zero(t, report.Accelerators[0].Memory)
	assert.Equal(t, some(mib), report.Accelerators[0].Partitions[0].Memory.Used)
}

func TestProcesses(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.cfg.Processes = true
	g := &n.GPUs[0]
	g.Minor = 6
	g.MIG = []fakenvml.Instance{slice("MIG-a", "3g.40gb", 1, 25)}
	g.Processes = []fakenvml.Process{{PID: 10, Memory: -1}, {PID: 11, Memory: mib, Utilization: 40, Graphics: true, Instance: "MIG-a"}}
	a := n.gpu()
	assert.Equal(t, []string{"nvidia6"}, a.Nodes, "the minor number is not the index")
	assert.Equal(t, []model.Process{
		{PID: 11, Partition: "MIG-a", Memory: some(mib), Utilization: model.Some(0.4)},
		{PID: 10, Utilization: model.Some(0.0)},
	}, a.Processes)

	g.Processes = nil
	for pid := range int64(300) {
		g.Processes = append(g.Processes, fakenvml.Process{PID: pid + 1, Memory: pid})
	}
	processes := n.gpu().Processes
	require.Len(t, processes, 256)
	assert.Equal(t, 300, processes[0].PID)
	assert.Equal(t, model.Some(0.0), processes[0].Utilization, "all are idle")
}

func TestProcessesAreNotListedUnasked(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].Processes = []fakenvml.Process{{PID: 10}}
	assert.Empty(t, n.gpu().Processes)
	for range 3 {
		n.read()
	}
	assert.Equal(t, 1, count(n.calls(), "nvmlDeviceGetComputeRunningProcesses_v3"), "the holders are listed once a minute")
}
