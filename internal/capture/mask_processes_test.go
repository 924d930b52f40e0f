package capture_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const frozenHolder = `
-- proc/2/comm --
kthreadd
-- proc/4242/status --
State:	Z (zombie)
Threads:	2
-- proc/4242/task/4250/status --
Name:	osprey
State:	D (disk sleep)
voluntary_ctxt_switches:	5
-- proc/4242/cgroup --
9:memory:/heron
7:freezer:/falcon/kestrel
-- sys/fs/cgroup/freezer/falcon/kestrel/freezer.state --
FROZEN
`

func TestMaskHidesTheCgroupOfAFrozenProcess(t *testing.T) {
	m, cfg := testkit.Machine(testkit.Root(t, testkit.Archive(t, "amd-mi300x"), frozenHolder)), config.Default()
	cfg.DisabledSources = []string{"nvidia", "kmsg"}
	// It takes two reads to see that a process has not run.
	c, recorded := record(t, m, cfg, all.Sources, func() {})
	holders := recorded.Accelerators[0].Holders
	require.Equal(t, model.Some(false), holders.Processes[0].Blocked)

	before := textOf(t, c)
	require.NoError(t, c.Mask())
	for _, word := range []string{"osprey", "heron", "falcon", "kestrel"} {
		assert.Contains(t, before, word)
		assert.NotContains(t, textOf(t, c), word)
	}
	player := capture.NewPlayer(reread(t, c))
	defer player.Close()
	s := survey.New(player.Machine(), player.Sources(all.Sources, cfg), cfg)
	defer s.Close(t.Context())
	var replayed *model.Snapshot
	require.NoError(t, player.Play(func() { replayed = take(t, s) }))
	assert.Equal(t, holders, replayed.Accelerators[0].Holders)
}
