package source_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func TestDevices(t *testing.T) {
	root := testkit.Root(t, "-- drm/card10/ --\n-- drm/card2/ --\n-- drm/version --\n-- other/version --\n")
	m := testkit.Machine(root)
	files := testkit.Watch(&m, root)
	list := func(dir string, limit int) ([]string, error) {
		return source.Devices(m.FS.Sub(dir), limit, func(name string) bool { return strings.HasPrefix(name, "card") })
	}

	names, err := list("drm", 2)
	require.NoError(t, err)
	assert.Equal(t, []string{"card2", "card10"}, names)

	_, err = list("drm", 1)
	require.EqualError(t, err, "/drm holds 2 devices, and the limit is 1")

	for _, dir := range []string{"other", "missing"} {
		_, err = list(dir, 2)
		require.ErrorIs(t, err, source.ErrAbsent)
	}

	files.Fail("/drm", fs.ErrPermission)
	_, err = list("drm", 2)
	require.ErrorIs(t, err, fs.ErrPermission, "what cannot be listed is unknown, not absent")
}

func TestOnlyOurOwnRootIsOwn(t *testing.T) {
	assert.True(t, source.Local("").IsProcessRoot)
	assert.True(t, source.Local("/proc/..").IsProcessRoot)
	assert.False(t, source.Local(t.TempDir()).IsProcessRoot)
}
