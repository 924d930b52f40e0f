package survey

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// xids surveys one GPU, with the codes that its library and the kernel log saw.
func (r *rig) xids(library, kernel []int64) *model.Snapshot {
	add := func(sourceName, device string, codes []int64) {
		for _, code := range codes {
			r.machine.Errors.Add(model.DriverError{Time: r.now, Kind: model.Xid, Code: code, Device: device, Source: sourceName})
		}
	}
	add("nvidia", "GPU-1", library)
	add("kmsg", address(1), kernel)
	return r.take(reports{"nvidia": gpus(h100(1, 0))})
}

func totals(s *model.Snapshot) (lines []string) {
	for _, e := range s.DriverErrors {
		lines = append(lines, fmt.Sprintf("%s %d x%d", e.Device.ID, e.Code, e.Count))
	}
	return lines
}

func TestErrorSeenByBothSourcesCountsOnce(t *testing.T) {
	r := newRig(t)
	s := r.xids([]int64{45}, []int64{62, 45})
	assert.Equal(t, []string{"GPU-1 45 x1", "GPU-1 62 x1"}, totals(s))
	assert.Len(t, s.Events, 2)

	r.xids(nil, []int64{45, 45})
	s = r.xids([]int64{45, 45}, nil)
	assert.Equal(t, []string{"GPU-1 45 x3", "GPU-1 62 x1"}, totals(s), "the echo came a survey late")
	assert.Empty(t, s.Events)

	r.now = r.now.Add(5 * time.Minute)
	assert.Equal(t, []string{"GPU-1 45 x3", "GPU-1 62 x2"}, totals(r.xids([]int64{62}, nil)), "too late for an echo")
}

func TestApplicationErrorIsCountedButNoFault(t *testing.T) {
	r := newRig(t)
	r.xids([]int64{31}, nil)
	at := r.now
	r.xids([]int64{31}, nil)
	s := r.xids(nil, nil)
	assert.Equal(t, []string{"GPU-1 31 x2"}, totals(s))
	assert.Equal(t, at, s.DriverErrors[0].Last)
	assert.Equal(t, model.BlameApplication, s.DriverErrors[0].Blame)
	assert.Equal(t, []string{"gpu0 GPU-1 ok"}, devices(s))
}

func TestErrorFromBeforeTheStartIsCountedButNoEvent(t *testing.T) {
	r := newRig(t)
	then := r.now.Add(-time.Hour)
	r.machine.Errors.Add(model.DriverError{Time: then, Kind: model.SXid, Code: 12028, Device: address(0x86)})
	s := r.take(nil)
	assert.Equal(t, []string{"0000:86:00.0 12028 x1"}, totals(s))
	assert.Equal(t, then, s.DriverErrors[0].Last)
	assert.Empty(t, s.Events)
}

func TestErrorStormIsBounded(t *testing.T) {
	r := newRig(t)
	s := r.xids(nil, slices.Repeat([]int64{79}, 5000))
	assert.Equal(t, []string{"GPU-1 79 x5000"}, totals(s))
	require.Len(t, s.Events, 10)
	assert.Equal(t, model.SeverityError, s.Events[0].Severity)

	var codes []int64
	for code := range int64(2048) {
		codes = append(codes, code)
	}
	s = r.xids(nil, codes)
	assert.Len(t, s.DriverErrors, 1024)
	assert.Contains(t, s.Diagnostics[0].Text, "more than 1024 pairs")
}

func TestAPartialReadingShowsNoReset(t *testing.T) {
	r := newRig(t)
	take := func(incomplete bool, declared ...model.Fault) []string {
		a := h100(1, 0)
		a.Recovery, a.HealthIncomplete, a.DriverFaults = model.RecoveryNone, incomplete, declared
		return devices(r.take(reports{"nvidia": gpus(a)}))
	}
	take(false)
	r.xids([]int64{95}, nil)
	both := []string{"gpu0 GPU-1 failed: fatal_error reset_required"}
	assert.Equal(t, both, take(false, model.FaultResetRequired))
	assert.Equal(t, both, take(true))
	assert.Equal(t, []string{"gpu0 GPU-1 ok"}, take(false))
}
