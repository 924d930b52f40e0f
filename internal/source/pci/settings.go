package pci

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// The layout of config space, from Linux's include/uapi/linux/pci_regs.h.
const (
	// unprivilegedConfig is where reads end without CAP_SYS_ADMIN (pci_read_config in Linux).
	unprivilegedConfig = 64
	firstExtended      = 0x100
	configSize         = 0x1000
	capabilityACS      = 0x0d
	acsControl         = 6
	acsRedirects       = 0x0004 | 0x0008 // of requests, and of completions
)

func (b *branch) readSettings() {
	var shared []*bridge
	for _, end := range b.ends {
		if acceleratorKind(end.Device) == model.GPU {
			end.translated = translated(end.Device)
		}
		// A guest needs ACS, and cannot change its host's.
		if i := slices.IndexFunc(end.above, func(p *bridge) bool { return p.upstream && p.servesGPU && p.servesNIC }); i >= 0 &&
			!slices.ContainsFunc(end.above, func(p *bridge) bool { return p.isEmulated() }) {
			shared = append(shared, end.above[i:]...)
		}
	}
	b.denied = false
	for _, port := range b.bridges {
		if port.downstream && (port.servesGPU || port.servesNIC) && slices.Contains(shared, port) {
			var denied bool
			port.last.Redirects, denied = port.redirects()
			b.denied = b.denied || denied
		}
	}
}

// translated reads the type of the default domain (iommu_group_show_type in Linux). A function has no group while the IOMMU is off.
func translated(d Device) model.Opt[bool] {
	if _, err := d.Dir.ReadLink("iommu_group"); errors.Is(err, fs.ErrNotExist) {
		return model.Some(false)
	}
	domain := d.Dir.Text("iommu_group/type")
	return model.When(domain != "identity", domain == "identity" || domain == "DMA" || domain == "DMA-FQ")
}

// redirects reads only the capabilities' headers where it can, since some chips lock up at undefined registers.
func (p *bridge) redirects() (on model.Opt[bool], denied bool) {
	if p.Asleep() {
		return on, false
	}
	name, direct := p.Dir.HostPath("config")
	if !direct {
		config, _ := p.Dir.Read("config") // an empty one says nothing
		return parseACS(bytes.NewReader(config))
	}
	config, err := os.Open(name)
	if err != nil {
		return on, false
	}
	defer config.Close()
	return parseACS(config)
}

func parseACS(config io.ReaderAt) (redirects model.Opt[bool], denied bool) {
	if !register(config, firstExtended).Known() {
		return redirects, register(config, 0).Known() && !register(config, unprivilegedConfig).Known()
	}
	offset, known := findACS(config).Get()
	if !known || offset == 0 {
		return model.When(false, known), false
	}
	// The control register is the upper half of the word after the header.
	return model.Map(register(config, offset+acsControl-2), func(word uint32) bool { return word>>16&acsRedirects != 0 }), false
}

// findACS returns the offset of the ACS capability, or 0 if the list ends without it.
func findACS(config io.ReaderAt) model.Opt[int64] {
	offset := int64(firstExtended)
	for range (configSize - firstExtended) / 8 { // the list may loop
		header, known := register(config, offset).Get()
		switch next := int64(header >> 20 & 0xffc); {
		case !known:
			return model.Opt[int64]{}
		case header&0xffff == capabilityACS:
			return model.Some(offset)
		case next < firstExtended:
			return model.Some[int64](0)
		default:
			offset = next
		}
	}
	return model.Opt[int64]{}
}

// register is unknown for the all-ones of a function that is gone.
func register(config io.ReaderAt, offset int64) model.Opt[uint32] {
	var word [4]byte
	n, _ := config.ReadAt(word[:], offset) // a short read has its error
	value := binary.LittleEndian.Uint32(word[:])
	return model.When(value, n == len(word) && value != 0xffffffff)
}

// MaskConfig returns a config space that says the same of ACS, and nothing else. A real one holds a serial number.
func MaskConfig(config []byte) []byte {
	redirects, denied := parseACS(bytes.NewReader(config))
	switch {
	case denied:
		return make([]byte, unprivilegedConfig)
	case !redirects.Known():
		return nil
	}
	masked := make([]byte, firstExtended+acsControl+2)
	masked[firstExtended] = capabilityACS
	if redirects.Is(true) {
		masked[firstExtended+acsControl] = acsRedirects
	}
	return masked
}
