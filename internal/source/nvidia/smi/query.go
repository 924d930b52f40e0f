package smi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

const (
	program   = "nvidia-smi"
	helpQuery = "--help-query-gpu"
	csv       = "--format=csv,noheader,nounits"
	// identityColumns is how many of the first columns every driver has.
	identityColumns = 4
)

var (
	errNoDevices = errors.New("nvidia-smi finds no device")
	errDriver    = errors.New("the driver does not answer")

	rejectedField = regexp.MustCompile(`Field "([^"]+)" is not a valid field`)
	driverFailed  = regexp.MustCompile(`NVIDIA-SMI has failed|NVIDIA-SMI couldn't find|Failed to initialize NVML`)
	// The GPU is named "GPU 0000:01:00.0", "GPU0000:01:00.0" or "GPU1: 0000:01:00.0".
	noHandle = regexp.MustCompile(`(?i)^Unable to determine the device handle for GPU ?(?:(\d+): )?(?:([0-9a-f:]+\.\d): )?(.*)`)
	badROM   = regexp.MustCompile(`(?i)^WARNING: infoROM is corrupted at gpu (\S+)`)
)

// fields are the columns that the driver knows. One that it does not know
// fails the whole query.
type fields struct {
	mu      sync.Mutex
	unknown map[string]bool
}

func (f *fields) current() []column {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return f.unknown[c.name] })
}

func (f *fields) lacks(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unknown[name]
}

// drop forgets a rejected field, and all that the driver's help leaves out.
func (f *fields) drop(rejected, help string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unknown == nil {
		f.unknown = map[string]bool{}
	}
	listed := func(name string) bool { return strings.Contains(help, `"`+name+`"`) }
	for _, c := range columns[identityColumns:] {
		if c.name == rejected || (listed("uuid") && !listed(c.name)) {
			f.unknown[c.name] = true
		}
	}
}

func (f *fields) reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unknown = nil
}

// queryResult is what one --query-gpu gave.
type queryResult struct {
	gpus     []*gpu
	problems []source.Problem
	err      error // why the query failed, if it did; gpus may hold some all the same
}

func (a *queryResult) problem(subject string, cause error) {
	a.problems = append(a.problems, source.Problem{Subject: subject, Cause: cause.Error()})
}

func (a *queryResult) row(name model.AcceleratorInfo) *gpu {
	if i := slices.IndexFunc(a.gpus, func(g *gpu) bool { return sameGPU(g.AcceleratorInfo, name) }); i >= 0 {
		return a.gpus[i]
	}
	return nil
}

// query reads the live values, and learns on the way which fields the driver lacks.
func (r *Reader) query(run runner) queryResult {
	for tries := 0; ; tries++ {
		asked := r.fields.current()
		names := make([]string, len(asked))
		for i, c := range asked {
			names[i] = c.name
		}
		out, err := run("--query-gpu="+strings.Join(names, ","), csv)
		m := rejectedField.FindStringSubmatch(out)
		if m == nil || !slices.Contains(names[identityColumns:], m[1]) {
			return parseQuery(out, asked, err)
		}
		var help string
		if tries == 0 {
			help, _ = run(helpQuery) // without it, fields go one at a time
		}
		r.fields.drop(m[1], help)
	}
}

// parseQuery trusts no exit code: errors are printed among the rows, even with code 0.
func parseQuery(out string, asked []column, runErr error) queryResult {
	a := queryResult{err: runErr}
	if strings.Count(out, "\n") > 2*source.MaxDevices {
		a.err = fmt.Errorf("%w: %s printed more rows than the limit of %d GPUs allows", errDriver, program, source.MaxDevices)
		return a
	}
	var strange []string
	for line := range strings.Lines(out) {
		line = strings.TrimSpace(line)
		if line != "" && !a.addLine(line, asked) {
			strange = append(strange, line)
		}
	}
	for _, line := range strange {
		if m := badROM.FindStringSubmatch(line); m != nil {
			a.degrade(cell(m[1]).address())
		}
	}
	var printed error
	if len(strange) > 0 {
		printed = fmt.Errorf("%s printed %.200q, which is not a row of %d values", program, strange[0], len(asked))
	}
	switch {
	case len(a.gpus) > source.MaxDevices:
		return queryResult{err: fmt.Errorf("%w: %s lists %d GPUs, and the limit is %d", errDriver, program, len(a.gpus), source.MaxDevices)}
	case len(a.gpus) > 0:
		if printed != nil {
			a.problem(program+" output", printed)
		}
	case strings.Contains(out, "No devices were found"):
		a.err = errNoDevices
	case strings.Contains(out, "Driver/library version mismatch"):
		a.err = facts.MismatchError{Cause: fmt.Errorf("%w: %s printed %.200q", errDriver, program, strings.TrimSpace(out))}
	case driverFailed.MatchString(out):
		a.err = fmt.Errorf("%w: %w", errDriver, cmp.Or(runErr, fmt.Errorf("%s printed %.200q", program, strings.TrimSpace(out))))
	default:
		a.err = cmp.Or(runErr, printed, errors.New(program+" printed no rows"))
	}
	return a
}

// addLine reports whether the line was understood.
func (a *queryResult) addLine(line string, asked []column) bool {
	m := noHandle.FindStringSubmatch(line)
	if m == nil {
		g, ok := parseRow(line, asked)
		if ok {
			a.gpus = append(a.gpus, g)
		}
		return ok
	}
	g := &gpu{}
	g.Index, g.PCI.Address = cell(m[1]).index(), cell(m[2]).address()
	switch g.Cause = fmt.Sprintf("%s cannot open it: %.200q", program, m[3]); {
	// A job or pod is often allowed only some of the GPUs.
	case strings.Contains(m[3], "Permission") || strings.Contains(m[3], "operating system"):
		g.Status = model.StatusDenied
	case cell(m[3]).needsReset():
		g.Status = model.StatusAwaitingReset
	default:
		g.Status = model.StatusLost
	}
	a.gpus = append(a.gpus, g)
	return true
}

func (g *gpu) addFault(fault model.Fault) {
	if !slices.Contains(g.DriverFaults, fault) {
		g.DriverFaults = append(g.DriverFaults, fault)
	}
}

func (a *queryResult) degrade(address string) {
	for _, g := range a.gpus {
		if address != "" && g.PCI.Address == address {
			g.addFault(model.FaultDriverDegraded)
		}
	}
}

// parseRow counts cells from the right, so that what is left over is the name.
func parseRow(line string, asked []column) (*gpu, bool) {
	parts := strings.Split(line, ",")
	extra := len(parts) - len(asked)
	if extra < 0 {
		return nil, false
	}
	parts[extra] = strings.Join(parts[:extra+1], ",")
	g, failed := &gpu{}, false
	for i, part := range parts[extra:] {
		c := cell(part)
		asked[i].set(g, c)
		if c.text() != "" {
			continue
		}
		failed = failed || c.failed() && slices.Contains(vitals, asked[i].name)
		if c.lost() {
			g.Status, g.Cause = model.StatusLost, program+" says that the GPU is lost"
		} else if c.needsReset() {
			g.addFault(model.FaultResetRequired)
		}
	}
	if a := g.finish(); failed && g.Status.Answered() && len(g.DriverFaults) == 0 && !facts.ShowsLife(&a.Readings) {
		g.Status, g.Cause = model.StatusUnresponsive, program+" prints errors in place of its load, power and temperature"
	}
	inPlace := g.PCI.Address != "" || cell(parts[extra+2]).text() == ""
	return g, inPlace && (g.Index.Known() || !g.Status.Answered())
}
