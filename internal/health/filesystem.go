package health

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// The shares of its bytes or inodes at which a file system is low on space, and full.
const (
	lowSpaceAt = 0.90
	fullAt     = 0.99
)

func evaluateFileSystems(all []model.FileSystem, now time.Time) {
	for i := range all {
		f := &all[i]
		e := &evaluation{device: &f.Condition, now: now}
		switch {
		case f.Mounted.Is(true):
			e.mounted(f)
		case !f.Status.Unknown():
			// The faults of a mount end with it.
			for _, past := range e.past() {
				e.cleared = append(e.cleared, past.Reason)
			}
			e.check(model.FaultFileSystemMissing, model.Some(f.Mounted.Is(false)), "nothing is mounted there, and filesystems.required names it")
		}
		// A server that we have not asked may hang for all we know.
		e.conclude(f.Mounted.Is(true) && f.Status.Answered() && (!f.Network || f.Bytes.Used.Known()))
	}
}

func (e *evaluation) mounted(f *model.FileSystem) {
	e.check(model.FaultFileSystemMissing, model.Some(false), "")
	answered := f.Status.Answered()
	e.check(model.FaultFileSystemUnresponsive, model.When(!answered, !f.Status.Unknown()), "%s", f.Cause)
	e.check(model.FaultFileSystemFailed, model.When(f.Failure != "", f.Failure != "" || answered), "%s", f.Failure)

	e.check(model.FaultFileSystemReadOnly, model.Some(f.ReadOnlyByError), "the kernel has made it read-only, as it does after an error")
	e.check(model.FaultFileSystemReadOnly, model.Some(f.ReadOnly.Is(true) && f.History.Storage.StartedWritable), "it was writable, and is now read-only")
	count, _ := f.Errors.Get()
	e.check(model.FaultFileSystemErrors, model.Some(count > 0), "ext4's count of errors since its last fsck is %d", count)
	e.space(f)
}

func (e *evaluation) space(f *model.FileSystem) {
	bytes, known := f.Bytes.Utilization().Get()
	share, what := bytes, "space is"
	if inodes, _ := f.Inodes.Utilization().Get(); inodes > bytes {
		share, what = inodes, "inodes are"
	}
	// An image or a dataset that is mounted read-only is as full as it was made.
	if f.ReadOnly.Is(true) {
		share, known = 0, true
	}
	const evidence = "%d%% of its %s used"
	e.check(model.FaultFileSystemFull, model.When(share >= fullAt, known), evidence, int(100*share), what)
	e.check(model.AdvisoryFileSystemLowSpace, model.When(share >= lowSpaceAt && share < fullAt, known), evidence, int(100*share), what)
}
