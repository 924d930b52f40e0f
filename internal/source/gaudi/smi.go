package gaudi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	program = "hl-smi"
	// lastRequired is the last column that every row must have.
	lastRequired = "utilization.aip"
)

var (
	allColumns = []string{
		"index", "uuid", "name", "driver_version", "memory.total", "memory.used", "memory.free",
		"power.draw", "power.max", "temperature.aip", lastRequired,
		"bus_id", "ecc.errors.corrected.volatile.total", "ecc.errors.uncorrected.volatile.total", "serial",
	}
	// basicColumns are for releases of hl-smi that reject some of allColumns.
	basicColumns = []string{
		"index", "uuid", "name", "driver_version", "memory.total", "memory.used",
		"power.draw", "temperature.aip", lastRequired, "bus_id",
	}
)

// smi runs hl-smi.
type smi struct {
	commands command.Runner
	gate     inflight.Gate
	basic    bool // whether the last successful run used basicColumns
}

// query may return rows together with an error.
func (s *smi) query(ctx context.Context) ([]row, error) {
	rows, err := s.run(ctx, s.basic)
	if len(rows) > 0 || errors.Is(err, command.ErrNotFound) || errors.Is(err, inflight.ErrLate) {
		return rows, err
	}
	rows, otherErr := s.run(ctx, !s.basic)
	if len(rows) == 0 {
		return nil, err
	}
	s.basic = !s.basic
	return rows, otherErr
}

func (s *smi) run(ctx context.Context, basic bool) ([]row, error) {
	columns := allColumns
	if basic {
		columns = basicColumns
	}
	return inflight.One(ctx, &s.gate, program, func() ([]row, error) {
		out, runErr := s.commands.Run(ctx, program, "-Q", strings.Join(columns, ","), "--format", "csv,noheader")
		rows, err := parseRows(string(out), columns)
		return rows, cmp.Or(runErr, err)
	})
}

// row is hl-smi's output for one card.
type row struct {
	uuid, name, driver, serial string
	memory                     model.Opt[int64]
	index                      model.Opt[int64]
	address                    string
	used                       model.Opt[int64]
	watts, limit               model.Opt[float64]
	celsius, utilization       model.Opt[float64]
	corrected, uncorrected     model.Opt[int64]
}

// parseRows returns the valid rows, and an error for the first invalid line.
func parseRows(out string, columns []string) (rows []row, err error) {
	for line := range strings.Lines(out) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if len(rows) == source.MaxDevices {
			return nil, fmt.Errorf("printed more than the limit of %d devices", source.MaxDevices)
		}
		if r, ok := parseRow(line, columns); ok {
			rows = append(rows, r)
		} else if err == nil {
			err = fmt.Errorf("printed %.200q in place of a device's row", line)
		}
	}
	if len(rows) == 0 && err == nil {
		err = errors.New("listed no device")
	}
	return rows, err
}

func parseRow(line string, columns []string) (row, bool) {
	cells := strings.SplitN(line, ",", len(columns)+1)
	if len(cells) <= slices.Index(columns, lastRequired) || len(cells) > len(columns) {
		return row{}, false
	}
	text := func(column string) string {
		i := slices.Index(columns, column)
		if i < 0 || i >= len(cells) || strings.Contains(cells[i], "N/A") {
			return ""
		}
		return strings.TrimSpace(cells[i])
	}
	r := row{
		uuid:        text("uuid"),
		name:        text("name"),
		driver:      text("driver_version"),
		serial:      text("serial"),
		memory:      model.Mul(parseCount(text("memory.total"), "MiB"), 1<<20).If(model.Positive),
		index:       parseCount(text("index"), ""),
		used:        model.Mul(parseCount(text("memory.used"), "MiB"), 1<<20),
		watts:       parseMeasurement(text("power.draw"), "W"),
		limit:       parseMeasurement(text("power.max"), "W").If(model.Positive),
		celsius:     parseMeasurement(text("temperature.aip"), "C"),
		utilization: model.Div(parseMeasurement(text("utilization.aip"), "%"), 100),
		corrected:   parseCount(text("ecc.errors.corrected.volatile.total"), ""),
		uncorrected: parseCount(text("ecc.errors.uncorrected.volatile.total"), ""),
	}
	r.address, _ = pci.ParseAddress(text("bus_id"))
	return r, r.index.Known() || r.address != ""
}

func parseCount(cell, unit string) model.Opt[int64] {
	return hostfs.ParseCount(strings.TrimSpace(strings.TrimSuffix(cell, unit)))
}

func parseMeasurement(cell, unit string) model.Opt[float64] {
	v, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(cell, unit)), 64)
	return model.When(v, err == nil && v >= 0 && !math.IsInf(v, 0))
}

func (r row) addReadings(a *model.Accelerator) {
	a.Utilization.General = r.utilization
	a.Memory.Used = r.used
	a.Power.Watts = r.watts
	a.Power.EnforcedLimit = a.Power.EnforcedLimit.Or(r.limit)
	if r.celsius.Known() { // prefer hl-smi's sensor to the first one in hwmon
		a.Temperatures = coreTemperature(r.celsius)
	}
	if n, ok := r.corrected.Get(); ok {
		a.Errors = append(a.Errors, model.ErrorCount{Source: model.SourceMemory, Type: model.Corrected, Count: n})
	}
	if n, ok := r.uncorrected.Get(); ok {
		a.Errors = append(a.Errors, model.ErrorCount{Source: model.SourceMemory, Type: model.Uncorrected, Count: n})
	}
}
