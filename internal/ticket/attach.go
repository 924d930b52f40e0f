package ticket

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

// Attachment is something that a vendor will ask for, and that we do not gather.
type Attachment struct{ Command, Gives string }

// plainWord matches a name that is safe in a command that the reader will paste into a shell.
var plainWord = regexp.MustCompile(`^\w[\w:.]*$`)

func attachments(devices []Device, s *model.Snapshot) (all []Attachment) {
	add := func(command, argument, gives string) {
		a := Attachment{strings.TrimSpace(command + " " + argument), gives}
		if (argument == "" || plainWord.MatchString(argument)) && !slices.Contains(all, a) {
			all = append(all, a)
		}
	}
	for i := range devices {
		d := &devices[i]
		for _, r := range d.vendor().Requests(d.Model, len(s.Switches) > 0) {
			add(r.Command, "", r.Gives)
		}
		switch {
		case d.Class == model.ClassPort && strings.HasPrefix(d.Name, "mlx"):
			add("sudo sysinfo-snapshot.py", "", "the archive that NVIDIA's networking support asks for")
			add("sudo mlxlink -m -c -d", d.Address, "the cable's serial number and the link's counters")
		case d.Class == model.ClassDisk && plainWord.MatchString(d.Name):
			add("sudo smartctl -x /dev/"+d.Name, "", "the drive's own logs")
		}
	}
	for i := range devices {
		if d := &devices[i]; d.Address != "" && d.State != StateGone {
			add("sudo lspci -vvv -s", d.Address, "its PCIe link and error registers, if it is on the bus")
		}
	}
	if len(devices) == 0 {
		return nil
	}
	add("sudo journalctl -k -b all", "", "the kernel's whole log, of this boot and earlier ones")
	if !s.Environment.Host.Virtual {
		add("sudo ipmitool sel elist", "", "the BMC's event log")
	}
	return all
}

// vendor also finds that of a switch, of a driver, and of a device that only the kernel log tells of.
func (d *Device) vendor() vendors.Vendor {
	fabric := vendors.Named(vendors.OfFabricAndXids)
	if d.Class == model.ClassSwitch || d.Class == model.ClassDriver && strings.Contains(d.ID, fabric.Name) ||
		slices.ContainsFunc(d.Records, func(r history.Record) bool { return r.Error.Coded() || r.Error == model.InitFailure }) {
		return fabric
	}
	return vendors.Named(d.Hardware.Vendor)
}
