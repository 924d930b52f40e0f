// Package hostfs reads a machine's files. Reads are capped in size, and stay
// under one root, where symbolic links resolve as in a chroot.
package hostfs

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// The limits on what is read.
const (
	MaxFileSize = 4 << 20
	MaxEntries  = 1 << 16
)

// ErrTooLarge marks a file or directory that is past its limit.
var ErrTooLarge = errors.New("larger than the limit")

// Tree is where the files come from: a directory, or memory. Names are clean
// and absolute, and errors are [io/fs.PathError] values. It must be
// comparable, since an [FS] may be a map's key.
type Tree interface {
	ReadFile(name string) ([]byte, error)
	ReadDir(name string) ([]string, error)
	// ReadLink returns a link's target as written.
	ReadLink(name string) (string, error)
	// Resolve follows every link in name, which must exist.
	Resolve(name string) (string, error)
	// HostPath returns the name by which this process can open the file, if it can.
	HostPath(name string) (string, bool)
}

// FS is a directory of a [Tree]. A name is relative to it, unless it is absolute.
type FS struct {
	tree Tree
	dir  string
}

// New returns the root of a tree.
func New(tree Tree) FS { return FS{tree: tree, dir: "/"} }

// Close closes the whole tree, if it is a [Dir].
func (f FS) Close() {
	if d, ok := f.tree.(*Dir); ok {
		d.Close()
	}
}

// Sub returns a directory below f. It need not exist. ".." is resolved lexically,
// so call [FS.Resolve] first to reach the parent of a link's target.
func (f FS) Sub(name string) FS { return FS{tree: f.tree, dir: f.join(name)} }

// Path returns the directory's name under the root.
func (f FS) Path() string { return f.dir }

// Read returns a file's bytes.
func (f FS) Read(name string) ([]byte, error) { return f.tree.ReadFile(f.join(name)) }

// ReadText returns a file's text up to the first NUL, without surrounding space.
func (f FS) ReadText(name string) (string, error) {
	data, err := f.Read(name)
	data, _, _ = bytes.Cut(data, []byte{0})
	return string(bytes.TrimSpace(data)), err
}

// Text is like ReadText, but returns "" for a file that cannot be read.
func (f FS) Text(name string) string {
	text, _ := f.ReadText(name)
	return text
}

// Int returns a file's decimal number.
func (f FS) Int(name string) model.Opt[int64] {
	v, err := strconv.ParseInt(f.Text(name), 10, 64)
	return model.When(v, err == nil)
}

// ParseCount returns a decimal number that is a part of a file's text. A negative one is unknown.
func ParseCount(text string) model.Opt[int64] {
	n, err := strconv.ParseInt(text, 10, 64)
	return model.When(n, err == nil && n >= 0)
}

// Hex returns a file's hexadecimal number, with or without 0x.
func (f FS) Hex(name string) model.Opt[uint64] {
	v, err := strconv.ParseUint(strings.TrimPrefix(f.Text(name), "0x"), 16, 64)
	return model.When(v, err == nil)
}

// Entries returns a directory's entries in the order in which they are stored.
func (f FS) Entries(name string) ([]string, error) { return f.tree.ReadDir(f.join(name)) }

// List returns a directory's entries in natural order: card2 before card10.
func (f FS) List(name string) ([]string, error) {
	names, err := f.Entries(name)
	slices.SortFunc(names, natural.Compare)
	return names, err
}

// Match returns the entries of a directory that match a [path.Match] pattern.
// A directory that cannot be read has none.
func (f FS) Match(dir, pattern string) []string {
	names, _ := f.List(dir)
	return slices.DeleteFunc(names, func(name string) bool {
		ok, _ := path.Match(pattern, name)
		return !ok
	})
}

// Exists reports whether name leads to something. It opens nothing.
func (f FS) Exists(name string) bool {
	_, err := f.tree.Resolve(f.join(name))
	return err == nil
}

// Resolve follows every link in name, and returns the target.
func (f FS) Resolve(name string) (FS, error) {
	resolved, err := f.tree.Resolve(f.join(name))
	if err != nil {
		return f.Sub(name), err
	}
	return FS{tree: f.tree, dir: resolved}, nil
}

// ReadLink returns a link's target as written.
func (f FS) ReadLink(name string) (string, error) { return f.tree.ReadLink(f.join(name)) }

// LinkName returns the last element of a link's target, such as a driver's name.
func (f FS) LinkName(name string) string {
	target, err := f.ReadLink(name)
	if err != nil {
		return ""
	}
	return path.Base(target)
}

// HostPath returns the name by which this process can open an existing file
// itself, for a library or a stream. A tree in memory has none.
func (f FS) HostPath(name string) (string, bool) { return f.tree.HostPath(f.join(name)) }

func (f FS) join(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	// Most names are one plain word, and Join would clean all of dir again.
	if name != "" && name[0] != '.' && len(f.dir) > 1 && !strings.Contains(name, "/") {
		return f.dir + "/" + name
	}
	return path.Join(f.dir, name)
}
