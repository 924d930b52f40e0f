package cli

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/suggest"
)

// deviceHelp ends the help of each command that takes a device.
const deviceHelp = "DEVICE is a name (gpu3, mlx5_3), an id or a PCI address."

// findDevices returns what a word names. An adapter may have several ports. The
// node's faults count too, since a collector remembers a device that a reading lacks.
func findDevices(s *model.Snapshot, word string) (selection, error) {
	all := s.Devices()
	for _, u := range slices.Concat(s.Unmonitored, s.UnmonitoredAdapters) {
		all = append(all, model.Device{Identity: &u.Identity, Address: u.PCI.Address, Condition: &model.Condition{Status: model.StatusLate}})
	}
	for _, f := range slices.Concat(s.Node.Faults, s.Node.Advisories) {
		if !slices.ContainsFunc(all, func(d model.Device) bool { return d.ID == f.Device.ID }) {
			all = append(all, model.Device{Identity: &f.Device, Condition: &model.Condition{Status: model.StatusLate}})
		}
	}
	if found := model.Without(all, func(d model.Device) bool { return !d.IsCalled(word) }); len(found) > 0 {
		return found, nil
	}
	hint := otherNames(word, deviceNames(all))
	if len(s.SilentVendors) > 0 || s.PortsUnknown || s.DisksUnknown {
		return nil, exit(exitUnknown, "not every device could be listed, and %q was not found%s", word, hint)
	}
	return nil, exit(exitNo, "there is no device %q%s", word, hint)
}

// otherNames ends the message about a word that names no device: with the name that
// was probably meant, or else with those that there are.
func otherNames(word string, names []string) string {
	if hint := suggest.Hint(word, names); hint != "" {
		return hint
	}
	families := map[string][]string{}
	for _, name := range names {
		if family := name[:strings.IndexAny(name+"0", "0123456789")]; name != "" {
			families[family] = append(families[family], name)
		}
	}
	var ranges []string
	for _, family := range slices.Sorted(maps.Keys(families)) {
		if family != "" && strings.HasPrefix(strings.ToLower(word), family) {
			return "; there are " + nameRange(families[family])
		}
		ranges = append(ranges, nameRange(families[family]))
	}
	if len(ranges) == 0 {
		return ""
	}
	return "; there are " + strings.Join(ranges, ", ")
}

func identityNames(devices []model.Identity) []string {
	return namesOf(devices, func(d model.Identity) string { return d.Name })
}

func recordedNames(records []history.Record) []string {
	names := map[string]bool{}
	for i := range records {
		names[records[i].Device.Name] = true
	}
	return slices.Collect(maps.Keys(names))
}

func deviceNames(devices []model.Device) []string {
	return namesOf(devices, func(d model.Device) string { return d.Name })
}

// deviceArgument returns the one DEVICE of a command, if any.
func deviceArgument(cmd *cobra.Command, args []string) (string, error) {
	switch {
	case len(args) == 0:
		return "", nil
	// An unset shell variable must not turn into an answer about the node.
	case args[0] == "":
		return "", errors.New("the device's name is empty")
	}
	return args[0], cobra.MaximumNArgs(1)(cmd, args)
}
