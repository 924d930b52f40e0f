//go:build !(linux && cgo)

package worker

import (
	"errors"
	"os"
)

// Unavailable says why this process cannot start a worker, if it cannot.
func Unavailable() error { return errors.New("NVML needs a build for Linux with cgo") }

// PositionFile returns a file in memory, for a worker to announce its calls in.
func PositionFile() (*os.File, error) { return nil, Unavailable() }
