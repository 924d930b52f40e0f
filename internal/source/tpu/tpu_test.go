package tpu

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const (
	firstDir = "sys/devices/pci0004:00/0004:00:04.0"
	unknown  = -1.0
)

var training = job{
	dutyName:  {percent(3, 0), percent(0, 97.5), percent(2, 25), percent(1, 50)},
	usedName:  {gib(1, 2), gib(0, 12), gib(3, 0), gib(2, 1)},
	totalName: {gib(0, 16), gib(1, 16), gib(2, 16), gib(3, 16)},
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func v5e(tb testing.TB, overlays ...string) source.Machine {
	tb.Helper()
	return testkit.Machine(testkit.Root(tb, append([]string{testkit.Archive(tb, "tpu-v5e")}, overlays...)...))
}

func open(m source.Machine, endpoint string, more ...string) *Source {
	return New(m, config.Config{TPU: config.TPU{Endpoints: append(more, endpoint)}})
}

func read(t *testing.T, s *Source) source.Report {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := s.Read(ctx)
	require.NoError(t, err)
	return report
}

func duties(report source.Report) (all []float64) {
	for _, a := range report.Accelerators {
		v, _ := a.Utilization.General.Or(model.Some(unknown)).Get()
		all = append(all, v)
	}
	return all
}

func TestJobRunsAndEnds(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://"+refused(t))
	endpoint, stop := serve(t, training.answer)
	s := open(v5e(t), endpoint)
	report := read(t, s)
	assert.Empty(t, report.Problems)
	assert.Equal(t, []float64{0.975, 0.5, 0.25, 0}, duties(report))
	want := model.Accelerator{
		AcceleratorInfo: model.AcceleratorInfo{
			Identity:     model.Identity{ID: "0004:00:04.0", Model: "TPU v5e"},
			Vendor:       "google",
			Kind:         model.TPU,
			Nodes:        []string{"vfio/0"},
			Architecture: "v5e",
			Backend:      "xla",
			PCI:          model.PCI{Address: "0004:00:04.0", NUMANode: model.Some(0), Path: []string{"pci0004:00", "0004:00:04.0"}},
		},
		Readings: model.Readings{
			Utilization: model.Utilization{General: model.Some(0.975)},
			Memory:      model.DeviceMemory{Used: model.Some[int64](12 << 30), Total: model.Some[int64](16 << 30)},
			Interconnects: []model.Interconnect{{
				Kind: model.ICI, Peer: "tpu", Basis: model.BasisNominal, LinkStats: model.LinkStats{Bandwidth: model.Some[int64](200e9)},
			}},
		},
	}
	assert.Equal(t, want, report.Accelerators[0])

	stop()
	report = read(t, s)
	assert.Empty(t, report.Problems)
	want.Utilization, want.Memory.Used = model.Utilization{}, model.Opt[int64]{}
	assert.Equal(t, want, report.Accelerators[0])
}

func TestIdleInventsNothing(t *testing.T) {
	starting, _ := serve(t, job{}.answer)
	report := read(t, open(v5e(t), refused(t), starting))
	assert.Empty(t, report.Problems)
	assert.Empty(t, report.Unmonitored)
	assert.Equal(t, []float64{unknown, unknown, unknown, unknown}, duties(report))
	assert.Zero(t, report.Accelerators[0].Memory)
}

func TestAPodIsToldWhyTPUsMayLookIdle(t *testing.T) {
	root := testkit.Root(t, testkit.Archive(t, "tpu-v5e"))
	assert.Empty(t, read(t, open(testkit.Machine(root), refused(t))).Notes)
	notes := read(t, open(testkit.Machine(root, "KUBERNETES_SERVICE_HOST=x"), refused(t))).Notes
	require.Len(t, notes, 1)
	assert.Contains(t, notes[0], "hostNetwork")
}

func TestWhichChipAValueIsFor(t *testing.T) {
	for name, c := range map[string]struct {
		processes [][][]byte
		overlay   string
		want      []float64
		problem   string
	}{
		"ids of a larger slice": {
			processes: [][][]byte{{percent(13, 40), percent(8, 10), percent(12, 30), percent(9, 20)}},
			want:      []float64{0.1, 0.2, 0.3, 0.4},
		},
		"groups out of bus order": {
			processes: [][][]byte{training[dutyName]},
			overlay:   "-- " + firstDir + "/iommu_group -> ../../../kernel/iommu_groups/10 --",
			want:      []float64{0, 0.975, 0.5, 0.25},
		},
		"a process for each chip": {processes: [][][]byte{{percent(0, 10)}, {percent(2, 30)}}, want: []float64{0.1, unknown, 0.3, unknown}},
		"each answers for all":    {processes: [][][]byte{training[dutyName], training[dutyName]}, want: []float64{0.975, 0.5, 0.25, 0}},
		"a bad value keeps its place": {
			processes: [][][]byte{{percent(4, 10), percent(5, math.NaN()), percent(6, -1), percent(7, 40)}},
			want:      []float64{0.1, unknown, unknown, 0.4},
		},
		"two claim one id": {
			processes: [][][]byte{{percent(0, 10), percent(1, 20)}, {percent(0, 30)}},
			want:      []float64{unknown, 0.2, unknown, unknown}, problem: "the same device",
		},
		"ids that fit no chip": {
			processes: [][][]byte{{percent(1, 10), percent(9, 20)}},
			want:      []float64{unknown, unknown, unknown, unknown}, problem: "do not fit",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var endpoints []string
			for _, rows := range c.processes {
				endpoint, _ := serve(t, job{dutyName: rows}.answer)
				endpoints = append(endpoints, endpoint)
			}
			report := read(t, open(v5e(t, c.overlay), refused(t), endpoints...))
			assert.Equal(t, c.want, duties(report))
			assert.Equal(t, c.problem != "", len(report.Problems) > 0)
			assert.Contains(t, fmt.Sprint(report.Problems), c.problem)
		})
	}
}

