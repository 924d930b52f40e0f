// Package pci reads the PCI bus: for other sources, one device's place and
// link; as a source, the accelerators, switches and NUMA nodes that are there.
package pci

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Bus is the directory with an entry for each PCI function.
const Bus = "/sys/bus/pci/devices"

var (
	addressPattern = regexp.MustCompile(`^([0-9a-f]{4,8}):([0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?$`)
	rootPattern    = regexp.MustCompile(`^pci[0-9a-f]{4,8}:[0-9a-f]{2}$`)
)

// ParseAddress returns an address as sysfs spells it. It also takes NVIDIA's
// spellings: upper case, a domain of eight digits, and no function.
func ParseAddress(text string) (string, bool) {
	m := addressPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return "", false
	}
	domain, _ := strconv.ParseUint(m[1], 16, 32) // the pattern admits nothing else
	if m[3] == "" {
		m[3] = ".0"
	}
	return fmt.Sprintf("%04x:%s%s", domain, m[2], m[3]), true
}

// Device is one PCI function, with the facts that last while it is present.
type Device struct {
	Dir      hostfs.FS
	Address  string
	Vendor   uint16
	Product  uint16
	Class    uint32 // class, subclass and interface: 0x030200
	NUMANode model.Opt[int]
	Path     []string // as model.PCI.Path
	// EmulatedSlot is set where the bridge above is a hypervisor's, whose link says nothing.
	EmulatedSlot bool
	// cachedMaxima holds the link's maxima once they are known. Copies of a Device share it.
	cachedMaxima *atomic.Pointer[model.PCIeLink]
}

// Open returns the function at an address.
func Open(root hostfs.FS, address string) (Device, bool) {
	return Owner(root.Sub(Bus).Sub(address))
}

// Owner returns the nearest function at or above a sysfs directory, such as
// /sys/class/drm/card0/device or /sys/block/nvme0n1.
func Owner(dir hostfs.FS) (Device, bool) {
	resolved, err := dir.Resolve(".")
	if err != nil {
		return Device{}, false
	}
	var d Device
	var trail []string
	parts := strings.Split(resolved.Path(), "/")
	for i, part := range parts {
		if rootPattern.MatchString(part) {
			trail = append(trail, part)
		} else if address, ok := ParseAddress(part); ok && address == part {
			trail = append(trail, part)
			d = Device{Dir: dir.Sub(strings.Join(parts[:i+1], "/")), Address: part, Path: slices.Clip(trail)}
		}
	}
	if d.Address == "" {
		// A copied tree may have a plain directory where sysfs has a link.
		address, ok := ParseAddress(uevent(resolved, "PCI_SLOT_NAME"))
		if !ok {
			return Device{}, false
		}
		d = Device{Dir: resolved, Address: address}
	}
	if len(d.Path) > 0 && !rootPattern.MatchString(d.Path[0]) {
		d.Path = nil
	}
	d.readIDs()
	d.EmulatedSlot = len(d.Path) > 2 && isEmulatedBridge(d.Dir.Sub(".."))
	d.cachedMaxima = &atomic.Pointer[model.PCIeLink]{}
	d.NUMANode = model.Map(d.Dir.Int("numa_node").If(model.NotNegative), func(n int64) int { return int(n) })
	return d, true
}

// readIDs reports whether each had a readable file of its own.
func (d *Device) readIDs() (whole bool) {
	vendor, hasVendor := d.Dir.Hex("vendor").Get()
	product, hasProduct := d.Dir.Hex("device").Get()
	class, hasClass := d.Dir.Hex("class").Get()
	if !hasVendor || !hasProduct {
		vendorText, productText, _ := strings.Cut(uevent(d.Dir, "PCI_ID"), ":")
		eventVendor, _ := strconv.ParseUint(vendorText, 16, 16)
		eventProduct, _ := strconv.ParseUint(productText, 16, 16)
		vendor, product = cmp.Or(vendor, eventVendor), cmp.Or(product, eventProduct)
	}
	d.Vendor, d.Product, d.Class = uint16(vendor), uint16(product), uint32(class)
	return hasVendor && hasProduct && hasClass
}

// Driver returns the name of the kernel driver that is bound now, if any.
func (d Device) Driver() string {
	if name := d.Dir.LinkName("driver"); name != "" {
		return name
	}
	return uevent(d.Dir, "DRIVER")
}

// Asleep reports whether the device is powered down. Most reads would wake it.
func (d Device) Asleep() bool { return d.Dir.Text("power/runtime_status") == "suspended" }

// allOnesWidth is the link width of a function that does not answer a read of its config space.
const allOnesWidth = 0x3f

// Responds reports whether the function's link register can be read, and is not all ones. It wakes a sleeping device.
func (d Device) Responds() bool {
	width, known := d.Dir.Int("current_link_width").Get()
	return known && width != allOnesWidth
}

// Gone reports whether the function has fallen off the bus, so that its link
// register reads as all ones. It wakes a sleeping device.
// One whose power is cut reads the same, also on its way into sleep and out of it.
func (d Device) Gone() bool {
	steady := func() bool {
		return !slices.Contains([]string{"suspending", "suspended", "resuming"}, d.Dir.Text("power/runtime_status"))
	}
	allOnes := func() bool { return d.Dir.Int("current_link_width").Is(allOnesWidth) }
	// It may have woken between the first two reads.
	return allOnes() && steady() && allOnes()
}

// BearsPolling reports whether a read in each second neither wakes the device nor keeps it awake.
// Such reads could put an autosuspend off for good (amdgpu_pmops_runtime_idle).
func (d Device) BearsPolling() bool {
	// With "on", the kernel never suspends it. The delay cannot be read for a driver
	// that has none (Documentation/ABI/testing/sysfs-devices-power).
	control := d.Dir.Text("power/control")
	if control == "on" {
		return true
	}
	autosuspends := control == "auto" && d.Dir.Int("power/autosuspend_delay_ms").Known()
	return !autosuspends && !d.Asleep()
}

// IDs returns the vendor and product ids, as a last resort for a model name.
func (d Device) IDs() string { return fmt.Sprintf("%04x:%04x", d.Vendor, d.Product) }

// Place returns where the device is, without reading anything.
func (d Device) Place() model.PCI {
	return model.PCI{Address: d.Address, NUMANode: d.NUMANode, Path: slices.Clone(d.Path)}
}

// Probe is [Device.Link], but gives [source.ErrGone] for a function that has fallen off the bus.
func (d Device) Probe() (model.PCIeLink, error) {
	link := d.Link()
	if !link.Width.Known() && !d.Asleep() && d.Gone() {
		return model.PCIeLink{}, source.ErrGone
	}
	return link, nil
}

func uevent(dir hostfs.FS, key string) string {
	for line := range strings.Lines(dir.Text("uevent")) {
		if value, ok := strings.CutPrefix(line, key+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
