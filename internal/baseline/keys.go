package baseline

import (
	"fmt"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Key describes one key of the file, for the manual.
type Key struct {
	Section, Name string
	// Hardware is set where less is short. Any other key can only differ.
	Hardware bool
	// Tolerance says by how much sound nodes may differ. It is empty where they may not.
	Tolerance string
}

// Keys returns the keys of every section, in the order of the file.
func Keys() []Key {
	keys := fieldKeys(model.ClassHost)
	for _, s := range sections {
		keys = append(keys, Key{Section: s.key, Name: KeyCount, Hardware: true}, Key{Section: s.key, Name: keyAddresses})
		keys = append(keys, fieldKeys(s.class)...)
	}
	return keys
}

func fieldKeys(class model.Class) (keys []Key) {
	for _, f := range fieldsOf[class] {
		keys = append(keys, Key{Section: Section(class), Name: f.key, Hardware: f.hardware, Tolerance: f.tolerance(class)})
	}
	return keys
}

func (f field) tolerance(class model.Class) string {
	percent := func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
	switch {
	case f.key == keyMemory && class == model.ClassHost:
		return fmt.Sprintf("%s or %s; %s in a guest", percent(hostMemorySlack), formatSize(hostMemoryReserve), percent(guestMemorySlack))
	case f.key == keyMemory:
		return percent(acceleratorMemorySlack)
	case f.slack > 0:
		return percent(f.slack)
	}
	return ""
}
