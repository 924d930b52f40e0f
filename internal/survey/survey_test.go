package survey

import (
	"context"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

func TestMachineWithoutHardwareIsSilent(t *testing.T) {
	r := newRig(t)
	s := r.take(nil)
	assert.Equal(t, model.Some(0), s.AcceleratorCount)
	assert.Empty(t, s.Sources)
	assert.Empty(t, s.Diagnostics)
}

func TestStuckSourceHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		release, calls := make(chan struct{}), 0
		stuck := func(context.Context) (source.Report, error) {
			calls++
			<-release
			return gpus(h100(1, 0)), nil
		}
		for range 3 {
			start := time.Now()
			s := r.takeWith(reports{"rdma": ports(port("mlx5_0", 9, true, 0))}, "nvidia", stuck)
			synctest.Wait()
			assert.LessOrEqual(t, time.Since(start), time.Minute, "the timeout, on the test's clock")
			assert.Equal(t, []string{"mlx5_0:1 ok"}, devices(s))
			assert.False(t, s.AcceleratorCount.Known())
			assert.False(t, s.Sources[0].Up)
		}
		assert.Equal(t, 1, calls)

		close(release)
		synctest.Wait()
		assert.Equal(t, model.Some(1), r.take(reports{"nvidia": gpus(h100(1, 0))}).AcceleratorCount)
	})
}

func TestPanickingSourceIsAFailedSource(t *testing.T) {
	s := newRig(t).takeWith(reports{"amd": gpus(h100(1, 0))}, "rdma", func(context.Context) (source.Report, error) { panic("index out of range") })
	assert.Len(t, s.Accelerators, 1)
	assert.True(t, s.PortsUnknown)
	assert.Equal(t, "panic: index out of range", s.Sources[1].Error)
}

func TestCloseEndsATakeAndBlamesNoDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.take(reports{"nvidia": gpus(h100(1, 0))})
		time.AfterFunc(time.Second, func() { r.Close(t.Context()) })
		start := time.Now()
		s := r.takeWith(nil, "nvidia", func(ctx context.Context) (source.Report, error) {
			<-ctx.Done()
			return gpus(unreachable(1, model.StatusUnresponsive)), nil
		})
		assert.Equal(t, time.Second, time.Since(start))
		assert.Equal(t, &model.Snapshot{Time: r.now, Interrupted: true}, s)
		assert.Empty(t, s.Diagnostics)
	})
}

func TestSilentDriverLeavesItsDevicesUnknown(t *testing.T) {
	r := newRig(t)
	bus := onBus(model.NotShown, 1)
	r.take(reports{"nvidia": gpus(h100(1, 0)), "pci": bus})
	for i := range 3 {
		s := r.takeWith(reports{"pci": bus}, "nvidia", func(context.Context) (source.Report, error) {
			return source.Report{}, fmt.Errorf("driver not loaded, attempt %d", i)
		})
		assert.Equal(t, []string{"gpu0 0000:01:00.0 driver_silent"}, devices(s))
		assert.Equal(t, []string{"nvidia"}, s.SilentVendors)
	}

	s := r.take(reports{"nvidia": {Incomplete: true}, "pci": bus})
	assert.False(t, s.AcceleratorCount.Known())
	assert.True(t, s.Sources[0].Up)
}

func TestImpossibleValuesAreDropped(t *testing.T) {
	r := newRig(t)
	for range 3 {
		junk := h100(1, 0)
		junk.Model = "\x1b[31mH100\xff\n"
		junk.Utilization = model.Utilization{General: model.Some(2.55), Encoder: model.Some(1.0)}
		junk.Memory = model.DeviceMemory{Used: model.Some[int64](81), Total: model.Some[int64](80)}
		junk.Power.Joules = model.Some(math.NaN())
		junk.Temperatures = []model.Temperature{{Celsius: model.Some(65535.0), Max: model.Some(87.0)}}

		s := r.take(reports{"nvidia": gpus(junk)})
		assert.Len(t, s.Diagnostics, 4)
		got := s.Accelerators[0]
		assert.Equal(t, "H100\uFFFD", got.Model)
		assert.Equal(t, model.Utilization{Encoder: model.Some(1.0)}, got.Utilization)
		assert.Equal(t, model.DeviceMemory{Total: model.Some[int64](80)}, got.Memory)
		assert.Equal(t, model.Power{Watts: model.Some(70.0)}, got.Power)
		assert.Equal(t, []model.Temperature{{Max: model.Some(87.0)}}, got.Temperatures)
	}
}

func TestIdsAndNamesAreUnique(t *testing.T) {
	twin, nameless := h100(2, 0), h100(3, 2)
	twin.ID, nameless.ID = "GPU-1", ""
	s := newRig(t).take(reports{"nvidia": gpus(h100(1, 0), twin, nameless, model.Accelerator{})})
	assert.Equal(t, []string{"gpu0 GPU-1 ok", "gpu1 0000:02:00.0 ok", "gpu2 0000:03:00.0 ok"}, devices(s))
}

