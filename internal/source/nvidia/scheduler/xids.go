package scheduler

import (
	"slices"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	// echoWithin is how far apart two subscriptions may deliver the same event.
	echoWithin = time.Second
	// burstWithin is shorter than a GSP timeout, so two of those stay two.
	burstWithin = 5 * time.Second
	// fallWithin is how long after its Xid a GPU may first be found off the bus.
	fallWithin = 5 * time.Minute

	xidOffBus = 79
)

// burstXids are logged once, but sent once more for each of the GPU's channels
// (open-gpu-kernel-modules, krcRcAndNotifyAllChannels).
var burstXids = []int64{xidOffBus, 119, 120}

// subscription is one listener of one session.
type subscription struct{ session, listener int }

type xidKey struct {
	device string
	code   int64
}

// xidFilter queues each Xid once, however many subscriptions deliver it.
type xidFilter struct {
	now   func() time.Time
	queue *source.ErrorQueue

	mu    sync.Mutex
	codes map[xidKey]*xidHistory
}

// xidHistory numbers the errors of one code on one device in the order in which they were queued.
type xidHistory struct {
	last   time.Time // when any subscription last delivered one
	recent []time.Time
	queued int
	next   map[subscription]int // the number of the next that each will deliver
}

func (f *xidFilter) hear(from subscription, device string, code int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, h := f.now(), f.history(xidKey{device, code})
	burst := slices.Contains(burstXids, code) && now.Sub(h.last) < burstWithin
	h.last = now
	if !burst && !h.isEcho(from, now) {
		f.add(now, device, code, "")
	}
}

// missedFall counts the Xid of a GPU that fell off the bus between two sessions.
func (f *xidFilter) missedFall(device string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now, h := f.now(), f.history(xidKey{device, xidOffBus}); now.Sub(h.last) > fallWithin {
		h.last = now
		f.add(now, device, xidOffBus, "the GPU is lost (NVML_ERROR_GPU_IS_LOST)")
	}
}

func (f *xidFilter) add(now time.Time, device string, code int64, text string) {
	f.queue.Add(model.DriverError{Time: now, Kind: model.Xid, Code: code, Device: device, Text: text, Source: "nvidia"})
}

func (f *xidFilter) history(key xidKey) *xidHistory {
	if f.codes[key] == nil {
		if f.codes == nil || len(f.codes) == source.MaxQueuedCodes {
			f.codes = map[xidKey]*xidHistory{}
		}
		f.codes[key] = &xidHistory{next: map[subscription]int{}}
	}
	return f.codes[key]
}

// isEcho reports whether another subscription has just delivered this error.
func (h *xidHistory) isEcho(from subscription, now time.Time) bool {
	for len(h.recent) > 0 && now.Sub(h.recent[0]) > echoWithin {
		h.recent = h.recent[1:]
	}
	if len(h.recent) == 0 {
		clear(h.next)
	}
	number := max(h.next[from], h.queued-len(h.recent))
	h.next[from] = number + 1
	if number < h.queued {
		return true
	}
	h.recent = append(h.recent, now)
	h.queued++
	return false
}
