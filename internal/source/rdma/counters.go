package rdma

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/backoff"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// maxBackoff is the most reads of a refused counter that are skipped: an hour, at
// the default interval.
const maxBackoff = 240

// errNoAgent is what older kernels print where newer ones give EINVAL.
var errNoAgent = errors.New("N/A (no PMA)")

// counters are those of the catalog that a port has.
type counters struct {
	byFile map[string]*counter
	// layout stays once it is chosen, since two layouts' totals differ.
	layout *layout

	received, sent               []*counter
	receivedPackets, sentPackets []*counter
	signals                      []*counter
}

type counter struct {
	signal
	in hostfs.FS
	// wide is set once it has passed the ceiling of its usual width.
	wide bool
	// refusal is the last error from the firmware. After it, backoff reads are skipped.
	refusal              error
	backoff, readsToSkip int
}

// chooseLayout returns the first layout that a port lists and does not refuse.
// Broadcom's driver lists the standard counters without an agent to answer them
// (https://github.com/prometheus/procfs/issues/675).
func chooseLayout(dir hostfs.FS, listed map[string][]string) (chosen *layout) {
	var chosenFile string
	for i := range layouts {
		l := &layouts[i]
		names := slices.Concat(l.received, l.sent, l.receivedPackets, l.sentPackets)
		first := slices.IndexFunc(names, func(name string) bool { return slices.Contains(listed[l.dir], name) })
		if first < 0 {
			continue
		}
		if chosen != nil {
			if _, err := readCount(dir.Sub(chosen.dir), chosenFile); !refused(err) {
				break
			}
		}
		chosen, chosenFile = l, names[first]
	}
	return chosen
}

// findCounters lists the port's counters. Each keeps what was learned about it.
func (p *port) findCounters(f *files, broadcom bool) {
	listed := map[string][]string{standard: f.list(p.dir, standard), hardware: f.list(p.dir, hardware)}
	before := p.byFile
	p.counters = counters{byFile: map[string]*counter{}, layout: p.layout}
	if p.layout == nil {
		p.layout = chooseLayout(p.dir, listed)
	}
	find := func(s signal, names ...string) (found []*counter) {
		for _, s.name = range names {
			if file := s.dir + "/" + s.name; slices.Contains(listed[s.dir], s.name) {
				p.byFile[file] = before[file]
				if p.byFile[file] == nil {
					p.byFile[file] = &counter{signal: s, in: p.dir.Sub(s.dir)}
				}
				found = append(found, p.byFile[file])
			}
		}
		return found
	}
	if l := p.layout; l != nil {
		s := signal{dir: l.dir, bits: l.bits}
		p.received, p.sent = find(s, l.received...), find(s, l.sent...)
		p.receivedPackets, p.sentPackets = find(s, l.receivedPackets...), find(s, l.sentPackets...)
		// The standard counters all come from one agent, which has refused.
		if l.dir != standard && slices.Contains(listed[standard], layouts[0].received[0]) {
			listed[standard] = nil
		}
	}
	for _, s := range signals {
		if (s.only == "" || s.only == p.kind || p.kind == "") && (!broadcom || !s.unfilledByBroadcom) {
			p.signals = append(p.signals, find(s, s.name)...)
		}
	}
}

func (c *counters) readCounters(f *files, port *model.Port) {
	if c.layout != nil {
		port.ReceivedBytes, port.SentBytes = model.Mul(sum(f, c.received), c.layout.unit), model.Mul(sum(f, c.sent), c.layout.unit)
		port.ReceivedPackets, port.SentPackets = sum(f, c.receivedPackets), sum(f, c.sentPackets)
	}
	port.Errors = slices.Grow(port.Errors, len(c.signals))
	for _, s := range c.signals {
		value, ok := s.read(f)
		switch {
		case !ok:
			continue
		case s.congestion:
			port.Congestion = append(port.Congestion, value)
		default:
			port.Errors = append(port.Errors, value)
		}
		if s.name == linkDowned {
			port.Downs = model.Some(value.Count)
		}
	}
}

// sum is unknown if a part is, or is stuck: that would show a busy port as idle.
func sum(f *files, parts []*counter) model.Opt[int64] {
	total, known := int64(0), len(parts) > 0
	for _, part := range parts {
		value, ok := part.read(f)
		total += value.Count
		known = known && ok && !value.Saturated && total >= 0
	}
	return model.When(total, known)
}

// read backs off from a counter that the firmware refuses, since each refusal
// costs a line in the kernel's log.
func (c *counter) read(f *files) (model.Counter, bool) {
	if c.readsToSkip > 0 {
		c.readsToSkip--
		f.failed(c.in, c.name, c.refusal)
		return model.Counter{}, false
	}
	count, err := readCount(c.in, c.name)
	if err != nil {
		if refused(err) {
			c.backoff = backoff.Next(c.backoff, 1, maxBackoff)
			c.refusal, c.readsToSkip = err, c.backoff
		}
		f.failed(c.in, c.name, err)
		return model.Counter{}, false
	}
	ceiling := int64(1)<<c.bits - 1
	c.backoff, c.wide = 0, c.wide || count > ceiling
	return model.Counter{Name: c.name, Count: count, Saturated: c.bits > 0 && !c.wide && count == ceiling}, true
}

func readCount(dir hostfs.FS, name string) (int64, error) {
	text, err := dir.ReadText(name)
	if err != nil {
		return 0, err
	}
	return parseCount(text)
}

func refused(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errNoAgent) ||
		errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission)
}

func parseCount(text string) (int64, error) {
	count, err := strconv.ParseInt(text, 10, 64)
	switch {
	case strings.HasPrefix(text, "N/A"):
		return 0, errNoAgent
	case err != nil || count < 0:
		return 0, fmt.Errorf("%.40q is not a count", text)
	}
	return count, nil
}
