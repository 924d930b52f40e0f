// Package signature holds the lines of the kernel log that tell of trouble, and
// of its end. NVIDIA's Xids have codes, and a catalog of their own in package xid.
package signature

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Signature is one sort of line.
type Signature struct {
	// Name is stored in state files and captures.
	Name  string
	Fault model.Fault
	// Pattern is anchored, since other lines quote names that users choose. Its
	// named groups are those of [Line].
	Pattern func() *regexp.Regexp
	// Source is the file that prints it, in Linux unless it says otherwise.
	Source string
	// Example is a line that matches.
	Example string

	// Vendor is set where the line may be about a GPU that is not listed.
	Vendor string
	// Ends is set on a line which says that the fault is over.
	Ends bool
	// AlsoEnds is a second fault that it ends.
	AlsoEnds model.Fault
	// Lasts is how long the fault stands after the last line. Zero means until its end or a reboot.
	Lasts time.Duration
	// Times is how many bursts of lines within Lasts make the fault, if one is too few.
	Times int
	// HoldersOnly is set where a line matters only if its process holds an accelerator.
	HoldersOnly bool
}

// Line is a line that matches a signature, and the names in it.
type Line struct {
	*Signature
	Address    string // a PCI address
	Interface  string
	Block      string // a disk, a partition, an array or a mapped device
	Controller string // an NVMe controller
	Server     string
	// Task is a process or one of its threads.
	Task int
}

// Match returns the first signature that a message matches.
func Match(message []byte) (Line, bool) {
	for i := range table {
		s := &table[i]
		groups := s.Pattern().FindSubmatch(message)
		if groups == nil {
			continue
		}
		group := func(name string) string {
			if i := s.Pattern().SubexpIndex(name); i >= 0 {
				return string(groups[i])
			}
			return ""
		}
		task, _ := strconv.Atoi(group("task")) // it is missing, or has a few digits
		return Line{s, group("address"), group("interface"), group("block"), group("controller"), group("server"), task}, true
	}
	return Line{}, false
}

// Lookup returns the signature with a name, or nil.
func Lookup(name string) *Signature {
	if i := slices.IndexFunc(table, func(s Signature) bool { return s.Name == name }); i >= 0 {
		return &table[i]
	}
	return nil
}

// All returns every signature.
func All() []Signature { return slices.Clone(table) }

// Expired reports whether a line of this time no longer counts.
func (s *Signature) Expired(at, now time.Time) bool {
	return s.Lasts > 0 && now.Sub(at).Abs() >= s.Lasts
}
