package capture

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/text"
)

// A field is named by its keys, such as .accelerators.pci.address. Numbers are
// kept, and text that none of these lists matches gets an alias.
var (
	keptField = oneOf(
		`\.environment\.(host\.(type|arch|os)|cloud\.(provider|platform|region|zone)|container\.runtime)`,
		`\.claims\.resource`,
		`\.driver_errors\.(time|kind|device|signature)`,
		`\.filesystems\.(model|status|mount)`,
		`\.interfaces\.(pci_address|(priorities|errors|allowances)\.name)`,
		`\.(accounted|withheld)`,
		`\.(accelerators|unmonitored|switches|drivers)(\.\w+)*\.(`+
			`id|name|model|vendor|kind|nodes|architecture|backend|driver_version|firmware_version|address|path|`+
			`state|status|faults|driver_faults|reason|profile|partition|sensor|source|type|method|`+
			`thermal_pressure|fabric_state|recovery_action|peer|peer_pci_address|bandwidth_basis|saturated)`)
	// placeField matches the numbers that say where in a rack the machine is. They are dropped.
	placeField   = oneOf(`.*\.rack\.(slot|tray|clique)`)
	messageField = oneOf(`\.(notes|warnings|denied|ordinal_caveat|problems\.subject)`, `.*\.cause`, `\.filesystems\.failure`)
	// deviceField holds names of block devices. That of one which is gone may be its owner's choice.
	deviceField = oneOf(`\.(filesystems|datasets)\.devices`)
	keptDevice  = oneOf(`(sd|vd|xvd)[a-z]{1,3}`, `(nvme\d{1,4}n|md|mmcblk|pmem|nbd|rbd|loop)\d{1,4}`)
)

const (
	driverTextField = ".driver_errors.text"
	claimedField    = ".claims.device"
)

// reportName is the first pass over a report's text, and reportText the second.
func (m *masker) reportName(field, value string) string {
	switch {
	case field == ".interfaces.name":
		return m.pathPart("/sys/class/net", value)
	case keptField.MatchString(field), deviceField.MatchString(field) && keptDevice.MatchString(value):
		return text.Inert(value)
	case messageField.MatchString(field), field == driverTextField, field == claimedField:
		return value
	}
	return m.alias(value)
}

func (m *masker) reportText(field, value string) string {
	switch {
	// A mount point may hold spaces, and so look like several words.
	case field == ".problems.subject" && path.IsAbs(value) && m.aliases[value] != "":
		return m.aliases[value]
	case messageField.MatchString(field):
		return m.message(value)
	case field == driverTextField:
		return m.driverText(value)
	case field == claimedField:
		return m.claimedDevice(value)
	}
	return value
}

func (m *masker) reports(reports map[string]report, change func(field, value string) string) (err error) {
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		recorded := reports[name]
		if recorded.Report, err = mapStrings("", recorded.Report, change); err != nil {
			return err
		}
		reports[name] = recorded
	}
	return nil
}

// mapStrings changes each string in a JSON value. It works on the JSON and not
// on its type, so that a field that nobody thought of is masked too.
func mapStrings(field string, value json.RawMessage, change func(field, value string) string) (json.RawMessage, error) {
	if len(value) == 0 {
		return value, nil
	}
	if placeField.MatchString(field) {
		return json.RawMessage("null"), nil
	}
	switch value[0] {
	case '"':
		return recode(value, func(s *string) error {
			*s = change(field, *s)
			return nil
		})
	case '[':
		return recode(value, func(list *[]json.RawMessage) (err error) {
			for i := 0; i < len(*list) && err == nil; i++ {
				(*list)[i], err = mapStrings(field, (*list)[i], change)
			}
			return err
		})
	case '{':
		return recode(value, func(object *map[string]json.RawMessage) (err error) {
			for _, key := range slices.SortedFunc(maps.Keys(*object), hostNameFirst) {
				if (*object)[key], err = mapStrings(field+"."+key, (*object)[key], change); err != nil {
					break
				}
			}
			return err
		})
	}
	return value, nil
}

// hostNameFirst orders keys so that the host gets the first alias of its report.
func hostNameFirst(a, b string) int {
	first := []string{"name", "host"}
	return cmp.Or(slices.Index(first, b)-slices.Index(first, a), cmp.Compare(a, b))
}

func recode[T any](value json.RawMessage, change func(*T) error) (json.RawMessage, error) {
	var decoded T
	if err := json.Unmarshal(value, &decoded); err != nil {
		return nil, err
	}
	if err := change(&decoded); err != nil {
		return nil, err
	}
	return json.Marshal(decoded)
}
