// Package slurm finds the Slurm jobs that hold accelerators: from the cgroups of
// their processes, from the records of our prolog, and from the job files that a prolog writes for dcgm-exporter.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	// cgroupsKey is the setting of the look-up by cgroups and the prolog's records.
	cgroupsKey = "workloads.slurm"
	// privacyKey is the setting that stands in for Slurm's PrivateData.
	privacyKey = "workloads.private_jobs"
)

// Source finds jobs. Its two look-ups and the reading of slurm.conf run side by side,
// so that a dead file server costs nothing else.
type Source struct {
	keys    []string // the look-ups that are on, each under its setting
	lookups map[string]lookup
	users   map[string]*users
	gate    inflight.Gate

	root hostfs.FS
	// awaitsSlurm is set with slurm: auto, until the node shows Slurm.
	awaitsSlurm atomic.Bool

	privacy *Privacy
	// public is what the last reading of slurm.conf said.
	public bool
}

// lookup takes what it needs from the accelerators at once, since the read that
// it returns may outlive them.
type lookup interface {
	prepare(accelerators []model.Accelerator) (read func() (source.Report, error))
}

// New returns the source. It touches nothing.
func New(m source.Machine, cfg config.Config) *Source {
	s := &Source{lookups: map[string]lookup{}, users: map[string]*users{}, root: m.FS, privacy: NewPrivacy(m, cfg.Workloads)}
	add := func(key string, l lookup) {
		s.keys, s.lookups[key], s.users[key] = append(s.keys, key), l, &users{root: m.FS}
	}
	if cfg.Workloads.Slurm {
		add(cgroupsKey, newJobFinder(m.FS))
		s.awaitsSlurm.Store(cfg.Workloads.SlurmWherePresent)
	}
	if dir := cfg.Workloads.JobMappingDir; dir != "" && !m.Offline {
		add("workloads.job_mapping_dir", newJobFiles(m.FS, dir))
	}
	return s
}

// Enrich implements [source.Enricher].
func (s *Source) Enrich(ctx context.Context, accelerators []model.Accelerator) (source.Report, error) {
	keys := slices.Clone(s.keys)
	if !s.FindsJobs() {
		keys = slices.DeleteFunc(keys, func(key string) bool { return key == cgroupsKey })
	}
	if len(keys) == 0 {
		return source.Report{}, source.ErrAbsent
	}
	reads := map[string]func() (source.Report, error){privacyKey: func() (source.Report, error) { return s.readPrivacy(ctx), nil }}
	for _, key := range keys {
		read, public := s.lookups[key].prepare(accelerators), s.public
		reads[key] = func() (source.Report, error) {
			report, err := read()
			if !public {
				s.users[key].addTo(&report)
			}
			return report, err
		}
	}
	var report source.Report
	var failures []error
	for _, r := range inflight.Each(ctx, &s.gate, append(keys, privacyKey), func(key string) (source.Report, error) { return reads[key]() }) {
		report.Claims = append(report.Claims, r.Value.Claims...)
		report.WorkloadHosts = append(report.WorkloadHosts, r.Value.WorkloadHosts...)
		report.ProcessOwners = append(report.ProcessOwners, r.Value.ProcessOwners...)
		report.Problems = append(report.Problems, r.Value.Problems...)
		report.Warnings = append(report.Warnings, r.Value.Warnings...)
		report.Notes = append(report.Notes, r.Value.Notes...)
		report.MissingPrivileges = append(report.MissingPrivileges, r.Value.MissingPrivileges...)
		switch {
		case r.Key == privacyKey && r.Err == nil:
			s.public = r.Value.PrivateJobs.Is(false)
		case r.Key != privacyKey && r.Err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", r.Key, r.Err))
		}
	}
	report.PrivateJobs = model.Some(!s.public)
	if !s.public {
		withoutRecordNames(report.Problems)
	}
	return report, errors.Join(failures...)
}

func (s *Source) readPrivacy(ctx context.Context) source.Report {
	private, err := s.privacy.JobsArePrivate(ctx)
	report := source.Report{PrivateJobs: model.Some(private)}
	if err != nil {
		report.Warnings = []string{fmt.Sprintf("Slurm's jobs are kept private, since its PrivateData is not known: %v. Set %s", err, privacyKey)}
	}
	return report
}

// withoutRecordNames keeps the jobs' ids, by which the records are named, out of the log.
func withoutRecordNames(problems []source.Problem) {
	for i := range problems {
		if p := &problems[i]; path.Dir(p.Subject) == recordDir {
			p.Subject, p.Cause = recordDir, strings.ReplaceAll(p.Cause, p.Subject, "a job's record")
		}
	}
}

func claim(device, job string) model.Claim {
	return model.Claim{Device: device, Workload: model.Workload{SlurmJob: job}}
}
