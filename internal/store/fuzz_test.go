package store_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/store"
)

func FuzzRequest(f *testing.F) {
	const start = `{"format":"hwaccel-request","version":1,"time":"2026-01-01T00:00:00Z","boot_id":"b","boot_time":"2026-01-01T00:00:00Z",`
	f.Add(start + `"kind":"clear","device":{"id":"GPU-1"}}`)
	f.Add(start + `"kind":"silence","silence":{"reason":"lost","until":"2026-01-02T00:00:00+01:00","accepted":[{"name":"a","level":1}]}}`)
	f.Add(start + `"kind":"finish_test","test":{"level":"quick","results":[{"test":"memory","outcome":"failed","rates":[{"name":"a","value":1e9}]}]}}`)
	f.Add(start + `"kind":"silence","silence":{"until":"2026-01-02T00:00:00+24:00"}}`)
	file := store.FileIn(f.TempDir(), "hwaccel")
	f.Fuzz(func(t *testing.T, content string) {
		require.NoError(t, os.WriteFile(string(file)+".request.1", []byte(content), 0o644))
		inbox := file.Inbox(nil)
		assert.Len(t, inbox.Done, 1, "it is not read again in each scrape")
		assert.Equal(t, 1, len(inbox.Requests)+len(inbox.Errs))
		for _, request := range inbox.Requests {
			assert.Contains(t, model.RequestKinds, request.Kind)
			_, err := json.Marshal(schema.Encode[schema.Request](&request))
			require.NoError(t, err, "what it brings goes into the state file")
		}
	})
}

func FuzzStateFile(f *testing.F) {
	released, err := os.ReadFile("testdata/version1.json")
	require.NoError(f, err)
	f.Add(released)
	f.Add([]byte(`{"format":"hwaccel-state","version":1,"since":"2026-01-01T00:00:00+24:00"}`))
	f.Add([]byte(`{"format":"hwaccel-state","version":1,"boot_id":"b","since":"2026-01-01T00:00:00Z","done_requests":["a"],"tests":{},` +
		`"silences":[{"reason":"lost","until":"2026-01-02T00:00:00Z"}],"mounts":[{}],"waiting_lines":[{}]}`))
	file := store.FileIn(f.TempDir(), "hwaccel")
	rewrite := func(t *testing.T, content []byte) ([]byte, error) {
		t.Helper()
		require.NoError(t, os.WriteFile(string(file), content, 0o644))
		state, err := file.Load()
		if err != nil {
			return nil, err
		}
		require.NoError(t, file.Save(state), "what is loaded can be saved")
		assert.Equal(t, "b", store.Resume(state, "b", time.Unix(1.8e9, 0)).BootID)
		return os.ReadFile(string(file))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		first, err := rewrite(t, content)
		if err != nil {
			require.ErrorContains(t, err, string(file))
			return
		}
		second, err := rewrite(t, first)
		require.NoError(t, err)
		assert.Equal(t, string(first), string(second))
	})
}
