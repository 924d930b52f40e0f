package filestorage

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	contrib "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

// fullDisk has no room for an item. It fails such a transaction at its commit, after the reads.
type fullDisk struct {
	storage.Client
	full bool
}

func (d *fullDisk) Batch(ctx context.Context, ops ...*storage.Operation) error {
	if !d.full || !slices.ContainsFunc(ops, func(op *storage.Operation) bool { return op.Type == storage.Set && len(op.Value) > 100 }) {
		return d.Client.Batch(ctx, ops...)
	}
	for _, op := range ops {
		if op.Type == storage.Get {
			if err := d.Client.Batch(ctx, op); err != nil {
				return err
			}
		}
	}
	return syscall.ENOSPC
}

func TestFullDiskLosesNothing(t *testing.T) {
	file, _, err := open(t, contrib.NewFactory(), filepath.Dir(queueFile(t)))
	require.NoError(t, err)
	disk, now := &fullDisk{file, true}, time.Now()
	core, logs := observer.New(zap.InfoLevel)
	client := newFallbackClient(disk, 1<<20, zap.New(core), func() time.Time { return now })

	for i := range 200 { // four times the limit passes through
		key := "passing" + strconv.Itoa(i)
		require.NoError(t, client.Set(t.Context(), key, item(i)))
		require.Equal(t, item(i), get(t, client, key))
		require.NoError(t, client.Delete(t.Context(), key))
		now = now.Add(15 * time.Second)
	}
	assert.Empty(t, client.pending)
	assertWorks(t, client)
	assert.Equal(t, item(1), get(t, client, "1"))
	require.NoError(t, client.Delete(t.Context(), "1"))
	assert.Nil(t, get(t, client, "1"))
	assert.Equal(t, 1, logs.Len())

	disk.full, now = false, now.Add(retryInterval)
	assert.Equal(t, item(2), get(t, client, "2"))
	assert.Equal(t, item(0), get(t, file, "new"))
	assert.Nil(t, get(t, file, "1"))
	assert.Equal(t, 2, logs.Len())
}

func TestMemoryIsBoundedAndDrains(t *testing.T) {
	client := newFallbackClient(nil, 10, zap.NewNop(), time.Now)
	put := func(index, key string) error {
		return client.Batch(t.Context(), storage.SetOperation("index", []byte(index)), storage.SetOperation(key, []byte("123456789")))
	}
	require.NoError(t, put("1", "first"))
	require.ErrorIs(t, put("2", "second"), storage.ErrStorageFull)
	assert.Equal(t, []byte("1"), get(t, client, "index"))

	require.NoError(t, client.Set(t.Context(), "index", []byte("longer")))
	require.NoError(t, client.Batch(t.Context(), storage.SetOperation("index", []byte("1")), storage.DeleteOperation("first")))
	require.NoError(t, put("2", "second"))
}
