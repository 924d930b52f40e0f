//go:build linux && cgo

package nvidia_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// record returns the second report of the node, and the JSON of its masked capture.
func (n *node) record() (report source.Report, document string) {
	n.Helper()
	require.NoError(n, n.lib.Set(n.Scenario))
	recorder := capture.NewRecorder(n.machine, n.cfg)
	s := recorder.Sources(onlyNVIDIA)[0].Source
	ctx, cancel := context.WithTimeout(inflight.WithStuckAfter(n.Context(), n.stuckAfter), patient)
	defer cancel()
	for range 2 {
		n.advance(interval)
		recorder.Round(func() { report, _ = s.Read(ctx) })
	}
	require.NoError(n, s.(io.Closer).Close())
	c := recorder.Capture()
	require.NoError(n, c.Mask())
	var file bytes.Buffer
	require.NoError(n, c.Write(&file))
	unpacked, err := gzip.NewReader(&file)
	require.NoError(n, err)
	data, err := io.ReadAll(unpacked)
	require.NoError(n, err)
	return report, string(data)
}

func TestCaptureOfNVMLReplaysToTheSameReport(t *testing.T) {
	t.Parallel()
	n := newNode(t, 5)
	n.machine.Getenv = testkit.Machine(n.root, "CUDA_VISIBLE_DEVICES=GPU-5eed0001,GPU-5eed0000").Getenv
	n.cfg.NVIDIA.PerLink, n.cfg.Processes = true, true
	n.GPUs[0].Processes = []fakenvml.Process{{PID: 7, Memory: mib, Utilization: 50}}
	n.GPUs[1].MIG = []fakenvml.Instance{slice("MIG-a", "3g.40gb", 1, 25)}
	n.GPUs[2].SpoilsBatch, n.GPUs[2].Recovery = some(82), 1
	n.GPUs[3].Faults = every(fakenvml.Fault{Return: fakenvml.Lost})
	n.GPUs[4].Faults = fakenvml.Faults{fakenvml.Handle: {Return: fakenvml.NoPermission}}
	want, document := n.record()
	require.Equal(t, "ok ok ok lost denied", states(want))
	require.True(t, want.Accelerators[1].Partitions[0].Activity.SM.Known())
	n.calls()
	for i := range 3 {
		want.Accelerators[i].Serial = fmt.Sprint("masked-", i+1)
	}
	assert.Equal(t, want, replay(t, strings.NewReader(document)))
	assert.Empty(t, n.calls())
	assert.NotContains(t, document, n.lib.Path)
}

func TestReplayParsesTheAnswersAgain(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	_, document := n.record()
	edited := strings.NewReplacer(
		"nvmlDeviceGetClockInfo", "nvmlDeviceGetSomethingElse", // a call that the capture lacks
		`"id": 82,`, `"id": 9082,`, // and a field
		`"text": "96.00.99.00.01"`, `"text": "97"`,
	).Replace(document)
	report := replay(t, strings.NewReader(edited))
	assert.Empty(t, report.Problems)
	a := report.Accelerators[0]
	assert.Equal(t, "97", a.Firmware)
	assert.Zero(t, a.Clocks.SM.Current)
	assert.Zero(t, a.Temperatures[1].Celsius)
	assert.Equal(t, model.Some(600.0), a.Power.Watts)
}

func TestCaptureOfAHungGPUReplaysItsReport(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.stuckAfter, n.GPUs[1].Faults = soon, every(fakenvml.Fault{Stuck: true})
	_, document := n.record()
	assert.Equal(t, "ok unresponsive", states(replay(t, strings.NewReader(document))))
}

func TestCaptureOfNvidiaSMIIsMaskedAndParsedAgain(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.cfg.NVIDIA.Via = config.ViaSMI
	n.withSMI()
	programs := n.machine.Commands.(testkit.Programs)
	query := programs["nvidia-smi"]
	programs["nvidia-smi"] = func(args []string) (string, error) {
		if strings.Contains(args[0], "gpu_recovery_action") {
			return `Field "gpu_recovery_action" is not a valid field to query.`, nil
		}
		if args[0] != "-q" {
			return query(args)
		}
		return `GPU 00000000:19:00.0
    Serial Number                         : 1654922012345
    Minor Number                          : 3
    Fabric
        ClusterUUID                       : 7ab0c0de-0000-4000-8000-000000000001
    Temperature
        GPU Shutdown Temp                 : 92 C
    Processes
        Process ID                        : 4242
            Name                          : /home/someone/train : secret
`, nil
	}
	want, document := n.record()
	require.Equal(t, []string{"nvidia3"}, want.Accelerators[0].Nodes)
	for _, secret := range []string{"1654922012345", "7ab0c0de", "someone", "secret"} {
		assert.NotContains(t, document, secret)
	}
	want.Accelerators[0].Serial, want.Accelerators[0].Rack.Cluster = "masked", "masked"
	assert.Equal(t, want, replay(t, strings.NewReader(document)))
	edited := strings.ReplaceAll(document, ": 92 C", ": 95 C")
	assert.Equal(t, model.Some(95.0), replay(t, strings.NewReader(edited)).Accelerators[0].Temperatures[0].Shutdown)
}
