package command_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func install(t *testing.T, body string) {
	t.Helper()
	t.Setenv("PATH", testkit.Script(t, "tool", body)+":"+os.Getenv("PATH"))
}

func run(t *testing.T, body string, args ...string) (string, error) {
	t.Helper()
	install(t, body)
	out, err := new(command.Path).Run(t.Context(), "tool", args...)
	return string(out), err
}

// livenessFIFO returns a FIFO's name, and a function that waits until a process has
// opened it for writing. The file that it returns ends when that process does.
func livenessFIFO(t *testing.T) (name string, wait func() *os.File) {
	t.Helper()
	name = filepath.Join(t.TempDir(), "lifeline")
	require.NoError(t, syscall.Mkfifo(name, 0o600))
	return name, func() *os.File {
		f, err := os.Open(name)
		require.NoError(t, err)
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
}

func TestArgumentsMeetNoShell(t *testing.T) {
	out, err := run(t, `printf '%s|' "$@"; echo noise >&2`, "a b", "$(id)", "*")
	require.NoError(t, err)
	assert.Equal(t, "a b|$(id)|*|", out)
}

func TestAMissingProgram(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := new(command.Path).Run(t.Context(), "tool")
	require.ErrorIs(t, err, command.ErrNotFound)
}

func TestAFailureKeepsItsOutput(t *testing.T) {
	out, err := run(t, `echo row; printf '\033[31mbroken\n' >&2; exit 9`)
	assert.Equal(t, "row\n", out)
	require.EqualError(t, err, `tool: exit code 9: "row\n\x1b[31mbroken"`)

	_, err = run(t, `head -c 9999 /dev/zero | tr '\0' x; exit 2`)
	var exit *command.ExitError
	require.ErrorAs(t, err, &exit)
	assert.Equal(t, &command.ExitError{Code: 2, Printed: strings.Repeat("x", 400)}, exit)
}

func TestOutputIsCapped(t *testing.T) {
	out, err := run(t, fmt.Sprintf("head -c %d /dev/zero", command.MaxOutput))
	require.NoError(t, err)
	assert.Len(t, out, command.MaxOutput)

	for _, body := range []string{fmt.Sprintf("head -c %d /dev/zero", command.MaxOutput+1), "yes", "yes >&2"} {
		out, err = run(t, body)
		require.ErrorIs(t, err, command.ErrTooLarge, body)
		assert.Empty(t, out)
	}
}

func TestNoSecretIsPassedOn(t *testing.T) {
	for _, name := range []string{"AWS_SECRET_ACCESS_KEY", "OTEL_EXPORTER_OTLP_HEADERS", "NVIDIA_API_KEY", "PATH_TOKEN", "LC_ALL"} {
		t.Setenv(name, "hunter2")
	}
	t.Setenv("NVIDIA_VISIBLE_DEVICES", "all")
	out, err := run(t, "env")
	require.NoError(t, err)
	assert.NotContains(t, out, "hunter2")
	assert.Subset(t, strings.Split(out, "\n"), []string{"NVIDIA_VISIBLE_DEVICES=all", "LC_ALL=C"})
}

func TestTheDeadlineEndsGrandchildrenAndNoRunJoinsAStuckOne(t *testing.T) {
	fifo, wait := livenessFIFO(t)
	install(t, `[ -n "$1" ] || exit 0; (sleep 300; echo survived) > "$1" & wait`)
	var runner command.Path
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	go func() {
		_, err := runner.Run(ctx, "tool", fifo)
		done <- err
	}()
	alive := wait()

	_, err := runner.Run(t.Context(), "tool", fifo)
	require.ErrorIs(t, err, inflight.ErrLate)
	_, err = runner.Run(t.Context(), "tool")
	require.NoError(t, err, "other arguments are another call")

	cancel()
	require.ErrorIs(t, <-done, inflight.ErrLate)
	output, err := io.ReadAll(alive)
	require.NoError(t, err)
	assert.Empty(t, output)
}

func TestAProgramThatExitsLeavesNoChildBehind(t *testing.T) {
	fifo, wait := livenessFIFO(t)
	install(t, `exec 3> "$1"; (sleep 20; echo survived >&3) > /dev/null 2>&1 & echo done`)
	done := make(chan []byte)
	go func() {
		out, _ := new(command.Path).Run(t.Context(), "tool", fifo)
		done <- out
	}()
	alive := wait()
	assert.Equal(t, "done\n", string(<-done))
	output, err := io.ReadAll(alive)
	require.NoError(t, err)
	assert.Empty(t, string(output))
}
