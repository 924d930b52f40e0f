package capture

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// The limits on a capture. Together they bound the memory that reading one takes.
const (
	MaxSize    = 32 << 20 // bytes, before and after unpacking
	maxValues  = 1 << 20  // JSON keys and values in all
	maxList    = 4096     // items in one JSON array
	maxDepth   = 32
	maxRounds  = 4
	maxDevices = 1024 // accelerators, ports or NUMA nodes in a round's reports
	maxPath    = 1024
)

var (
	errTooLarge  = fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	errTruncated = errors.New("it is cut short")
	errForeign   = errors.New("it is not a capture written by hwaccel")
)

// Write writes the capture as gzipped JSON. It refuses one that [Read] would.
func (c *Capture) Write(w io.Writer) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(c); err != nil {
		return err
	}
	escaped := text.EscapeJSON(data.Bytes())
	if _, err := decode(escaped); err != nil {
		return fmt.Errorf("the capture could not be replayed: %w", err)
	}
	zipped := gzip.NewWriter(w)
	_, err := zipped.Write(escaped)
	return cmp.Or(err, zipped.Close())
}

// Read reads a capture, gzipped or not. The input is not trusted: nothing is
// written to disk, and one that is damaged or past a limit is refused.
func Read(r io.Reader) (*Capture, error) {
	raw := &io.LimitedReader{R: r, N: MaxSize + 1}
	data, err := unpack(bufio.NewReader(raw))
	switch {
	case raw.N == 0:
		return nil, errTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errTruncated
	case err != nil:
		return nil, err
	}
	return decode(data)
}

func unpack(r *bufio.Reader) ([]byte, error) {
	if magic, _ := r.Peek(2); string(magic) != "\x1f\x8b" {
		return io.ReadAll(r)
	}
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(zipped, MaxSize+1))
}

func decode(data []byte) (*Capture, error) {
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil, errForeign
	}
	if err := checkShape(data); err != nil {
		return nil, err
	}
	// The version comes first: a later one may give the other fields other types.
	var h header
	if err := json.Unmarshal(data, &h); err != nil || h.Format != formatName {
		return nil, errForeign
	}
	if h.Version < 1 || h.Version > formatVersion {
		return nil, fmt.Errorf("its format is version %d, and this release reads up to version %d", h.Version, formatVersion)
	}
	c := &Capture{}
	if err := json.Unmarshal(data, c); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if len(c.Rounds) < 1 || len(c.Rounds) > maxRounds {
		return nil, fmt.Errorf("it has %d rounds, and must have 1 to %d", len(c.Rounds), maxRounds)
	}
	for _, r := range c.Rounds {
		if r == nil {
			return nil, errors.New("it has an empty round")
		}
		if err := cmp.Or(r.checkFiles(), r.checkReports()); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// checkShape runs before decoding, where two bytes of JSON can cost a whole struct.
func checkShape(data []byte) error {
	type container struct {
		list  bool
		items int
	}
	open := []container{{}}
	decoder := json.NewDecoder(bytes.NewReader(data))
	for range maxValues {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errTruncated
		}
		if err != nil {
			return fmt.Errorf("it is damaged: %w", err)
		}
		delimiter, _ := token.(json.Delim)
		if delimiter == ']' || delimiter == '}' {
			open = open[:len(open)-1]
			if len(open) == 1 {
				return nil
			}
			continue
		}
		inner := &open[len(open)-1]
		if inner.items++; inner.list && inner.items > maxList {
			return fmt.Errorf("it has a list longer than the limit of %d", maxList)
		}
		if delimiter != 0 {
			open = append(open, container{list: delimiter == '['})
		}
		if len(open) > maxDepth {
			return fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
		}
	}
	return fmt.Errorf("it has more than the limit of %d values", maxValues)
}

func (r *round) checkFiles() error {
	for name, f := range r.Files {
		_, hasParent := r.Files[path.Dir(name)]
		switch {
		case len(name) > maxPath || len(f.Link) > maxPath:
			return fmt.Errorf("the path or link %.80q is longer than the limit of %d bytes", name, maxPath)
		case name == "/" || !path.IsAbs(name) || path.Clean(name) != name || strings.ContainsRune(name, 0):
			return fmt.Errorf("the path %.80q is not a plain path under the root", name)
		case !hasParent && path.Dir(name) != "/":
			return fmt.Errorf("the directory of %.80q is missing", name)
		case f.size() > hostfs.MaxFileSize:
			return fmt.Errorf("the file %.80q is larger than the limit of %d MiB", name, hostfs.MaxFileSize>>20)
		}
	}
	return nil
}

func (r *round) checkReports() error {
	var accelerators, ports, nodes int
	for name, recorded := range r.Reports {
		decoded, err := recorded.decode()
		if err != nil {
			return fmt.Errorf("the report of %.80q is damaged: %w", name, err)
		}
		accelerators += len(decoded.Accelerators) + len(decoded.Unmonitored)
		ports += len(decoded.Ports)
		nodes += len(decoded.NUMANodes)
		if max(accelerators, ports, nodes) > maxDevices {
			return fmt.Errorf("it has more than the limit of %d devices of one kind", maxDevices)
		}
	}
	return nil
}
