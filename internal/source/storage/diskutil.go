package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"howett.net/plist"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// maxMacDisks is lower than maxDisks, since each new disk costs a process.
const maxMacDisks = 128

// wholeDisk also keeps anything but a disk's name out of diskutil's arguments.
var wholeDisk = regexp.MustCompile(`^disk\d+$`)

// diskutil reads a Mac's disks. It has no counts of bytes, nor temperatures.
type diskutil struct {
	commands command.Runner
	exclude  config.Patterns
	gate     inflight.Gate
	known    map[listedDisk]model.Disk
}

// listedDisk tells a disk from an earlier one of the same name by its size.
type listedDisk struct {
	Name string `plist:"DeviceIdentifier"`
	Size int64  `plist:"Size"`
}

type diskList struct {
	Disks []listedDisk `plist:"AllDisksAndPartitions"`
}

type diskInfo struct {
	Model      string `plist:"MediaName"`
	Protocol   string `plist:"BusProtocol"`
	SolidState *bool  `plist:"SolidState"`
	Internal   bool   `plist:"Internal"`
}

func (u *diskutil) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	// "physical" leaves out disk images, and the APFS containers on real disks.
	list, err := ask[diskList](ctx, u.commands, "list", "-plist", "physical")
	listed := slices.DeleteFunc(list.Disks, func(d listedDisk) bool { return !wholeDisk.MatchString(d.Name) || u.exclude.Match(d.Name) })
	switch {
	case errors.Is(err, command.ErrNotFound), err == nil && len(listed) == 0:
		return report, source.ErrAbsent
	case err != nil:
		return report, err
	case len(listed) > maxMacDisks:
		return report, fmt.Errorf("diskutil lists %d disks, and the limit is %d", len(listed), maxMacDisks)
	}

	var unknown []string
	for _, d := range listed {
		if _, ok := u.known[d]; !ok {
			unknown = append(unknown, d.Name)
		}
	}
	answers := inflight.Each(ctx, &u.gate, unknown, func(name string) (diskInfo, error) {
		return ask[diskInfo](ctx, u.commands, "info", "-plist", name)
	})
	known := make(map[listedDisk]model.Disk, len(listed))
	for _, d := range listed {
		disk, ok := u.known[d]
		if !ok {
			answer := answers[slices.Index(unknown, d.Name)]
			disk = newDisk(d.Name, answer.Value.Model, answer.Value.kind())
			disk.Size, disk.Removable = model.When(d.Size, d.Size > 0), !answer.Value.Internal
			ok = answer.Err == nil
			if !ok {
				report.Problem(d.Name, answer.Err)
			}
		}
		if ok {
			known[d] = disk
		}
		report.Disks = append(report.Disks, disk)
	}
	u.known = known
	return report, nil
}

func (i diskInfo) kind() model.DiskKind {
	switch {
	case i.Protocol == "Apple Fabric", i.Protocol == "PCI-Express":
		return model.DiskNVMe
	case i.Protocol == "iSCSI", i.Protocol == "Fibre Channel Interface":
		return model.DiskNetwork
	case i.Protocol == "Disk Image", i.Protocol == "Virtual Interface":
		return model.DiskVirtual
	case i.SolidState == nil:
		return model.DiskUnknown
	case !*i.SolidState:
		return model.DiskHDD
	case i.Protocol == "SATA":
		return model.DiskSATASSD
	}
	return model.DiskSSD
}

func ask[T diskList | diskInfo](ctx context.Context, commands command.Runner, args ...string) (T, error) {
	var answer, none T
	out, err := commands.Run(ctx, "diskutil", args...)
	if err != nil {
		return none, err
	}
	// The library would also take most plain text, as an old-style property list.
	if !bytes.HasPrefix(out, []byte("<?xml")) {
		return none, fmt.Errorf("diskutil %s: %.40q is not a property list", args[0], out)
	}
	if _, err := plist.Unmarshal(out, &answer); err != nil {
		return none, fmt.Errorf("diskutil %s: %w", args[0], err)
	}
	return answer, nil
}
