package capture

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// managementMark is all that is wanted of an adapter's vital product data, which
// also holds its serial number.
const managementMark = "SMDL=SW_MNG"

var (
	serialFile = regexp.MustCompile(`^(serial|serial_number|.*_serial|wwid|uuid|.*guid|eui|address)$`)
	// serialText is the part that a source goes by, and the serial after it.
	serialText    = regexp.MustCompile(`(?s)^(naa\.|mpath-)?(.*)$`)
	serialLine    = regexp.MustCompile(`(?m)^(unique_id|hive_id) (\d+)$`)
	amdUUID       = regexp.MustCompile(`(?i)\bGPU-[0-9a-f]{1,16}\b-?`)
	ncclAttribute = regexp.MustCompile(`\b(guid|host_hash)\s*=\s*("[^"]*"|'[^']*')`)
	xmlComment    = regexp.MustCompile(`(?s)<!--.*?-->`)
	// A Mac's tools print the names and ids of its volumes, which no source uses.
	plistPrivate = regexp.MustCompile(`(?s)<key>[^<]*(?i:uuid|serial|volume|mountpoint|snapshot)[^<]*</key>\s*(?:<string>[^<]*</string>|<array>(?:\s*<string>[^<]*</string>)*\s*</array>)`)
)

// Mask replaces serial numbers, host names and the ids of machines, containers
// and jobs. Equal values stay equal, so the capture replays to the same devices.
// The UUIDs that drivers give accelerators stay, unless they are serial numbers.
func (c *Capture) Mask() error {
	m := masker{numbers: map[uint64]uint64{}, words: map[string]string{}}
	for _, r := range c.Rounds {
		for _, name := range slices.Sorted(maps.Keys(r.Files)) {
			if f := r.Files[name]; f.present() {
				f.content = contentOf([]byte(m.file(path.Base(name), string(f.bytes()))))
				r.Files[name] = f
			}
		}
		for _, line := range slices.Sorted(maps.Keys(r.Programs)) {
			if p := r.Programs[line]; p.present() {
				p.content = contentOf([]byte(m.program(strings.Fields(line), string(p.bytes()))))
				r.Programs[line] = p
			}
		}
	}
	// Names are learnt from all reports before they are looked for in any text.
	if err := c.changeReports(m.names); err != nil {
		return err
	}
	m.known = m.replacer()
	if err := c.changeReports(m.texts); err != nil {
		return err
	}
	for _, r := range c.Rounds {
		for _, p := range r.Programs {
			m.texts(&sourceOutput{}, p.Error)
		}
	}
	for key, value := range c.Variables {
		c.Variables[key] = m.uuids(value)
	}
	c.NCCLTopology = ncclAttribute.ReplaceAllString(xmlComment.ReplaceAllString(c.NCCLTopology, ""), `$1="0x0"`)
	c.Masked = true
	return nil
}

func (c *Capture) changeReports(change func(*sourceOutput, *failure)) error {
	for _, r := range c.Rounds {
		for _, name := range slices.Sorted(maps.Keys(r.Reports)) {
			recorded := r.Reports[name]
			said, err := recorded.decode()
			if err != nil {
				return err
			}
			change(&said, recorded.Error)
			if recorded.Report, err = said.encode(); err != nil {
				return err
			}
			r.Reports[name] = recorded
		}
	}
	return nil
}

// masker numbers what it hides in order of appearance, so that nothing of a
// value can be worked out from its stand-in.
type masker struct {
	numbers map[uint64]uint64 // AMD's serials, which appear in hexadecimal and in decimal
	words   map[string]string
	known   *strings.Replacer // of words, once all are learnt
}

func (m masker) file(name, text string) string {
	value := strings.TrimSpace(text)
	switch {
	case name == "vpd" && strings.Contains(text, managementMark):
		return managementMark
	case name == "vpd" && text != "":
		return "masked"
	case name == "unique_id":
		if serial, err := strconv.ParseUint(strings.TrimPrefix(value, "0x"), 16, 64); err == nil {
			return fmt.Sprintf("%016x\n", m.number(serial))
		}
		return m.word(value)
	case name == "properties":
		return serialLine.ReplaceAllStringFunc(text, func(line string) string {
			key, digits, _ := strings.Cut(line, " ")
			serial, _ := strconv.ParseUint(digits, 10, 64)
			return fmt.Sprintf("%s %d", key, m.number(serial))
		})
	case serialFile.MatchString(name):
		// All zeros means that there is none.
		if parts := serialText.FindStringSubmatch(value); strings.Trim(parts[2], "0:") != "" {
			return parts[1] + m.word(parts[2]) + "\n"
		}
	}
	return text
}

