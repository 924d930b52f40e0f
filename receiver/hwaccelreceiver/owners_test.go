package hwaccelreceiver

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

func cgroupFiles(dir string) string {
	return strings.ReplaceAll(`-- DIR/cgroup.events --
populated 1
-- DIR/cpu.stat --
usage_usec 90500000
throttled_usec 2000000
-- DIR/cpu.pressure --
some avg10=0.00 avg60=0.00 avg300=0.00 total=3000000
full avg10=0.00 avg60=0.00 avg300=0.00 total=1
-- DIR/io.pressure --
some avg10=0.00 avg60=0.00 avg300=0.00 total=4000000
-- DIR/memory.events --
oom 9
oom_kill 1
oom_group_kill 0
`, "DIR", dir)
}

// assertHostSide expects what cgroupFiles holds.
func assertHostSide(t *testing.T, set points.Set, owner ...string) {
	t.Helper()
	assert.Equal(t, 90.5, set.Value(t, "hwaccel.workload.cpu.time", owner...))
	assert.Equal(t, 2.0, set.Value(t, "hwaccel.workload.cpu.throttled_time", owner...))
	assert.Equal(t, 1.0, set.Value(t, "hwaccel.workload.oom_kills", owner...))
	for resource, want := range map[string][]float64{"cpu": {3}, "io": {4}, "memory": nil} {
		assert.ElementsMatch(t, want, set.Find("hwaccel.workload.pressure.time", slices.Concat(owner, []string{"hwaccel.pressure.resource", resource})...).Values(), resource)
	}
}

// startWithPods gives each pod one GPU, in order.
func startWithPods(t *testing.T, node *demo.Node, server *fakekubelet.APIServer, settings string, names ...string) *rig {
	t.Helper()
	var pods []*fakekubelet.PodResources
	for i, name := range names {
		pods = append(pods, fakekubelet.Pod("ml", name, "main", "nvidia.com/gpu", node.Scenario.GPUs[i].UUID))
	}
	r := start(t, node, fmt.Sprintf("workloads: {kubelet_socket: %q, %s}", fakekubelet.New(t, pods...).Socket, settings), nil)
	t.Setenv("KUBECONFIG", server.Kubeconfig)
	t.Setenv("K8S_NODE_NAME", "node-7")
	return r
}

func TestPodsJobAndLabels(t *testing.T) {
	node := demo.New(t)
	server := fakekubelet.NewAPIServer(t, "node-7",
		fakekubelet.Metadata("ml", "a", "0a-1", "PyTorchJob/llm", "team=nlp", "app.kubernetes.io/name=x", "secret=s"),
		fakekubelet.Metadata("ml", "b", "0b-1", "Job/llm-workers-0", "jobset.sigs.k8s.io/jobset-name=set"),
		fakekubelet.Metadata("ml", "c", "0c-1", "ReplicaSet/serve-5d9", "pod-template-hash=5d9"),
		fakekubelet.Metadata("ml", "d", "../..", ""))
	testkit.Write(t, node.Root, cgroupFiles("sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0a_1.slice")+cgroupFiles("sys/fs/cgroup/kubepods/pod0b-1"))
	r := startWithPods(t, node, server, "pod_labels: [team, app.kubernetes.io/name]", "a", "b", "c", "d")
	set := r.next()
	for pod, job := range map[string]string{"a": "PyTorchJob/llm", "b": "JobSet/set", "c": "Deployment/serve", "d": "/"} {
		p := set.One(t, "hwaccel.workload.info", "k8s.pod.name", pod)
		assert.Equal(t, job, p.Attribute("hwaccel.workload.job.kind")+"/"+p.Attribute("hwaccel.workload.job.name"))
	}
	labeled := []string{"k8s.pod.uid", "0a-1", "k8s.pod.label.team", "nlp", "k8s.pod.label.app.kubernetes.io/name", "x", "k8s.pod.label.secret", ""}
	set.One(t, "hwaccel.workload.info", labeled...)
	assertHostSide(t, set, "k8s.pod.name", "a")
	assertHostSide(t, set, "k8s.pod.name", "b")
	assert.Len(t, set.Find("hwaccel.workload.cpu.time"), 2)
	r.next()
	assert.Equal(t, 1, server.Requests())

	// A pod of the same name replaces b while the server is down.
	server.Fail(http.StatusServiceUnavailable)
	require.NoError(t, os.RemoveAll(filepath.Join(node.Root, "sys/fs/cgroup/kubepods/pod0b-1")))
	set = r.next()
	assert.Equal(t, 2, server.Requests())
	set.One(t, "hwaccel.workload.info", "k8s.pod.name", "b", "k8s.pod.uid", "")
	set.One(t, "hwaccel.workload.info", labeled...)
}

func TestAPIServerCostsOnlyWhatItSays(t *testing.T) {
	for settings, requests := range map[string]int{"pod_labels: []": 0, "pod_labels: [team]": 1, "pod_metadata: true": 1} {
		node, server := demo.New(t), fakekubelet.NewAPIServer(t, "node-7")
		server.Fail(http.StatusForbidden)
		testkit.Write(t, node.Root, cgroupFiles("sys/fs/cgroup/kubepods/besteffort/pod0a-2")+"-- var/log/pods/ml_a_0a-1/ --\n-- var/log/pods/ml_a_0a-2/ --\n")
		r := startWithPods(t, node, server, settings, "a")
		r.next()
		set := r.next()
		set.One(t, "hwaccel.workload.info", "k8s.pod.name", "a", "k8s.pod.uid", "")
		assertHostSide(t, set, "k8s.pod.name", "a")
		assert.Equal(t, 1.0, set.Value(t, "hwaccel.source.up", "hwaccel.source.name", "kubelet"))
		assert.Equal(t, requests, server.Requests(), settings)
	}
}

func TestBadPodLabels(t *testing.T) {
	for settings, want := range map[string]string{
		"pod_labels: [team]":                                                 "need kubelet_socket",
		"kubelet_socket: /k, pod_labels: [team=nlp]":                         `workloads.pod_labels: "team=nlp" is not the key of a label`,
		"kubelet_socket: /k, pod_labels: [a.b, a-b]":                         "one label in Prometheus",
		"kubelet_socket: /k, pod_labels: [" + strings.Repeat("a,", 17) + "]": "the limit is 16",
	} {
		_, err := load(t, "workloads: {"+settings+"}")
		require.ErrorContains(t, err, want)
	}
}
