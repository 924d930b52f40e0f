package history

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/schema"
)

const (
	// maxWaiting is how many scrapes wait for a disk that hangs, and maxUnwritten how many bytes for one that fails.
	maxWaiting, maxUnwritten = 360, 1 << 20
	// settledAfter is the uptime from which the clock is trusted to expire records. It may be years off at boot.
	settledAfter = time.Hour
)

// Log turns a collector's scrapes into its history. Only Flush touches the disk. A nil Log keeps nothing.
type Log struct {
	mu      sync.Mutex
	added   []Record
	waiting []Observation

	// flushing guards the rest, and may be held for as long as the disk hangs.
	flushing sync.Mutex
	file     File
	limit    int
	recorder *recorder
	// unwritten holds the lines that wait for the file, and drafted the records of a log without one.
	unwritten []byte
	drafted   []Record
	// oldest is the time of the oldest record that may expire.
	oldest time.Time
}

// NewLog returns the writer of a file.
func NewLog(file File) *Log { return &Log{file: file, limit: maxSize} }

// NewDraft returns a log that goes on from records, and stores nothing. See [Log.Drafted].
func NewDraft(stored []Record) *Log {
	l := &Log{recorder: newRecorder()}
	for i := range stored {
		l.recorder.note(&stored[i])
	}
	return l
}

// Drafted returns what a collector would have added to a draft's records.
func (l *Log) Drafted() []Record {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	_ = l.flush() // a draft has no file to fail
	return l.drafted
}

// Add stores records, such as those of tests, with the next observation. Of a Device, the id is enough.
// A record that is stored already, with the same time, is left out.
func (l *Log) Add(records ...Record) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.added = append(l.added, records...)
}

// Queue takes a scrape for the next Flush.
func (l *Log) Queue(o Observation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	o.happened, l.added = append(o.happened, l.added...), nil
	if len(l.waiting) >= maxWaiting {
		// The next scrape shows the same faults, but no error or request again.
		quiet := slices.IndexFunc(l.waiting, func(o Observation) bool { return len(o.happened) == 0 })
		if quiet < 0 {
			quiet = len(l.waiting) - 1
		}
		l.waiting = slices.Delete(l.waiting, quiet, quiet+1)
	}
	l.waiting = append(l.waiting, o)
}

// Flush stores what the queued scrapes add. What it cannot write waits for the next call.
func (l *Log) Flush() error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	if err := l.flush(); err != nil {
		return fmt.Errorf("the history is not stored: %w", err)
	}
	return nil
}

func (l *Log) flush() error {
	if l.recorder == nil {
		if err := l.resume(); err != nil {
			return err
		}
	}
	l.mu.Lock()
	waiting := l.waiting
	l.waiting = nil
	l.mu.Unlock()
	if len(waiting) == 0 {
		return nil
	}
	var records []Record
	for i := range waiting {
		records = append(records, l.recorder.record(&waiting[i])...)
	}
	if l.file == "" {
		l.drafted = append(l.drafted, records...)
		return nil
	}
	for i := range records {
		// Only a time beyond the year 9999 has no JSON.
		if line, err := encode(&records[i]); err == nil {
			l.unwritten = append(l.unwritten, line...)
			l.noteAge(records[i].Time)
		}
	}
	err := l.write(&waiting[len(waiting)-1])
	if len(l.unwritten) > maxUnwritten {
		l.unwritten = compact(l.unwritten, time.Time{}, maxUnwritten/2)
	}
	return err
}

func (l *Log) resume() error {
	schema.RemoveLeftovers(string(l.file))
	data, err := l.file.bytes()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.recorder = newRecorder()
	for piece := range pieces(data) {
		if r, _, err := decode(piece); err == nil {
			l.recorder.note(&r)
			l.noteAge(r.Time)
		}
	}
	return nil
}

func (l *Log) noteAge(at time.Time) {
	if l.oldest.IsZero() || at.Before(l.oldest) {
		l.oldest = at
	}
}

func (l *Log) write(last *Observation) error {
	var cutoff time.Time
	if last.time.Sub(last.bootTime) >= settledAfter {
		cutoff = last.time.Add(-Retention)
	}
	// The file is rewritten for its age at most once a day.
	expired := !l.oldest.IsZero() && l.oldest.Add(day).Before(cutoff)
	var err error
	if len(l.unwritten) > 0 {
		if err = l.file.add(l.unwritten, l.limit); err == nil {
			l.unwritten = nil
		}
	}
	if errors.Is(err, errFull) || err == nil && expired {
		return l.rewrite(cutoff)
	}
	return err
}

func (l *Log) rewrite(cutoff time.Time) error {
	data, err := l.file.bytes()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.file.replace(compact(append(data, l.unwritten...), cutoff, l.limit/2)); err != nil {
		return err
	}
	l.unwritten = nil
	if l.oldest.Before(cutoff) {
		l.oldest = cutoff
	}
	return nil
}
