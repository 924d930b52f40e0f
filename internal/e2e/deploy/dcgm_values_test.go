//go:build integration

package deploy

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

func TestDropInSwitches(t *testing.T) {
	render := func(values string) *exec.Cmd {
		return kubernetesTool(t, "helm", "template", "hwaccel", e2e.Project("deploy/helm/hwaccel"), "--namespace=gpu", "--set="+values)
	}
	const on = "dcgm.enabled=true,podAttribution.enabled=true,"

	plain := output(t, render(on+"dcgm.sharedOwners=true,dcgm.engineActiveFromUtilization=true,dcgm.counters=text"))
	assert.Regexp(t, `counters_file: \S+\s+engine_active_from_utilization: true\s+shared_owners: true`, plain)
	assert.NotRegexp(t, "Role|serviceAccountToken|serviceAccountName|pod_labels|pod_uid", plain)

	for value, key := range map[string]string{"podLabels": "pod_labels", "podUID": "pod_uid"} {
		chart := output(t, render(on+"dcgm."+value+"=true"))
		assert.Regexp(t, `dcgm_compat:\s+`+key+`: true\s+root_path`, chart)
		assert.Contains(t, chart, "rules:\n  - {apiGroups: [\"\"], resources: [pods], verbs: [list]}\n---")
		assert.Contains(t, chart, "\nkind: ServiceAccount\n")
		assert.Contains(t, chart, `{kind: ServiceAccount, name: "hwaccel", namespace: "gpu"}`)
		assert.Contains(t, chart, `serviceAccountName: "hwaccel"`)
		assert.Contains(t, chart, "{name: collector-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}")
		assert.Regexp(t, `name: collector-token\s+projected:\s+sources:\s+- serviceAccountToken`, chart)
	}

	for values, complaint := range map[string]string{
		"dcgm.sharedOwners=true":                            "dcgm.sharedOwners needs dcgm.enabled",
		"dcgm.enabled=true,dcgm.podUID=true":                "need podAttribution.enabled",
		on + "dcgm.podUID=true,serviceAccount.name=default": "a service account of their own",
	} {
		out, err := render(values).CombinedOutput()
		require.Error(t, err, values)
		assert.Contains(t, string(out), complaint)
	}
}