func TestOtherVendorsFollowAllOfNVIDIAs(t *testing.T) {
	other := func(bus int, kind model.Kind) model.Accelerator {
		return model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Kind: kind, PCI: model.PCI{Address: address(bus)}}}
	}
	hidden := h100(6, 1)
	hidden.Hidden = true
	s := newRig(t).take(reports{
		"nvidia": gpus(h100(7, 0), hidden),
		"amd":    gpus(other(3, model.GPU), other(2, model.NPU), other(1, model.GPU)),
		"pci":    onBus(model.NotShown, 5, 6, 7),
	})
	assert.Equal(t, []string{
		"gpu0 GPU-7 ok", "gpu3 0000:01:00.0 ok", "gpu4 0000:03:00.0 ok", "npu0 0000:02:00.0 ok", "gpu2 0000:05:00.0 not_shown",
	}, devices(s))
	assert.Equal(t, model.Some(4), s.AcceleratorCount)
}

func TestLinksAreSummed(t *testing.T) {
	link := func(state model.LinkState, peer string, errs int64) model.Link {
		return model.Link{State: state, PeerAddress: peer, LinkStats: model.LinkStats{
			Bandwidth: model.Some[int64](25), SentBytes: model.Some[int64](10), Errors: []model.Counter{{Name: "crc", Count: errs}},
		}}
	}
	a := h100(1, 0)
	a.Interconnects = []model.Interconnect{{Kind: model.NVLink, Links: []model.Link{
		link(model.LinkUp, "a", 1), link(model.LinkAsleep, "a", 2), link(model.LinkDown, "b", 4),
	}}}
	a.Interconnects[0].Links[0].ReceivedBytes = model.Some[int64](3)
	report := gpus(a)
	for _, id := range []string{"a", "b", "c"} {
		report.Switches = append(report.Switches, model.Switch{SwitchInfo: model.SwitchInfo{Identity: model.Identity{ID: id}, PCI: model.PCI{Address: id}}})
	}

	s := newRig(t).take(reports{"nvidia": report})
	assert.Equal(t, model.LinkStats{
		Bandwidth: model.Some[int64](50), SentBytes: model.Some[int64](30), Errors: []model.Counter{{Name: "crc", Count: 7}},
	}, s.Accelerators[0].Interconnects[0].LinkStats)
	require.Len(t, s.Switches, 3)
	assert.Equal(t, []model.Opt[bool]{model.Some(true), model.Some(false), {}}, []model.Opt[bool]{s.Switches[0].Up, s.Switches[1].Up, s.Switches[2].Up})
	assert.Equal(t, model.Some[int64](50), s.Switches[0].Bandwidth)
}

func TestEnvironmentOutlastsAFailedRead(t *testing.T) {
	r := newRig(t)
	env := model.Environment{Host: model.Host{Name: "node-1"}}
	r.take(reports{"host": {Inventory: model.Inventory{Environment: env, Memory: model.HostMemory{Total: model.Some[int64](1)}}}})
	s := r.take(nil)
	assert.Equal(t, env, s.Environment)
	assert.Zero(t, s.Memory, "a reading is never carried over")
}

func TestMissingPrivilegeIsOneLine(t *testing.T) {
	r := newRig(t)
	s := r.takeWith(reports{"nvidia": {MissingPrivileges: []string{"b"}}}, "kmsg", func(context.Context) (source.Report, error) {
		return source.Report{MissingPrivileges: []string{"a"}}, source.ErrAbsent
	})
	assert.Equal(t, []model.Diagnostic{{Kind: model.DiagnosticMissingPrivileges, Text: "a; b"}}, s.Diagnostics)
}

func TestHiddenGPUStillTakesItsPort(t *testing.T) {
	behindSwitch := func(place *model.PCI) {
		place.Path = []string{"pci0000:00", "root", "switch", "port" + place.Address, place.Address}
	}
	first, second, left, right := h100(1, 0), h100(2, 1), port("mlx5_0", 3, true, 0), port("mlx5_1", 4, true, 0)
	for _, place := range []*model.PCI{&first.PCI, &second.PCI, &left.PCI, &right.PCI} {
		behindSwitch(place)
	}
	first.Hidden = true
	var pairs []string
	for _, pair := range newRig(t).take(reports{"nvidia": gpus(first, second), "rdma": ports(left, right)}).Affinities {
		pairs = append(pairs, fmt.Sprint(pair.Device.Name, " ", pair.Port, " ", pair.Preferred))
	}
	assert.Equal(t, []string{"gpu1 mlx5_0:1 false", "gpu1 mlx5_1:1 true"}, pairs)
}
