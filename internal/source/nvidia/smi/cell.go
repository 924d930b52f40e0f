package smi

import (
	"math"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// cell is one value as nvidia-smi prints it, with or without its unit.
type cell string

// text is empty for a placeholder, such as N/A or [Not Supported].
func (c cell) text() string {
	s := strings.TrimSpace(string(c))
	if s == "N/A" || s == "ERR!" || (strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]")) {
		return ""
	}
	return s
}

func (c cell) words() string { return strings.ToLower(c.text()) }

func (c cell) number() model.Opt[float64] {
	digits, _, _ := strings.Cut(c.text(), " ")
	v, err := strconv.ParseFloat(digits, 64)
	return model.When(v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0))
}

func (c cell) amount() model.Opt[float64] { return c.number().If(model.NotNegative) }

func (c cell) count() model.Opt[int64] {
	digits, _, _ := strings.Cut(c.text(), " ")
	v, err := strconv.ParseInt(digits, 10, 64)
	return model.When(v, err == nil && v >= 0)
}

func (c cell) index() model.Opt[int] {
	v, err := strconv.ParseUint(c.text(), 10, 31)
	return model.When(int(v), err == nil)
}

func (c cell) percent() model.Opt[float64] { return model.Div(c.amount(), 100) }
func (c cell) mebibytes() model.Opt[int64] { return model.Mul(c.count(), 1<<20) }
func (c cell) megahertz() model.Opt[int64] { return model.Mul(c.count(), 1e6) }

func (c cell) yes() model.Opt[bool] {
	w := c.words()
	return model.When(w == "yes", w == "yes" || w == "no")
}

func (c cell) address() string {
	address, _ := pci.ParseAddress(c.text())
	return address
}

// uuid is empty for the zeros that some virtual GPUs give.
func (c cell) uuid() string {
	id := c.text()
	if strings.Trim(strings.TrimPrefix(id, "GPU-"), "0-") == "" || strings.Contains(id, " ") {
		return ""
	}
	return id
}

func (c cell) capability() model.Opt[model.Capability] {
	first, second, _ := strings.Cut(c.text(), ".")
	major, hasMajor := cell(first).index().Get()
	minor, hasMinor := cell(second).index().Get()
	return model.When(model.Capability{Major: major, Minor: minor}, hasMajor && hasMinor && major > 0)
}

// failed tells the placeholder for an error from those for a value that the GPU never has.
func (c cell) failed() bool {
	return strings.Contains(string(c), "Unknown Error") || strings.Contains(string(c), "ERR!") || strings.Contains(string(c), "Timeout")
}

func (c cell) lost() bool { return strings.Contains(strings.ToLower(string(c)), "gpu is lost") }

func (c cell) needsReset() bool {
	return strings.Contains(strings.ToLower(string(c)), "requires reset")
}

func (c cell) enabled() model.Opt[bool] {
	w := c.words()
	return model.When(w == "enabled", w == "enabled" || w == "disabled")
}
