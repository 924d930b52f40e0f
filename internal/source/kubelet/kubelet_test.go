package kubelet

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	api "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

var _ io.Closer = (*Source)(nil)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func settings(socket string) config.Config {
	return config.Config{Workloads: config.Workloads{KubeletSocket: socket}}
}

func newSource(tb testing.TB, k *fakekubelet.Kubelet, files ...string) *Source {
	tb.Helper()
	s := New(testkit.Machine(testkit.Root(tb, files...)), settings(k.Socket))
	tb.Cleanup(func() { assert.NoError(tb, s.Close()) })
	return s
}

func claims(tb testing.TB, s *Source) []model.Claim {
	tb.Helper()
	report, err := s.Read(tb.Context())
	require.NoError(tb, err)
	return report.Claims
}

func pod(name, resource string, ids ...string) *api.PodResources {
	return fakekubelet.Pod("ml", name, "main", resource, ids...)
}

func holder(name string) model.Workload {
	return model.Workload{Namespace: "ml", Pod: name, Container: "main"}
}

func crowd(pods, padding int) []*api.PodResources {
	all := make([]*api.PodResources, pods)
	for i := range all {
		all[i] = pod(fmt.Sprint("pod-", i, strings.Repeat("x", padding)), "nvidia.com/gpu", fmt.Sprint("GPU-a::", i))
	}
	return all
}

func TestAbsentUnlessAskedFor(t *testing.T) {
	m := testkit.Machine(t.TempDir())
	_, err := New(m, config.Default()).Read(t.Context())
	require.ErrorIs(t, err, source.ErrAbsent)

	m.Offline = true
	_, err = New(m, settings(fakekubelet.New(t).Socket)).Read(t.Context())
	require.ErrorIs(t, err, source.ErrAbsent)
}

func TestClaims(t *testing.T) {
	k := fakekubelet.New(t,
		&api.PodResources{Name: "idle", Containers: []*api.ContainerResources{{Name: "main", CpuIds: []int64{1}}}},
		pod("train", "amd.com/gpu", "0000:05:00.0", "amdgpu_xcp_3", "amdgpu_xcp_4"),
		fakekubelet.DRAPod("ml", "serve", "main", "gpu.nvidia.com", "gpu-0"),
	)
	s := newSource(t, k, "-- sys/devices/platform/amdgpu_xcp_3/drm/card5/ --\n-- sys/devices/platform/amdgpu_xcp_3/drm/renderD132/ --\n")
	assert.Equal(t, []model.Claim{
		{Resource: "amd.com/gpu", Device: "0000:05:00.0", Workload: holder("train")},
		{Resource: "amd.com/gpu", Device: "dri/renderD132", Workload: holder("train")},
		{Resource: "amd.com/gpu", Device: "amdgpu_xcp_4", Workload: holder("train")},
		{Resource: "gpu.nvidia.com", Device: "gpu-0", Workload: holder("serve")},
	}, claims(t, s))

	k.Set()
	assert.Empty(t, claims(t, s))
}

func TestMIGInstancesHaveOwnersAndSharedGPUsHaveNone(t *testing.T) {
	gpu := func(id string, partitions ...model.Partition) model.Accelerator {
		return model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Identity: model.Identity{ID: id}}, Readings: model.Readings{Partitions: partitions}}
	}
	inv := model.Inventory{Accelerators: []model.Accelerator{gpu("GPU-a"), gpu("GPU-b"), gpu("GPU-c", model.Partition{ID: "MIG-1"})}}
	k := fakekubelet.New(t, append(crowd(3, 0), pod("whole", "nvidia.com/gpu", "GPU-b"), pod("slice", "nvidia.com/mig-1g.10gb", "MIG-1"))...)

	assignments := workload.Assign(&inv, claims(t, newSource(t, k)))
	assert.Len(t, assignments, 5)
	assert.Equal(t, map[string]model.Workload{"GPU-b": holder("whole"), "MIG-1": holder("slice")}, workload.SoleOwners(assignments))
}

func TestLargeAnswers(t *testing.T) {
	k := fakekubelet.New(t, crowd(2500, 4200)...) // over 10 MB
	s := newSource(t, k)
	assert.Len(t, claims(t, s), 2500)

	k.Set(crowd(1, maxAnswer)...)
	_, err := s.Read(t.Context())
	require.ErrorContains(t, err, "larger than max")

	k.Set(crowd(1, 0)...)
	assert.Len(t, claims(t, s), 1)
}

func TestKubeletThatComesAndGoes(t *testing.T) {
	k := fakekubelet.New(t, crowd(1, 0)...)
	s := newSource(t, k)
	for range 3 {
		k.Stop()
		for range 2 {
			report, err := s.Read(t.Context())
			require.ErrorContains(t, err, "workloads.kubelet_socket "+k.Socket)
			assert.Empty(t, report.Claims, "nothing stale is served")
		}
		k.Start(t)
		assert.Len(t, claims(t, s), 1)
	}
}

func TestKubeletThatRestartsBetweenReads(t *testing.T) {
	k := fakekubelet.New(t, crowd(1, 0)...)
	s := newSource(t, k)
	for range 20 {
		assert.Len(t, claims(t, s), 1)
		k.Stop()
		k.Start(t)
	}
}

func TestStalledKubelet(t *testing.T) {
	k := fakekubelet.New(t)
	s := newSource(t, k)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	arrived := k.Stall()
	go func() { <-arrived; cancel() }()
	_, err := s.Read(ctx)
	require.ErrorIs(t, err, inflight.ErrLate)

	k.Set(crowd(1, 0)...)
	assert.Len(t, claims(t, s), 1)
}

func TestCloseEndsAStalledRead(t *testing.T) {
	k := fakekubelet.New(t)
	s := newSource(t, k)
	arrived := k.Stall()
	go func() { <-arrived; assert.NoError(t, s.Close()) }()
	_, err := s.Read(t.Context())
	require.Error(t, err)

	_, err = s.Read(t.Context())
	require.ErrorIs(t, err, net.ErrClosed)
}

func BenchmarkRead(b *testing.B) {
	for _, pods := range []int{250, 2500} {
		b.Run(fmt.Sprint(pods, " pods"), func(b *testing.B) {
			s := newSource(b, fakekubelet.New(b, crowd(pods, 20)...))
			for b.Loop() {
				claims(b, s)
			}
		})
	}
}
