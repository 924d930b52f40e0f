//go:build integration

package e2e

import (
	"cmp"
	"encoding/json"
	"image"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// dashboard is as much of Grafana's format as can be checked without Grafana.
type dashboard struct {
	UID, Description string
	Templating       struct {
		List []struct{ Name, Type, Query, AllValue string }
	}
	Panels []panel
}

func (d *dashboard) needsJobRules() bool { return strings.Contains(d.Description, "job_rules.yaml") }

type panel struct {
	ID              int
	Type, Title     string
	GridPos         struct{ X, Y, W, H int }
	Datasource      struct{ UID string }
	Targets         []struct{ Expr, LegendFormat string }
	FieldConfig     struct{ Defaults struct{ Unit string } }
	Transformations []struct {
		Options struct{ RenameByName map[string]string }
	}
}

func shippedDashboards(t *testing.T) []dashboard {
	t.Helper()
	files, err := filepath.Glob(Project("deploy/grafana/*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	all := make([]dashboard, len(files))
	for i, file := range files {
		require.NoError(t, json.Unmarshal([]byte(projectText(t, "deploy/grafana/"+filepath.Base(file))), &all[i]), file)
	}
	return all
}

func TestDashboardsAreWellFormed(t *testing.T) {
	const columns = 24
	for _, d := range shippedDashboards(t) {
		assert.Equal(t, "datasource", d.Templating.List[0].Type, d.UID)
		taken := map[int]image.Rectangle{}
		for _, p := range d.Panels {
			name, g := d.UID+": "+p.Title, p.GridPos
			area := image.Rect(g.X, g.Y, g.X+g.W, g.Y+g.H)
			assert.True(t, !area.Empty() && area.Max.X <= columns, name)
			assert.NotContains(t, taken, p.ID, name)
			for _, other := range taken {
				assert.False(t, area.Overlaps(other), name)
			}
			taken[p.ID] = area
			if p.Type == "row" {
				continue
			}
			assert.Equal(t, "${datasource}", p.Datasource.UID, name)
			assert.NotEmpty(t, p.Targets, name)
			if p.Type == "stat" || p.Type == "timeseries" {
				assert.NotEmpty(t, p.FieldConfig.Defaults.Unit, name)
			}
		}
	}
}

// shownLabels returns the labels that a panel's legend and columns name.
func (p *panel) shownLabels(legend string) (labels []string) {
	for _, match := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(legend, -1) {
		labels = append(labels, match[1])
	}
	for _, transformation := range p.Transformations {
		for label := range transformation.Options.RenameByName {
			// An owner is a pod or a job, and the test's is a pod.
			if label != "Value" && label != "slurm_job_id" {
				labels = append(labels, label)
			}
		}
	}
	return labels
}

// A panel of faults is empty on a healthy node, so this one has some of everything.
func TestDashboardQueriesReturnData(t *testing.T) {
	prometheus, node := startAlerting(t, ""), namedNode(t, "sick")
	node.Change(t, func(s *fakenvml.Scenario) {
		s.GPUs[5].Utilization, s.GPUs[6].PersistenceMode = 0, 0
		s.GPUs[4].MIG = []fakenvml.Instance{{UUID: "MIG-a", Profile: "3g.40gb", GPUInstance: 1, Memory: fakenvml.Memory{Total: 40 << 30, Used: 1 << 30}}}
	})
	testkit.Write(t, node.Root, testkit.Slingshot(0, 1)+"-- sys/bus/pci/devices/0000:17:00.0/aer_dev_correctable --\nTOTAL_ERR_COR 1\n"+
		"-- sys/class/infiniband/mlx5_0/device/hwmon/hwmon9/temp1_label --\nModule0\n-- sys/class/infiniband/mlx5_0/device/hwmon/hwmon9/temp1_input --\n55000\n")
	mountNFS(t, node)
	pushFrom(t, node, prometheus, trainingPod(t, node))
	other := namedNode(t, "other")
	other.Change(t, func(s *fakenvml.Scenario) { s.GPUs = s.GPUs[:7] })
	pushFrom(t, other, prometheus)
	prometheus.Await(`count(count by (instance) (hwaccel_unit_activity_ratio)) == 2`)
	breakEverything(t, node)
	node.WritePort(t, "mlx5_0", "counters/port_xmit_wait", "4000000000")

	for _, d := range shippedDashboards(t) {
		if d.needsJobRules() {
			continue
		}
		variable := d.Templating.List[1]
		require.Equal(t, "label_values(hwaccel_source_up, instance)", variable.Query)
		status, nodes := Get(prometheus.URL + "/api/v1/label/instance/values?match[]=hwaccel_source_up")
		require.Equal(t, http.StatusOK, status)
		assert.Contains(t, nodes, `["other","sick"]`)

		chosen := cmp.Or(variable.AllValue, "sick")
		substitute := strings.NewReplacer("$"+variable.Name, chosen, "$__rate_interval", "5m")
		assertPanelsHaveData(t, prometheus, d, substitute)
	}
}

func assertPanelsHaveData(t *testing.T, prometheus *Prometheus, d dashboard, substitute *strings.Replacer) {
	t.Helper()
	for _, p := range d.Panels {
		for _, target := range p.Targets {
			samples := prometheus.Await(substitute.Replace(target.Expr))
			for _, label := range p.shownLabels(target.LegendFormat) {
				assert.True(t, slices.ContainsFunc(samples, func(s Sample) bool { return s.Labels[label] != "" }), "%s: %s has no %s", d.UID, p.Title, label)
			}
		}
	}
}
