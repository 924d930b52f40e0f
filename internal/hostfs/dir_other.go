//go:build !linux

package hostfs

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

type fastPath struct{}

func newFastPath(string) fastPath { return fastPath{} }

func (*Dir) close() {}

func (*Dir) existsWithoutLinks(string) model.Opt[bool] { return model.Opt[bool]{} }

func (d *Dir) open(name string) (*os.File, error) {
	full, err := d.join(name)
	if err != nil {
		return nil, err
	}
	return os.Open(full)
}

func (d *Dir) readFile(name string) ([]byte, error) {
	file, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, ErrTooLarge
	}
	return data, err
}

func (d *Dir) readLink(dir, name string) (string, error) {
	parent, err := d.join(dir)
	if err != nil {
		return "", err
	}
	return os.Readlink(filepath.Join(parent, name))
}

func (d *Dir) readDir(name string) ([]string, error) {
	dir, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(MaxEntries + 1)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}
