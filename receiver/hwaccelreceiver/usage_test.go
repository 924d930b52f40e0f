package hwaccelreceiver

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// spend takes as long as the first GPU needs to use so much energy at 500 W, which is within its limit.
func (s *stateful) spend(joules int64) {
	s.node.Change(s.t, func(s *fakenvml.Scenario) { s.GPUs[0].Millijoules += joules * 1000 })
	time.Sleep(time.Duration(joules) * time.Second / 500)
}

func TestAMisreadEnergyCounterBillsNoMoreThanThePowerLimit(t *testing.T) {
	s := newStateful(t)
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "a", "main", "nvidia.com/gpu", s.node.Scenario.GPUs[0].UUID))
	s.rig = s.startAs("", fmt.Sprintf("workloads: {kubelet_socket: %q}", kubelet.Socket))
	var set points.Set
	for _, millijoules := range []int64{500e9, 0, 500e9 + 1, 1 << 60, 500e9 + 2} {
		s.node.Change(t, func(s *fakenvml.Scenario) { s.GPUs[0].Millijoules = millijoules })
		set = s.next()
	}
	seconds := 0.0
	for _, value := range set.Find("hwaccel.workload.time").Values() {
		seconds += value
	}
	assert.Positive(t, set.Value(t, "hwaccel.workload.energy"))
	assert.LessOrEqual(t, set.Value(t, "hwaccel.workload.energy"), 700*seconds)
}

func TestAnAllocationsCountersFromStartToEnd(t *testing.T) {
	s, kubelet := newStateful(t), fakekubelet.New(t)
	settings := fmt.Sprintf("staleness_markers: true\nworkloads: {kubelet_socket: %q, label_devices: true}", kubelet.Socket)
	hold := func(pod string) {
		kubelet.Set(fakekubelet.Pod("ml", pod, "main", "nvidia.com/gpu", s.node.Scenario.GPUs[0].UUID))
	}
	use := func(joules int64) points.Set {
		s.spend(joules)
		return s.next()
	}
	energy := func(set points.Set, pod string) points.Point {
		return set.One(t, "hwaccel.workload.energy", "k8s.pod.name", pod)
	}
	s.rig = s.startAs("", settings)

	hold("a")
	set := use(1)
	first := energy(set, "a")
	assert.Zero(t, first.Value)
	assert.Equal(t, first.Time, first.Start)
	assert.Equal(t, make([]float64, 6), set.Find("hwaccel.workload.time").Values())
	use(100)

	require.NoError(t, s.Shutdown(t.Context()))
	s.rig = s.startAs("", settings)
	set = use(20)
	assert.Equal(t, 120.0, energy(set, "a").Value)
	working := set.One(t, "hwaccel.workload.time", "hwaccel.workload.state", "working")
	assert.Equal(t, first.Start, working.Start, "the restart starts no new series")
	assert.InDelta(t, working.Time.AsTime().Sub(first.Time.AsTime()).Seconds(), working.Value, 0.01)

	s.node.Change(t, func(s *fakenvml.Scenario) { s.GPUs[0].Xids = []int64{31} })
	s.until(func(set points.Set) bool { return len(set.Find("hwaccel.driver.errors")) > 0 })
	hold("b")
	set = use(3)
	assert.Equal(t, 123.0, energy(set, "a").Value, "its last interval")
	assert.Zero(t, energy(set, "b").Value)
	set = use(70)
	assert.True(t, energy(set, "a").Stale)
	assert.Equal(t, 70.0, energy(set, "b").Value)
	assert.Empty(t, use(0).Find("", "k8s.pod.name", "a"))

	hold("a")
	again := energy(use(0), "a")
	assert.Zero(t, again.Value)
	assert.Equal(t, again.Time, again.Start)

	s.sent()
	events := map[string][]map[string]any{}
	for _, logs := range s.sink.AllLogs() {
		for _, record := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
			events[record.EventName()] = append(events[record.EventName()], record.Attributes().AsRaw())
		}
	}
	require.Len(t, events["hwaccel.driver.error"], 1)
	assert.Equal(t, []any{"ml/a"}, events["hwaccel.driver.error"][0]["hwaccel.workload.pods"])
	require.Len(t, events["hwaccel.workload.ended"], 2)
	assert.Subset(t, events["hwaccel.workload.ended"][0], map[string]any{
		"k8s.namespace.name": "ml", "k8s.pod.name": "a", "hwaccel.workload.joules": 123.0, "hwaccel.workload.peak_memory": int64(60 << 30),
		"hwaccel.workload.devices": []any{"gpu0"}, "hwaccel.workload.errors": []any{"Xid 31 on gpu0"},
	})
}

func TestAPodThatTakesAnothersNameStartsAtZero(t *testing.T) {
	s := newStateful(t)
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "worker-0", "main", "nvidia.com/gpu", s.node.Scenario.GPUs[0].UUID))
	var joules []float64
	for _, uid := range []string{"0a-1", "0a-1", "0b-2"} {
		s.rig = s.startAs("", fmt.Sprintf("workloads: {kubelet_socket: %q, pod_metadata: true}", kubelet.Socket))
		t.Setenv("KUBECONFIG", fakekubelet.NewAPIServer(t, "node-7", fakekubelet.Metadata("ml", "worker-0", uid, "")).Kubeconfig)
		t.Setenv("K8S_NODE_NAME", "node-7")
		s.spend(5)
		joules = append(joules, s.next().Value(t, "hwaccel.workload.energy"))
		require.NoError(t, s.Shutdown(t.Context()))
	}
	assert.Equal(t, []float64{0, 5, 0}, joules)
	assert.Equal(t, []string{"pod ml/worker-0 has ended"}, s.sent())
}
