package diag

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is Linux's limit on the links in one path (path_resolution(7)).
const maxLinks = 40

// checkTrust returns an error if anyone but root and this user can change what an absolute path leads to.
// It checks each directory on the way, through every link.
func checkTrust(path string) error {
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		name := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(name)
		if err != nil {
			return err
		}
		if err := checkWriters(name, info); err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = name
			continue
		}
		target, err := os.Readlink(name)
		if links++; err != nil || links > maxLinks {
			return errors.Join(err, fmt.Errorf("the link %s cannot be followed", name))
		}
		rest = append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			at = "/"
		}
	}
	return nil
}

func checkWriters(name string, info fs.FileInfo) error {
	switch owner, mode := ownerOf(info), info.Mode(); {
	case owner != 0 && owner != os.Geteuid():
		return fmt.Errorf("%s belongs to uid %d, who could change it", name, owner)
	case mode&0o022 == 0, mode&fs.ModeSymlink != 0:
	// In a sticky directory only a file's owner can replace it. A ConfigMap's volume has mode 777, and is mounted read-only.
	case mode.IsDir() && (mode&fs.ModeSticky != 0 || isOnReadOnlyMount(name)):
	default:
		return fmt.Errorf("others than its owner can write to %s; run chmod go-w on it", name)
	}
	return nil
}
