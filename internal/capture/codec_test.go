package capture_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
)

const head = `{"format": "hwaccel-capture", "version": 1, `

func withRound(fields string) string { return head + `"rounds": [{` + fields + `}]}` }

func withFiles(files string) string { return withRound(`"files": {` + files + `}`) }

func zip(t *testing.T, text string) string {
	t.Helper()
	var file bytes.Buffer
	w, err := gzip.NewWriterLevel(&file, gzip.BestSpeed)
	require.NoError(t, err)
	_, err = w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return file.String()
}

func list(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func TestDamagedAndHostileCapturesAreRefused(t *testing.T) {
	var tarred bytes.Buffer
	require.NoError(t, tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "../../etc/passwd", Size: 1 << 40}))
	good := zip(t, withFiles(""))
	flipped := []byte(good)
	flipped[len(flipped)-6]++

	for _, c := range []struct{ file, want string }{
		{"", "not a capture"},
		{zip(t, tarred.String()), "not a capture"},
		{`{"accelerators": []}`, "not a capture"},
		{`{"format": "hwaccel-capture", "version": 2, "rounds": 7}`, "version 2, and this release reads up to version 1"},
		{string(flipped), "invalid checksum"},
		{head + "]", "damaged"},
		{head + `"rounds": 7}`, "damaged"},
		{head + `"rounds": []}`, "0 rounds"},
		{head + `"rounds": [null]}`, "empty round"},
		{head + `"rounds": ` + list("{}", 5) + "}", "5 rounds"},
		{withFiles(`"../etc/passwd": {}`), `"../etc/passwd" is not a plain path under the root`},
		{withFiles(`"/a/../../b": {}`), "not a plain path"},
		{withFiles(`"/": {"link": "/"}`), "not a plain path"},
		{withFiles(`"/a/b": {}`), `the directory of "/a/b" is missing`},
		{withFiles(`"/a": {"link": "` + strings.Repeat("a/", 600) + `"}`), "longer than the limit"},
		{withFiles(`"/a": {"text": "` + strings.Repeat("a", hostfs.MaxFileSize+1) + `"}`), "larger than the limit of 4 MiB"},
		{withRound(`"reports": {"x": {"report": {"ports": 1}}}`), `the report of "x" is damaged`},
		{withRound(`"reports": {"x": {"report": {"ports": ` + list("{}", 1025) + `}}}`), "limit of 1024 devices"},
		{head + `"x": ` + list("0", 5000) + "}", "list longer than the limit"},
		{head + `"x": ` + list(list("[]", 1000), 600) + "}", "more than the limit of 1048576 values"},
		{head + `"x": ` + strings.Repeat("[", 100), "nested deeper"},
		{zip(t, strings.Repeat(" ", capture.MaxSize+1)), "larger than the limit of 32 MiB"},
		{strings.Repeat(" ", capture.MaxSize+1), "larger than the limit of 32 MiB"},
	} {
		_, err := capture.Read(strings.NewReader(c.file))
		require.ErrorContains(t, err, c.want, "%.80q", c.file)
	}
}

func TestACaptureCutAnywhereIsRefused(t *testing.T) {
	text := withFiles(`"/a": {"text": "1"}, "/b": {"link": "a"}`)
	for _, whole := range []string{text, zip(t, text)} {
		_, err := capture.Read(strings.NewReader(whole))
		require.NoError(t, err)
		for n := 2; n < len(whole); n++ {
			_, err := capture.Read(strings.NewReader(whole[:n]))
			require.ErrorContains(t, err, "cut short", "%d bytes of %q", n, whole)
		}
	}
}

func TestFieldsOfALaterReleaseArePassedOver(t *testing.T) {
	c, err := capture.Read(strings.NewReader(withRound(`"new": [1], "files": {"/a": {"text": "1", "mode": 420}}`)))
	require.NoError(t, err)
	assert.Equal(t, "1", capture.NewPlayer(c).Machine().FS.Text("/a"))
}

func TestOneLargeFileCannotBeServedWithoutEnd(t *testing.T) {
	c, err := capture.Read(strings.NewReader(withFiles(fmt.Sprintf(`"/a": {"text": %q}`, strings.Repeat("a", hostfs.MaxFileSize)))))
	require.NoError(t, err)
	player := capture.NewPlayer(c)
	reread := func(times int) error {
		return player.Play(func() {
			for range times {
				player.Machine().FS.Text("/a")
			}
		})
	}
	require.NoError(t, reread(10))
	require.ErrorContains(t, reread(100), "the same files more often")
}

func FuzzRead(f *testing.F) {
	f.Add(withFiles(`"/a": {"link": "../b/.."}, "/b": {}, "/b/unique_id": {"base64": "/w=="}`))
	f.Add(withRound(`"reports": {"x": {"report": {"environment": {"host": {"name": "node"}}}, "error": {"text": "node"}}}`))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := capture.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		if resolved, err := capture.NewPlayer(c).Machine().FS.Resolve("/a"); err == nil {
			require.NotContains(t, strings.Split(resolved.Path(), "/"), "..")
		}
		require.NoError(t, c.Mask())
		reread(t, c)
	})
}
