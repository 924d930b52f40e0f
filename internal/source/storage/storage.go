// Package storage reads the machine's disks and RAID arrays, and estimates how fast they can
// feed a job.
package storage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const maxDisks = 4096

// Source reads disks.
type Source struct {
	system source.Source
	cfg    config.Storage
	// wwids holds the volume behind each name in read_bandwidth, for when that path goes.
	wwids map[string]string
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	s := &Source{cfg: cfg.Storage, wwids: map[string]string{}, system: &sysfs{root: m.FS, now: m.Now, exclude: cfg.Storage.Exclude}}
	if m.OS == "darwin" {
		s.system = &diskutil{commands: m.Commands, exclude: cfg.Storage.Exclude}
	}
	return s
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	report, err := s.system.Read(ctx)
	for _, name := range slices.Sorted(maps.Keys(s.cfg.ReadBandwidth)) {
		i := slices.IndexFunc(report.Disks, func(d model.Disk) bool { return d.WWID != "" && d.WWID == s.wwids[name] })
		if i < 0 {
			i = slices.IndexFunc(report.Disks, func(d model.Disk) bool { return d.ID == name })
		}
		if i >= 0 {
			s.wwids[name] = report.Disks[i].WWID
			report.Disks[i].ReadBandwidth = model.Some(int64(s.cfg.ReadBandwidth[name]))
			report.Disks[i].Basis = model.BasisConfigured
		} else if err == nil {
			report.Notes = append(report.Notes, fmt.Sprintf("storage.read_bandwidth: there is no disk %q here", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.cfg.Datasets)) {
		// One that names its path is found among the file systems.
		if dataset := s.cfg.Datasets[name]; dataset.Path == "" {
			report.Datasets = append(report.Datasets, Dataset(name, int64(dataset.Size), report.Disks))
		}
	}
	return report, err
}
