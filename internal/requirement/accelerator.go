package requirement

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// test is one field that each accelerator is held to.
type test struct {
	field    string
	required string // empty when not asked for
	judge    func(*model.Accelerator) model.Outcome
	observe  func(*model.Accelerator) string // empty when not reported
}

func tests(r config.Requirement, host model.HostMemory) []test {
	all := []test{
		memory(r.Memory, host),
		text("vendor", r.Vendor, strings.EqualFold, func(a *model.Accelerator) string { return a.Vendor }),
		text("architecture", r.Architecture, strings.EqualFold, func(a *model.Accelerator) string { return a.Architecture }),
		text("backend", r.Backend, strings.EqualFold, func(a *model.Accelerator) string { return a.Backend }),
		capability(r.ComputeCapability),
		text("name", r.Name, hasWords, func(a *model.Accelerator) string { return ProductName(a.Identity) }),
	}
	// Unlike the first release's fields, it is listed only when asked for.
	if firmware := text("firmware", r.Firmware, strings.EqualFold, func(a *model.Accelerator) string { return a.Firmware }); firmware.required != "" {
		all = append(all, firmware)
	}
	return all
}

func text(field, required string, match func(have, want string) bool, get func(*model.Accelerator) string) test {
	required = strings.TrimSpace(required)
	return test{field: field, required: required, observe: get, judge: func(a *model.Accelerator) model.Outcome {
		return outcome(match(get(a), required), get(a) != "")
	}}
}

func memory(required config.Size, host model.HostMemory) test {
	usable := func(a *model.Accelerator) model.Opt[int64] {
		if a.Memory.Shared {
			return a.Memory.Total.Or(host.Total)
		}
		return a.Memory.Total.Or(a.MemorySize)
	}
	t := test{field: "memory"}
	if required <= 0 {
		return t
	}
	t.required = atLeast(sizeLike(int64(required), required))
	t.judge = func(a *model.Accelerator) model.Outcome { return reaches(usable(a), int64(required)) }
	t.observe = func(a *model.Accelerator) string {
		total, known := usable(a).Get()
		switch {
		case !known:
			return ""
		case a.Memory.Shared:
			return sizeLike(total, required) + " shared with the host"
		}
		return sizeLike(total, required)
	}
	return t
}

func capability(required config.Capability) test {
	t := test{field: "compute_capability"}
	if required <= 0 {
		return t
	}
	want := required.Version()
	t.required = atLeast(want.String())
	t.judge = func(a *model.Accelerator) model.Outcome {
		have, known := a.ComputeCapability.Get()
		return outcome(CapabilityMargin(have, want) >= 0, known)
	}
	t.observe = func(a *model.Accelerator) string {
		have := a.ComputeCapability.Text(model.Capability.String)
		return have
	}
	return t
}

var nameless = regexp.MustCompile(`^(?:[0-9a-f]{4}:[0-9a-f]{4}|unknown)$`)

// ProductName is empty for a device that is known by its PCI ids only, or not even by those.
func ProductName(device model.Identity) string {
	if nameless.MatchString(device.Model) {
		return ""
	}
	return device.Model
}

// hasWords reports whether the words of want appear in a row in have.
func hasWords(have, want string) bool { return strings.Contains(words(have), words(want)) }

func words(name string) string {
	separator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return " " + strings.Join(strings.FieldsFunc(strings.ToLower(name), separator), " ") + " "
}
