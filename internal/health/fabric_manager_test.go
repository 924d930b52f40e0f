package health_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

const managerProcess = "-- proc/812/comm --\nnv-fabricmanage\n-- proc/812/status --\nState:\tS (sleeping)\n"

func TestNoLinksOnAnyGPU(t *testing.T) {
	bothWays(t, "HGX B200", fleet.HGXB200, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		m.Driver.GPUs = m.Driver.GPUs[:2]
		m.Files = fleet.Board("", "", "", testkit.NoSlot, 2).Files
		for i := range m.Driver.GPUs {
			m.Driver.GPUs[i].Links = make([]fakenvml.Link, 18)
		}
		const evidence = " no_links: the fabric is ready, and none of the 2 of its model has an NVLink up"
		w := watchMinutes(t, m)
		assert.Equal(t, []string{"gpu0" + evidence, "gpu1" + evidence}, w.listed(1))
		m.Driver.GPUs[0].Fabric, m.Driver.GPUs[1].Fabric = nil, nil
		assert.Empty(t, watchMinutes(t, m).listed(1), "cards without a bridge")
	})
}

func TestFabricManager(t *testing.T) {
	down := []string{"nvidia fabric_manager_down: no process is named nv-fabricmanager"}
	w := watchMinutes(t, withFiles(fleet.HGXH100(), hostProcesses, managerProcess))
	require.Empty(t, w.listed(1))
	w.unpack("-- proc/812/status --\nState:\tZ (zombie)\n")
	assert.Equal(t, down, w.listed(1))
	w.unpack("-- proc/812/comm --\nbash\n-- proc/812/status --\nState:\tS (sleeping)\n")
	assert.Equal(t, down, w.listed(1), "its id is another's now")
	w.unpack(strings.ReplaceAll(managerProcess, "812", "9001"))
	assert.Empty(t, w.listed(2))

	bothWays(t, "a first read", fleet.HGXH100, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		assert.Equal(t, down, watchMinutes(t, withFiles(m, hostProcesses)).listed(1))
		assert.Empty(t, watchMinutes(t, withFiles(m, "-- proc/2/comm --\nsh\n")).listed(1), "a container's own /proc")
	})
	assert.Empty(t, watchMinutes(t, withFiles(fleet.HGXB200(), hostProcesses)).listed(1), "a guest, whose host has the switches")
}

func TestQuickRestartOfFabricManagerDoesNotDrain(t *testing.T) {
	w := watchMinutes(t, withFiles(fleet.HGXH100(), hostProcesses, managerProcess))
	require.Empty(t, w.listed(3))
	w.remove("proc/812")
	require.Len(t, w.next(15*time.Second).Node.Faults, 1)
	w.unpack(strings.ReplaceAll(managerProcess, "812", "9001"))
	for range 4 {
		require.Equal(t, model.NodeHealthy, w.next(15*time.Second).Node.State)
	}
}

func TestAUsersProcessDoesNotPassForFabricManager(t *testing.T) {
	running := func(uid int, cgroup string) bool {
		files := fmt.Sprintf("-- proc/812/comm --\nnv-fabricmanage\n-- proc/812/status --\nState:\tS (sleeping)\nUid:\t%d\t0\t0\t0\n-- proc/812/cgroup --\n0::%s\n", uid, cgroup)
		return len(watchMinutes(t, withFiles(fleet.HGXH100(), hostProcesses, files)).listed(1)) == 0
	}
	const unit = "/system.slice/nvidia-fabricmanager.service"
	assert.False(t, running(1000, "/user.slice/user-1000.slice/user@1000.service"+unit))
	assert.True(t, running(1000, unit), "the site runs it as a user of its own")
	assert.True(t, running(0, "/kubepods/pod1/2"))
}
