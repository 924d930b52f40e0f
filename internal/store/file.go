package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

// header opens the state file. A new field needs no new version.
var header = schema.Header{Format: "hwaccel-state", Version: 1}

// contents is the state file. The json tags below [State] are its format, so none may change once released.
type contents struct {
	schema.Header
	State
	// Usage has the form that the status file gives it.
	Usage schema.Usage `json:"usage,omitzero"`
}

// File is where one receiver's state is stored.
type File string

// FileIn returns the state file of a receiver. Each has its own, so several may share a directory.
func FileIn(directory, receiverID string) File {
	return File(filepath.Join(directory, url.PathEscape(receiverID)+".json"))
}

// Load returns the stored state, which is empty if there is no file.
func (f File) Load() (State, error) {
	stored, err := readStorable[contents](string(f), header)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return State{}, nil
	case err != nil:
		return State{}, err
	}
	stored.State.Usage = schema.Decode[model.Usage](&stored.Usage)
	return stored.State, nil
}

// readStorable refuses content that would make every later Save fail. Go reads times that it does not write, as in the zone +24:00.
func readStorable[T any](name string, want schema.Header) (T, error) {
	content, err := schema.ReadFile[T](name, want)
	if err != nil {
		return content, err
	}
	if _, err := json.Marshal(&content); err != nil {
		return *new(T), fmt.Errorf("%s is damaged: %w", name, err)
	}
	return content, nil
}

// RemoveLeftovers removes the temporary files of writes that a crash cut short.
func (f File) RemoveLeftovers() { schema.RemoveLeftovers(string(f)) }

// siblings returns the rest of each file name that starts with a path.
func siblings(prefix string) (suffixes []string) {
	entries, _ := os.ReadDir(filepath.Dir(prefix)) // Save reports a directory that cannot be used
	for _, entry := range entries {
		if suffix, ok := strings.CutPrefix(entry.Name(), filepath.Base(prefix)); ok {
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

// SetAside moves a file that could not be loaded out of the way of the next Save.
func (f File) SetAside() error { return os.Rename(string(f), string(f)+".unreadable") }

// Save replaces the file. A crash at any moment leaves the old state or the new.
func (f File) Save(s State) error {
	stored := contents{header, s, schema.Encode[schema.Usage](&s.Usage)}
	mode := schema.PublicFile
	if s.Usage.Private {
		mode = schema.PrivateFile
	}
	if err := schema.WriteFileAs(string(f), &stored, mode); err != nil {
		return fmt.Errorf("the state is not stored, so a restart forgets it: %w", err)
	}
	return nil
}
