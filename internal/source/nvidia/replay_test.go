package nvidia_test

import (
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia"
)

func onlyNVIDIA(m source.Machine, cfg config.Config) []source.Entry {
	return []source.Entry{{Name: "nvidia", Source: nvidia.New(m, cfg), Live: true}}
}

// replay returns the report of a capture's last round.
func replay(t *testing.T, file io.Reader) (report source.Report) {
	t.Helper()
	c, err := capture.Read(file)
	require.NoError(t, err)
	player := capture.NewPlayer(c)
	defer player.Close()
	s := player.Sources(onlyNVIDIA, config.Default())[0].Source
	if closer, ok := s.(io.Closer); ok {
		defer closer.Close()
	}
	require.NoError(t, player.Play(func() { report, err = s.Read(t.Context()) }))
	require.NoError(t, err)
	return report
}

// The capture is of one simulated GPU, without its reports. It pins the
// order of each call's values, and needs no cgo.
func TestStoredAnswersOfNVMLStillReplay(t *testing.T) {
	file, err := os.Open("testdata/h100.json.gz")
	require.NoError(t, err)
	defer file.Close()
	report := replay(t, file)
	require.Len(t, report.Accelerators, 1)
	a := report.Accelerators[0]
	assert.Equal(t, "GPU-5eed0000-51a1-4000-8000-000000000000", a.ID)
	assert.Equal(t, model.DeviceMemory{
		Total: model.Some[int64](81559 << 20), Reserved: model.Some[int64](479 << 20), Used: model.Some[int64](61440 << 20),
	}, a.Memory)
	assert.Equal(t, model.Some(0.4), a.Utilization.MemoryBus)
	assert.Equal(t, model.Some(700.0), a.Power.MaxLimit)
	assert.Equal(t, model.Some(0.8), a.Activity.SM)
	assert.Equal(t, model.FabricReady, a.Fabric)
	assert.Equal(t, "0000:86:00.0", a.Interconnects[0].Links[17].PeerAddress)
}
