package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// noDisk matches block devices in memory, stacked on other disks, or with
// removable media; the paths to an NVMe namespace; and an eMMC's boot areas.
var noDisk = regexp.MustCompile(`^((loop|ram|zram|nullb|dm-|md|md_d|bcache|drbd|zd|sr|fd|mtdblock)\d|md_|nvme\d+c\d|mmcblk\d+(boot|rpmb|gp))`)

// sysfs reads Linux's disks.
type sysfs struct {
	root    hostfs.FS
	exclude config.Patterns
	now     func() time.Time
	gate    inflight.Gate
	entries map[string]*disk // nil for an entry that is no disk of ours
	arrays  []string
	volumes volumes
}

func (s *sysfs) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	names, err := s.list()
	if err != nil {
		return report, err
	}
	disks, now := s.entries, s.now()
	// Side by side, since a read that is stuck takes all the time that is left.
	var raid source.Report
	var arrays sync.WaitGroup
	arrays.Go(func() { s.readArrays(ctx, &raid) })
	report.Disks = make([]model.Disk, 0, len(names))
	for _, r := range inflight.Each(ctx, &s.gate, names, func(name string) (reading, error) {
		return disks[name].read(now), nil
	}) {
		found := r.Value
		if r.Err != nil {
			found = disks[r.Key].lastOutline()
			report.Unreachable(&found.Condition, r.Key, r.Err)
		}
		report.Problems = append(report.Problems, found.problems...)
		if found.wearDenied {
			report.MissingPrivileges = []string{wearPrivilege}
		}
		found.PCI.Path = slices.Clone(found.PCI.Path)
		if !found.Size.Is(0) { // an empty slot, or a device that is not connected
			report.Disks = append(report.Disks, found.Disk)
		}
	}
	report.Disks = s.volumes.merge(report.Disks)
	arrays.Wait()
	report.Arrays, report.Problems = raid.Arrays, append(report.Problems, raid.Problems...)
	return report, nil
}

// list classifies each block device once. Sandboxes and copied trees may have
// either directory alone; the second also holds partitions.
func (s *sysfs) list() (names []string, err error) {
	entries := make(map[string]*disk, len(s.entries))
	s.arrays = nil
	for _, dir := range []string{"/sys/block", "/sys/class/block"} {
		listed, listErr := s.root.List(dir)
		if !errors.Is(listErr, fs.ErrNotExist) {
			err = errors.Join(err, listErr)
		}
		for _, name := range listed {
			if _, done := entries[name]; done {
				continue
			}
			entries[name] = s.entry(dir, name)
			if entries[name] != nil {
				names = append(names, name)
			} else if arrayName.MatchString(name) && !s.exclude.Match(name) {
				s.arrays = append(s.arrays, name)
			}
			if len(names)+len(s.arrays) > maxDisks {
				return nil, fmt.Errorf("%s holds more than the limit of %d disks", dir, maxDisks)
			}
		}
	}
	s.entries = entries
	switch {
	case len(names)+len(s.arrays) > 0:
		slices.SortFunc(names, natural.Compare)
		return names, nil
	case err != nil:
		return nil, err
	}
	return nil, source.ErrAbsent
}

func (s *sysfs) entry(dir, name string) *disk {
	if d, known := s.entries[name]; known {
		return d
	}
	link := s.root.Sub(dir).Sub(name)
	if noDisk.MatchString(name) || s.exclude.Match(name) || link.Exists("partition") {
		return nil
	}
	return &disk{name: name, link: link}
}

func add(a, b model.Opt[int64]) model.Opt[int64] {
	x, hasX := a.Get()
	y, hasY := b.Get()
	return model.When(x+y, hasX && hasY).If(model.NotNegative)
}
