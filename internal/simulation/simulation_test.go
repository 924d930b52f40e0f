package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/store"
)

const defaultLives = 2000

var (
	lives = flag.Uint64("lives", defaultLives, "how many lives to simulate")
	seed  = flag.Uint64("seed", 0, "simulate only the life with this seed, and tell its story")
)

// stateDirectory is in memory where that can be had, since each write of a state file is synced.
func stateDirectory(t *testing.T) string {
	t.Helper()
	const memory = "/dev/shm"
	if info, err := os.Stat(memory); err == nil && info.Mode().Perm() == 0o777 {
		t.Setenv("TMPDIR", memory)
	}
	return t.TempDir()
}

func everyEvent() []string {
	events := slices.Concat(faultEvents, []string{recurring.name, quickBoot, slowBoot, shutdownUnmounts, collectorStops, collectorIsKilled, clockIsSet})
	for _, a := range ailments {
		events = append(events, a.name)
	}
	for _, e := range episodes {
		events = append(events, e.name)
	}
	for _, kind := range glitchKinds {
		events = append(events, string(kind))
	}
	return events
}

func TestLives(t *testing.T) {
	// Scrapes make much garbage and keep little.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	// The sources' goroutines are too short to pay for waking another thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	directory := stateDirectory(t)
	if *seed != 0 {
		l := live(t.Context(), *seed, store.FileIn(directory, "hwaccel"))
		t.Log("\n" + strings.Join(l.story, "\n"))
		require.NoError(t, l.failure)
		return
	}

	events, scrapes := map[string]int{}, 0
	failed, shortest := map[string][]uint64{}, map[string]string{}
	for i := range *lives {
		file := store.FileIn(directory, fmt.Sprint(i))
		l := live(t.Context(), i+1, file)
		require.NoError(t, os.Remove(string(file)))
		scrapes += l.scrapes
		for event, times := range l.events {
			events[event] += times
		}
		if l.failure != nil {
			kind := l.failure.Error() + " (" + l.last.Headline() + ")"
			story := fmt.Sprintf("The story of -seed %d:\n%s", i+1, strings.Join(l.story, "\n"))
			failed[kind] = append(failed[kind], i+1)
			if shortest[kind] == "" || len(story) < len(shortest[kind]) {
				shortest[kind] = story
			}
		}
	}
	t.Logf("%d lives, %d boots, %d scrapes", *lives, events[quickBoot]+events[slowBoot], scrapes)
	for _, kind := range slices.Sorted(maps.Keys(failed)) {
		seeds := failed[kind]
		t.Errorf("%s, in %d lives such as %v\n%s", kind, len(seeds), seeds[:min(len(seeds), 8)], shortest[kind])
	}
	if *lives >= defaultLives {
		for _, event := range everyEvent() {
			assert.Positive(t, events[event], "it never happened that %s", event)
		}
	}
}
