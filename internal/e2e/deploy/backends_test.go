//go:build integration

package deploy

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// backendToken is a number to YAML, as a key in hexadecimal can be.
const backendToken = "00123456789012345678901234567e10"

// recipeRun is the packaged collector with the settings of one section of docs/deployment.md.
type recipeRun struct {
	t        *testing.T
	intake   *intake
	node     *demo.Node
	settings settings
	environ  []string
	args     []string
}

// followRecipe changes only the endpoint's host and the token. The node has 8 GPUs for each copy.
func followRecipe(t *testing.T, section string, in *intake, copies int) *recipeRun {
	t.Helper()
	recipe := regexp.MustCompile("## " + section + "\n\n```sh\nHWACCEL_OTLP_ENDPOINT=(.*)\n(.*)=TOKEN\nHWACCEL_OPTIONS=--config=/etc/hwaccel/(.*)\n```").
		FindStringSubmatch(read(t, e2e.Project("docs/deployment.md")))
	require.NotNil(t, recipe)
	endpoint, err := url.Parse(recipe[1])
	require.NoError(t, err)
	node, err := demo.Create(t.TempDir(), copies, 2)
	require.NoError(t, err)
	node.Change(t, func(s *fakenvml.Scenario) { s.Live = true })
	r := &recipeRun{t: t, intake: in, node: node, settings: newSettings(t)}
	r.environ = r.settings.environ("HWACCEL_OTLP_ENDPOINT="+in.url+endpoint.Path, recipe[2]+"="+backendToken)
	r.args = []string{
		shipped("config.yaml"), shipped("otlp.yaml"), shipped(recipe[3]), inline(node.Config()),
		inline("receivers: {hwaccel: {collection_interval: 1s, timeout: 1m, health: {raise_after: 0s}, workloads: {label_devices: true}}}"),
	}
	return r
}

func (r *recipeRun) start() *e2e.Process {
	return e2e.Start(r.t, collector(r.t, r.environ, r.args...))
}

// await fails at the first request that is refused.
func (r *recipeRun) await(what string, met func(intakeContents) bool) (c intakeContents) {
	r.t.Helper()
	e2e.Until(r.t, what, func() bool {
		c = r.intake.contents()
		require.NoError(r.t, errors.Join(c.refusals...))
		return met(c)
	})
	return c
}

// awaitPoints waits for two more points that match, and so for one whole scrape.
func (r *recipeRun) awaitPoints(metric string, attributes ...string) intakeContents {
	r.t.Helper()
	before := len(r.intake.contents().points)
	return r.await(metric+" arrives", func(c intakeContents) bool { return len(c.points[before:].Find(metric, attributes...)) >= 2 })
}

// live takes the node through a fatal Xid, a new owner of that GPU, the loss of another, and a restart of the collector.
func (r *recipeRun) live() intakeContents {
	r.t.Helper()
	first := r.start()
	c := r.awaitPoints("hw.energy", "hw.name", "gpu1")
	assert.Zero(r.t, slices.Max(unhealthy(c)))

	r.node.Change(r.t, func(s *fakenvml.Scenario) { s.GPUs[1].Xids = []int64{119} })
	r.await("the verdict and the event arrive", func(c intakeContents) bool {
		return slices.Max(unhealthy(c)) == 1 && c.hasEvent("hwaccel.driver.error") && len(c.points.Find("hwaccel.driver.errors")) > 0
	})
	testkit.Write(r.t, r.node.Root, "-- etc/slurm/slurm.conf --\n-- proc/700/cgroup --\n0::/system.slice/slurmstepd.scope/job_42\n")
	r.node.Change(r.t, func(s *fakenvml.Scenario) {
		s.GPUs[1].Processes = []fakenvml.Process{{PID: 700, Memory: 1 << 30}}
		s.GPUs[0].Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.Lost}}
	})
	r.awaitPoints("hw.energy", "hw.name", "gpu1", "slurm.job.id", "42")
	r.awaitPoints("hwaccel.fault", "hw.name", "gpu0", "hwaccel.fault.reason", "lost")

	require.Zero(r.t, first.Stop())
	assert.NotContains(r.t, first.Log(), backendToken)
	restarted := time.Now()
	r.start()
	return r.await("a scrape of the second run arrives", func(c intakeContents) bool {
		return slices.ContainsFunc(c.points.Find("hw.energy", "hw.name", "gpu1"), func(p points.Point) bool { return p.Time.AsTime().After(restarted) })
	})
}

