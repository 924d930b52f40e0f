// Package compare holds the GPU kit's table of readings, and judges ours against nvidia-smi's.
package compare

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/gpukit/smi"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Outcome says how one reading compares.
type Outcome string

// The outcomes. A reading that neither side has gives no result.
const (
	Agrees    Outcome = "agrees"
	Differs   Outcome = "differs"
	Lacking   Outcome = "lacking"   // only nvidia-smi has it
	Unchecked Outcome = "unchecked" // only we have it
)

// Result is one reading of one GPU, with both sides' values.
type Result struct {
	GPU     string  `json:"gpu"` // nvidia-smi's index
	Reading string  `json:"reading"`
	Outcome Outcome `json:"outcome"`
	// Ours is in base units, and Theirs has each value that nvidia-smi printed for Key.
	Ours   string   `json:"ours,omitempty"`
	Key    string   `json:"nvidia_smi_key,omitempty"`
	Theirs []string `json:"nvidia_smi,omitempty"`
	// Moves is set for a reading that can leave its bracket by chance.
	Moves bool `json:"-"`
}

// View is one way in which the product shows its readings. It returns false for a reading that it never shows.
type View func(r *reading, uuid string) (v value, shown bool)

// value is a number or a text. Its zero value is unknown.
type value struct {
	number model.Opt[float64]
	text   string
}

func (v value) String() string {
	if n, ok := v.number.Get(); ok {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return v.text
}

// JSON is the view of hwaccel show --json.
func JSON(accelerators []model.Accelerator) View {
	return func(r *reading, uuid string) (value, bool) {
		i := slices.IndexFunc(accelerators, func(a model.Accelerator) bool { return a.ID == uuid })
		switch {
		case r.number == nil && r.text == nil:
			return value{}, false
		case i < 0:
			return value{}, true
		case r.text != nil:
			return value{text: r.text(&accelerators[i])}, true
		}
		return value{number: r.number(&accelerators[i])}, true
	}
}

// Series is the view of the collector's own metrics.
func Series(page Page) View {
	return func(r *reading, uuid string) (value, bool) {
		if r.series.onLinks {
			return r.series.find(page, "hw_parent", uuid)
		}
		return r.series.find(page, "hw_id", uuid)
	}
}

// DropIn is the view of the drop-in for dcgm-exporter.
func DropIn(page Page) View {
	return func(r *reading, uuid string) (value, bool) { return r.dropIn.find(page, "UUID", uuid, "GPU_I_ID", "") }
}

// selector finds a reading on a page.
type selector struct {
	metric string
	labels []string
	unit   float64 // of the point's value, in base units
	// label holds the reading, if that is a text.
	label   string
	onLinks bool
}

func (s selector) find(page Page, gpu ...string) (value, bool) {
	labels := slices.Concat(gpu, s.labels)
	if points := page.Select(s.metric, labels...); s.label != "" && len(points) == 1 {
		return value{text: points[0].Label(s.label)}, true
	}
	return value{number: model.Map(page.Value(s.metric, labels...), func(n float64) float64 { return n * s.unit })}, s.metric != ""
}

// Judge compares a view with the samples that bracket it. The GPUs are those of the first sample.
func Judge(view View, samples []smi.Sample) (results []Result) {
	for _, gpu := range samples[0].GPUs {
		for i := range readings {
			if result, ok := readings[i].compare(view, gpu, samples); ok {
				results = append(results, result)
			}
		}
	}
	return results
}

// compare returns false where there is nothing to say.
func (r *reading) compare(view View, gpu smi.GPU, samples []smi.Sample) (Result, bool) {
	ours, shown := view(r, gpu["uuid"])
	result := Result{GPU: gpu["index"], Reading: r.name, Ours: ours.String(), Moves: r.moves}
	keys := r.smi
	if result.Ours != "" && r.standIn != "" {
		keys = append(slices.Clone(keys), r.standIn)
	}
	result.Key, result.Theirs = r.printed(samples, gpu["uuid"], keys)
	if !shown || result.Ours == "" && (result.Theirs == nil || r.excused != nil && r.excused(gpu)) {
		return Result{}, false
	}
	result.Outcome = r.judge(ours, result.Theirs)
	if r.private {
		result.mask()
	}
	return result, true
}

// printed returns the distinct values of the first key that has any.
func (r *reading) printed(samples []smi.Sample, uuid string, keys []string) (key string, values []string) {
	for _, key := range keys {
		for _, sample := range samples {
			if v := sample.Find("uuid", uuid)[key]; v != "" && !slices.Contains(values, v) && (r.spell == nil || r.spell(v) != "") {
				values = append(values, v)
			}
		}
		if values != nil {
			return key, values
		}
	}
	return "", nil
}

func (r *reading) judge(ours value, theirs []string) Outcome {
	switch {
	case theirs == nil:
		return Unchecked
	case ours == value{}:
		return Lacking
	case r.brackets(ours, theirs):
		return Agrees
	}
	return Differs
}

func (r *reading) brackets(ours value, theirs []string) bool {
	n, isNumber := ours.number.Get()
	if !isNumber {
		return slices.ContainsFunc(theirs, func(v string) bool {
			if r.spell != nil {
				return r.spell(v) == r.spell(ours.text)
			}
			return v == ours.text
		})
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range theirs {
		if their, ok := smi.Number(v).Get(); ok {
			low, high = min(low, their), max(high, their)
		}
	}
	const rounding = 1e-12
	slack := r.slack + math.Abs(n)*rounding + math.Abs(high)*r.share
	return low <= high && n >= low-slack && n <= high+slack
}

// mask gives equal values equal aliases, as a capture does.
func (r *Result) mask() {
	var seen []string
	alias := func(v string) string {
		if !slices.Contains(seen, v) {
			seen = append(seen, v)
		}
		return "masked-" + strconv.Itoa(slices.Index(seen, v)+1)
	}
	for i, v := range r.Theirs {
		r.Theirs[i] = alias(v)
	}
	if r.Ours != "" {
		r.Ours = alias(r.Ours)
	}
}

// Fields returns the fields of --query-gpu that the readings are compared with.
func Fields() (fields []string) {
	for i := range readings {
		for _, key := range readings[i].smi {
			if !strings.Contains(key, "/") {
				fields = append(fields, key)
			}
		}
	}
	return append(fields, "mig.mode.current")
}

// Numbers returns a GPU's moving readings in a view, by name.
func Numbers(view View, uuid string) map[string]float64 {
	numbers := map[string]float64{}
	for i := range readings {
		v, _ := view(&readings[i], uuid)
		if n, ok := v.number.Get(); ok && readings[i].moves {
			numbers[readings[i].name] = n
		}
	}
	return numbers
}