func TestChipsWithTwoCores(t *testing.T) {
	function := func(address, product, more string) string {
		return strings.NewReplacer("@", address, "DIR", "sys/devices/pci0000:00/"+address).Replace(
			"-- sys/bus/pci/devices/@ -> /DIR --\n-- DIR/vendor --\n0x1ae0\n-- DIR/device --\n" + product + "\n" + more)
	}
	memory := job{usedName: {gib(0, 1), gib(1, 2), gib(2, 4), gib(3, 8)}}

	t.Run("v3", func(t *testing.T) {
		const more = "-- DIR/subsystem_device --\n0x004f\n-- DIR/accel/accel"
		root := testkit.Root(t, function("0000:00:04.0", "0x0027", more+"0/ --"), function("0000:00:05.0", "0x0027", more+"1/ --"))
		endpoint, _ := serve(t, job{usedName: memory[usedName], dutyName: {percent(0, 10), percent(2, 20)}}.answer)
		report := read(t, open(testkit.Machine(root), endpoint))
		assert.Equal(t, []float64{0.1, 0.2}, duties(report))
		a := report.Accelerators[1]
		assert.Equal(t, "TPU v3", a.Model)
		assert.Equal(t, []string{"accel1"}, a.Nodes)
		assert.Equal(t, model.Some[int64](12<<30), a.Memory.Used)
		assert.Empty(t, a.Interconnects)
	})
	t.Run("7x", func(t *testing.T) {
		var functions []string
		for i, address := range []string{"0000:00:04.0", "0000:00:04.1", "0000:00:05.0", "0000:00:05.1"} {
			functions = append(functions, function(address, "0x0076", fmt.Sprintf("-- DIR/driver -> vfio-pci --\n-- DIR/iommu_group -> %d --", i)))
		}
		endpoint, _ := serve(t, job{usedName: memory[usedName], dutyName: training[dutyName]}.answer)
		s := open(testkit.Machine(testkit.Root(t, functions...)), endpoint)
		read(t, s)
		report := read(t, s)
		assert.Equal(t, []float64{0.7375, 0.125}, duties(report))
		assert.Equal(t, []string{"0000:00:04.1", "0000:00:05.1"}, report.SecondaryPCIAddresses)
		a := report.Accelerators[1]
		assert.Equal(t, "TPU7x", a.Model)
		assert.Equal(t, []string{"vfio/2", "vfio/3"}, a.Nodes)
		assert.Equal(t, model.Some[int64](12<<30), a.Memory.Used)
	})
}

func TestBadAnswerCostsOnlyItsMetric(t *testing.T) {
	var crowd [][]byte
	for id := range int64(source.MaxDevices + 1) {
		crowd = append(crowd, percent(id, 1))
	}
	for cause, rows := range map[string][][]byte{
		"bad message":     {{0x1a, 0x7f}},
		"larger than max": {nested(2, make([]byte, maxMessage))},
		"limit of 1024":   crowd,
	} {
		endpoint, _ := serve(t, job{dutyName: rows, usedName: training[usedName]}.answer)
		report := read(t, open(v5e(t), endpoint))
		require.Len(t, report.Problems, 1)
		assert.Equal(t, endpoint, report.Problems[0].Subject)
		assert.Contains(t, report.Problems[0].Cause, cause)
		assert.Zero(t, report.Accelerators[0].Utilization)
		assert.Equal(t, model.Some[int64](12<<30), report.Accelerators[0].Memory.Used)
	}
}

