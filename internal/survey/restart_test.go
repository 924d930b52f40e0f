package survey

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/state"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// restart replaces the survey with one that keeps its state in a file.
func (r *rig) restart(file state.File) {
	r.Close(r.t.Context())
	testkit.Write(r.t, r.root, "-- proc/sys/kernel/random/boot_id --\nfirst\n")
	r.Survey = New(r.machine, r.entries, r.cfg, WithStateFile(file))
}

func TestAStateFileThatIsSlowToLoadIsNotLost(t *testing.T) {
	r, file := newRig(t), state.FileIn(t.TempDir(), "hwaccel")
	r.restart(file)
	r.bind(address(1), "nvidia")
	r.take(reports{"nvidia": gpus(h100(1, 0), h100(2, 1))})
	want := []string{"gpu0 GPU-1 ok", "gpu1 GPU-2 failed: lost"}
	require.Equal(t, want, devices(r.take(reports{"nvidia": gpus(h100(1, 0))})))

	r.restart(file)
	// A call that is still running makes the load late, as a slow disk does.
	ctx, cancel := context.WithCancel(t.Context())
	disk := make(chan struct{})
	_, err := inflight.One(ctx, &r.store.gate, stateKey, func() (struct{}, error) {
		cancel()
		return <-disk, nil
	})
	require.ErrorIs(t, err, inflight.ErrLate)
	assert.True(t, r.take(reports{"nvidia": gpus(h100(1, 0))}).Interrupted)
	close(disk)
	for err != nil {
		_, err = inflight.One(t.Context(), &r.store.gate, stateKey, func() (struct{}, error) { return struct{}{}, nil })
	}
	assert.Equal(t, want, devices(r.take(reports{"nvidia": gpus(h100(1, 0))})))
}

func TestPortsOfOneFunctionKeepTheirOwnPast(t *testing.T) {
	r := newRig(t)
	r.bind(address(1), "mana")
	for range 4 {
		s := r.take(reports{"rdma": ports(port("mana_0", 1, true, 7), port("manae_0", 1, true, 0))})
		assert.Equal(t, []string{"mana_0:1 ok", "manae_0:1 ok"}, devices(s))
		assert.Empty(t, events(s))
	}
	assert.Len(t, r.tracker.State().Ports, 2)
}

func TestANewContainerWithFewerGPUsLosesNone(t *testing.T) {
	r, file := newRig(t), state.FileIn(t.TempDir(), "hwaccel")
	var host source.Report
	host.Environment.Container.Runtime = "docker"
	given := func(all ...model.Accelerator) []string {
		return devices(r.take(reports{"nvidia": gpus(all...), "host": host, "pci": onBus(model.NotShown, 1, 2, 3)}))
	}
	for bus := 1; bus <= 3; bus++ {
		r.bind(address(bus), "nvidia")
	}
	r.restart(file)
	given(h100(1, 0), h100(2, 1), h100(3, 2))
	r.restart(file)
	withheld := "gpu2 " + address(3) + " not_shown"
	assert.Equal(t, []string{"gpu0 GPU-1 ok", "gpu1 GPU-2 ok", withheld}, given(h100(1, 0), h100(2, 1)))

	want := []string{"gpu0 GPU-1 ok", "gpu1 GPU-2 failed: lost", withheld}
	assert.Equal(t, want, given(h100(1, 0)), "this container had it")
	r.restart(file)
	assert.Equal(t, want, given(h100(1, 0)))
}
