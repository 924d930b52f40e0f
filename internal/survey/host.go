package survey

import (
	"context"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/filesystem"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

// driverModules are the kernel modules whose reload takes links and fabrics down.
var driverModules = map[model.Class][]string{
	model.ClassAccelerator: vendors.Modules(),
	model.ClassPort:        {"mlx5_ib", "bnxt_re", "irdma", "efa", "hfi1"},
}

// loadedModules lets the engine see a reload without the kernel log, even one that happened while we were stopped.
func (s *Survey) loadedModules() map[model.Class][]uint64 {
	loaded := map[model.Class][]uint64{}
	for class, names := range driverModules {
		for _, name := range names {
			if inode, found := s.machine.FS.Inode("/sys/module/" + name).Get(); found {
				loaded[class] = append(loaded[class], inode)
			}
		}
	}
	return loaded
}

func (s *Survey) mountPoints(ctx context.Context, points []string, timeout time.Duration) map[string]model.MountPoint {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Without an answer they are unknown, and the next scrape asks again.
	found, _ := inflight.One(ctx, &s.gate, "mount points", func() (map[string]model.MountPoint, error) {
		return filesystem.MountPoints(s.machine.FS, s.cfg.FileSystems, points), nil
	})
	return found
}
