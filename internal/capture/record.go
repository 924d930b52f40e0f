package capture

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// byReport reports whether a source is recorded by its report, and not by what
// it read. The environment's files are full of things that nobody should share:
// cloud-init's instance data, the mount table, /etc/hosts.
func byReport(e source.Entry) bool { return e.Live || e.Enricher != nil || e.Name == "environment" }

// Recorder notes all that the sources read.
type Recorder struct {
	machine source.Machine
	cfg     config.Config

	mu      sync.Mutex
	capture Capture
	current *round // nil between rounds
	now     time.Time
}

// NewRecorder returns a recorder for a machine. It touches nothing.
func NewRecorder(m source.Machine, cfg config.Config) *Recorder {
	return &Recorder{machine: m, cfg: cfg, now: m.Now().Round(0).UTC(), capture: Capture{
		header: header{Format: formatName, Version: formatVersion},
		OS:     m.OS, Arch: m.Arch, IsProcessRoot: m.IsProcessRoot, Variables: map[string]string{},
		Settings: settings{
			DisabledSources: cfg.DisabledSources, HonorVisibleDevices: cfg.HonorVisibleDevices,
			RDMAExclude: cfg.RDMA.Exclude, StorageExclude: cfg.Storage.Exclude, NVIDIA: nvidiaSettingsOf(cfg),
		},
	}}
}

// Machine returns the machine, with all that is read of it recorded.
func (r *Recorder) Machine() source.Machine {
	watched := r.machine
	watched.FS, watched.Commands, watched.Getenv, watched.Now = hostfs.New(recordedTree{r}), recordedRunner{r}, r.getenv, r.Now
	return watched
}

// Sources returns the machine's sources, recorded. list makes them, as [all.Sources] does.
func (r *Recorder) Sources(list func(source.Machine, config.Config) []source.Entry) []source.Entry {
	entries := list(r.Machine(), r.cfg)
	for i := range entries {
		// Each gets a queue of its own, so that its errors are recorded under its name.
		m := r.machine
		if entries[i].Name == nvidiaSource {
			m = r.nvidiaMachine()
		}
		m.Errors = &source.ErrorQueue{}
		direct := list(m, r.cfg)[i]
		if byReport(direct) {
			entries[i] = withSource(direct, recordedSource{r, direct, m.Errors})
		}
	}
	return entries
}

// Now is the survey's clock. It stands still within a round, as it will in a replay.
func (r *Recorder) Now() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.now
}

// Round records all that is read while collect runs.
func (r *Recorder) Round(collect func()) {
	r.mu.Lock()
	if len(r.capture.Rounds) > 0 {
		r.now = r.machine.Now().Round(0).UTC()
	}
	r.current = &round{Time: r.now, Files: map[string]file{}, Programs: map[string]program{}, Reports: map[string]report{}}
	r.mu.Unlock()

	collect()

	r.mu.Lock()
	defer r.mu.Unlock()
	trimPCINames(r.current, r.capture.Rounds)
	r.capture.Rounds, r.current = append(r.capture.Rounds, r.current), nil
}

// Capture returns the finished rounds.
func (r *Recorder) Capture() *Capture {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.capture
	c.Variables, c.Rounds = maps.Clone(c.Variables), slices.Clone(c.Rounds)
	return &c
}

// begin returns the way to write to the current round. What a call says after
// its round has ended is dropped, as the survey drops it.
func (r *Recorder) begin() (write func(change func(*round))) {
	r.mu.Lock()
	defer r.mu.Unlock()
	began := r.current
	return func(change func(*round)) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if began != nil && began == r.current {
			change(began)
		}
	}
}

func (r *Recorder) getenv(key string) (string, bool) {
	value, set := r.machine.Getenv(key)
	if set {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.capture.Variables[key] = value
	}
	return value, set
}

type recordedRunner struct{ *Recorder }

func commandLine(name string, args []string) string {
	return strings.Join(append([]string{name}, args...), " ")
}

func (r recordedRunner) Run(ctx context.Context, name string, args ...string) ([]byte, error) {
	write, line := r.begin(), commandLine(name, args)
	write(func(in *round) { in.Programs[line] = program{Error: new(hung)} })
	out, err := r.machine.Commands.Run(ctx, name, args...)
	write(func(in *round) { in.Programs[line] = program{content: contentOf(out), Error: failureOf(err)} })
	return out, err
}

