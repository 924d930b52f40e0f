package pci

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Presence says what is at an address now. It may block on a sick device.
func Presence(root hostfs.FS, address string) model.Presence {
	addresses, err := root.Entries(Bus)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return model.PresenceNoBus
	case err != nil:
		return model.PresenceUnknown
	}
	d := Device{Dir: root.Sub(Bus).Sub(address)}
	switch {
	case !slices.Contains(addresses, address):
		return model.PresenceGone
	// A virtual machine may reset its function at any time, which then reads as all ones.
	case reason(d.Driver()) == model.Passthrough:
		return model.PresenceUnbound
	case !d.Asleep() && d.Gone():
		return model.PresenceGone
	case d.Driver() == "":
		return model.PresenceUnbound
	}
	return model.PresenceBound
}
