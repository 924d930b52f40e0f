package health_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

// lasting is enough minutes for a condition that must last, or a reading that takes turns.
const lasting = 8

// draining are the faults that take the node out, of those that the users of [minutes] raise.
var draining = []model.Fault{"fabric_manager_down", "link_bit_errors", "no_links"}

// minutes scrapes a rig once a minute, for tests of the words in the evidence.
type minutes struct {
	*rig
	// drained is set once it has had a fault that drains.
	drained bool
}

func watchMinutes(t *testing.T, machine fleet.Machine, settings ...func(*config.Config)) *minutes {
	t.Helper()
	w := &minutes{rig: newRig(t, machine)}
	for _, set := range settings {
		set(&w.cfg)
	}
	return w
}

func (w *minutes) next(wait time.Duration) *model.Snapshot {
	w.scrape(wait)
	return w.last
}

// listed returns what hwaccel health lists after so many minutes, as "device reason: evidence".
func (w *minutes) listed(count int) (lines []string) {
	w.t.Helper()
	w.afterEach(count, time.Minute)
	node := &w.last.Node
	for _, f := range node.Faults {
		drains := slices.Contains(draining, f.Reason)
		assert.Equal(w.t, drains, f.Role != model.RoleTolerated, "whether %s drains", f.Reason)
		w.drained = w.drained || drains
	}
	assert.True(w.t, w.drained || node.State == model.NodeHealthy, node.Summary)
	for _, f := range w.findings() {
		lines = append(lines, fmt.Sprintf("%s %s: %s", f.Device.Name, f.Reason, f.Evidence))
	}
	return lines
}

func (w *minutes) inGPU0(change func(*fakenvml.GPU)) { inGPU0(change)(w.rig) }
