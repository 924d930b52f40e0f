// Package capture records what the sources read on one machine, and plays it
// back on another. docs/command.md outlines the format.
package capture

import (
	"encoding/json"
	"errors"
	"io/fs"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Every later release reads every earlier version. A new field needs no new
// version, since readers pass over fields that they do not know.
const (
	formatName    = "hwaccel-capture"
	formatVersion = 1
)

// Capture is all that the sources saw of one machine.
type Capture struct {
	header
	Release       string   `json:"release"` // of the command that wrote it
	Masked        bool     `json:"masked"`
	OS            string   `json:"os"`
	Arch          string   `json:"arch"`
	IsProcessRoot bool     `json:"own_root"`
	Settings      settings `json:"settings"`
	// NCCLTopology is the text of the file that topology.nccl_file named.
	NCCLTopology string            `json:"nccl_topology,omitempty"`
	Variables    map[string]string `json:"variables,omitempty"`
	// Rounds holds one survey each. A rate takes two.
	Rounds []*round `json:"rounds"`
}

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// settings are those that decided what was read.
type settings struct {
	DisabledSources     []string `json:"disabled_sources,omitempty"`
	HonorVisibleDevices bool     `json:"honor_visible_devices"`
	RDMAExclude         []string `json:"rdma_exclude,omitempty"`
	StorageExclude      []string `json:"storage_exclude,omitempty"`
	// NVIDIA is nil in a capture that has only NVIDIA's reports, and not its answers.
	NVIDIA *nvidiaSettings `json:"nvidia,omitempty"`
}

type round struct {
	Time     time.Time          `json:"time"`
	Files    map[string]file    `json:"files,omitempty"`    // by real path
	Programs map[string]program `json:"programs,omitempty"` // by command line
	Reports  map[string]report  `json:"reports,omitempty"`  // by source
	// NVML has the calls for each GPU in their order, by its index, and those for none under -1.
	NVML map[int][]call `json:"nvml,omitempty"`
}

// file is a name in the tree. With no field set it is a directory, or something
// that was listed and never opened.
type file struct {
	content
	Link  string   `json:"link,omitempty"`
	Error *failure `json:"error,omitempty"`
}

type program struct {
	content
	Error *failure `json:"error,omitempty"`
}

type report struct {
	// Report is a [schema.Report]. It stays encoded, since the survey changes its copy.
	Report json.RawMessage `json:"report,omitempty"`
	Error  *failure        `json:"error,omitempty"`
}

// sourceOutput is a source's report, and the driver errors that it saw meanwhile.
type sourceOutput struct {
	source.Report
	DriverErrors []model.DriverError
}

func (o *sourceOutput) encode() ([]byte, error) {
	return json.Marshal(schema.NewReport(&o.Report, o.DriverErrors))
}

func (r report) decode() (output sourceOutput, err error) {
	var stored schema.Report
	if len(r.Report) > 0 {
		err = json.Unmarshal(r.Report, &stored)
	}
	output.Report, output.DriverErrors = stored.Decode()
	return output, err
}

// content is text wherever it can be, so that its owner can see what they share.
type content struct {
	Text   *string `json:"text,omitempty"`
	Base64 []byte  `json:"base64,omitempty"`
}

func contentOf(data []byte) content {
	if utf8.Valid(data) {
		return content{Text: new(string(data))}
	}
	return content{Base64: append([]byte(nil), data...)}
}

func (c content) present() bool { return c.Text != nil || c.Base64 != nil }

func (c content) size() int {
	if c.Text != nil {
		return len(*c.Text)
	}
	return len(c.Base64)
}

func (c content) bytes() []byte {
	if c.Text != nil {
		return []byte(*c.Text)
	}
	return append([]byte(nil), c.Base64...)
}

// failure is an error, with as much of its identity as a source may ask for.
type failure struct {
	Text     string `json:"text"`
	Kind     string `json:"kind,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
	Printed  string `json:"printed,omitempty"`
}

// hung marks a call that had not returned when its round ended.
var hung = failure{Text: inflight.ErrLate.Error(), Kind: "hung"}

// kinds holds the errors that sources tell apart, the more exact ones first.
var kinds = []struct {
	name string
	err  error
}{
	{"stuck", inflight.ErrStuck},
	{"late", inflight.ErrLate},
	{"absent", source.ErrAbsent},
	{"not_installed", command.ErrNotFound},
	{"output_too_large", command.ErrTooLarge},
	{"too_large", hostfs.ErrTooLarge},
	{"EPERM", syscall.EPERM},
	{"EACCES", syscall.EACCES},
	{"EAGAIN", syscall.EAGAIN},
	{"EBUSY", syscall.EBUSY},
	{"EINVAL", syscall.EINVAL},
	{"EIO", syscall.EIO},
	{"ENODATA", syscall.ENODATA},
	{"ENODEV", syscall.ENODEV},
	{"ENXIO", syscall.ENXIO},
	{"EOPNOTSUPP", syscall.EOPNOTSUPP},
	{"ETIMEDOUT", syscall.ETIMEDOUT},
	{"unsupported", errors.ErrUnsupported},
	{"denied", fs.ErrPermission},
	{hung.Kind, inflight.ErrLate},
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Text: err.Error()}
	if exit, ok := errors.AsType[*command.ExitError](err); ok {
		f.ExitCode, f.Printed = exit.Code, exit.Printed
	}
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			f.Kind = kind.name
			break
		}
	}
	return f
}

func (f *failure) hung() bool { return f != nil && f.Kind == hung.Kind }

// err is nil for a nil failure.
func (f *failure) err() error {
	if f == nil {
		return nil
	}
	return f
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Unwrap() error {
	if f.ExitCode != 0 {
		return &command.ExitError{Code: f.ExitCode, Printed: f.Printed}
	}
	for _, kind := range kinds {
		if kind.name == f.Kind {
			return kind.err
		}
	}
	return nil
}
