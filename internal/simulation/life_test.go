package simulation

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/signature"
	"github.com/hwaccel-project/hwaccel/internal/store"
)

// longestStep is the most time between two scrapes while something is going on. Scrapes come at
// the default interval after each change, and then thin out, which keeps a life short.
const longestStep = time.Minute

// life is one node, from its first boot on. Once it has failed, nothing more is scraped or told.
type life struct {
	*node
	ctx    context.Context
	random *rand.Rand
	file   store.File
	oracle oracle
	// collector is nil while none runs. The next scrape starts one.
	collector *collector
	// glitchOdds is one in how many scrapes has a glitch.
	glitchOdds int
	// planned, if set, is the glitch of the next scrape.
	planned glitch
	// changed is the uptime of the last event.
	changed time.Duration
	// over is set once the node has lost a part for good.
	over bool

	last    model.Node
	scrapes int
	events  map[string]int
	story   []string
	failure error
}

func live(ctx context.Context, seed uint64, file store.File) *life {
	n := &node{booted: time.Unix(1_800_000_000, 0).UTC()}
	l := &life{node: n, ctx: ctx, random: rand.New(rand.NewPCG(seed, 0)), file: file, oracle: oracle{node: n}, events: map[string]int{}}
	n.build(pick(l, 2, 2, 2, 4))
	n.switched, l.glitchOdds = l.oneIn(2), pick(l, 4, 10, 30)
	l.tell("a node has %d GPUs; NVSwitch: %t", len(n.slots), n.switched)
	if l.oneIn(12) {
		brokenFromTheStart(l)
	} else {
		l.boot()
	}
	l.recover()
	for left := 1 + l.random.IntN(mostEpisodes); left > 0 && !l.over; left-- {
		l.rest(flapWindow + l.upTo(24*time.Hour))
		l.episode()
		l.recover()
	}
	return l
}

func pick[T any](l *life, choices ...T) T { return choices[l.random.IntN(len(choices))] }

func (l *life) oneIn(n int) bool { return l.random.IntN(n) == 0 }

func (l *life) upTo(most time.Duration) time.Duration {
	return time.Duration(l.random.Int64N(int64(most/time.Second)+1)) * time.Second
}

func (l *life) anySlot() int { return l.random.IntN(len(l.slots)) }

func (l *life) tell(format string, args ...any) {
	if l.failure == nil {
		l.story = append(l.story, fmt.Sprintf("boot %d %10s  ", l.boots, l.uptime)+fmt.Sprintf(format, args...))
	}
}

// note counts an event, and puts it in the story.
func (l *life) note(event string, details ...any) {
	l.events[event]++
	l.tell("%s", strings.TrimSpace(event+" "+fmt.Sprint(details...)))
}

// happens is note for an event that changes the node.
func (l *life) happens(event string, details ...any) {
	l.changed = l.uptime
	l.note(event, details...)
}

// step lets time pass until the next scrape, and checks that.
func (l *life) step() {
	l.advance(min(max(l.uptime-l.changed, interval), longestStep))
	l.scrape()
}

func (l *life) run(d time.Duration) {
	for end := l.uptime + d; l.uptime < end && l.failure == nil; {
		l.step()
	}
}

func (l *life) runUntil(done func() bool) {
	for l.step(); !done() && l.failure == nil; {
		l.step()
	}
}

// recover goes on until the node must be healthy. No fault may be left.
func (l *life) recover() { l.runUntil(func() bool { return l.oracle.content }) }

// rest skips a time in which nothing happens.
func (l *life) rest(d time.Duration) {
	l.advance(d)
	l.changed = l.uptime
	l.recover()
}

func (l *life) scrape() {
	if l.failure != nil {
		return
	}
	for _, f := range l.faults {
		if f.ailment == cableFlaps {
			l.slots[f.slot].adapter.downs++
		}
	}
	g := l.disturb()
	if l.collector == nil {
		l.collector = startCollector(l.node, l.file)
	}
	verdict := l.collector.scrape(l.ctx, g).Node
	if l.scrapes++; verdict.Headline() != l.last.Headline() {
		l.tell("=> %s", verdict.Headline())
	}
	l.last = verdict
	if err := l.oracle.judge(&verdict, g.kind == "" && l.settled()); err != nil {
		for _, f := range verdict.Faults {
			l.tell("   %s %s (%s): %s", f.Device.Name, f.Reason, f.Role, f.Evidence)
		}
		l.tell("%v", err)
		l.failure = err
	}
}

