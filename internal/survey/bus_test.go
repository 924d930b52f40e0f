package survey_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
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
