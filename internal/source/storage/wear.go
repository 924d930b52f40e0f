package storage

import (
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	wearEvery     = time.Minute
	wearPrivilege = "NVMe wear (root, with CAP_SYS_ADMIN)"
)

// wearLog is the last reading of a drive's SMART log.
type wearLog struct {
	refresh source.Refresh
	wear    model.DiskWear
	err     error
}

func (w *wearLog) read(r *reading, controller hostfs.FS, now time.Time) {
	if w.refresh.Due(now) {
		resolved, _ := controller.Resolve(".") // if it has just gone, so has its node
		log, err := controller.NVMeHealth("/dev/" + path.Base(resolved.Path()))
		w.wear, w.err = parseWear(log), err
		w.refresh.Keep(now, wearEvery)
	}
	r.Wear, r.wearDenied = w.wear, errors.Is(w.err, fs.ErrPermission)
	// A container has no device nodes for disks.
	if w.err != nil && !r.wearDenied && !errors.Is(w.err, fs.ErrNotExist) && !errors.Is(w.err, errors.ErrUnsupported) {
		r.problem(controller, ".", w.err.Error())
	}
}

// parseWear reads the start of struct nvme_smart_log (Linux's include/linux/nvme.h).
func parseWear(log []byte) model.DiskWear {
	if len(log) < hostfs.NVMeHealthSize {
		return model.DiskWear{}
	}
	const warnings, spare, threshold, used = 0, 3, 4, 5
	// An emulated drive leaves its spares at zero, and above 100 is reserved.
	hasSpares := log[spare]|log[threshold] != 0 && max(log[spare], log[threshold]) <= 100
	return model.DiskWear{
		Warnings:       model.Some(log[warnings]),
		Used:           model.Some(float64(log[used]) / 100),
		Spare:          model.When(float64(log[spare])/100, hasSpares),
		SpareThreshold: model.When(float64(log[threshold])/100, hasSpares),
	}
}
