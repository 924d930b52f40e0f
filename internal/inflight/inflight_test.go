package inflight

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStuckCallSparesOthersAndIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gate Gate
		var calls atomic.Int64
		release := make(chan struct{})
		round := func() []Result[int64] {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return Each(ctx, &gate, []string{"stuck", "healthy"}, func(key string) (int64, error) {
				if key == "healthy" {
					return 7, nil
				}
				n := calls.Add(1)
				<-release
				return n, nil
			})
		}
		for range 3 {
			assert.Equal(t, []Result[int64]{{Key: "stuck", Err: ErrLate}, {Key: "healthy", Value: 7}}, round())
		}
		assert.EqualValues(t, 1, calls.Load())

		close(release)
		synctest.Wait()
		assert.Equal(t, Result[int64]{Key: "stuck", Value: 2}, round()[0], "the late answer must not be served")
	})
}

func TestPanicBecomesAnError(t *testing.T) {
	var gate Gate
	_, err := One(t.Context(), &gate, "a", func() (int, error) { panic("boom") })
	require.EqualError(t, err, "panic: boom")

	got, err := One(t.Context(), &gate, "a", func() (int, error) { return 1, nil })
	require.NoError(t, err)
	assert.Equal(t, 1, got)
}
