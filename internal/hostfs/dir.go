package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// Dir is a [Tree] under a directory of this machine.
type Dir struct {
	root string
	fast fastPath
}

// OpenDir returns the tree under root. A root that is missing gives a tree in
// which every file is missing.
func OpenDir(root string) *Dir {
	if abs, err := filepath.Abs(root); err == nil {
		root = abs
	}
	return &Dir{root: root, fast: newFastPath(root)}
}

// AsWritten opens a path from the configuration. It is not under the configured
// root, and a relative one starts at the working directory.
func AsWritten(name string) (FS, error) {
	absolute, err := filepath.Abs(name)
	return New(OpenDir("/")).Sub(filepath.ToSlash(absolute)), err
}

// Close frees the tree's descriptors. A read that is stuck frees its own when it returns.
// The tree can still be read, more slowly, and then keeps nothing open.
func (d *Dir) Close() { d.close() }

// ReadFile implements [Tree].
func (d *Dir) ReadFile(name string) ([]byte, error) {
	data, err := d.readFile(name)
	return data, pathError("read", name, err)
}

// ReadDir implements [Tree].
func (d *Dir) ReadDir(name string) ([]string, error) {
	names, err := d.readDir(name)
	if len(names) > MaxEntries {
		names, err = nil, ErrTooLarge
	}
	return names, pathError("list", name, err)
}

// ReadLink implements [Tree].
func (d *Dir) ReadLink(name string) (string, error) {
	target, err := d.readLink(path.Dir(name), path.Base(name))
	return filepath.ToSlash(target), pathError("readlink", name, err)
}

// Resolve implements [Tree].
func (d *Dir) Resolve(name string) (string, error) {
	switch exists, known := d.existsWithoutLinks(name).Get(); {
	case exists:
		return path.Clean(name), nil
	case known:
		return "", pathError("resolve", name, syscall.ENOENT)
	}
	full, err := d.join(name)
	if err == nil {
		_, err = os.Lstat(full)
	}
	if err != nil {
		return "", pathError("resolve", name, err)
	}
	return path.Join("/", filepath.ToSlash(strings.TrimPrefix(full, d.root))), nil
}

// HostPath implements [Tree].
func (d *Dir) HostPath(name string) (string, bool) {
	resolved, err := d.Resolve(name)
	if err != nil {
		return "", false
	}
	return filepath.Join(d.root, resolved), true
}

func (d *Dir) join(name string) (string, error) { return securejoin.SecureJoin(d.root, name) }

// pathError wraps err with the file's name relative to the root.
func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// WithoutPath returns an error's cause alone. It is for a message that names the file
// already, or in which a capture could not find the path to mask it.
func WithoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
