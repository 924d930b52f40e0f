package survey

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func TestFailedGPUKeepsItsIdentityAndComesBack(t *testing.T) {
	for fault, sick := range map[string][]model.Accelerator{
		"unresponsive": {unreachable(2, model.StatusUnresponsive)},
		"lost":         nil, // no longer listed
	} {
		r := newRig(t)
		r.take(reports{"nvidia": gpus(h100(1, 0), h100(2, 1))})
		var told []string
		for range 3 {
			s := r.take(reports{"nvidia": gpus(append([]model.Accelerator{h100(1, 0)}, sick...)...), "pci": onBus(model.NotShown, 1, 2)})
			assert.Equal(t, []string{"gpu0 GPU-1 ok", "gpu1 GPU-2 failed: " + fault}, devices(s))
			assert.Equal(t, "H100 590.48", s.Accelerators[1].Model+" "+s.Accelerators[1].Driver)
			assert.Zero(t, s.Accelerators[1].Readings, "nothing stale")
			assert.Zero(t, s.Accelerators[1].PCIe, "nothing stale")
			assert.Equal(t, model.Some(1), s.AcceleratorCount)
			told = append(told, events(s)...)
		}
		assert.Equal(t, []string{"hwaccel.device.lost GPU-2", "hwaccel.status.changed GPU-2"}, told)

		s := r.take(reports{"nvidia": gpus(h100(1, 0), h100(2, 1))})
		assert.Equal(t, []string{"gpu0 GPU-1 ok", "gpu1 GPU-2 ok"}, devices(s))
		assert.Equal(t, []string{"hwaccel.device.back GPU-2", "hwaccel.status.changed GPU-2"}, events(s))
	}
}

func TestGPULostAtTheStartGoesByItsAddress(t *testing.T) {
	r := newRig(t)
	s := r.take(reports{"nvidia": gpus(unreachable(1, model.StatusLost), h100(2, 1)), "pci": onBus(model.NotShown, 1, 2)})
	assert.Equal(t, []string{"gpu0 0000:01:00.0 failed: lost", "gpu1 GPU-2 ok"}, devices(s))
	assert.Equal(t, "nvidia 10de:2330", s.Accelerators[0].Vendor+" "+s.Accelerators[0].Model)

	s = r.take(reports{"nvidia": gpus(h100(1, 0), h100(2, 1))})
	assert.Equal(t, []string{"gpu0 GPU-1 ok", "gpu1 GPU-2 ok"}, devices(s))
	assert.Contains(t, events(s), "hwaccel.device.back GPU-1")
}

func TestLostGPUKeepsItsNameWhenTheDriverRenumbers(t *testing.T) {
	r := newRig(t)
	r.take(reports{"nvidia": gpus(h100(1, 0), h100(2, 1))})
	assert.Equal(t, []string{"gpu0 GPU-1 failed: lost", "gpu1 GPU-2 ok"}, devices(r.take(reports{"nvidia": gpus(h100(2, 0))})))
}

func TestLateGPUHasTheOrdinalThatItsSourceGivesNow(t *testing.T) {
	r := newRig(t)
	read, late := h100(1, 0), unreachable(1, model.StatusLate)
	read.Ordinal, late.Ordinal = model.Some(0), model.Some(3)
	r.take(reports{"nvidia": gpus(read)})
	assert.Equal(t, model.Some(3), r.take(reports{"nvidia": gpus(late)}).Accelerators[0].Ordinal)
}

func TestGPUThatLeavesTheBusWhileReleasedIsLostOnlyAfterward(t *testing.T) {
	r := newRig(t)
	r.bind(address(1), "nvidia")
	r.take(reports{"nvidia": gpus(h100(1, 0), h100(2, 1))})
	released := onBus(model.Released, 1)
	released.Incomplete = true
	s := r.take(reports{"nvidia": released})
	assert.Empty(t, events(s))
	assert.NotContains(t, devices(s), "gpu1 GPU-2 failed: lost")
	assert.Equal(t, []string{"gpu0 GPU-1 ok", "gpu1 GPU-2 failed: lost"}, devices(r.take(reports{"nvidia": gpus(h100(1, 0))})))
}

