package store

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/boot"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

const (
	// requestInfix joins the name of a state file and a request's id. draftInfix marks one that is still being written.
	requestInfix, draftInfix = ".request.", ".draft."
	maxRequestSize           = 1 << 20
	// abandonedAfter is the age from which a draft cannot belong to a running command.
	abandonedAfter = time.Hour
)

// errBadRequest marks a request that no later try can carry out.
var errBadRequest = errors.New("the request is dropped")

// NewRequest returns a request that is made now, by the user who runs this process.
func NewRequest(kind model.RequestKind) model.Request {
	now := time.Now()
	return model.Request{Kind: kind, User: userName(), Time: now.Round(0), BootID: boot.ID(), BootTime: boot.Time(now)}
}

func userName() string {
	if name := os.Getenv("SUDO_USER"); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}

// RequestClear asks the file's collector to clear a device.
func (f File) RequestClear(id string) error {
	request := NewRequest(model.RequestClear)
	request.Device.ID = id
	return f.Submit(request)
}

// Submit leaves a request, which the file's collector carries out at its next scrape, after those that already wait.
func (f File) Submit(request model.Request) error {
	stored := schema.Encode[schema.Request](&request)
	stored.Header = schema.RequestHeader
	data, err := json.Marshal(&stored)
	if err != nil {
		return err
	}
	if len(data) > maxRequestSize {
		return fmt.Errorf("the request passes the limit of %d MiB", maxRequestSize>>20)
	}
	f.removeAbandonedDrafts()
	// The collector's user can write to the directory, so root must follow no link in it. atomicwriter would, when it sets the mode.
	draft, err := os.CreateTemp(filepath.Dir(string(f)), filepath.Base(string(f))+draftInfix+"*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Chmod(schema.PublicFile), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), string(f)+requestInfix+f.nextRequestID()); err != nil {
		return err
	}
	// A power cut must not take back a request that the command has confirmed. Not every system can sync a directory.
	if directory, err := os.Open(filepath.Dir(string(f))); err == nil {
		_ = errors.Join(directory.Sync(), directory.Close())
	}
	return nil
}

func (f File) removeAbandonedDrafts() {
	for _, suffix := range siblings(string(f) + draftInfix) {
		name := string(f) + draftInfix + suffix
		if info, err := os.Lstat(name); err == nil && time.Since(info.ModTime()).Abs() > abandonedAfter {
			_ = os.Remove(name)
		}
	}
}

// nextRequestID numbers a request after those that wait. It uses no clock, which can be set back.
// The numbers restart when none waits, so a random part keeps an id from being used twice.
func (f File) nextRequestID() string {
	var last uint64
	for _, id := range siblings(string(f) + requestInfix) {
		count, _, _ := strings.Cut(id, "-")
		if n, err := strconv.ParseUint(count, 10, 32); err == nil {
			last = max(last, n)
		}
	}
	return fmt.Sprintf("%010d-%s", last+1, rand.Text())
}

// requestIDs lists the requests beside the file, oldest first. Some may have been carried out: see [State.DoneRequests].
func (f File) requestIDs() (ids []string) {
	for _, infix := range []string{releasedClearInfix, requestInfix} {
		for _, suffix := range siblings(string(f) + infix) {
			ids = append(ids, infix+suffix)
		}
	}
	return ids
}

// readRequest returns one request. After an error that is no [errBadRequest], a later try may succeed.
func (f File) readRequest(id string) (model.Request, error) {
	if request, found := releasedClear(id); found {
		return request, nil
	}
	name := string(f) + id
	info, err := os.Lstat(name)
	if err != nil {
		return model.Request{}, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxRequestSize {
		return model.Request{}, fmt.Errorf("%s is not a plain file of at most %d MiB; %w", name, maxRequestSize>>20, errBadRequest)
	}
	stored, err := readStorable[schema.Request](name, schema.RequestHeader)
	if _, failedRead := errors.AsType[*fs.PathError](err); failedRead {
		return model.Request{}, err
	}
	request := schema.Decode[model.Request](&stored)
	if !slices.Contains(model.RequestKinds, request.Kind) {
		return model.Request{}, fmt.Errorf("%w; %w", cmp.Or(err, fmt.Errorf("%s asks for %q, which this release does not know", name, request.Kind)), errBadRequest)
	}
	request.ID = id
	return request, nil
}

// RemoveRequest removes a request whose outcome is stored.
func (f File) RemoveRequest(id string) error { return os.Remove(string(f) + id) }

// Inbox is what waits beside a state file.
type Inbox struct {
	// Requests are still to be carried out, in this order.
	Requests []model.Request
	// Done is what the state's DoneRequests becomes once the requests are carried out.
	Done []string
	// Errs has an error for each request that cannot be read.
	Errs []error
}

// Inbox reads the requests that are not among those done.
func (f File) Inbox(done []string) (inbox Inbox) {
	for _, id := range f.requestIDs() {
		if slices.Contains(done, id) {
			inbox.Done = append(inbox.Done, id)
			continue
		}
		switch request, err := f.readRequest(id); {
		case err == nil:
			inbox.Requests, inbox.Done = append(inbox.Requests, request), append(inbox.Done, id)
		case errors.Is(err, errBadRequest):
			inbox.Errs, inbox.Done = append(inbox.Errs, err), append(inbox.Done, id)
		// The collector may have removed it since it was listed.
		case !errors.Is(err, fs.ErrNotExist):
			inbox.Errs = append(inbox.Errs, err)
		}
	}
	return inbox
}

// Take notes that the requests of an inbox are done, and returns them with their times on the state's clock.
func (s *State) Take(inbox Inbox) (requests []model.Request) {
	s.DoneRequests = inbox.Done
	for _, request := range inbox.Requests {
		if s.IsOfBoot(request.BootID) {
			request = boot.Shifted(request, boot.Step(request.BootTime, s.BootTime))
		}
		requests = append(requests, request)
	}
	return requests
}
