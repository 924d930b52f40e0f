package hwaccelreceiver

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// backend keeps each series until its marker comes.
type backend struct {
	t      *testing.T
	series map[string]bool
}

func newBackend(t *testing.T) *backend {
	t.Helper()
	return &backend{t, map[string]bool{}}
}

// consume checks that each series that is missing from a scrape gets one
// marker, and that no other does. It returns the markers.
func (b *backend) consume(metrics pmetric.Metrics) (markers points.Set) {
	b.t.Helper()
	current := map[string]bool{}
	for _, node := range metrics.ResourceMetrics().All() {
		scope := node.ScopeMetrics().At(0)
		for _, m := range scope.Metrics().All() {
			prefix := fmt.Sprint(node.Resource().Attributes().AsRaw(), scope.Scope().Name(), scope.Scope().Version(), m.Name(), m.Unit(), m.Type(), isCounter(m))
			values := 0
			for _, p := range dataPoints(m).All() {
				key := fmt.Sprint(prefix, p.Attributes().AsRaw())
				if !p.Flags().NoRecordedValue() {
					current[key] = true
					values++
					continue
				}
				require.True(b.t, b.series[key], "a marker for no series: %s", key)
				require.Zero(b.t, values, "markers come first: %s", key)
				require.Equal(b.t, pmetric.NumberDataPointValueTypeEmpty, p.ValueType())
				require.LessOrEqual(b.t, p.StartTimestamp(), p.Timestamp())
				delete(b.series, key)
				defer func() { require.False(b.t, current[key], "a marker for a series that goes on: %s", key) }()
			}
		}
	}
	maps.DeleteFunc(b.series, func(key string, _ bool) bool { return current[key] })
	require.Empty(b.t, b.series, "ended with no marker")
	b.series = current
	return slices.DeleteFunc(points.Of(metrics), func(p points.Point) bool { return !p.Stale })
}

func loseGPU(i int) func(*fakenvml.Scenario) {
	return func(s *fakenvml.Scenario) {
		s.GPUs[i].Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.Lost}}
	}
}

func TestLostGPUsSeriesEndOnce(t *testing.T) {
	node, b := demo.New(t), newBackend(t)
	r := start(t, node, "{staleness_markers: true, dcgm_compat: {enabled: true}}", nil)
	first := r.raw()
	assert.Empty(t, b.consume(first))

	node.Change(t, loseGPU(3))
	second := r.raw()
	markers := b.consume(second)
	assert.Equal(t, []string{"gpu3"}, markers.Find("hw.power").Each("hw.name"))
	assert.Equal(t, []string{"3"}, markers.Find("DCGM_FI_DEV_GPU_TEMP").Each("gpu"))
	energy := markers.One(t, "hw.energy")
	assert.Equal(t, points.Of(first)[0].Time, energy.Start)
	assert.Equal(t, points.Of(second).One(t, "hw.energy", "hw.name", "gpu0").Time, energy.Time)
	assert.Empty(t, b.consume(r.raw()).Find("hw.power"))
}

func TestWholeMetricEnds(t *testing.T) {
	for _, only := range []string{"", ", dcgm_compat: {enabled: true, only: true}"} {
		node, b := demo.New(t), newBackend(t)
		r := start(t, node, "{staleness_markers: true"+only+"}", nil)
		b.consume(r.raw())
		for i := range node.Scenario.GPUs {
			node.Change(t, loseGPU(i))
		}
		markers := b.consume(r.raw())
		assert.Len(t, append(markers.Find("hw.power"), markers.Find("DCGM_FI_DEV_POWER_USAGE")...), 8)
		b.consume(r.raw())
	}
}

func TestNoMarkersByDefault(t *testing.T) {
	node := demo.New(t)
	r := start(t, node, "{}", nil)
	r.next()
	node.Change(t, loseGPU(3))
	assert.Len(t, r.next().Find("hw.power"), 7)
}

