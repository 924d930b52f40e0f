package capture

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/text"
)

var (
	keptColumn = oneOf(`index|uuid|name|driver_version|bus_id`, `(memory|power|temperature|utilization|ecc)\.[\w.]+`)
	keptSysctl = oneOf(`sysctl -n (machdep\.cpu\.brand_string|hw\.memsize)`)

	// plistItem matches a key, or a value that is text, in a property list.
	plistItem = regexp.MustCompile(`(?s)<key>(.*?)</key>|<string>.*?</string>|<data>.*?</data>`)
	// keptPlistKey matches the keys whose text is kept. A Mac's tools also print
	// the names of its volumes, and of the programs that use its GPU.
	keptPlistKey = oneOf(`model|thermal_pressure|DeviceIdentifier|MediaName|BusProtocol`)
)

// programs masks what each program printed. All that an unknown one printed is replaced.
func (m *masker) programs(programs map[string]program) {
	for _, line := range slices.Sorted(maps.Keys(programs)) {
		p := programs[line]
		out := text.Inert(string(p.bytes()))
		switch columns := columnsOf(strings.Fields(line)); {
		case strings.TrimSpace(out) == "":
			continue
		case strings.HasPrefix(line, nvidiaSMI+" "):
			out = m.smi(strings.Fields(line), out)
		case columns != nil:
			out = mapLines(out, func(row string) string { return m.row(columns, row) })
		case strings.Contains(out, "<plist"):
			out = maskPlist(out)
		case !keptSysctl.MatchString(line):
			out = m.alias(out)
		}
		p.content = contentOf([]byte(out))
		programs[line] = p
	}
}

func (m *masker) row(columns []string, row string) string {
	cells := strings.Split(row, ",")
	if len(cells) < 2 || len(cells) > len(columns) {
		return m.alias(row)
	}
	return m.cells(columns, cells, keptColumn)
}

// cells masks the cells whose column is not kept, and joins them into a row.
func (m *masker) cells(columns, cells []string, kept lazyRegexp) string {
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		if !kept.MatchString(columns[i]) && !strings.Contains(cell, notAvailable) {
			cells[i] = " " + m.alias(cell)
		}
	}
	return strings.Join(cells, ",")
}

func maskPlist(out string) string {
	keep := false
	return plistItem.ReplaceAllStringFunc(out, func(item string) string {
		if key, isKey := strings.CutPrefix(item, "<key>"); isKey {
			keep = keptPlistKey.MatchString(strings.TrimSuffix(key, "</key>"))
			return item
		}
		if keep {
			return item
		}
		if strings.HasPrefix(item, "<data>") {
			return "<data></data>"
		}
		return "<string>" + masked + "</string>"
	})
}
