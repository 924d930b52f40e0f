package rdma

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// longestRest is the most reads that a refused counter sits out: an hour, at
// the default interval.
const longestRest = 240

// errNoAgent is what older kernels print where newer ones give EINVAL.
var errNoAgent = errors.New("N/A (no PMA)")

// counters are those of the catalog that a port has.
type counters struct {
	byFile map[string]*counter

	unit                         int64
	received, sent               []*counter
	receivedPackets, sentPackets []*counter
	signals                      []*counter
}

type counter struct {
	signal
	in hostfs.FS
	// wide is set once it has passed the ceiling of its usual width.
	wide bool
	// refusal is the firmware's last; the counter then sits out rest reads.
	refusal       error
	rest, resting int
}

// findCounters lists the port's counters. Each keeps what was learnt about it.
func (p *port) findCounters(f *files) {
	listed := map[string][]string{standard: f.list(p.dir, standard), hardware: f.list(p.dir, hardware)}
	before := p.byFile
	p.counters = counters{byFile: map[string]*counter{}, unit: 1}
	find := func(s signal, names ...string) (found []*counter) {
		for _, s.name = range names {
			if file := s.dir + "/" + s.name; slices.Contains(listed[s.dir], s.name) {
				if p.byFile[file] = before[file]; p.byFile[file] == nil {
					p.byFile[file] = &counter{signal: s, in: p.dir.Sub(s.dir)}
				}
				found = append(found, p.byFile[file])
			}
		}
		return found
	}
	for _, l := range layouts {
		s := signal{dir: l.dir, bits: l.bits}
		p.unit, p.received, p.sent = l.unit, find(s, l.received...), find(s, l.sent...)
		p.receivedPackets, p.sentPackets = find(s, l.receivedPackets...), find(s, l.sentPackets...)
		if len(p.byFile) > 0 {
			break
		}
	}
	for _, s := range signals {
		if s.only == "" || s.only == p.kind || p.kind == "" {
			p.signals = append(p.signals, find(s, s.name)...)
		}
	}
}

func (c *counters) readCounters(f *files, port *model.Port) {
	port.ReceivedBytes, port.SentBytes = model.Mul(sum(f, c.received), c.unit), model.Mul(sum(f, c.sent), c.unit)
	port.ReceivedPackets, port.SentPackets = sum(f, c.receivedPackets), sum(f, c.sentPackets)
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
	if c.resting > 0 {
		c.resting--
		f.failed(c.in, c.name, c.refusal)
		return model.Counter{}, false
	}
	var count int64
	text, err := c.in.ReadText(c.name)
	if err == nil {
		count, err = parseCount(text)
	}
	if err != nil {
		if refused(err) {
			c.rest = min(max(2*c.rest, 1), longestRest)
			c.refusal, c.resting = err, c.rest
		}
		f.failed(c.in, c.name, err)
		return model.Counter{}, false
	}
	ceiling := int64(1)<<c.bits - 1
	c.rest, c.wide = 0, c.wide || count > ceiling
	return model.Counter{Name: c.name, Count: count, Saturated: c.bits > 0 && !c.wide && count == ceiling}, true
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
