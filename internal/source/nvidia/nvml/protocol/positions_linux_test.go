package protocol

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
)

func TestMappedPositionsReachTheFile(t *testing.T) {
	file, err := PositionFile()
	require.NoError(t, err)
	defer file.Close()
	positions := MapPositions(file)
	require.IsType(t, mapped{}, positions)
	for _, gpu := range []int{scheduler.NoGPU, 0, source.MaxDevices - 1} {
		assert.Zero(t, ReadPosition(file, gpu))
		WritePosition(positions, 1, libcall.Call{Device: gpu, Function: "nvmlDeviceGetTemperature", Arg: 3})
		WritePosition(positions, 2, libcall.Call{Device: gpu, Function: "nvmlShutdown"})
		assert.Equal(t, scheduler.Position{Calls: 2, Name: "nvmlShutdown"}, ReadPosition(file, gpu))
	}
}