const (
	collectorStops    = "the collector is stopped"
	collectorIsKilled = "the collector is killed"
	clockIsSet        = "the clock is set"
)

// disturb may do something to the collector that must change no verdict, or return a glitch.
func (l *life) disturb() (g glitch) {
	g, l.planned = l.planned, glitch{}
	if g.kind != "" {
		l.note(string(g.kind), "in slot ", g.slot)
		return g
	}
	if !l.oneIn(l.glitchOdds) {
		return g
	}
	switch l.random.IntN(6) {
	case 0:
		l.stopCollector(l.oneIn(2))
	case 1:
		step := l.upTo(16*time.Hour) - 8*time.Hour
		l.note(clockIsSet, "by ", step)
		l.booted = l.booted.Add(step)
	default:
		g = glitch{kind: pick(l, glitchKinds...), slot: l.anySlot()}
		// Only a reading that is odd once can be told from a real change.
		if l.collector != nil && l.collector.glitch.kind != "" && (g.kind == lowEnergy || g.kind == zeroDropsCount) {
			g.kind = lateGPU
		}
		if g.kind == lateSource {
			g.source = pick(l, slices.Sorted(maps.Keys(sources))...)
			l.note(string(g.kind), g.source)
		} else {
			l.note(string(g.kind), "in slot ", g.slot)
		}
	}
	return g
}

func (l *life) stopCollector(kill bool) {
	switch {
	case l.collector == nil:
	case kill:
		l.note(collectorIsKilled)
	default:
		l.note(collectorStops)
		l.collector.survey.Close(l.ctx)
	}
	l.collector = nil
}

const shutdownUnmounts = "the shutdown unmounts scratch before the collector ends"

// powerOff leaves the node off until boot.
func (l *life) powerOff() {
	if len(l.faults) == 0 && l.collector != nil && l.oneIn(2) {
		l.happens(shutdownUnmounts)
		l.shuttingDown = true
		l.run(interval + l.upTo(2*interval))
		l.shuttingDown = false
	}
	l.stopCollector(l.oneIn(4))
	l.cure(byReboot, nil)
}

const (
	quickBoot = "the node boots"
	slowBoot  = "the node boots slowly"
)

// boot takes less than the manual's grace, however slow it is.
func (l *life) boot() {
	n := l.node
	n.boots, n.booted, n.uptime, n.log = n.boots+1, n.now().Add(3*time.Minute), 0, nil
	n.released, n.remounted = false, false
	for _, g := range n.gpus() {
		g.reset()
	}
	for _, a := range n.adapters() {
		a.downs = 0
	}
	for _, f := range n.faults {
		f.fromBoot = true
	}
	event, stage := quickBoot, 20*time.Second
	if l.oneIn(4) {
		event, stage = slowBoot, 3*time.Minute
	}
	l.startDriver(l.upTo(stage), stage)
	n.adaptersAt = l.upTo(stage)
	n.linksAt = n.adaptersAt + l.upTo(stage)
	n.subnetAt = n.linksAt + l.upTo(stage)
	l.happens(event, fmt.Sprintf("(driver at %s, details %s, fabric %s; adapters %s, links %s, subnet %s)", n.driverAt, n.detailsAt, n.fabricAt, n.adaptersAt, n.linksAt, n.subnetAt))
	l.oracle.boot()
}

func (l *life) reboot() {
	l.powerOff()
	l.boot()
}

// startDriver loads NVIDIA's driver at an uptime. Each further stage takes up to a time.
func (l *life) startDriver(at, stage time.Duration) {
	l.driverAt = at
	l.detailsAt, l.managerAt = at+l.upTo(stage), at+l.upTo(stage)
	l.fabricAt = l.managerAt + l.upTo(stage)
}

func (l *life) logDriverLoad() {
	l.log = append(l.log, logLine{l.uptime, model.DriverError{Kind: model.DriverLoad, Match: model.Match{Signature: signature.NVIDIALoaded}}})
}
