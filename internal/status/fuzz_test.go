package status_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/status"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// The commands and the Go API each have a reader of the file.
func FuzzStatusFile(f *testing.F) {
	// With this interval, the file is fresh on any day.
	const start = `{"format":"hwaccel-status","version":1,"time":"2026-01-01T00:00:00Z","interval_seconds":1e300,`
	f.Add(start + `"node":{"state":"healthy"},"usage":{}}`)
	f.Add(start + `"private_jobs":true,"node":{"state":"unhealthy","summary":"a\u001b[2J","faults":[{"device":{"id":"a"},"reason":"lost","role":"cause"}]}}`)
	name := filepath.Join(f.TempDir(), "status.json")
	f.Fuzz(func(t *testing.T, content string) {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
		node, err := status.Read(name, time.Now())
		assert.Equal(t, text.Inert(node.Summary), node.Summary)
		if err != nil {
			assert.Equal(t, model.NodeUnknown, node.State)
		}
		public, publicErr := hwaccel.ReadStatus(name)
		if publicErr != nil {
			assert.Equal(t, hwaccel.Unknown, public.Node.State)
		} else if err == nil {
			assert.Equal(t, string(node.State), public.Node.State.String())
		}
		usage, _ := status.ReadUsage(name, time.Now())
		assert.NotNil(t, usage)
	})
}
