package pci

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

var cardPattern = regexp.MustCompile(`^(card|accel)\d+$`)

// Card is a function that its driver has registered as a GPU or an accelerator.
type Card struct {
	Device
	Entry  hostfs.FS // /sys/class/drm/card0, /sys/class/accel/accel0
	Module string    // the driver
	Nodes  []string  // as model.Accelerator.Nodes
	target string    // of the entry's link; another device may take over the name
}

// Cards follows the cards of some drivers, and keeps a T for each while it lasts.
type Cards[T any] struct {
	root    hostfs.FS
	drivers []string
	open    func(Card) *T
	entries []string
	cards   map[string]Card
	states  map[string]*T
}

// NewCards returns the cards that are bound to one of drivers. open must not
// touch the device, which may hang.
func NewCards[T any](root hostfs.FS, open func(Card) *T, drivers ...string) *Cards[T] {
	return &Cards[T]{root: root, drivers: drivers, open: open}
}

// Scan returns the cards' addresses in order, and a map by address that never
// changes. It gives [source.ErrAbsent] if there is none.
func (c *Cards[T]) Scan() ([]string, map[string]*T, error) {
	var entries []string
	for _, class := range []string{"/sys/class/drm", "/sys/class/accel"} {
		names, err := source.Devices(c.root.Sub(class), source.MaxDevices, cardPattern.MatchString)
		if err != nil && !errors.Is(err, source.ErrAbsent) {
			return nil, nil, err
		}
		for _, name := range names {
			entries = append(entries, class+"/"+name)
		}
	}
	if !slices.Equal(entries, c.entries) || c.moved() {
		c.examine(entries)
	}
	if len(c.states) == 0 {
		return nil, nil, source.ErrAbsent
	}
	return slices.Sorted(maps.Keys(c.states)), c.states, nil
}

func (c *Cards[T]) moved() bool {
	for _, card := range c.cards {
		if target, _ := card.Entry.ReadLink("."); target != card.target {
			return true
		}
	}
	return false
}

func (c *Cards[T]) examine(entries []string) {
	cards, states := map[string]Card{}, map[string]*T{}
	c.entries = entries
	for _, entry := range entries {
		card := Card{Entry: c.root.Sub(entry)}
		// The entry's own device is asked: a partition or a boot framebuffer has another driver.
		own := card.Entry.Sub("device")
		card.Module = (Device{Dir: own}).Driver()
		if !slices.Contains(c.drivers, card.Module) {
			continue
		}
		var ok bool
		if card.Device, ok = Owner(own); !ok {
			c.entries = nil // look again next time
			continue
		}
		card.target, _ = card.Entry.ReadLink(".")
		card.Nodes = nodes(card.Entry)
		state, before := c.states[card.Address], c.cards[card.Address]
		if before.Module != card.Module || !slices.Equal(before.Nodes, card.Nodes) {
			state = c.open(card)
		}
		cards[card.Address], states[card.Address] = card, state
	}
	c.cards, c.states = cards, states
}

func nodes(entry hostfs.FS) []string {
	name := path.Base(entry.Path())
	if strings.HasPrefix(name, "accel") {
		return []string{"accel/" + name}
	}
	files := []string{"dri/" + name}
	for _, render := range entry.Match("device/drm", "renderD*") {
		files = append(files, "dri/"+render)
	}
	return files
}

// Upstream returns the upper port of the switch that is directly above the
// function. Where that switch is part of a card, this port has the card's link,
// and the function's own link is an internal one.
func (d Device) Upstream() (Device, bool) {
	const shortest = 5 // root complex, root port, the switch's two ports, function
	if len(d.Path) < shortest {
		return Device{}, false
	}
	lower, _ := d.Dir.Hex("../vendor").Get()
	upper, ok := Owner(d.Dir.Sub("../.."))
	return upper, ok && uint64(upper.Vendor) == lower
}

// LinkAt returns the link of a card's upstream port, with the errors of the
// port and of the function together.
func (d Device) LinkAt(port Device) model.PCIeLink {
	link, own := port.Link(), d.Errors()
	link.Corrected = model.SumKnown(link.Corrected, own.Corrected)
	link.Uncorrected = model.SumKnown(link.Uncorrected, own.Uncorrected)
	return link
}
