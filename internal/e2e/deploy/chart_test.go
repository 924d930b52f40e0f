//go:build integration

package deploy

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
)

// podMonitors stands in for the Prometheus Operator's definition, with only the fields that the chart sets.
const podMonitors = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podmonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  names: {kind: PodMonitor, plural: podmonitors}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                selector: {type: object, properties: {matchLabels: {type: object, additionalProperties: {type: string}}}}
                podMetricsEndpoints: {type: array, items: {type: object, properties: {port: {type: string}, honorLabels: {type: boolean}}}}`

const everything = `
image: {repository: fleet/otelcol-hwaccel, tag: "1.2", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
podMonitor: {enabled: true, labels: {release: monitoring}}
runtimeClassName: nvidia
podAttribution: {enabled: true}
kernelLog: {enabled: true}
dcgm: {enabled: true}
hostPID: true
hostPaths: {/run/cloud-init: null, /etc/nv_tegra_release: File}
receiver: {collection_interval: 10m, requirements: {train: {count: 8, memory: 80GB}}}
config: {exporters: {debug/events: {verbosity: detailed}}}
extraEnv: [{name: GOMEMLIMIT, value: 400MiB}]
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}}}
priorityClassName: system-node-critical
podAnnotations: {note: "a: b"}
podLabels: {team: "1"}`

type privilege int

const (
	nonRoot privilege = iota
	root
	privileged
)

func assertPrivilege(t *testing.T, p pod, want privilege) {
	t.Helper()
	container := p.Containers[0]
	security := container.SecurityContext
	assert.Equal(t, want >= root, security.RunAsUser == 0)
	assert.Equal(t, want == privileged, security.Privileged)
	assert.Equal(t, want != privileged, slices.Equal(security.Capabilities.Drop, []string{"ALL"}))
	assert.Empty(t, security.Capabilities.Add)
	assert.True(t, security.ReadOnlyRootFilesystem)
	for _, mount := range container.VolumeMounts {
		assert.True(t, mount.ReadOnly || p.hostPath(mount.Name) == "", "%s is writable", mount.MountPath)
	}
	assert.Equal(t, []string{"memory"}, slices.Collect(maps.Keys(container.Resources.Limits)), "it must reserve no GPU")
}

// kubernetesNode is the simulated node with a kubelet, an Xid in its log, and
// the driver where the GPU Operator and GKE put it.
func kubernetesNode(t *testing.T) *demo.Node {
	t.Helper()
	node := demo.New(t)
	testkit.Write(t, node.Root, "-- dev/kmsg --\n4,1,1,-;NVRM: Xid (PCI:0000:19:00): 13, pid=1, name=python, Graphics Exception\n")
	for _, dir := range []string{"run/nvidia/driver/usr/lib64", "home/kubernetes/bin/nvidia/lib64"} {
		require.NoError(t, os.CopyFS(filepath.Join(node.Root, dir), os.DirFS(filepath.Dir(node.Library.Path))))
	}
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "trainer", "main", "nvidia.com/gpu", node.Scenario.GPUs[0].UUID))
	sockets := filepath.Join(node.Root, "var/lib/kubelet/pod-resources")
	require.NoError(t, os.MkdirAll(sockets, 0o755))
	require.NoError(t, os.Link(kubelet.Socket, filepath.Join(sockets, "kubelet.sock")))
	return node
}

func TestChart(t *testing.T) {
	c, node, prometheus := startCluster(t), kubernetesNode(t), e2e.StartPrometheus(t, "")
	c.create(t, "/apis/node.k8s.io/v1/runtimeclasses", "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}")
	c.create(t, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", podMonitors)
	e2e.Until(t, "PodMonitors are served", func() bool {
		status, _ := c.request(http.MethodGet, "/apis/monitoring.coreos.com/v1/podmonitors", "")
		return status == http.StatusOK
	})

	const (
		gpus   = "hw_power_watts{"
		owners = `k8s_pod_name="trainer"`
		xids   = "hwaccel_driver_errors_total{"
	)
	for _, v := range []struct {
		name, values string
		privilege    privilege
		serves       []string // besides the RDMA ports
		dropIn       string
	}{
		{name: "default", serves: []string{gpus}},
		{name: "runtime-class", values: "runtimeClassName: nvidia", serves: []string{gpus}},
		{name: "operator", values: "nvidia: {driver: operator}", privilege: privileged, serves: []string{gpus}},
		{name: "gke", values: "nvidia: {driver: gke}", privilege: privileged, serves: []string{gpus}},
		{name: "no-driver", values: "nvidia: {driver: none}"},
		{name: "pod-attribution", values: "podAttribution: {enabled: true}", privilege: root, serves: []string{gpus, owners}},
		{name: "kernel-log", values: "kernelLog: {enabled: true}", privilege: privileged, serves: []string{gpus, xids}},
		{name: "dcgm", values: "dcgm: {enabled: true}", serves: []string{gpus}, dropIn: `Hostname="` + nodeName + `"`},
		{name: "otlp", values: fmt.Sprintf("otlp: {endpoint: %q}", prometheus.OTLP()), serves: []string{gpus}},
		{name: "everything", values: everything, privilege: privileged, serves: []string{gpus, owners, xids}, dropIn: `pod="trainer"`},
	} {
		t.Run(v.name, func(t *testing.T) {
			p := c.installChart(t, v.name, v.values)
			assertPrivilege(t, p, v.privilege)
			s := p.start(t, node.Root, toolkit(p, node)...)

			for _, text := range v.serves {
				awaitPage(t, s.prometheus, text)
			}
			page := awaitPage(t, s.prometheus, `hw_name="mlx5_0"`)
			assert.Contains(t, page, `instance="`+nodeName+`"`)
			assert.Contains(t, page, `host_id="51b01a7ed0004100a100000000000001"`)
			for _, text := range []string{gpus, owners, xids} {
				assert.Equal(t, slices.Contains(v.serves, text), strings.Contains(page, text), text)
			}
			if v.dropIn != "" {
				awaitPage(t, s.dcgm, v.dropIn)
			}
			switch v.name {
			case "otlp":
				assert.Equal(t, 670.0, prometheus.Value(`hw_power_watts{instance="`+nodeName+`", hw_name="gpu7"}`))
			case "everything":
				assert.Contains(t, p.config, "metric_expiration: 1200s")
				assert.Contains(t, p.config, "staleness_markers: true")
			}
		})
	}

	t.Run("bad values are refused", func(t *testing.T) {
		for values, complaint := range map[string]string{
			"kernelLogs: {enabled: true}":      "kernelLogs",
			"dcgm: {enable: true}":             "'enable'",
			"nvidia: {driver: cuda}":           "/nvidia/driver",
			"otlp: {endpoint: 'gateway:4318'}": "/otlp/endpoint",
			"affinity: {nodeAfinity: {}}":      "nodeAfinity", // by the API server
		} {
			// A failed release keeps its name.
			out, err := c.helmInstall(t, strings.ToLower(rand.Text()), values).CombinedOutput()
			require.Error(t, err, values)
			assert.Contains(t, string(out), complaint)
		}
	})
}

// toolkit stands in for NVIDIA's container runtime, which gives the library to a pod that asks.
func toolkit(p pod, node *demo.Node) []string {
	for _, variable := range p.Containers[0].Env {
		if variable.Name == "NVIDIA_VISIBLE_DEVICES" && variable.Value == "all" {
			return []string{"LD_LIBRARY_PATH=" + filepath.Dir(node.Library.Path)}
		}
	}
	return nil
}

func TestChartHasTheProjectsVersion(t *testing.T) {
	chart := output(t, kubernetesTool(t, "helm", "template", e2e.Project("deploy/helm/hwaccel")))
	assert.Contains(t, chart, `image: "otelcol-hwaccel:`+version(t)+`"`)
}
