package health

import "github.com/hwaccel-project/hwaccel/internal/model"

// The shares of its bytes or inodes at which a file system is low on space, and full.
const (
	lowSpaceAt = 0.90
	fullAt     = 0.99
)

// fileSystemRules are about mounts. Those that drain do so only for storage that the node needs: see [tolerateSpareStorage].
var fileSystemRules = []Rule{
	{
		Reason: model.FaultFileSystemMissing, State: model.StateFailed, Effect: Drains, Startup: true, Checked: OnKernel,
		Meaning:   "Nothing is mounted at a path in `filesystems.required`, or a mount that the node needed has not returned after a reboot",
		Action:    "Mount it; its mount unit's log says why that failed",
		Clears:    "When it is mounted. One that is not required also ends with `hwaccel clear`, or when it is taken out of `/etc/fstab`",
		ColdStart: "Only stored state tells of an earlier boot. In a pod that cannot see a required path, only its past shows that it is a mount point, and no link",
		fileSystem: func(f *finding, fs *model.FileSystem) {
			wasMountPoint := fs.Mounted.Known() && fs.History.Storage.Mount != ""
			why := "filesystems.required names it"
			if !fs.Required {
				why = "the node had it in an earlier boot"
			}
			f.is(model.When(fs.Mounted.Is(false), fs.Mounted.Is(true) || wasMountPoint || !fs.Status.Unknown()), "nothing is mounted there, and %s", why)
		},
	},
	{
		Reason: "filesystem_unresponsive", State: model.StateFailed, Effect: Drains, Startup: true, Checked: OnKernel,
		Meaning: "A mount has not answered `statfs` for 10 seconds, or its server answers with an error such as a stale file handle",
		Action:  "If many nodes have this, check the server; otherwise check this node's network, and mount it again",
		Clears:  "When it answers, or is unmounted",
		fileSystem: whileMounted(func(f *finding, fs *model.FileSystem) {
			f.is(model.When(!fs.Status.Answered(), !fs.Status.Unknown()), "%s", fs.Cause)
		}),
	},
	{
		Reason: "filesystem_failed", State: model.StateFailed, Effect: Drains, Checked: OnKernel,
		Meaning: "A file system is still mounted, but its block device is gone, or the kernel has shut it down",
		Action:  "Drain and unmount it; check the disk, and repair the file system",
		Clears:  "When it is unmounted",
		fileSystem: whileMounted(func(f *finding, fs *model.FileSystem) {
			f.raiseIf(fs.Failure != "", "%s", fs.Failure)
			f.clearIf(fs.Status.Answered())
		}),
	},
	{
		Reason: model.FaultFileSystemReadOnly, State: model.StateDegraded, Effect: Drains, Checked: OnKernel,
		Meaning:   "The kernel has made a file system read-only after an error, or one that was writable has been remounted read-only",
		Action:    "Read the kernel log; after an error, drain, unmount it and run `fsck`",
		Clears:    "When it is writable, or mounted anew. If it is meant to stay read-only, run `hwaccel clear`",
		ColdStart: "One that was remounted read-only looks like one that was mounted so",
		fileSystem: whileMounted(func(f *finding, fs *model.FileSystem) {
			f.is(model.Some(fs.ReadOnlyByError), "the kernel has made it read-only, as it does after an error")
			f.measure(fs.ReadOnlyByError, "an error", 0)
			f.raiseIf(fs.ReadOnly.Is(true) && fs.History.Storage.StartedWritable, "it was writable, and is now read-only")
		}),
	},
	{
		Reason: "filesystem_errors", State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning: "An ext4 file system has recorded errors since its last `fsck`",
		Action:  "Run `fsck` on it at the next maintenance",
		Clears:  "After `fsck`",
		fileSystem: whileMounted(func(f *finding, fs *model.FileSystem) {
			f.is(model.Some(above0(fs.Errors)), "ext4's count of errors since its last fsck is %d", fs.Errors.OrZero())
			f.measure(above0(fs.Errors), "errors", float64(fs.Errors.OrZero()))
		}),
	},
	{
		Reason: "filesystem_full", State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning:    "A writable file system has 99% of its space or inodes in use",
		Action:     "Delete what is no longer needed, such as the files of finished jobs",
		Clears:     "Below 99%",
		fileSystem: usedShare(func(share float64) bool { return share >= fullAt }),
	},
	{
		Reason: "filesystem_low_space", Effect: Advisory,
		Meaning:    "A writable file system has 90% of its space or inodes in use",
		Action:     "Delete what is no longer needed, before it is full",
		Clears:     "Below 90%, or when it is full",
		fileSystem: usedShare(func(share float64) bool { return share >= lowSpaceAt && share < fullAt }),
	},
	{
		Reason: model.FaultFilesystemShutDown, State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel, When: Logged,
		Meaning: "After an error, ext4 has made a file system read-only, or XFS has shut one down",
		Action:  "Unmount it, check it and the disk below it, and mount it again",
		Clears:  "When the kernel logs that it is unmounted or mounted again, or after a day",
	},
	{
		Reason: model.FaultNFSServer, State: model.StateDegraded, Effect: Tolerated, When: Logged,
		Meaning: "The kernel logs that an NFS server is not responding",
		Action:  "If many nodes have this, check the server; otherwise this node's network",
		Clears:  "When the kernel logs that the server is OK, or {time} after the last such line",
	},
}

// whileMounted makes the fault of a mount end with it.
func whileMounted(check func(*finding, *model.FileSystem)) func(*finding, *model.FileSystem) {
	return func(f *finding, fs *model.FileSystem) {
		if fs.Mounted.Is(true) {
			check(f, fs)
		} else {
			f.clearIf(!fs.Status.Unknown())
		}
	}
}

func usedShare(tooMuch func(share float64) bool) func(*finding, *model.FileSystem) {
	return whileMounted(func(f *finding, fs *model.FileSystem) {
		share, known := fs.Bytes.Utilization().Get()
		what := "space is"
		if inodes := fs.Inodes.Utilization().OrZero(); inodes > share {
			share, what = inodes, "inodes are"
		}
		// An image or a dataset that is mounted read-only is as full as it was made.
		if fs.ReadOnly.Is(true) {
			share, known = 0, true
		}
		f.is(model.When(tooMuch(share), known), "%d%% of its %s used", int(100*share), what)
	})
}
