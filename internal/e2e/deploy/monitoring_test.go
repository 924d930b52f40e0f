//go:build integration

package deploy

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

const monitoringAPI = "/apis/monitoring.coreos.com/v1/"

// defineMonitoringKinds installs the Prometheus Operator's own definitions from the directory
// HWACCEL_OPERATOR_CRDS, its example/prometheus-operator-crd. Otherwise any fields are accepted.
func (c *cluster) defineMonitoringKinds(t *testing.T) {
	t.Helper()
	for kind, plural := range map[string]string{"PodMonitor": "podmonitors", "PrometheusRule": "prometheusrules"} {
		definition := fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  names: {kind: %[1]s, plural: %[2]s}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`, kind, plural)
		if dir := os.Getenv("HWACCEL_OPERATOR_CRDS"); dir != "" {
			definition = read(t, filepath.Join(dir, "monitoring.coreos.com_"+plural+".yaml"))
		}
		c.create(t, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
		e2e.Until(t, plural+" are served", func() bool {
			status, _ := c.request(http.MethodGet, monitoringAPI+plural, "")
			return status == http.StatusOK
		})
	}
}

type metadata struct{ Labels map[string]string }

// endpoint is an entry of a PodMonitor. Its YAML is a scrape config's.
type endpoint struct {
	Port        string `yaml:"job_name"`
	Interval    string `yaml:"scrape_interval"`
	HonorLabels bool   `yaml:"honor_labels"`
	Relabelings []struct {
		Action       string   `yaml:"action"`
		SourceLabels []string `yaml:"source_labels,omitempty"`
		Regex        string   `yaml:"regex,omitempty"`
		TargetLabel  string   `yaml:"target_label,omitempty"`
		Replacement  string   `yaml:"replacement,omitempty"`
	} `yaml:"relabel_configs"`
}

// scrapeConfig stands in for the Operator, which gives each target the labels of its pod.
func (e endpoint) scrapeConfig(t *testing.T, address string) string {
	t.Helper()
	config, err := yaml.Marshal(e)
	require.NoError(t, err)
	return "\n  - " + strings.ReplaceAll(string(config), "\n", "\n    ") + fmt.Sprintf(
		"static_configs: [{targets: [%q], labels: {namespace: stack, pod: hwaccel-1, container: collector, __meta_kubernetes_pod_node_name: %s}}]", address, nodeName)
}

func TestChartFitsKubePrometheusStack(t *testing.T) {
	c := startChartCluster(t)
	p := c.installChart(t, "stack", `
dcgm: {enabled: true}
podAttribution: {enabled: true}
podMonitor: {interval: 2s, dcgm: {relabelings: [{action: replace, targetLabel: job, replacement: dcgm-exporter}]}}
prometheusRule: {runbookBaseURL: "https://git.example.com/hwaccel/"}`, "kube-prometheus-stack.yaml")
	node := kubernetesNode(t)
	s := p.start(t, node.Root, toolkit(p, node)...)

	t.Run("scrapes name the node and the workload", func(t *testing.T) {
		monitor := get[struct {
			Metadata metadata
			Spec     struct{ PodMetricsEndpoints []endpoint }
		}](t, c, monitoringAPI+"namespaces/stack/podmonitors/hwaccel")
		assert.Equal(t, "kube-prometheus-stack", monitor.Metadata.Labels["release"])
		config := "scrape_configs:"
		for _, e := range monitor.Spec.PodMetricsEndpoints {
			config += e.scrapeConfig(t, map[string]string{"metrics": s.prometheus, "dcgm": s.dcgm, "telemetry": s.telemetry}[e.Port])
		}
		prometheus := e2e.StartPrometheus(t, config)
		prometheus.Await(`hw_power_watts{job="hwaccel", instance="node-7", node="node-7"}`)
		prometheus.Await(`otelcol_receiver_accepted_metric_points{node="node-7"}`)
		prometheus.Await(`DCGM_FI_DEV_GPU_UTIL{job="dcgm-exporter", node="node-7", gpu="0", namespace="ml", pod="trainer"}`)
		assert.Len(t, prometheus.Query(`DCGM_FI_DEV_GPU_UTIL{namespace="", pod="", container=""}`), 7)
	})

	t.Run("the rules are the project's, and link to its runbook", func(t *testing.T) {
		rule := get[struct {
			Metadata metadata
			Spec     json.RawMessage
		}](t, c, monitoringAPI+"namespaces/stack/prometheusrules/hwaccel")
		assert.Equal(t, "kube-prometheus-stack", rule.Metadata.Labels["release"])
		installed := string(rule.Spec)
		output(t, exec.Command(e2e.Built(t, "tools/promtool"), "check", "rules", e2e.WriteFile(t, "rules.yaml", installed)))
		_, alerts, _ := strings.Cut(read(t, e2e.Project("deploy/prometheus/rules.yaml")), "\ngroups:\n")
		assert.YAMLEq(t, read(t, e2e.Project("deploy/prometheus/job_rules.yaml"))+alerts, strings.ReplaceAll(installed, "https://git.example.com/hwaccel/", ""))

		links := regexp.MustCompile(`"runbook_url":"https://git.example.com/hwaccel/([^"#]+)#([^"]+)"`).FindAllStringSubmatch(installed, -1)
		assert.Len(t, links, strings.Count(installed, `"alert":`))
		for _, link := range links {
			assert.Regexp(t, "(?im)^#+ "+link[2]+"$", read(t, e2e.Project(link[1])))
		}
	})

	t.Run("the dashboards are the project's", func(t *testing.T) {
		installed := map[string]string{}
		for _, item := range get[struct {
			Items []struct{ Data map[string]string }
		}](t, c, "/api/v1/namespaces/stack/configmaps?labelSelector=grafana_dashboard%3D1").Items {
			maps.Copy(installed, item.Data)
		}
		files, err := filepath.Glob(e2e.Project("deploy/grafana/*.json"))
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			assert.Equal(t, read(t, file), installed["hwaccel-"+filepath.Base(file)])
		}
	})
}
