package filestorage

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// retryInterval is the time between writes to a failing disk. Each one copies all that is pending.
const retryInterval = time.Minute

// fallbackClient buffers writes in memory while the disk fails, and flushes them when it recovers.
type fallbackClient struct {
	disk   storage.Client // nil if the file could not be opened
	limit  int            // bytes of pending values
	logger *zap.Logger
	now    func() time.Time

	mu sync.Mutex
	// pending has the last Set or Delete of each key. It is nil while the disk works.
	pending    map[string]storage.Operation
	size       int
	retryAt    time.Time
	failing    bool // the failure has been logged, and the recovery has not
	failedSize int  // bytes of the write that failed
}

func newFallbackClient(disk storage.Client, limit int, logger *zap.Logger, now func() time.Time) *fallbackClient {
	c := &fallbackClient{disk: disk, limit: limit, logger: logger, now: now}
	if disk == nil {
		c.pending = map[string]storage.Operation{}
	}
	return c
}

func (c *fallbackClient) Get(ctx context.Context, key string) ([]byte, error) {
	op := storage.GetOperation(key)
	err := c.Batch(ctx, op)
	return op.Value, err
}

func (c *fallbackClient) Set(ctx context.Context, key string, value []byte) error {
	return c.Batch(ctx, storage.SetOperation(key, value))
}

func (c *fallbackClient) Delete(ctx context.Context, key string) error {
	return c.Batch(ctx, storage.DeleteOperation(key))
}

func (c *fallbackClient) Batch(ctx context.Context, ops ...*storage.Operation) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.now().Before(c.retryAt) {
		c.flush(ctx)
	}
	if c.pending == nil {
		err := c.write(ctx, ops)
		if err == nil || errors.Is(err, storage.ErrStorageFull) { // the latter is the user's own max_size
			return err
		}
		c.pending, c.retryAt = map[string]storage.Operation{}, c.now().Add(retryInterval)
	}
	if !c.fits(ops) {
		return fmt.Errorf("%w: the queue's file cannot be written, and memory_fallback_mib is used up", storage.ErrStorageFull)
	}
	for _, op := range ops {
		c.apply(ctx, op)
	}
	return nil
}

// write logs a failing disk once. A full disk still accepts small writes, so only a
// write of comparable size counts as recovery.
func (c *fallbackClient) write(ctx context.Context, ops []*storage.Operation) error {
	size := 0
	for _, op := range ops {
		if op.Type == storage.Set {
			size += len(op.Value)
		}
	}
	err := c.disk.Batch(ctx, ops...)
	switch {
	case err != nil && !c.failing && !errors.Is(err, storage.ErrStorageFull):
		c.logger.Warn("Cannot write the queue's file. New data waits in memory until it can be written", zap.Error(err))
		c.failing, c.failedSize = true, size
	case err == nil && c.failing && size > c.failedSize/2:
		c.logger.Info("The queue's file is written again")
		c.failing = false
	}
	return err
}

// fits counts new keys only, since a full queue must rewrite its indices to drain.
func (c *fallbackClient) fits(ops []*storage.Operation) bool {
	added := 0
	for _, op := range ops {
		if _, replaces := c.pending[op.Key]; op.Type == storage.Set && !replaces {
			added += len(op.Value)
		}
	}
	return added == 0 || c.size+added <= c.limit
}

func (c *fallbackClient) apply(ctx context.Context, op *storage.Operation) {
	last, isPending := c.pending[op.Key]
	if op.Type == storage.Get {
		op.Value = last.Value
		if !isPending {
			op.Value = c.readDisk(ctx, op.Key)
		}
		return
	}
	c.size += len(op.Value) - len(last.Value)
	if op.Type == storage.Delete && c.readDisk(ctx, op.Key) == nil {
		delete(c.pending, op.Key) // otherwise each item that passed through would leave an entry
		return
	}
	c.pending[op.Key] = *op
}

func (c *fallbackClient) readDisk(ctx context.Context, key string) []byte {
	op := storage.GetOperation(key)
	if c.disk != nil {
		// The wrapped client reads in a write transaction, and has the value even if the commit fails.
		_ = c.disk.Batch(ctx, op)
	}
	return op.Value
}

// flush writes all that is pending in one transaction, so the file is never half updated.
func (c *fallbackClient) flush(ctx context.Context) {
	if c.disk == nil || c.pending == nil {
		return
	}
	ops := make([]*storage.Operation, 0, len(c.pending))
	for _, op := range c.pending {
		ops = append(ops, &op)
	}
	c.retryAt = c.now().Add(retryInterval)
	if c.write(ctx, ops) == nil {
		c.pending, c.size = nil, 0
	}
}

func (c *fallbackClient) Close(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disk == nil {
		return nil
	}
	c.flush(ctx)
	return c.disk.Close(ctx)
}
