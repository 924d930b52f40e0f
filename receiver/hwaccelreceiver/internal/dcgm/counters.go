package dcgm

import (
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// maxRows is about twice the number of DCGM's fields.
const maxRows = 2048

//go:embed default_counters.csv
var defaultCounters []byte

// row is one line of a counters file.
type row struct {
	name, help string
	rowType    rowType
	field
}

type rowType string

const (
	gaugeRow   rowType = "gauge"
	counterRow rowType = "counter"
	labelRow   rowType = "label"
)

// rowTypes are dcgm-exporter's. It writes one plain sample for a histogram or a summary too.
var rowTypes = map[string]rowType{"gauge": gaugeRow, "counter": counterRow, "label": labelRow, "histogram": gaugeRow, "summary": gaugeRow}

// Counters is the content of a counters file.
type Counters struct {
	rows []row
	// Unserved names the fields in the file that we cannot serve.
	Unserved []string
}

// loadCounters reads a counters file, whose path is used as written. Without one it returns the default fields.
func loadCounters(name string) (Counters, error) {
	if name == "" {
		return parseCounters(defaultCounters)
	}
	file, err := hostfs.AsWritten(name)
	if err != nil {
		return Counters{}, err
	}
	data, err := file.Read(".")
	if err != nil {
		return Counters{}, err
	}
	counters, err := parseCounters(data)
	if err != nil {
		return Counters{}, fmt.Errorf("%s: %w", name, err)
	}
	return counters, nil
}

var fieldName = regexp.MustCompile(`^DCGM_\w+$`)

func parseCounters(data []byte) (Counters, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return Counters{}, err
	}
	var counters Counters
	var errs []error
	// Each line is read alone, so that an open quote in a help text swallows no other row.
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), "\n")
	for i, line := range lines {
		if err := counters.add(line); err != nil {
			errs = append(errs, fmt.Errorf("line %d: %w", i+1, err))
		}
		if len(counters.rows)+len(counters.Unserved)+len(errs) > maxRows {
			return Counters{}, fmt.Errorf("more than the limit of %d rows", maxRows)
		}
	}
	if len(errs) == 0 && len(counters.rows)+len(counters.Unserved) == 0 {
		errs = append(errs, errors.New("it names no field"))
	}
	const maxErrors = 10
	return counters, errors.Join(errs[:min(len(errs), maxErrors)]...)
}

func (c *Counters) add(line string) error {
	reader := csv.NewReader(strings.NewReader(line))
	reader.LazyQuotes, reader.TrimLeadingSpace = true, true
	cells, err := reader.Read()
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	name := strings.ToUpper(strings.TrimSpace(cells[0]))
	switch {
	case strings.HasPrefix(name, "#"), strings.TrimSpace(strings.Join(cells, "")) == "":
		return nil
	case len(cells) < 3 || !fieldName.MatchString(name):
		return fmt.Errorf("%.80q is not a DCGM field, a type and a help text, with commas between them", line)
	}
	kind, ok := rowTypes[strings.ToLower(strings.TrimSpace(cells[1]))]
	if !ok {
		return fmt.Errorf("%.40q is not gauge, counter or label", strings.TrimSpace(cells[1]))
	}
	f, served := lookupField(name)
	served = served && (kind == labelRow && f.series == nil || kind != labelRow && f.text == nil)
	// Some published files repeat a field. Its first row is used.
	repeats := func(r row) bool { return r.name == name && (r.rowType == labelRow) == (kind == labelRow) }
	switch {
	case !served && !slices.Contains(c.Unserved, name):
		c.Unserved = append(c.Unserved, name)
	case served && !slices.ContainsFunc(c.rows, repeats):
		c.rows = append(c.rows, row{name, text.Clean(strings.TrimRight(strings.Join(cells[2:], ", "), ", ")), kind, f})
	}
	return nil
}

// Queries returns the extra NVML queries that the fields need.
func (c *Counters) Queries() (queries []model.RawQuery) {
	for _, r := range c.rows {
		if r.query != (model.RawQuery{}) && !slices.Contains(queries, r.query) {
			queries = append(queries, r.query)
		}
	}
	return queries
}

// PerLink reports whether a field is about a single NVLink.
func (c *Counters) PerLink() bool {
	return slices.ContainsFunc(c.rows, func(r row) bool { return r.perLink })
}
