package apple

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"howett.net/plist"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

var (
	ioregArgs = []string{"-r", "-d", "1", "-c", "IOAccelerator", "-a"}
	// One sample of 250 ms fits within a short timeout.
	powermetricsArgs = []string{"--samplers", "cpu_power,gpu_power,thermal", "-f", "plist", "-i", "250", "-n", "1"}
)

var thermalLevels = map[string]model.ThermalLevel{
	"nominal":  model.ThermalNominal,
	"moderate": model.ThermalModerate,
	"heavy":    model.ThermalHeavy,
	"trapping": model.ThermalCritical,
	"sleeping": model.ThermalCritical,
}

// maxValue bounds a number, so that it fits an integer even as megahertz in hertz.
const maxValue = 1 << 43

// number is an integer or a real. Any other type is unknown, and does not fail the decoding.
type number struct{ model.Opt[float64] }

func (n *number) UnmarshalPlist(unmarshal func(any) error) error {
	var (
		fraction float64
		integer  int64
	)
	known := unmarshal(&fraction) == nil || unmarshal(&integer) == nil
	n.Opt = model.When(fraction+float64(integer), known).If(func(v float64) bool { return v >= 0 && v <= maxValue })
	return nil
}

func (n number) times(factor float64) model.Opt[int64] {
	return model.Map(n.Opt, func(v float64) int64 { return int64(math.Round(v * factor)) })
}

// text is a string. Anything else is empty.
type text struct{ value string }

func (t *text) UnmarshalPlist(unmarshal func(any) error) error {
	if unmarshal(&t.value) == nil {
		t.value = strings.TrimSpace(t.value)
	}
	return nil
}

// decode reads the first of the NUL-separated XML property lists in out.
func decode[T any](out []byte) (value T, err error) {
	first, _, _ := bytes.Cut(bytes.TrimLeft(out, "\x00 \n"), []byte{0})
	if !bytes.HasPrefix(first, []byte("<")) {
		return value, fmt.Errorf("printed %.200q in place of a property list", first)
	}
	if _, err := plist.Unmarshal(first, &value); err != nil {
		return value, fmt.Errorf("bad property list: %w", err)
	}
	return value, nil
}

// registryEntry is an IOAccelerator, as ioreg prints it.
type registryEntry struct {
	Model      text   `plist:"model"`
	Cores      number `plist:"gpu-core-count"`
	Statistics struct {
		Percent number `plist:"Device Utilization %"`
		Used    number `plist:"In use system memory"`
	} `plist:"PerformanceStatistics"`
}

func parseRegistry(out []byte) (a model.Accelerator, err error) {
	entries, err := decode[[]registryEntry](out)
	if err != nil {
		return a, err
	}
	for _, e := range entries {
		if e.Statistics.Percent.Known() || e.Statistics.Used.Known() || e.Cores.Known() {
			a.Model, a.Cores = e.Model.value, e.Cores.times(1).If(model.Positive)
			a.Utilization.General = model.Div(e.Statistics.Percent.Opt, 100).If(isRatio)
			a.Memory.Used = e.Statistics.Used.times(1)
			return a, nil
		}
	}
	return a, errors.New("listed no GPU")
}

// sample is one sample of powermetrics. Its energies are the millijoules used during
// that sample, and not running totals.
type sample struct {
	Nanoseconds number `plist:"elapsed_ns"`
	Pressure    text   `plist:"thermal_pressure"`
	Processor   struct {
		CPU       number `plist:"cpu_power"` // milliwatts
		GPU       number `plist:"gpu_power"`
		ANE       number `plist:"ane_power"`
		Combined  number `plist:"combined_power"`
		CPUEnergy number `plist:"cpu_energy"`
		GPUEnergy number `plist:"gpu_energy"`
		ANEEnergy number `plist:"ane_energy"`
	} `plist:"processor"`
	GPU struct {
		Megahertz number `plist:"freq_hz"` // in MHz, despite its name
		Idle      number `plist:"idle_ratio"`
		States    []struct {
			Megahertz number `plist:"freq"`
		} `plist:"dvfm_states"`
	} `plist:"gpu"`
}

func parseSample(out []byte) (a model.Accelerator, err error) {
	s, err := decode[sample](out)
	if err != nil {
		return a, err
	}
	a.Utilization.General = model.Map(s.GPU.Idle.If(isRatio), func(idle float64) float64 { return 1 - idle })
	a.ThermalPressure = thermalLevels[strings.ToLower(s.Pressure.value)]
	a.Clocks.Graphics.Current = s.GPU.Megahertz.times(1e6)
	var fastest int64
	for _, state := range s.GPU.States {
		hertz, _ := state.Megahertz.times(1e6).Get()
		fastest = max(fastest, hertz)
	}
	a.Clocks.Graphics.Max = model.Some(fastest).If(model.Positive)

	p := s.Processor
	a.Power.Watts = s.watts(p.GPU, p.GPUEnergy)
	addRail := func(name string, power model.Opt[float64]) {
		if watts, ok := power.Get(); ok {
			a.Power.Rails = append(a.Power.Rails, model.Rail{Name: name, Watts: watts})
		}
	}
	addRail("cpu", s.watts(p.CPU, p.CPUEnergy))
	addRail("gpu", a.Power.Watts)
	addRail("ane", s.watts(p.ANE, p.ANEEnergy))
	addRail("combined", model.Div(p.Combined.Opt, 1e3))
	if len(a.Power.Rails) == 0 && a.ThermalPressure == "" && !cmp.Or(s.GPU.Idle, s.GPU.Megahertz).Known() {
		return model.Accelerator{}, errors.New("printed a sample without readings")
	}
	return a, nil
}

// watts computes the power from the energy, for macOS releases that print only that.
func (s *sample) watts(milliwatts, millijoules number) model.Opt[float64] {
	if nanoseconds, _ := s.Nanoseconds.Get(); !milliwatts.Known() && nanoseconds >= 1 {
		return model.Div(millijoules.Opt, nanoseconds/1e6)
	}
	return model.Div(milliwatts.Opt, 1e3)
}

func isRatio(v float64) bool { return v <= 1 }