// program masks what a command line printed.
func (m masker) program(args []string, out string) string {
	query := slices.Index(args, "-Q") + 1 // hl-smi's list of columns
	if query == 0 || query == len(args) {
		return plistPrivate.ReplaceAllString(out, "")
	}
	column := slices.Index(strings.Split(args[query], ","), "serial")
	rows := strings.Split(out, "\n")
	for i, row := range rows {
		if cells := strings.Split(row, ","); column >= 0 && column < len(cells) && !strings.Contains(cells[column], "N/A") {
			cells[column] = " " + m.word(strings.TrimSpace(cells[column]))
			rows[i] = strings.Join(cells, ",")
		}
	}
	return strings.Join(rows, "\n")
}

func (m masker) number(serial uint64) uint64 {
	if serial == 0 || serial == math.MaxUint64 {
		return serial // placeholders
	}
	if m.numbers[serial] == 0 {
		m.numbers[serial] = 0xaaaaaaaa<<32 + uint64(len(m.numbers)) + 1
	}
	return m.numbers[serial]
}

func (m masker) word(value string) string {
	if value != "" && m.words[value] == "" {
		m.words[value] = "masked-" + strconv.Itoa(len(m.words)+1)
	}
	return m.words[value]
}

// uuids masks AMD's UUIDs, which are serials, and which a user may abbreviate.
func (m masker) uuids(text string) string {
	return amdUUID.ReplaceAllStringFunc(text, func(found string) string {
		for _, serial := range slices.Sorted(maps.Keys(m.numbers)) {
			if strings.HasPrefix(fmt.Sprintf("gpu-%016x", serial), strings.ToLower(found)) {
				return fmt.Sprintf("GPU-%016x", m.numbers[serial])
			}
		}
		return found
	})
}

func (m masker) names(r *sourceOutput, _ *failure) {
	e := &r.Environment
	names := []*string{&e.Host.Name, &e.Host.ID, &e.Container.ID, &e.Kubernetes.Node, &e.Kubernetes.Namespace, &e.Kubernetes.Pod}
	for i := range r.Claims {
		w := &r.Claims[i].Workload
		names = append(names, &w.Namespace, &w.Pod, &w.Container, &w.SlurmJob)
	}
	for _, name := range names {
		*name = m.word(*name)
	}
}

func (m masker) texts(r *sourceOutput, failed *failure) {
	var texts []*string
	if failed != nil {
		texts = append(texts, &failed.Text, &failed.Printed)
	}
	for i := range r.Notes {
		texts = append(texts, &r.Notes[i])
	}
	for i := range r.Warnings {
		texts = append(texts, &r.Warnings[i])
	}
	for _, d := range r.Devices() {
		texts = append(texts, &d.Cause)
	}
	texts = append(texts, &r.OrdinalCaveat)
	for i := range r.Problems {
		texts = append(texts, &r.Problems[i].Subject, &r.Problems[i].Cause)
	}
	for i := range r.DriverErrors {
		texts = append(texts, &r.DriverErrors[i].Text)
	}
	for _, text := range texts {
		*text = m.uuids(m.known.Replace(*text))
	}
	// A device's name is masked whole or not at all, so that it still finds its device.
	for i := range r.Claims {
		device := &r.Claims[i].Device
		*device = cmp.Or(m.words[*device], m.uuids(*device))
	}
}

// replacer masks the longest value first. It passes over values so short that
// they would match by chance, such as job 7.
func (m masker) replacer() *strings.Replacer {
	const shortest = 4
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(m.words), longestFirst) {
		if len(value) >= shortest {
			pairs = append(pairs, value, m.words[value])
		}
	}
	return strings.NewReplacer(pairs...)
}
