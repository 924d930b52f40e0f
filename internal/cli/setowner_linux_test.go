package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func TestSetOwnerGoesOnPastADirectoryThatFails(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	node := t.TempDir()
	testkit.Write(t, node, "-- state/queue/metrics --\n-- elsewhere --\n")
	require.NoError(t, os.Symlink(node+"/elsewhere", node+"/state/link"))

	got := run(t, "set-owner", "65532:65533", node+"/missing", node+"/state")
	assert.Zero(t, got.code)
	assert.Contains(t, got.stderr, "unable to write to "+node+"/missing")
	for name, want := range map[string][2]uint32{"state": {65532, 65533}, "state/queue/metrics": {65532, 65533}, "elsewhere": {0, 0}} {
		var stat unix.Stat_t
		require.NoError(t, unix.Stat(filepath.Join(node, name), &stat))
		assert.Equal(t, want, [2]uint32{stat.Uid, stat.Gid}, name)
	}

	assert.Equal(t, 2, run(t, "set-owner", "hwaccel", node).code)
}
