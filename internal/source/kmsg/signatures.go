package kmsg

import (
	"strconv"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/signature"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// match returns what a record of some time says, if it has a signature and still counts.
func (s *Source) match(r record, at, now time.Time) (model.DriverError, bool) {
	if !r.fromKernel {
		return model.DriverError{}, false
	}
	line, ok := signature.Match(r.message)
	if !ok || line.Expired(at, now) || line.Block != "" && s.excluded.Match(model.WholeDisk(line.Block)) {
		return model.DriverError{}, false
	}
	return model.DriverError{
		Kind: model.KernelMessage, Device: s.deviceOf(line), Text: firstLine(r.message),
		Match: model.Match{Signature: line.Name, Server: line.Server, PID: s.processOf(line.Task)},
	}, true
}

// firstLine cuts a message where the kernel has escaped a line break.
func firstLine(message []byte) string {
	text, _, _ := strings.Cut(string(message[:min(len(message), maxText)]), `\x0a`)
	return strings.TrimSpace(text)
}

// deviceOf returns a PCI address or a block device's name, or nothing for the host.
func (s *Source) deviceOf(line signature.Line) string {
	var link string
	switch {
	case line.Interface != "":
		link = "/sys/class/net/" + line.Interface
	// A controller's number need not be that of its namespaces.
	case line.Controller != "":
		link = "/sys/class/nvme/" + line.Controller
	default:
		return line.Address + line.Block
	}
	function, _ := pci.Owner(s.machine.FS.Sub(link))
	return function.Address
}

// processOf returns the process of a thread. Of one that has ended, only its own id is known.
func (s *Source) processOf(task int) int {
	if task == 0 {
		return 0
	}
	_, rest, _ := strings.Cut(s.machine.FS.Text("/proc/"+strconv.Itoa(task)+"/status"), "\nTgid:")
	value, _, _ := strings.Cut(rest, "\n")
	if pid, err := strconv.Atoi(strings.TrimSpace(value)); err == nil {
		return pid
	}
	return task
}
