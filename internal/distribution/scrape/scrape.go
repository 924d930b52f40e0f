// Package scrape tells a pipeline's components that a batch is one whole scrape of the receiver.
// It uses the context, which ends at any component that splits, joins or queues batches.
package scrape

import (
	"context"
	"sync/atomic"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Info describes the scrape that a batch holds.
type Info struct {
	Receiver component.ID
	// Number is set by NewContext. It is the same in every pipeline that gets this scrape, and is never 0.
	Number uint64
	// Interrupted marks a scrape that was canceled. It is empty, and ends no series.
	Interrupted bool
	// DCGM is the same reading under dcgm-exporter's names, or nil without dcgm_compat.on_request.
	// All pipelines share it, so it is read-only.
	DCGM *pmetric.Metrics
}

type key struct{}

var count atomic.Uint64

// NewContext returns the context in which to pass on a scrape.
func NewContext(ctx context.Context, info Info) context.Context {
	info.Number = count.Add(1)
	return context.WithValue(ctx, key{}, info)
}

// FromContext reports whether the context's batch is a whole scrape.
func FromContext(ctx context.Context) (Info, bool) {
	info, whole := ctx.Value(key{}).(Info)
	return info, whole
}
