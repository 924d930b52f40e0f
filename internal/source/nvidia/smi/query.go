package smi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

const (
	program = "nvidia-smi"
	csv     = "--format=csv,noheader,nounits"
	// identityColumns is how many of the first columns every driver has.
	identityColumns = 4
)

var (
	errNoDevices = errors.New("nvidia-smi finds no device")
	errDriver    = errors.New("the driver does not answer")

	rejectedField = regexp.MustCompile(`Field "([^"]+)" is not a valid field`)
	driverFailure = regexp.MustCompile(`NVIDIA-SMI has failed|NVIDIA-SMI couldn't find|Failed to initialize NVML`)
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

// answer is what one or more runs of nvidia-smi gave.
type answer struct {
	gpus     []*gpu
	problems []source.Problem
	err      error // why the query failed, if it did; gpus may hold some all the same
	late     bool  // a further call missed the deadline
}

func (a *answer) problem(subject string, cause error) {
	a.problems = append(a.problems, source.Problem{Subject: subject, Cause: cause.Error()})
}

func (a *answer) merge(other answer) {
	for _, g := range other.gpus {
		if find(a.gpus, g.target()) == nil {
			a.gpus = append(a.gpus, g)
		}
	}
	a.problems, a.late = append(a.problems, other.problems...), a.late || other.late
}

// run asks about one GPU, or about all if target is empty. What a failed run
// printed on standard error stands in for an empty output.
func (r *Reader) run(ctx context.Context, target string, args ...string) (string, error) {
	if target != "" {
		args = slices.Concat(args, []string{"-i", target})
	}
	out, err := r.machine.Commands.Run(ctx, program, args...)
	if exit, ok := errors.AsType[*command.ExitError](err); ok && len(out) == 0 {
		return exit.Printed, err
	}
	return string(out), err
}

// query reads the live values, and learns on the way which fields the driver lacks.
func (r *Reader) query(ctx context.Context, target string) answer {
	for tries := 0; ; tries++ {
		asked := r.fields.current()
		names := make([]string, len(asked))
		for i, c := range asked {
			names[i] = c.name
		}
		out, err := r.run(ctx, target, "--query-gpu="+strings.Join(names, ","), csv)
		m := rejectedField.FindStringSubmatch(out)
		if m == nil || !slices.Contains(names[identityColumns:], m[1]) {
			return parseQuery(out, asked, err)
		}
		var help string
		if tries == 0 {
			help, _ = r.run(ctx, "", "--help-query-gpu") // without it, fields go one at a time
		}
		r.fields.drop(m[1], help)
	}
}

// parseQuery trusts no exit code: errors are printed among the rows, even with code 0.
func parseQuery(out string, asked []column, runErr error) answer {
	a := answer{err: runErr}
	if strings.Count(out, "\n") > 2*source.MaxDevices {
		a.err = fmt.Errorf("%w: %s printed more rows than the limit of %d GPUs allows", errDriver, program, source.MaxDevices)
		return a
	}
	var strange []string
	for line := range strings.Lines(out) {
		if line = strings.TrimSpace(line); line != "" && !a.addLine(line, asked) {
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
		return answer{err: fmt.Errorf("%w: %s lists %d GPUs, and the limit is %d", errDriver, program, len(a.gpus), source.MaxDevices)}
	case len(a.gpus) > 0:
		if printed != nil {
			a.problem(program+" output", printed)
		}
	case strings.Contains(out, "No devices were found"):
		a.err = errNoDevices
	case driverFailure.MatchString(out):
		a.err = fmt.Errorf("%w: %w", errDriver, cmp.Or(runErr, fmt.Errorf("%s printed %.200q", program, strings.TrimSpace(out))))
	default:
		a.err = cmp.Or(runErr, printed, errors.New(program+" printed no rows"))
	}
	return a
}

func (g *gpu) Unreachable() bool { return g.Status.Unreachable() }

// addLine reports whether the line was understood.
func (a *answer) addLine(line string, asked []column) bool {
	m := noHandle.FindStringSubmatch(line)
	if m == nil {
		g, ok := parseRow(line, asked)
		if ok {
			a.gpus = append(a.gpus, g)
		}
		return ok
	}
	// A job or pod is often allowed only some of the GPUs.
	if strings.Contains(m[3], "Permission") || strings.Contains(m[3], "operating system") {
		return true
	}
	g := &gpu{}
	g.Index, g.PCI.Address = cell(m[1]).index(), cell(m[2]).address()
	facts.AddFault(&g.Accelerator, cmp.Or(cell(m[3]).fault(), model.FaultLost))
	a.gpus = append(a.gpus, g)
	a.problem(cmp.Or(g.PCI.Address, "gpu"+m[1]), fmt.Errorf("%s cannot open it: %.200q", program, m[3]))
	return true
}

func (a *answer) degrade(address string) {
	for _, g := range a.gpus {
		if address != "" && g.PCI.Address == address {
			facts.AddFault(&g.Accelerator, model.FaultDriverDegraded)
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
		if fault := c.fault(); fault != "" {
			facts.AddFault(&g.Accelerator, fault)
		}
	}
	if a := g.finish(); failed && g.Status.Answered() && len(g.DriverFaults) == 0 && !facts.ShowsLife(&a.Readings) {
		g.Status = model.StatusUnresponsive
	}
	inPlace := g.PCI.Address != "" || cell(parts[extra+2]).text() == ""
	if g.Unreachable() {
		g.Readings = model.Readings{}
		return &gpu{Accelerator: g.Accelerator}, inPlace
	}
	return g, inPlace && g.Index.Known()
}
