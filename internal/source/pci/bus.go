package pci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Scanner finds the functions that a source cares about. A server has hundreds,
// so it reads each one once, and after that only lists the bus.
type Scanner struct {
	root hostfs.FS
	keep func(Device) bool
	seen map[string]*Device // nil for a function of no interest
	// The last scan, which stands while the bus lists the same.
	listed []string
	found  []Device
}

// NewScanner returns a scanner for the functions that keep accepts. It sees
// Dir, Address, Vendor, Product and Class only.
func NewScanner(root hostfs.FS, keep func(Device) bool) *Scanner {
	return &Scanner{root: root, keep: keep}
}

// Scan returns the functions that are on the bus now, in address order.
func (s *Scanner) Scan(ctx context.Context) ([]Device, error) {
	addresses, err := listBus(ctx, s.root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(s.seen) == len(addresses) && slices.Equal(addresses, s.listed) {
		return slices.Clone(s.found), nil
	}
	var found []Device
	present := make(map[string]*Device, len(addresses))
	for _, address := range addresses {
		d, final := s.seen[address]
		if !final {
			d, final = s.examine(address)
		}
		if final {
			present[address] = d
		}
		if d != nil {
			found = append(found, *d)
		}
	}
	// A longer address has a higher domain.
	slices.SortFunc(found, func(a, b Device) int { return cmp.Or(len(a.Address)-len(b.Address), cmp.Compare(a.Address, b.Address)) })
	s.listed, s.seen, s.found = addresses, present, found
	return slices.Clone(found), nil
}

// Devices is Scan for one family of accelerators. Like [source.Devices], it gives
// [source.ErrAbsent] if there is none, and refuses too many.
func (s *Scanner) Devices(ctx context.Context) ([]Device, error) {
	found, err := s.Scan(ctx)
	switch {
	case err == nil && len(found) == 0:
		return nil, source.ErrAbsent
	case len(found) > source.MaxDevices:
		return nil, fmt.Errorf("%s holds %d devices of one family, and the limit is %d", Bus, len(found), source.MaxDevices)
	}
	return found, err
}

// examine is not final for a function that could not be read whole.
func (s *Scanner) examine(address string) (wanted *Device, final bool) {
	d := Device{Dir: s.root.Sub(Bus).Sub(address), Address: address}
	final = d.readIDs()
	if d.Vendor == 0 || !s.keep(d) {
		return nil, final
	}
	d, ok := Owner(d.Dir)
	if !ok {
		return nil, false
	}
	return &d, final
}
