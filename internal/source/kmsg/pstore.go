package kmsg

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/signature"
)

const (
	pstoreDenied = "the last kernel panic (root, to read pstore)"
	// maxPstoreEntries is the most entries that are looked at in one of pstoreDirs.
	maxPstoreEntries = 4096
	// pstoreDepth is how deep systemd-pstore files its records.
	pstoreDepth = 2
)

var (
	// systemd-pstore moves the records from the first to the second, early in the next boot.
	pstoreDirs = []string{"/sys/fs/pstore", "/var/lib/systemd/pstore"}
	// A record holds lines as syslog(2) gives them. A panic has the priority 0, which no program can write.
	emergencyLine = regexp.MustCompile(`(?m)^<0>(?:\[[ \d.]+\])?(?:\[ *[TC]\d+\])? ?(.*)$`)
)

// pstoreSearch looks for the latest panic that still counts.
type pstoreSearch struct {
	now    time.Time
	budget int
	found  model.DriverError
	denied bool
}

// readPstore queues the latest panic. The records are of earlier boots, so it looks once.
func (s *Source) readPstore() {
	if s.pstoreRead {
		return
	}
	search := pstoreSearch{now: s.machine.Now()}
	for _, dir := range pstoreDirs {
		search.budget = maxPstoreEntries
		search.directory(s.machine.FS.Sub(dir), pstoreDepth)
	}
	s.pstoreRead, s.pstoreDenied = true, search.denied
	if search.found.Kind != "" {
		s.machine.Errors.Add(search.found)
	}
}

func (p *pstoreSearch) directory(dir hostfs.FS, depth int) {
	names, err := dir.List(".")
	p.denied = p.denied || errors.Is(err, fs.ErrPermission)
	// The names hold the time, so the newest come last.
	for i := len(names) - 1; i >= 0 && p.budget > 0; i-- {
		p.budget--
		switch name := names[i]; {
		case strings.HasPrefix(name, "dmesg-"):
			p.record(dir, name)
		case depth > 0 && strings.Trim(name, "0123456789") == "":
			p.directory(dir.Sub(name), depth-1)
		}
	}
}

// record goes by the file's time, which is the panic's (pstore_mkfile in fs/pstore/inode.c) or the next boot's.
func (p *pstoreSearch) record(dir hostfs.FS, name string) {
	path, _ := dir.HostPath(name)
	info, err := os.Stat(path)
	if err != nil || !info.ModTime().After(p.found.Time) || signature.Lookup(signature.Panic).Expired(info.ModTime(), p.now) {
		return
	}
	data, err := dir.Read(name)
	p.denied = p.denied || errors.Is(err, fs.ErrPermission)
	for _, groups := range emergencyLine.FindAllSubmatch(data, -1) {
		if line, ok := signature.Match(groups[1]); ok && line.Name == signature.Panic {
			p.found = model.DriverError{
				Time: info.ModTime(), Kind: model.KernelMessage, Text: firstLine(groups[1]), Source: sourceName, Match: model.Match{Signature: line.Name},
			}
			return
		}
	}
}
