package survey_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

func TestEachScrapeListsThePCIBusOnce(t *testing.T) {
	root := testkit.Root(t, testkit.H100Node())
	m, cfg := testkit.Machine(root), config.Default()
	files := testkit.Watch(&m, root)
	s := survey.New(m, all.Sources(m, cfg), cfg)
	defer s.Close(t.Context())
	for scrapes := 1; scrapes <= 3; scrapes++ {
		assert.NotEmpty(t, s.Collect(t.Context(), time.Minute).PCIePaths)
		assert.Equal(t, scrapes, files.Reads(pci.Bus))
	}
}

func TestTheCheckBetweenScrapesWakesNoGPU(t *testing.T) {
	const gpu, checks = pci.Bus + "/0000:0c:00.0/", 3
	for name, c := range map[string]struct {
		control, status, delay string
		configReads            int
	}{
		"always on":                 {"on", "active", "5000", checks},
		"awake, with no idle timer": {"auto", "active", "", checks},
		"awake, with an idle timer": {"auto", "active", "5000", 0},
		"asleep":                    {"auto", "suspended", "", 0},
		"asleep, with no setting":   {"", "suspended", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			root := testkit.Root(t, fleet.MI300X().Files)
			m, cfg := testkit.Machine(root), config.Default()
			files := testkit.Watch(&m, root)
			s := survey.New(m, all.Sources(m, cfg), cfg)
			defer s.Close(t.Context())
			s.Collect(t.Context(), time.Minute)
			assert.Nil(t, s.CollectIfUrgent(t.Context(), time.Minute, time.Minute), "a check before the change")
			dir, found := m.FS.HostPath(gpu)
			require.True(t, found)
			testkit.Write(t, dir, fmt.Sprintf(
				"-- power/control --\n%s\n-- power/runtime_status --\n%s\n-- power/autosuspend_delay_ms --\n%s\n", c.control, c.status, c.delay))
			before := files.Reads(gpu + "current_link_width")
			for range checks {
				assert.Nil(t, s.CollectIfUrgent(t.Context(), time.Minute, time.Minute))
			}
			assert.Equal(t, c.configReads, files.Reads(gpu+"current_link_width")-before)
		})
	}
}
