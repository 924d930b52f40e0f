package diag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	// DefaultDirectory holds a site's programs, in a directory for each level.
	DefaultDirectory = "/etc/hwaccel/tests.d"
	maxPrograms      = 32
	// maxOutput is how much of the end of a program's output is evidence.
	maxOutput = 800
)

var programLimits = map[Level]time.Duration{Passive: time.Minute, Quick: 10 * time.Minute, Long: time.Hour}

// notAProgram matches what editors, package managers and the kubelet leave in a directory, and notes.
var notAProgram = regexp.MustCompile(`^[.#]|^README|~$|\.(md|txt|conf|bak|orig|disabled|dpkg-\w+|rpm(new|save|orig))$`)

// Program is a site's own test.
type Program struct {
	Level Level
	Path  string
}

func (p *Program) name() string { return string(p.Level) + "/" + filepath.Base(p.Path) }

// FindPrograms returns the programs of a level and of those below it, in the order in which they run.
// It also names the files that lie where no level would run them.
func FindPrograms(directory string, level Level) (programs []Program, misplaced []string, _ error) {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return nil, nil, err
	}
	names, err := namesIn(directory)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		if !slices.Contains(model.TestLevels, Level(name)) {
			misplaced = append(misplaced, filepath.Join(directory, name))
		}
	}
	for _, l := range model.Without(model.TestLevels, func(l Level) bool { return !level.Includes(l) }) {
		names, err := namesIn(filepath.Join(directory, string(l)))
		if err != nil {
			return nil, nil, err
		}
		for _, name := range names {
			path := filepath.Join(directory, string(l), name)
			if info, err := os.Stat(path); err != nil || !info.IsDir() {
				programs = append(programs, Program{l, path})
			}
		}
	}
	if len(programs) > maxPrograms {
		return nil, nil, fmt.Errorf("%s has %d programs, and the limit is %d", directory, len(programs), maxPrograms)
	}
	return programs, misplaced, nil
}

// namesIn is empty for a directory that does not exist.
func namesIn(directory string) (names []string, _ error) {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !notAProgram.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (r *Runner) programLimit(p *Program) time.Duration {
	return cmp.Or(r.Limit, programLimits[p.Level])
}

func (r *Runner) runPrograms(ctx context.Context, loading bool) {
	for i := range r.Programs {
		p := &r.Programs[i]
		if p.Level.Loads() != loading {
			continue
		}
		result := Result{Test: p.name(), Level: p.Level}
		result.Outcome, result.Evidence = r.runProgram(ctx, p)
		if !loading || !r.Guard.Partial {
			r.add(result)
			continue
		}
		// A pass with other accelerators must not end a failure with these.
		for j := range r.Guard.Devices {
			result.Device = r.Guard.Devices[j].Identity
			r.add(result)
		}
	}
}

func (r *Runner) runProgram(ctx context.Context, p *Program) (_ Outcome, evidence string) {
	if ctx.Err() != nil {
		return Unknown, context.Cause(ctx).Error()
	}
	if err := checkTrust(p.Path); err != nil {
		return Unknown, "refused: " + err.Error()
	}
	r.Progress("running " + p.name())
	ctx, cancel := withLimit(ctx, r.programLimit(p))
	defer cancel()
	output := &tail{}
	cmd := exec.CommandContext(ctx, p.Path)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", r.environment(p), output, output, abandonAfter
	ended := make(chan error, 1)
	await(ctx, func() { ended <- runInSession(cmd) })
	// A program may exit with 1, or even 0, when it is told to stop.
	if ctx.Err() != nil {
		return Unknown, withOutput(context.Cause(ctx).Error(), output)
	}
	switch err := <-ended; {
	case cmd.ProcessState == nil:
		return Unknown, whyNotStarted(err)
	case cmd.ProcessState.Success():
		return Passed, output.String()
	case cmd.ProcessState.ExitCode() == 1:
		return Failed, cmp.Or(output.String(), "exit status 1, with no output")
	}
	return Unknown, withOutput(cmd.ProcessState.String(), output)
}

func withOutput(why string, output *tail) string {
	return strings.TrimSuffix(why+": "+output.String(), ": ")
}

func whyNotStarted(err error) string {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "it cannot be executed; run chmod +x on it, or move it away"
	// The file itself exists, so it is the interpreter that is missing.
	case errors.Is(err, fs.ErrNotExist):
		return "the interpreter in its #! line does not exist, or that line ends in a carriage return"
	case errors.Is(err, syscall.ENOEXEC):
		return "it does not start with #!, or has a byte order mark before that"
	}
	return err.Error()
}

// environment is ours, with the variables that docs/testing.md lists.
func (r *Runner) environment(p *Program) []string {
	var ids, addresses, cuda []string
	for i := range r.Guard.Devices {
		a := &r.Guard.Devices[i]
		ids, addresses = append(ids, a.ID), append(addresses, a.PCI.Address)
		if a.Backend == "cuda" {
			cuda = append(cuda, a.ID)
		}
	}
	scope := "node"
	if r.Guard.Partial {
		scope = "devices"
	}
	env := append(os.Environ(), "PATH="+cmp.Or(os.Getenv("PATH"), command.DefaultPath),
		"HWACCEL_TEST_LEVEL="+string(r.Level), "HWACCEL_TEST_SEED="+strconv.FormatUint(r.Seed, 10), "HWACCEL_TEST_SCOPE="+scope,
		"HWACCEL_TEST_DEVICES="+strings.Join(ids, ","), "HWACCEL_TEST_PCI_ADDRESSES="+strings.Join(addresses, ","))
	// HIP reads it too, and an empty list would hide AMD's GPUs.
	if p.Level.Loads() && cuda != nil {
		env = append(env, "CUDA_VISIBLE_DEVICES="+strings.Join(cuda, ","))
	}
	return env
}

// tail keeps the end of what is written to it, where a program gives its verdict.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Tables are mostly spaces, so more is kept than is shown.
	t.data = append(t.data, p...)
	if extra := len(t.data) - 8*maxOutput; extra > 0 {
		t.data, t.cut = slices.Delete(t.data, 0, extra), true
	}
	return len(p), nil
}

// String returns one line.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines []string
	for line := range strings.Lines(text.Inert(strings.ReplaceAll(string(t.data), "\x00", ""))) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	all := strings.Join(lines, " / ")
	if t.cut || len(all) > maxOutput {
		return "..." + strings.ToValidUTF8(all[max(len(all)-maxOutput, 0):], "")
	}
	return all
}
