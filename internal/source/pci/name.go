package pci

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
)

// Names looks up product names in the machine's pci.ids. It is safe for
// concurrent use.
type Names struct {
	root  hostfs.FS
	mu    sync.Mutex
	found map[string]string
}

// NewNames returns a look-up for the machine under root.
func NewNames(root hostfs.FS) *Names { return &Names{root: root, found: map[string]string{}} }

// Of returns a device's product name, else its ids.
func (n *Names) Of(d Device) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	ids := d.IDs()
	if _, ok := n.found[ids]; !ok {
		n.found[ids] = cmp.Or(builtinNames[ids], ids)
		for _, file := range []string{"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"} {
			table, _ := n.root.Read(file)
			if name := productName(table, d.Vendor, d.Product); name != "" {
				n.found[ids] = name
				break
			}
		}
	}
	return n.found[ids]
}

// productName searches lines of "vendor  name", each followed by its "\tproduct  name".
func productName(table []byte, vendor, product uint16) string {
	vendorLine, productLine := fmt.Appendf(nil, "%04x  ", vendor), fmt.Appendf(nil, "\t%04x  ", product)
	inVendor := false
	for line := range bytes.Lines(table) {
		if name, ok := bytes.CutPrefix(line, productLine); ok && inVendor {
			return strings.TrimSpace(string(name))
		}
		if line[0] != '\t' && line[0] != '#' && line[0] != '\n' {
			inVendor = bytes.HasPrefix(line, vendorLine)
		}
	}
	return ""
}