func TestGPUHandedToAVirtualMachineIsNotLost(t *testing.T) {
	r := newRig(t)
	r.take(reports{"nvidia": gpus(h100(1, 0))})
	r.bind(address(1), "vfio-pci")
	s := r.take(reports{"nvidia": gpus(), "pci": onBus(model.Passthrough, 1)})
	assert.Equal(t, []string{"gpu0 0000:01:00.0 passthrough"}, devices(s))
	assert.Empty(t, s.Events)
}

func TestDevicesOfAnAbsentSourceAreLostOnlyOnTheWordOfTheBus(t *testing.T) {
	r := newRig(t)
	r.bind(address(1), "amdgpu")
	r.take(reports{"amd": gpus(h100(1, 0), h100(2, 1)), "rdma": ports(port("mlx5_0", 9, true, 0))})
	for range 2 {
		assert.Equal(t, []string{"gpu1 GPU-2 failed: lost", "gpu0 0000:01:00.0 driver_silent", "mlx5_0:1 failed: lost"}, devices(r.take(nil)))
		r.now = r.now.Add(48 * time.Hour)
	}
}

func TestPortsThatLeaveOnPurposeAreNotLost(t *testing.T) {
	virtual := port("mlx5_9", 3, true, 0)
	virtual.Virtual = true
	second := port("mlx5_1", 2, true, 0)
	second.PCI.Address = "0000:02:00.1"
	r := newRig(t)
	r.bind(second.PCI.Address, "mlx5_core")
	r.take(reports{"rdma": ports(port("mlx5_0", 2, true, 0), second, virtual)})
	assert.Equal(t, []string{"mlx5_bond_0:1 ok"}, devices(r.take(reports{"rdma": ports(port("mlx5_bond_0", 2, true, 0))})))
}

func TestLinkEvents(t *testing.T) {
	r := newRig(t)
	step := func(up bool, downs int64) []string {
		return events(r.take(reports{"rdma": ports(port("mlx5_0", 2, up, downs))}))
	}
	down, up, changed := "hwaccel.link.down mlx5_0:1", "hwaccel.link.up mlx5_0:1", "hwaccel.status.changed mlx5_0:1"
	assert.Empty(t, step(true, 0))
	assert.Equal(t, []string{down, changed}, step(false, 1))
	assert.Empty(t, step(false, 1))
	assert.Equal(t, []string{up, changed}, step(true, 1))
	assert.Equal(t, []string{down, up, changed}, step(true, 2), "a fall between two surveys")

	withLink := func(state model.LinkState) []string {
		a := h100(1, 0)
		a.Interconnects = []model.Interconnect{{Kind: model.NVLink, Links: []model.Link{{State: state}}}}
		return events(r.take(reports{"nvidia": gpus(a), "rdma": ports(port("mlx5_0", 2, true, 2))}))
	}
	assert.Empty(t, withLink(model.LinkUp))
	assert.Empty(t, withLink(model.LinkAsleep))
	assert.Equal(t, []string{"hwaccel.link.down GPU-1", "hwaccel.status.changed GPU-1"}, withLink(model.LinkDown))
	assert.Equal(t, []string{"hwaccel.link.up GPU-1", "hwaccel.status.changed GPU-1"}, withLink(model.LinkUp))
}

func TestGPUThatIsLetGoForAResetKeepsItsFacts(t *testing.T) {
	r := newRig(t)
	r.take(reports{"nvidia": gpus(h100(1, 0))})
	for range 2 {
		s := r.take(reports{"nvidia": gpus(unreachable(1, model.StatusAwaitingReset))})
		assert.Equal(t, []string{"gpu0 GPU-1 failed: reset_required"}, devices(s))
		assert.Equal(t, "590.48", s.Accelerators[0].Driver)
	}
	read := h100(1, 0)
	read.DriverFaults = []model.Fault{model.FaultResetRequired}
	assert.Equal(t, read.Power, r.take(reports{"nvidia": gpus(read)}).Accelerators[0].Power)
}

func TestGPUThatIsBackAtAnotherAddressIsOneGPU(t *testing.T) {
	r := newRig(t)
	r.take(reports{"nvidia": gpus(h100(1, 0))})
	r.take(nil)
	moved := h100(1, 0)
	moved.PCI.Address = address(2)
	for range 2 {
		assert.Equal(t, []string{"gpu0 GPU-1 ok"}, devices(r.take(reports{"nvidia": gpus(moved)})))
	}
}
