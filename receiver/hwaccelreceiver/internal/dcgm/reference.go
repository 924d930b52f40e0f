//go:build reference

package dcgm

import (
	"maps"
	"slices"
	"strings"
)

// Reference is what docs/reference/dcgm-fields.md says of a field.
type Reference struct {
	// Names has the name in DCGM 3, then any later one.
	Names     []string
	Default   bool
	LabelOnly bool
	LinkError string
}

// NamePatterns match the further fields that are served, without DCGM_FI_.
var NamePatterns = []string{linkRateName.String(), linkByteRateName.String(), linkErrorName.String()}

// References lists the fields that have a fixed name or are served by default.
func References() ([]Reference, error) {
	defaults, err := loadCounters("")
	if err != nil {
		return nil, err
	}
	byName := map[string][]string{}
	for _, r := range defaults.rows {
		byName[r.name] = []string{r.name}
	}
	for name := range exporterFields {
		byName[name] = []string{name}
	}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(fields)), slices.Collect(maps.Keys(baseUnitFields))) {
		var names []string
		for name := range strings.FieldsSeq(key) {
			names = append(names, "DCGM_FI_"+name)
			delete(byName, "DCGM_FI_"+name)
		}
		byName[names[0]] = names
	}
	var references []Reference
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		f, _ := lookupField(name)
		isDefault := slices.ContainsFunc(defaults.rows, func(r row) bool { return r.name == name })
		references = append(references, Reference{byName[name], isDefault, f.text != nil, f.linkError})
	}
	return references, nil
}

// Gauges returns the counters of a file that lists each of these fields as a gauge.
func Gauges(references []Reference) (Counters, error) {
	var file strings.Builder
	for _, r := range references {
		file.WriteString(r.Names[0] + ", gauge, \n")
	}
	return parseCounters([]byte(file.String()))
}
