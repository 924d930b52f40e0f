package rdma

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// files reads an adapter's files, and gathers what went wrong into one problem
// for each directory: firmware that refuses one counter refuses a dozen.
type files struct{ problems []source.Problem }

func (f *files) text(dir hostfs.FS, name string) string {
	text, err := dir.ReadText(name)
	f.failed(dir, name, err)
	return text
}

func (f *files) list(dir hostfs.FS, name string) []string {
	names, err := dir.List(name)
	f.failed(dir, name, err)
	return names
}

// failed ignores a file that is missing: drivers differ in what they have.
func (f *files) failed(dir hostfs.FS, name string, err error) {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	cause := name + ": " + err.Error()
	if i := slices.IndexFunc(f.problems, func(p source.Problem) bool { return p.Subject == dir.Path() }); i >= 0 {
		f.problems[i].Cause += "; " + cause
		return
	}
	f.problems = append(f.problems, source.Problem{Subject: dir.Path(), Cause: cause})
}
