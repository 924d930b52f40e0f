package slurm

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// The limits on one job file. Each job becomes a series.
const (
	maxJobs      = 1024
	maxJobLength = 128
)

// jobFiles reads a directory in dcgm-exporter's format. A file has a job on each
// line, and is named after NVML's index of a GPU, which is not its minor number:
// "2", or "2.7" for its GPU instance 7.
type jobFiles struct {
	dir func() (hostfs.FS, error)
}

func newJobFiles(dir string) *jobFiles {
	return &jobFiles{dir: sync.OnceValues(func() (hostfs.FS, error) {
		// Holding the directory itself open would miss its being made anew.
		return hostfs.AsWritten(dir)
	})}
}

func (j *jobFiles) prepare(accelerators []model.Accelerator) func() (source.Report, error) {
	devices := map[string]string{}
	for i := range accelerators {
		a := &accelerators[i]
		index, ok := a.Index.Get()
		if !ok || a.Vendor != "nvidia" {
			continue
		}
		devices[strconv.Itoa(index)] = a.ID
		for _, p := range a.Partitions {
			if instance, ok := p.Instance.Get(); ok {
				devices[fmt.Sprintf("%d.%d", index, instance)] = p.ID
			}
		}
	}
	return func() (source.Report, error) { return j.read(devices) }
}

// read opens only the files that devices has a device for.
func (j *jobFiles) read(devices map[string]string) (source.Report, error) {
	var report source.Report
	dir, err := j.dir()
	if err != nil {
		return report, err
	}
	names, err := dir.List(".")
	for _, name := range names {
		device, ok := devices[name]
		if !ok {
			continue
		}
		data, readErr := dir.Read(name)
		jobs, parseErr := parseJobs(data)
		// An epilog may have removed it since the listing.
		if err := errors.Join(readErr, parseErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
			report.Problem(path.Join(dir.Path(), name), err)
		}
		for _, job := range jobs {
			report.Claims = append(report.Claims, claim(device, job))
		}
	}
	return report, err
}

// parseJobs returns the jobs that it can use, also with an error.
func parseJobs(data []byte) (jobs []string, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' || r == 0 }) {
		switch job := strings.TrimSpace(line); {
		case job == "":
		case len(job) > maxJobLength:
			err = fmt.Errorf("a job id is longer than %d bytes", maxJobLength)
		case len(jobs) == maxJobs:
			return nil, fmt.Errorf("it lists more than %d jobs", maxJobs)
		default:
			jobs = append(jobs, job)
		}
	}
	return jobs, err
}
