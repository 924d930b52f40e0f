package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Find returns the remembered devices that have a name, id or PCI address.
func (s *State) Find(name string) []model.Identity { return identities(s.FindDevices(name)) }

// FindDevices is Find, with each device's place and its last faults.
func (s *State) FindDevices(name string) []model.Device {
	differs := func(d model.Device) bool { return !d.IsCalled(name) }
	if found := model.Without(s.named(), differs); len(found) > 0 {
		return found
	}
	// Held devices come second, since in this boot another device may have such a name.
	return model.Without(s.held(), differs)
}

// All returns every remembered device.
func (s *State) All() []model.Identity { return identities(slices.Concat(s.named(), s.held())) }

func identities(devices []model.Device) (found []model.Identity) {
	for _, d := range devices {
		found = append(found, *d.Identity)
	}
	return found
}

func (s *State) named() (found []model.Device) {
	for _, d := range s.Devices() {
		// An inherited device that is not missed may have the name of one that is here.
		if !d.History.Inherited || d.History.Needed && !s.Earlier.Other {
			d.Faults, d.Advisories = d.History.Faults, d.History.Advisories
			found = append(found, d)
		}
	}
	return found
}

func (s *State) held() (found []model.Device) {
	for _, o := range s.Offenses {
		if o.Held {
			found = append(found, model.Device{Identity: &o.Device, Condition: &model.Condition{}, Address: o.Slot, Slot: o.Slot, HardwareID: o.HardwareID})
		}
	}
	return found
}

// FilesIn returns the state files in a directory.
func FilesIn(directory string) ([]File, error) {
	entries, err := os.ReadDir(directory)
	var files []File
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.Contains(name, releasedClearInfix) {
			files = append(files, File(filepath.Join(directory, name)))
		}
	}
	return files, err
}