// sourceAndEnricher can replace either sort of source.
type sourceAndEnricher interface {
	source.Source
	source.Enricher
}

func withSource(e source.Entry, a sourceAndEnricher) source.Entry {
	if e.Enricher != nil {
		e.Enricher = a
	} else {
		e.Source = a
	}
	return e
}

type recordedSource struct {
	recorder *Recorder
	entry    source.Entry
	errors   *source.ErrorQueue
}

func (s recordedSource) Read(ctx context.Context) (source.Report, error) {
	return s.record(func() (source.Report, error) { return s.entry.Source.Read(ctx) })
}

func (s recordedSource) Enrich(ctx context.Context, accelerators []model.Accelerator) (source.Report, error) {
	return s.record(func() (source.Report, error) { return s.entry.Enricher.Enrich(ctx, accelerators) })
}

func (s recordedSource) Close() error { return closeSource(s.entry.Source) }

func (s recordedSource) record(read func() (source.Report, error)) (source.Report, error) {
	write, name := s.recorder.begin(), s.entry.Name
	write(func(in *round) { in.Reports[name] = report{Error: new(hung)} })
	result, err := read()
	output := sourceOutput{result, s.errors.Take().Errors}
	for _, e := range output.DriverErrors {
		s.recorder.machine.Errors.Add(e)
	}
	encoded, encodeErr := output.encode()
	write(func(in *round) {
		in.Reports[name] = report{Report: encoded, Error: failureOf(errors.Join(err, encodeErr))}
	})
	return result, err
}

// recordedTree keeps each file under its real path, with the links that lead
// there, so that a later release finds it by any of them.
type recordedTree struct{ *Recorder }

func (t recordedTree) ReadFile(name string) (data []byte, err error) {
	t.open(name, func() error {
		data, err = t.machine.FS.Read(name)
		return err
	}, func(in *round, resolved string) { in.put(resolved, file{content: contentOf(data)}) })
	return data, err
}

func (t recordedTree) ReadDir(name string) (names []string, err error) {
	t.open(name, func() error {
		names, err = t.machine.FS.List(name)
		return err
	}, func(in *round, resolved string) {
		in.put(resolved, file{})
		for _, child := range names {
			in.mention(path.Join(resolved, child))
		}
	})
	return names, err
}

func (t recordedTree) ReadLink(name string) (string, error) {
	if parent, err := follow(path.Dir(name), t.look); err == nil {
		_, _ = t.look(path.Join(parent, path.Base(name))) // only to note it
	}
	return t.machine.FS.ReadLink(name)
}

func (t recordedTree) Resolve(name string) (string, error) {
	_, _ = follow(name, t.look) // only to note the way
	resolved, err := t.machine.FS.Resolve(name)
	return resolved.Path(), err
}

func (t recordedTree) open(name string, call func() error, keep func(in *round, resolved string)) {
	write := t.begin()
	resolved, err := follow(name, t.look)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		_ = call() // it fails as it will in a replay
		return
	}
	write(func(in *round) { in.put(resolved, file{Error: new(hung)}) })
	err = call()
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	write(func(in *round) {
		if err != nil {
			in.put(resolved, file{Error: failureOf(err)})
			return
		}
		keep(in, resolved)
	})
}

func (t recordedTree) look(name string) (string, error) {
	target, err := t.machine.FS.ReadLink(name)
	switch {
	case err == nil:
		t.begin()(func(in *round) { in.put(name, file{Link: target}) })
	case errors.Is(err, syscall.EINVAL) || !errors.Is(err, fs.ErrNotExist) && t.machine.FS.Exists(name):
		t.begin()(func(in *round) { in.mention(name) })
		err = nil
	}
	return target, err
}

func (r *round) put(name string, f file) {
	if name != "/" {
		r.mention(path.Dir(name))
		r.Files[name] = f
	}
}

// mention notes that a name exists, and keeps what is already known of it.
func (r *round) mention(name string) {
	if _, known := r.Files[name]; !known {
		r.put(name, file{})
	}
}

// HostPath gives none: a file opened behind the recorder's back would be missing from the replay.
func (recordedTree) HostPath(string) (string, bool) { return "", false }