func TestFormerOwnersSeriesEnd(t *testing.T) {
	node, b := demo.New(t), newBackend(t)
	gpu := node.Scenario.GPUs[0].UUID
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "a", "main", "nvidia.com/gpu", gpu))
	r := start(t, node, fmt.Sprintf("{staleness_markers: true, dcgm_compat: {enabled: true}, workloads: {kubelet_socket: %q, label_devices: true}}", kubelet.Socket), nil)
	first := r.raw()
	b.consume(first)

	kubelet.Set(fakekubelet.Pod("ml", "b", "main", "nvidia.com/gpu", gpu))
	second := r.raw()
	markers := b.consume(second)
	assert.Equal(t, []string{"a"}, markers.Find("hwaccel.accelerator.info").Each("k8s.pod.name"))
	assert.Equal(t, []string{"a"}, markers.Find("hwaccel.workload.info").Each("k8s.pod.name"))
	assert.Equal(t, []string{"a"}, markers.Find("DCGM_FI_DEV_POWER_USAGE").Each("pod"))
	assert.Equal(t, points.Of(first)[0].Time, points.Of(second).One(t, "hw.energy", "k8s.pod.name", "b").Start, "the counter goes on")
}

func TestSeriesEndWithTheirResource(t *testing.T) {
	node, b := demo.New(t), newBackend(t)
	r := start(t, node, "staleness_markers: true", nil)
	snapshot := r.survey.Collect(t.Context(), time.Minute)
	first := r.translator.metrics(snapshot)
	b.consume(first)

	snapshot.Time, snapshot.Environment.Cloud.Region = snapshot.Time.Add(15*time.Second), "eu-west-1"
	second := r.translator.metrics(snapshot)
	markers, all := b.consume(second), points.Of(second)
	require.Len(t, markers, first.DataPointCount())
	assert.Equal(t, markers, all[:len(markers)], "the former resource comes first")
	assert.Less(t, markers[0].Time.AsTime().UnixMilli(), all[len(markers)].Time.AsTime().UnixMilli())
	assert.Empty(t, b.consume(r.translator.metrics(snapshot)))
}

func TestInterruptedScrapeEndsNoSeries(t *testing.T) {
	b := newBackend(t)
	r := start(t, demo.New(t), "staleness_markers: true", nil)
	b.consume(r.raw())
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	metrics, err := r.scrape(canceled)
	require.NoError(t, err)
	assert.Zero(t, metrics.DataPointCount())
	b.consume(r.raw())

	require.NoError(t, r.Shutdown(t.Context()))
	assert.Empty(t, r.next())
}

func TestEverySeriesThatEndsGetsOneMarker(t *testing.T) {
	node, b, kubelet := demo.New(t), newBackend(t), fakekubelet.New(t)
	r := start(t, node, fmt.Sprintf("{staleness_markers: true, dcgm_compat: {enabled: true}, workloads: {kubelet_socket: %q, label_devices: true}}", kubelet.Socket), nil)
	random, markers := rand.New(rand.NewPCG(1, 2)), 0
	for range 25 {
		gpu := random.IntN(2)
		switch random.IntN(6) {
		case 0:
			node.Change(t, loseGPU(gpu))
		case 1:
			node.Change(t, func(s *fakenvml.Scenario) { s.GPUs[gpu].Faults = nil })
		case 2:
			kubelet.Set(fakekubelet.Pod("ml", fmt.Sprint("pod", random.IntN(2)), "main", "nvidia.com/gpu", node.Scenario.GPUs[gpu].UUID))
		case 3:
			kubelet.Set()
		case 4:
			node.WritePort(t, "mlx5_4", "state", []string{"4: ACTIVE", "1: DOWN"}[gpu])
		case 5:
			testkit.Write(t, node.Root, fmt.Sprintf("-- etc/hostname --\nnode%d\n", gpu))
		}
		markers += len(b.consume(r.raw()))
	}
	assert.Positive(t, markers)
}

func BenchmarkTranslate(b *testing.B) {
	for _, markers := range []bool{false, true} {
		b.Run(fmt.Sprint("staleness_markers=", markers), func(b *testing.B) {
			r := start(b, demo.New(b), fmt.Sprint("staleness_markers: ", markers), nil)
			r.warm()
			snapshot := r.survey.Collect(b.Context(), time.Minute)
			for b.Loop() {
				r.translator.metrics(snapshot)
			}
		})
	}
}
