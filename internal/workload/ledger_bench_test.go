package workload_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	api "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/kubelet"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
)

// timeSlicedNode returns a survey of GPUs that many pods share. Each pod has a cgroup and a busy process.
func timeSlicedNode(tb testing.TB, gpus, count int) *survey.Survey {
	tb.Helper()
	var pods []*api.PodResources
	var files strings.Builder
	for i := range count {
		pods = append(pods, fakekubelet.Pod("ml", fmt.Sprint("pod-", i), "main", "nvidia.com/gpu", fmt.Sprintf("GPU-%d::%d", i%gpus, i)))
		fmt.Fprintf(&files, "-- var/log/pods/ml_pod-%d_%[1]d/main --\n", i)
		for name, text := range map[string]string{"cgroup.events": "populated 1", "cpu.stat": "usage_usec 1", "1f/cgroup.procs": fmt.Sprint(i + 1)} {
			fmt.Fprintf(&files, "-- sys/fs/cgroup/kubepods/pod%d/%s --\n%s\n", i, name, text)
		}
	}
	read := func() (r source.Report, _ error) {
		r.Accelerators = make([]model.Accelerator, gpus)
		for i := range count {
			a := &r.Accelerators[i%gpus]
			a.ID, a.Utilization.General = fmt.Sprint("GPU-", i%gpus), model.Some(1.0)
			a.Processes = append(a.Processes, model.Process{PID: i + 1, Utilization: model.Some(0.01)})
		}
		return r, nil
	}
	m, cfg := testkit.Machine(testkit.Root(tb, files.String())), config.Default()
	cfg.Workloads.KubeletSocket = fakekubelet.New(tb, pods...).Socket
	s := survey.New(m, []source.Entry{{Name: "nvidia", Vendor: "nvidia", Source: readFunc(read)}, {Name: "kubelet", Source: kubelet.New(m, cfg)}}, cfg)
	tb.Cleanup(func() { s.Close(tb.Context()) })
	return s
}

func TestTheCgroupCountersAreBoundedAsTheAllocationsAre(t *testing.T) {
	s := timeSlicedNode(t, 1, 65).Collect(t.Context(), 10*time.Minute)
	require.Len(t, s.Assignments, 65)
	require.Equal(t, []int{64, 64}, []int{len(s.Usage.Allocations), len(s.WorkloadHosts)})
}

func BenchmarkManyPods(b *testing.B) {
	for _, count := range []int{250, 2500} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := timeSlicedNode(b, 8, count)
			require.Equal(b, model.ShareByUse, s.Collect(b.Context(), time.Minute).Usage.Allocations[0].Present.Basis)
			b.ReportAllocs()
			for b.Loop() {
				s.Collect(b.Context(), time.Minute)
			}
		})
	}
}
