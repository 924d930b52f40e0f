//go:build integration

package vm

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

const (
	podManifest = "/etc/kubernetes/manifests/hwaccel.yaml"
	scrapePod   = "busybox wget -q -O - http://10.88.0.2:9464/metrics"
	// withLibrary stands in for NVIDIA's container runtime.
	withLibrary = `
extraVolumes: [{name: nvml, hostPath: {path: /opt/nvidia}}]
extraVolumeMounts: [{name: nvml, mountPath: /opt/nvidia, readOnly: true}]
extraEnv: [{name: LD_LIBRARY_PATH, value: /opt/nvidia}]
`
	trainer = `
apiVersion: v1
kind: Pod
metadata: {name: trainer, namespace: ml}
spec:
  hostNetwork: true
  containers: [{name: main, image: "localhost/pause:1", resources: {limits: {nvidia.com/gpu: 1}}}]`
)

func (g *Guest) startKubelet(t *testing.T) {
	t.Helper()
	images, err := filepath.Glob(e2e.Project("_build/dist/hwaccel_*_image.tar"))
	require.NoError(t, err)
	require.Len(t, images, 1, "run this test through make, which builds the image")
	out, err := exec.Command("cp", "-R", images[0], e2e.Built(t, "kubelet/pause.tar"), e2e.Project("_build/kubelet/bin"), g.shared).CombinedOutput()
	require.NoError(t, err, "%s", out)
	t.Cleanup(func() { g.stopUnits(t, "kubelet containerd") })
	g.Run(t, "install -D -t /usr/local/bin /mnt/host/bin/*; start-kubelet %s", UUID(GPUs[2]))
}

// runChart runs the chart's pod until the test ends, and waits until it has read the GPUs.
// It is a static pod, which cannot mount a ConfigMap, so its config is a directory of the guest.
func (g *Guest) runChart(t *testing.T, values string) {
	t.Helper()
	render := func(template string, into any) {
		out, err := exec.Command(e2e.Built(t, "tools/kubernetes/bin/helm"), "template", "hwaccel", e2e.Project("deploy/helm/hwaccel"),
			"--show-only=templates/"+template, "--values="+e2e.WriteFile(t, "values.yaml", values)).Output()
		require.NoError(t, err)
		text := strings.Replace(string(out), "configMap:\n            name: hwaccel", "hostPath: {path: /etc/hwaccel-chart}", 1)
		require.NoError(t, yaml.Unmarshal([]byte(text), into))
	}
	var config struct{ Data map[string]string }
	var daemonSet struct {
		Spec struct{ Template struct{ Spec yaml.Node } }
	}
	render("configmap.yaml", &config)
	render("daemonset.yaml", &daemonSet)
	spec, err := yaml.Marshal(&daemonSet.Spec.Template)
	require.NoError(t, err)

	g.Run(t, "mkdir -p /etc/hwaccel-chart")
	g.WriteFile(t, "/etc/hwaccel-chart/chart.yaml", config.Data["chart.yaml"])
	g.WriteFile(t, podManifest, "apiVersion: v1\nkind: Pod\nmetadata: {name: hwaccel}\n"+string(spec))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(g.Try(t, "tail -n 30 /var/log/pods/default_hwaccel*/*/*.log | cut -c -600").Stdout)
		}
		g.Run(t, "rm %s", podManifest)
		g.Await(t, "sleep 2; test ! -e /var/lib/cni/networks/pods/10.88.0.2")
	})
	g.awaitSeries(t, "^hw_power_watts{")
}

// awaitSeries returns the pod's series that match a pattern, once there is one.
func (g *Guest) awaitSeries(t *testing.T, pattern string) []string {
	t.Helper()
	g.Await(t, "sleep 2; %s | grep '%s' >/tmp/series", scrapePod, pattern)
	return strings.Split(strings.TrimSpace(g.Run(t, "cat /tmp/series")), "\n")
}

func TestChartUnderAKubelet(t *testing.T) {
	if os.Getenv("HWACCEL_TEST_KUBELET") != "true" {
		t.Skip("it is slow: run make test-kubelet")
	}
	// Unlike Boot, this installs no package, whose directories the pod would find.
	g := &Guest{shared: t.TempDir(), sink: startSink(t)}
	g.startQEMU(t)
	g.Run(t, "set-up-devices")
	g.installNVML(t)
	g.startKubelet(t)
	const collector = "/proc/$(pgrep --oldest otelcol-hwaccel)"

	t.Run("default security settings", func(t *testing.T) {
		g.runChart(t, withLibrary)
		assert.Len(t, g.awaitSeries(t, "^hw_power_watts{"), len(GPUs))
		assert.Len(t, g.awaitSeries(t, `^hw_network_up{.*mlx5_`), len(Adapters))
		status := g.Run(t, "cat %s/status", collector)
		for _, line := range []string{"Uid:\t65532", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
			assert.Contains(t, status, line)
		}
		assert.Equal(t, "65532\n", g.Run(t, "stat --format=%%u /var/lib/hwaccel/hwaccel.json"))
		assert.Contains(t, g.Run(t, "setpriv --reuid=1 --regid=1 --clear-groups cat /run/hwaccel/status.json"), "healthy")

		g.Run(t, "touch /run/hwaccel/release")
		g.Await(t, "sleep 2; %s >/tmp/page; ! grep ^hw_power_watts /tmp/page", scrapePod)
		g.Run(t, "rm /run/hwaccel/release")
	})

	t.Run("the next pod names a workload and remembers a GPU", func(t *testing.T) {
		g.ChangeNVML(t, func(s *fakenvml.Scenario) { s.GPUs = s.GPUs[:3] })
		g.Await(t, "grep nvidia.com/gpu /var/lib/kubelet/device-plugins/kubelet_internal_checkpoint")
		g.WriteFile(t, "/etc/kubernetes/manifests/trainer.yaml", trainer)
		g.runChart(t, withLibrary+"podAttribution: {enabled: true}")
		owners := g.awaitSeries(t, "^hwaccel_workload_info{")
		require.Len(t, owners, 1)
		assert.Regexp(t, `hw_id="`+UUID(GPUs[2])+`".*k8s_namespace_name="ml".*k8s_pod_name="trainer-`, owners[0])
		assert.Contains(t, g.awaitSeries(t, `^hwaccel_fault{.*"lost"`)[0], UUID(GPUs[3]))
		assert.Equal(t, "0\n", g.Run(t, "stat --format=%%u /var/lib/hwaccel/hwaccel.json"))
	})

	t.Run("on GKE it sees device nodes that come later", func(t *testing.T) {
		g.Run(t, "mkdir -p /home/kubernetes/bin/nvidia; cp -R /opt/nvidia /home/kubernetes/bin/nvidia/lib64")
		g.runChart(t, "nvidia: {driver: gke}")
		g.Run(t, "mknod /dev/nvidia4 c 195 4; test -c %s/root/dev/nvidia4", collector)
	})
}
