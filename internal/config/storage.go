package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// MaxFileSystems is the most file systems that are watched.
const MaxFileSystems = 64

// Dataset is a body of data. One without a path may be written as its size alone.
type Dataset struct {
	Size Size   `mapstructure:"size"`
	Path string `mapstructure:"path"`
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Dataset) UnmarshalText(text []byte) error { return d.Size.UnmarshalText(text) }

// FileSystems holds the settings for mounts. Paths are the machine's own, without root_path.
type FileSystems struct {
	Required []string `mapstructure:"required"`
	Exclude  Patterns `mapstructure:"exclude"`
}

// Excludes reports whether a pattern matches a mount point, or a directory above it other than the root.
func (f FileSystems) Excludes(point string) bool {
	for dir := point; len(f.Exclude) > 0; dir = path.Dir(dir) {
		if slices.ContainsFunc(f.Exclude, func(pattern string) bool { return Patterns{path.Clean(pattern)}.Match(dir) }) {
			return true
		}
		if len(path.Dir(dir)) <= 1 {
			break
		}
	}
	return false
}

func (p *problems) datasets(datasets map[string]Dataset) {
	for _, name := range slices.Sorted(maps.Keys(datasets)) {
		p.sizes("storage.datasets", map[string]Size{name: datasets[name].Size})
		if place := datasets[name].Path; place != "" {
			p.absolute("storage.datasets."+name+".path", place)
		}
	}
}

func (p *problems) fileSystems(f FileSystems) {
	for _, point := range f.Required {
		p.absolute("filesystems.required", point)
	}
	if len(f.Required) > MaxFileSystems {
		p.add("filesystems.required", fmt.Errorf("has %d mount points, and the limit is %d", len(f.Required), MaxFileSystems))
	}
	for _, pattern := range f.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || !path.IsAbs(pattern) {
			p.add("filesystems.exclude", fmt.Errorf("%q is not a mount point or a shell pattern such as /mnt/backup*", pattern))
		}
	}
}

func (p *problems) absolute(key, name string) {
	if !path.IsAbs(name) {
		p.add(key, fmt.Errorf("%q is not an absolute path such as /scratch", name))
	}
}

func (p *problems) disks(prefix string, r Requirement) {
	if r.Disks < 0 {
		p.add(prefix+"disks", errors.New("must be a number of zero or more"))
	}
	kinds := []model.DiskKind{"", model.DiskNVMe, model.DiskSATASSD, model.DiskSSD, model.DiskHDD, model.DiskVirtual, model.DiskNetwork}
	if !slices.Contains(kinds, model.DiskKind(strings.ToLower(r.DiskKind))) {
		p.add(prefix+"disk_kind", fmt.Errorf("%q is not nvme, sata_ssd, ssd, hdd, virtual or network", r.DiskKind))
	}
}
