package hwaccelreceiver

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/pdatatest/pmetrictest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/dcgm"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// fabricRig turns a machine into points, on a clock that the test moves. Machine may be changed until the first scrape.
type fabricRig struct {
	*demo.Node
	source.Machine
	t          *testing.T
	files      *testkit.Files
	advance    func(time.Duration)
	timeout    time.Duration
	survey     *survey.Survey
	translator *translator
	last       *model.Snapshot
	points     points.Set
}

func watchFabric(t *testing.T, node *demo.Node) *fabricRig {
	t.Helper()
	r := &fabricRig{Node: node, Machine: testkit.Machine(node.Root), t: t, timeout: time.Minute}
	r.files, r.advance = testkit.Watch(&r.Machine, node.Root), testkit.Clock(&r.Machine)
	return r
}

// watchFabricFiles is for a machine without NVIDIA's driver.
func watchFabricFiles(t *testing.T, archives ...string) *fabricRig {
	t.Helper()
	return watchFabric(t, &demo.Node{Root: testkit.Root(t, archives...)})
}

func (r *fabricRig) write(archives ...string) {
	for _, archive := range archives {
		testkit.Write(r.t, r.Root, archive)
	}
}

// after scrapes once some time has passed, and returns "name reason" for each fault and advisory.
func (r *fabricRig) after(wait time.Duration) (found []string) {
	r.t.Helper()
	if r.survey == nil {
		cfg := createDefaultConfig().(*Config)
		cfg.Machine.NVIDIA.Via, cfg.Machine.NVIDIA.LibraryPath = config.ViaNVML, r.Library.Path
		if r.Library.Path == "" {
			cfg.Machine.DisabledSources = []string{"nvidia"}
		}
		r.survey = survey.New(r.Machine, all.Sources(r.Machine, cfg.Machine), cfg.Machine)
		r.t.Cleanup(func() { r.survey.Close(context.WithoutCancel(r.t.Context())) })
		var none dcgm.Counters
		r.translator = newTranslator(cfg, receivertest.NewNopSettings(metadata.Type), none)
	}
	r.advance(wait)
	r.last = r.survey.Collect(r.t.Context(), r.timeout)
	metrics := r.translator.metrics(r.last)
	require.NoError(r.t, pmetrictest.ValidateMetrics(metrics))
	r.points = points.Of(metrics)
	for _, p := range slices.Concat(r.points.Find("hwaccel.fault"), r.points.Find("hwaccel.advisory")) {
		found = append(found, p.Attribute("hw.name")+" "+p.Attribute("hwaccel.fault.reason")+p.Attribute("hwaccel.advisory.reason"))
	}
	slices.Sort(found)
	return found
}

// nextMinute scrapes late enough for settings to be read again.
func (r *fabricRig) nextMinute() []string {
	r.t.Helper()
	return r.after(61 * time.Second)
}

func (r *fabricRig) assertEvidence(want string) {
	r.t.Helper()
	var evidence []string
	for _, f := range slices.Concat(r.last.Node.Faults, r.last.Node.Advisories) {
		evidence = append(evidence, f.Evidence)
	}
	assert.Contains(r.t, evidence, want)
}

func (r *fabricRig) diagnostics() string {
	var all strings.Builder
	for _, d := range r.last.Diagnostics {
		all.WriteString(d.Subject + ": " + d.Text + "\n")
	}
	return all.String()
}

// onBus returns files of the PCI function at an address in domain 0.
func onBus(address string, entries ...string) string {
	return sysfs("sys/bus/pci/devices/0000:"+address, entries...)
}
