package capture

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
)

const maxLinks = 40 // as the kernel

// follow resolves a name as in a chroot. look gives the target of a link, and ""
// for anything else that exists. On an error the path is resolved up to there.
func follow(name string, look func(name string) (string, error)) (string, error) {
	here, rest := "/", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(here, part)
		if part == "" || part == "." || part == ".." {
			here = next
			continue
		}
		target, err := look(next)
		switch {
		case err != nil:
			return path.Join(next, rest), err
		case target == "":
			here = next
			continue
		case path.IsAbs(target):
			here = "/"
		}
		if links++; links > maxLinks {
			return next, syscall.ELOOP
		}
		rest = target + "/" + rest
	}
	return here, nil
}

// tree is the [hostfs.Tree] of one round.
type tree struct {
	files    map[string]file
	children map[string][]string
	budget   *budget
	// closed ends the reads that hang because they hung when recorded.
	closed <-chan struct{}
}

func newTree(files map[string]file, budget *budget, closed <-chan struct{}) *tree {
	t := &tree{files: files, children: map[string][]string{}, budget: budget, closed: closed}
	for name := range files {
		t.children[path.Dir(name)] = append(t.children[path.Dir(name)], path.Base(name))
	}
	return t
}

func (t *tree) look(name string) (string, error) {
	f, ok := t.files[name]
	if !t.budget.spend(lookupCost+len(name)+len(f.Link)*linkByteCost) || !ok {
		return "", syscall.ENOENT
	}
	return f.Link, nil
}

func (t *tree) open(name string) (string, error) {
	resolved, err := follow(name, t.look)
	if err != nil {
		return "", err
	}
	failed := t.files[resolved].Error
	if failed.hung() {
		<-t.closed
	}
	return resolved, failed.err()
}

func (t *tree) ReadFile(name string) ([]byte, error) {
	resolved, err := t.open(name)
	f := t.files[resolved]
	switch {
	case err != nil:
	case !f.present():
		err = syscall.ENOENT
	case !t.budget.spend(f.size()):
		err = syscall.ENOENT
	default:
		return f.bytes(), nil
	}
	return nil, pathError("read", name, err)
}

func (t *tree) ReadDir(name string) ([]string, error) {
	resolved, err := t.open(name)
	if err == nil && len(t.children[resolved]) > hostfs.MaxEntries {
		err = hostfs.ErrTooLarge
	}
	if err == nil && !t.budget.spend(entryCost*len(t.children[resolved])) {
		err = syscall.ENOENT
	}
	if err != nil {
		return nil, pathError("list", name, err)
	}
	return slices.Clone(t.children[resolved]), nil
}

func (t *tree) ReadLink(name string) (string, error) {
	var target string
	parent, err := follow(path.Dir(name), t.look)
	if err == nil {
		target, err = t.look(path.Join(parent, path.Base(name)))
	}
	if err == nil && target == "" {
		err = syscall.EINVAL
	}
	return target, pathError("readlink", name, err)
}

func (t *tree) Resolve(name string) (string, error) {
	resolved, err := follow(name, t.look)
	if err != nil {
		return "", pathError("resolve", name, err)
	}
	return resolved, nil
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
