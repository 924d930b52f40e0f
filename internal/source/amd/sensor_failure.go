package amd

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// sensorFailure returns the reason why an awake GPU gave no load, power or temperature.
// It is nil if the GPU has no such sensors, like some virtual functions. The driver
// creates only the files that a chip supports (pm/amdgpu_pm.c), so one failed read is enough.
func (g *gpu) sensorFailure() error {
	files := []hostfs.FS{g.Dir.Sub("gpu_busy_percent"), g.thermal.Sub("power1_average"), g.thermal.Sub("power1_input")}
	for _, name := range g.thermal.Match(".", "temp[0-9]_input") {
		files = append(files, g.thermal.Sub(name))
	}
	var failure error
	for _, file := range files {
		text, err := file.ReadText(".")
		switch name := path.Base(file.Path()); {
		case text != "":
			return nil
		case unsupported(err):
		// EACCES comes from a security policy. The driver returns EPERM for a GPU in reset (pm/amdgpu_pm.c).
		case errors.Is(err, syscall.EACCES), source.OutOfResources(err):
			return err
		case failure != nil:
		case err == nil:
			failure = fmt.Errorf("none of its sensors answers: %s is empty", name)
		default:
			// Do not wrap the error, or EPERM would be reported as a missing privilege.
			failure = errors.New("none of its sensors answers: " + err.Error())
		}
	}
	return failure
}

func unsupported(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported)
}