func TestCloseEndsACallThatHangs(t *testing.T) {
	asked := make(chan struct{}, 1)
	endpoint, _ := serve(t, func(ctx context.Context, name string) ([][]byte, error) {
		if name == dutyName {
			return training[name], nil
		}
		asked <- struct{}{}
		<-ctx.Done()
		return nil, ctx.Err()
	})
	s := open(v5e(t), endpoint)
	go func() {
		<-asked
		assert.NoError(t, s.Close())
	}()
	report, err := s.Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []source.Problem{{Subject: endpoint, Cause: "no answer before the deadline"}}, report.Problems)
	assert.Equal(t, []float64{0.975, 0.5, 0.25, 0}, duties(report))
	assert.Empty(t, testkit.Trouble(report.Accelerators[0]), "a stuck job is no stuck chip")
	assert.Zero(t, read(t, s).Accelerators[0].Utilization)
}

func TestNothingIsDialed(t *testing.T) {
	endpoint, _ := serve(t, func(context.Context, string) ([][]byte, error) {
		t.Error("the service was asked")
		return nil, nil
	})
	_, err := open(testkit.Machine(t.TempDir()), endpoint).Read(t.Context())
	require.ErrorIs(t, err, source.ErrAbsent)
	m := v5e(t)
	m.Offline = true
	assert.Len(t, read(t, open(m, endpoint)).Accelerators, 4)
}

func TestChipWithoutDriver(t *testing.T) {
	root := testkit.Root(t, testkit.Archive(t, "tpu-v5e"), "-- "+firstDir+"/uevent --\nPCI_ID=1AE0:0063")
	require.NoError(t, os.Remove(filepath.Join(root, firstDir, "driver")))
	report := read(t, open(testkit.Machine(root), refused(t)))
	assert.Len(t, report.Accelerators, 3)
	assert.Equal(t, []model.Unmonitored{{
		Identity: model.Identity{ID: "0004:00:04.0", Model: "TPU v5e"}, Vendor: "google", Kind: model.TPU, Reason: model.NoDriver,
		PCI: model.PCI{Address: "0004:00:04.0", NUMANode: model.Some(0), Path: []string{"pci0004:00", "0004:00:04.0"}},
	}}, report.Unmonitored)
}

func TestChipOffTheBusIsLost(t *testing.T) {
	root := testkit.Root(t, testkit.Archive(t, "tpu-v5e"), "-- "+firstDir+"/current_link_width --\n63")
	s := open(testkit.Machine(root), refused(t))
	all := read(t, s).Accelerators
	assert.Equal(t, model.StatusLost, all[0].Status)
	assert.Empty(t, testkit.Trouble(all[1]))

	testkit.Write(t, root, "-- "+firstDir+"/power/runtime_status --\nsuspended")
	assert.Empty(t, testkit.Trouble(read(t, s).Accelerators[0]), "the link of a sleeping chip is not read")
}

func TestHungChip(t *testing.T) {
	endpoint := refused(t)
	synctest.Test(t, func(t *testing.T) {
		root := testkit.Root(t, testkit.Archive(t, "tpu-v5e"), "-- "+firstDir+"/current_link_width --\n16")
		m := testkit.Machine(root)
		m.Offline = true // the clock of a bubble stands still for a socket
		release := testkit.Watch(&m, root).Hang(t, "/"+firstDir+"/current_link_width")
		s := open(m, endpoint)
		report := read(t, s)
		assert.Equal(t, model.StatusUnresponsive, report.Accelerators[0].Status)
		assert.Empty(t, testkit.Trouble(report.Accelerators[1]))
		release()
		synctest.Wait()
		assert.Empty(t, testkit.Trouble(read(t, s).Accelerators[0]))
	})
}

func FuzzParseGauges(f *testing.F) {
	f.Add(slices.Concat(training[dutyName]...))
	f.Add(slices.Concat(gib(-1, 1), gib(0, -1), percent(1, math.Inf(1))))
	f.Fuzz(func(t *testing.T, message []byte) {
		values, err := parseGauges(message)
		require.True(t, err == nil || values == nil)
		arranged, _ := valuesByDevice([]response{{metrics: [metricCount]gauges{values}}}, dutyCycle, 4)
		require.Len(t, arranged, 4)
		for _, value := range arranged {
			v, _ := value.Get()
			require.True(t, v >= 0 && v <= maxValue, v)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	endpoint, _ := serve(b, training.answer)
	s := open(v5e(b), endpoint)
	for b.Loop() {
		_, err := s.Read(b.Context())
		require.NoError(b, err)
	}
}
