//go:build integration

package deploy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
)

func TestPodLabelsNeedTheChartsRoleOnlyWhenAskedFor(t *testing.T) {
	render := func(values string) string {
		return output(t, kubernetesTool(t, "helm", "template", "hwaccel", e2e.Project("deploy/helm/hwaccel"), "--set=podAttribution.enabled=true,"+values))
	}
	assert.NotRegexp(t, "Role|serviceAccountToken|pod_labels|pod_metadata", render("podAttribution.metadata=false"))
	for values, want := range map[string]string{
		"podAttribution.metadata=true":        `pod_metadata: true`,
		"podAttribution.labels={team}":        `pod_labels:\s+- team`,
		"receiver.workloads.pod_labels={own}": `pod_labels:\s+- own`,
	} {
		chart := render(values)
		assert.Regexp(t, want, chart)
		assert.Contains(t, chart, "{name: collector-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}")
	}
}

func TestPodLabelsComeFromARealAPIServer(t *testing.T) {
	f := fleet{startCluster(t, "--authorization-mode=RBAC")}
	output(t, f.helmInstall(t, fleetNamespace, "podAttribution: {enabled: true, labels: [team]}"))
	for name, node := range map[string]string{"here": nodeName, "elsewhere": "node-8"} {
		f.create(t, fleetPods, fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {nodeName: %s, containers: [{name: main, image: x}]}, metadata: {name: %s,
  labels: {team: nlp, unasked: x}, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: llm, uid: u, controller: true}]}}`, node, name))
	}
	uid := get[struct{ Metadata struct{ UID string } }](t, f.cluster, fleetPods+"/here").Metadata.UID
	token := f.requestToken(t, "{}")
	e2e.Until(t, "the role is in force", func() bool {
		status, pods := f.as(token).request(http.MethodGet, "/api/v1/pods?resourceVersion=0", "")
		return status == http.StatusOK && strings.Contains(pods, uid)
	})
	status, _ := f.as(token).request(http.MethodGet, "/api/v1/secrets", "")
	require.Equal(t, http.StatusForbidden, status)

	node, sink := demo.New(t), e2e.StartSink(t)
	kubelet := fakekubelet.New(t, fakekubelet.Pod(fleetNamespace, "here", "main", "nvidia.com/gpu", node.Scenario.GPUs[0].UUID),
		fakekubelet.Pod(fleetNamespace, "elsewhere", "main", "nvidia.com/gpu", node.Scenario.GPUs[1].UUID))
	cmd := e2e.CollectorCommand(t, node.Config(), sink.Config(), fmt.Sprintf(
		"receivers: {hwaccel: {collection_interval: 1s, timeout: 1m, workloads: {kubelet_socket: %q, pod_labels: [team]}}}", kubelet.Socket))
	cmd.Env = append(cmd.Env, "K8S_NODE_NAME="+nodeName, "KUBECONFIG="+e2e.WriteFile(t, "kubeconfig", strings.Replace(read(t, f.kubeconfig), f.token, token, 1)))
	e2e.Start(t, cmd)
	scrape := sink.Next()
	scrape.One(t, "hwaccel.workload.info", "k8s.pod.name", "here", "k8s.pod.uid", uid, "hwaccel.workload.job.kind", "Job", "hwaccel.workload.job.name", "llm",
		"k8s.pod.label.team", "nlp", "k8s.pod.label.unasked", "")
	scrape.One(t, "hwaccel.workload.info", "k8s.pod.name", "elsewhere", "k8s.pod.uid", "")
}