// unhealthy returns the values of the one series that the manual says to alert on.
func unhealthy(c intakeContents) []float64 {
	return append(c.points.Find("hwaccel.node.status", "hwaccel.node.state", "unhealthy").Values(), 0)
}

func total(set points.Set) (sum float64) {
	for _, p := range set {
		sum += p.Value
	}
	return sum
}

func TestBackendsThatTakeDeltas(t *testing.T) {
	for _, service := range []struct {
		name   string
		rules  intakeRules
		copies int // enough for one scrape to be over the size limit
	}{{"Datadog", datadogRules, 3}, {"New Relic", newRelicRules, 6}} {
		t.Run(service.name, func(t *testing.T) {
			began := time.Now()
			r := followRecipe(t, service.name, startIntake(t, service.rules, ""), service.copies)
			c := r.live()
			assert.Greater(t, c.largest, service.rules.maxBytes*8/10, "no scrape had to be split")
			assert.Equal(t, 1.0, total(c.points.Find("hwaccel.driver.errors", "hw.name", "gpu1")), "the Xid counts once")
			const mostWatts = 1000
			joules := total(c.points.Find("hw.energy", "hw.name", "gpu1"))
			assert.Positive(t, joules)
			assert.Less(t, joules, mostWatts*time.Since(began).Seconds(), "the GPU's past was sent as a delta")
			assert.Less(t, total(c.points.Find("hwaccel.workload.time", "slurm.job.id", "42")), time.Since(began).Seconds())
			c.assertResource(t, "host.name", "simulated-h100")
			assert.Contains(t, awaitPage(t, r.settings.prometheus, "hw_energy_joules_total{"), "# TYPE hw_energy_joules_total counter")
			if service.name == "Datadog" {
				c.assertResource(t, "datadog.host.name", "simulated-h100")
				assert.JSONEq(t, `{"resource_attributes_as_tags": true}`, c.header.Get("dd-otel-metric-config"))
			}
		})
	}
}

// Prometheus stands in for Mimir, which gives OTLP's metrics the same names.
func TestGrafanaCloud(t *testing.T) {
	prometheus := e2e.StartPrometheus(t, outOfOrder)
	followRecipe(t, "Grafana Cloud", startIntake(t, grafanaCloudRules, prometheus.OTLP()), 1).live()
	prometheus.Await(`hwaccel_node_status{instance="simulated-h100", hwaccel_node_state="unhealthy"} == 1`)
	assert.Empty(t, prometheus.Query(`hw_power_watts{hw_name="gpu0"}`), "the lost GPU's readings have ended")
}

func TestDatadogRefusesWhatIsNotConverted(t *testing.T) {
	r := followRecipe(t, "Datadog", startIntake(t, datadogRules, ""), 1)
	r.args = append(r.args, inline("service: {pipelines: {metrics/otlp: {processors: [cumulative_to_delta/counters]}}}"))
	r.start()
	e2e.Until(t, "a request is refused", func() bool { return len(r.intake.contents().refusals) > 0 })
	assert.ErrorContains(t, r.intake.contents().refusals[0], "is a Cumulative sum")
}

func TestChartSendsToABackend(t *testing.T) {
	c, node, in := startChartCluster(t), kubernetesNode(t), startIntake(t, datadogRules, "")
	c.create(t, "/api/v1/namespaces/default/secrets", `{apiVersion: v1, kind: Secret, metadata: {name: otlp}, stringData: {token: "`+backendToken+`"}}`)
	out, err := c.helmInstall(t, "refused", "otlp: {backend: datadog, endpoint: "+in.url+"}").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "otlp.tokenFromSecret.name")

	p := c.installChart(t, "default", "otlp: {backend: datadog, tokenFromSecret: {name: otlp}, endpoint: "+in.url+"}")
	assert.NotContains(t, p.config, backendToken)
	p.start(t, node.Root, toolkit(p, node)...)
	r := recipeRun{t: t, intake: in}
	r.await("the verdict arrives", func(c intakeContents) bool { return len(c.points.Find("hwaccel.node.status")) > 0 }).assertResource(t, "datadog.host.name", nodeName)
}
