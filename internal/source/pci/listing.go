package pci

import (
	"context"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
)

// listings holds one listing of the bus for each tree. While a capture is recorded, there are two trees.
type listings struct {
	mu     sync.Mutex
	byRoot map[hostfs.FS]func() ([]string, error)
}

type listingsKey struct{}

// WithSharedListing returns a context for one scrape, in which all scanners share one listing of the bus.
func WithSharedListing(ctx context.Context) context.Context {
	return context.WithValue(ctx, listingsKey{}, &listings{byRoot: map[hostfs.FS]func() ([]string, error){}})
}

// listBus returns the addresses on the bus, which the caller must not change.
func listBus(ctx context.Context, root hostfs.FS) ([]string, error) {
	shared, ok := ctx.Value(listingsKey{}).(*listings)
	if !ok {
		return root.Entries(Bus)
	}
	return shared.of(root)()
}

func (l *listings) of(root hostfs.FS) func() ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byRoot[root] == nil {
		l.byRoot[root] = sync.OnceValues(func() ([]string, error) { return root.Entries(Bus) })
	}
	return l.byRoot[root]
}
