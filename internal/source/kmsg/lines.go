package kmsg

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// maxRecord is the kernel's limit. It refuses a read that could not hold a record.
const maxRecord = 8192

var (
	errDrained = errors.New("no more records for now")
	errOverrun = errors.New("the kernel overwrote records before they were read, so errors may be missing")
)

// device is an open log. Read never blocks, and gives errDrained and errOverrun.
type device interface {
	io.ReadCloser
	// uptime is the time now, on the clock that stamps the records.
	uptime(root hostfs.FS) model.Opt[time.Duration]
	// replaced reports whether its name now leads to another file.
	replaced() bool
}

// lines splits a log into lines. The kernel hands over a record at a time, but
// a plain file may end in the middle of one.
type lines struct {
	device
	buffer   [2 * maxRecord]byte
	pending  []byte // part of buffer
	overlong bool   // pending is the tail of a line that was cut off
}

// next returns a line, which lasts until the next call. It is empty when a read
// brought no whole line, so that every call is bounded.
func (l *lines) next() ([]byte, error) {
	if bytes.IndexByte(l.pending, '\n') < 0 {
		if len(l.pending) > maxRecord {
			l.pending, l.overlong = nil, true
		}
		kept := copy(l.buffer[:], l.pending)
		n, err := l.Read(l.buffer[kept:])
		l.pending = l.buffer[:kept+n]
		if err != nil {
			return nil, err
		}
	}
	line, rest, whole := bytes.Cut(l.pending, []byte{'\n'})
	if !whole {
		return nil, nil
	}
	if l.overlong {
		line = nil
	}
	l.pending, l.overlong = rest, false
	return line, nil
}
