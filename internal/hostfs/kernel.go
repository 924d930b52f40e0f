package hostfs

import "errors"

// Kernel is a [Tree] that can be asked what no file says. Both calls may block for good.
type Kernel interface {
	// Statfs does not mount an automount at name. It gives EIO for a file system that has shut down.
	Statfs(name string) (Usage, error)
	// NVMeHealth returns the start of the SMART log of the controller whose device node is name.
	NVMeHealth(name string) ([]byte, error)
}

// NVMeHealthSize is how much of the SMART log is kept: the warnings, the temperature, the spares and the wear.
const NVMeHealthSize = 6

// Usage is what statfs(2) says of a file system.
type Usage struct {
	// Device is "major:minor", as in mountinfo. It is empty for Btrfs, whose subvolumes have numbers of their own.
	Device                  string
	BlockSize               int64
	Blocks, Free, Available uint64
	Inodes, FreeInodes      uint64
}

// Statfs gives [errors.ErrUnsupported] where the tree is no [Kernel].
func (f FS) Statfs(name string) (Usage, error) {
	if kernel, ok := f.tree.(Kernel); ok {
		return kernel.Statfs(f.join(name))
	}
	return Usage{}, errors.ErrUnsupported
}

// NVMeHealth gives [errors.ErrUnsupported] where the tree is no [Kernel].
func (f FS) NVMeHealth(name string) ([]byte, error) {
	if kernel, ok := f.tree.(Kernel); ok {
		return kernel.NVMeHealth(f.join(name))
	}
	return nil, errors.ErrUnsupported
}
