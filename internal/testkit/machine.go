// Package testkit builds the machines that tests and the demo read.
package testkit

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Unpack writes a text archive into dir. Besides plain files it knows links,
// "-- name -> target --", and empty directories, "-- name/ --". Sysfs names hold
// colons, which a Go module cannot, so our machines are stored this way.
func Unpack(dir, archive string) error { return unpack(dir, archive, Replace) }

func unpack(dir, archive string, write func(name string, data []byte) error) error {
	var made string
	for _, file := range txtar.Parse([]byte(archive)).Files {
		name, target, isLink := strings.Cut(file.Name, " -> ")
		full := filepath.Join(dir, name)
		if parent := filepath.Dir(full); parent != made {
			if err := os.MkdirAll(parent, 0o755); err != nil {
				return err
			}
			made = parent
		}
		var err error
		switch {
		case isLink:
			_ = os.Remove(full) // a link may replace an earlier one
			err = os.Symlink(target, full)
		case strings.HasSuffix(name, "/"):
			err = os.MkdirAll(full, 0o755)
		default:
			err = write(full, file.Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Replace writes a file so that a running collector never sees half of it.
func Replace(name string, data []byte) error {
	if err := os.WriteFile(name+"~", data, 0o644); err != nil {
		return err
	}
	return os.Rename(name+"~", name)
}

// create spares a new file the rename of [Replace]. It is for a tree that nobody reads yet.
func create(name string, data []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return Replace(name, data)
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Root returns a new directory that holds the text archives, one over another.
func Root(tb testing.TB, archives ...string) string {
	tb.Helper()
	dir := tb.TempDir()
	for _, archive := range archives {
		require.NoError(tb, unpack(dir, archive, create))
	}
	return dir
}

// Write adds a text archive to a root, replacing the files that it names.
func Write(tb testing.TB, root, archive string) {
	tb.Helper()
	require.NoError(tb, Unpack(root, archive))
}

// moduleRoot is found before any test can change the working directory.
var moduleRoot = findModuleRoot()

func findModuleRoot() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Testdata returns the path of a file under the project's testdata directory.
func Testdata(name string) string { return filepath.Join(moduleRoot, "testdata", name) }

// Archive returns testdata/machines/<name>.txtar.
func Archive(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(Testdata("machines/" + name + ".txtar"))
	require.NoError(tb, err)
	return string(data)
}

// Machine returns a Linux machine with its files under root, no programs, and
// only the variables given as KEY=value. Nothing of the real machine shows.
func Machine(root string, variables ...string) source.Machine {
	m := source.Local(root)
	m.OS, m.Arch = "linux", "amd64"
	m.Commands, m.Interfaces = Programs{}, nil
	m.Hostname = func() (string, error) { return "", errors.New("no host name") }
	m.IsCopy = false // its uptime follows from BootTime
	m.BootTime = func(time.Time) time.Time { return time.Unix(1_700_000_000, 0).UTC() }
	m.Getenv = func(key string) (string, bool) {
		for _, variable := range variables {
			if value, ok := strings.CutPrefix(variable, key+"="); ok {
				return value, true
			}
		}
		return "", false
	}
	return m
}

// Clock stops a machine's clock, and returns the function that moves it on.
func Clock(m *source.Machine) (advance func(time.Duration)) {
	var elapsed atomic.Int64
	m.Now = func() time.Time { return time.Unix(1_800_000_000, elapsed.Load()).UTC() }
	return func(d time.Duration) { elapsed.Add(int64(d)) }
}
