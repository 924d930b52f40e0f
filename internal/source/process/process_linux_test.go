package process

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

func TestOwnProcessIsReadAsTheKernelSeesIt(t *testing.T) {
	root := source.Local("").FS
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit))
	assert.Equal(t, model.Some(int64(min(limit.Cur, math.MaxInt64))), parseMemlock(root.Text("/proc/self/limits")))

	var capabilities [2]unix.CapUserData
	require.NoError(t, unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &capabilities[0]))
	s := parseStatus(root.Text("/proc/self/status"))
	assert.Equal(t, model.Some(uint64(capabilities[1].Effective)<<32|uint64(capabilities[0].Effective)), s.capabilities)
	assert.Equal(t, 1<<unix.CAP_IPC_LOCK, capIPCLock)
	assert.Len(t, s.state, 1)
	assert.True(t, s.switches.Known() && s.threads.Known())
	assert.True(t, InHostNamespace(root).Known())
}
