package baseline

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// notation is how the file spells one sort of value.
type notation[T comparable] struct {
	parse  func(string) (T, error)
	format func(T) string
	// tag makes YAML quote a version that looks like a number.
	tag string
}

var (
	words = notation[string]{parseWords, func(s string) string { return s }, "!!str"}
	flag  = notation[bool]{parse: parseFlag, format: strconv.FormatBool}
	size  = notation[int64]{parse: parseSize, format: formatSize}
	rate  = notation[int64]{parse: parseRate, format: func(n int64) string { return formatSize(n) + "/s" }}
	speed = notation[int64]{parse: parseSpeed, format: func(n int64) string { return strconv.FormatFloat(float64(n)/125e6, 'f', -1, 64) + " Gb/s" }}

	capability = notation[model.Capability]{parseCapability, model.Capability.String, "!!str"}
	watts      = notation[int64]{
		parse:  func(s string) (int64, error) { return whole(100_000).parse(strings.TrimRight(s, " Ww")) },
		format: func(n int64) string { return fmt.Sprint(n, " W") },
	}
)

func whole(most int64) notation[int64] {
	return notation[int64]{format: func(n int64) string { return strconv.FormatInt(n, 10) }, parse: func(s string) (int64, error) {
		n, err := strconv.ParseInt(s, 10, 64)
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("%.40q is not a whole number from 1 to %d", s, most)
		}
		return n, nil
	}}
}

func oneOf[T ~string](choices ...T) notation[string] {
	return notation[string]{format: words.format, parse: func(s string) (string, error) {
		s = strings.ToLower(s)
		if !slices.Contains(choices, T(s)) {
			return "", fmt.Errorf("%.40q is not one of %q", s, choices)
		}
		return s, nil
	}}
}

func parseWords(s string) (string, error) {
	// YAML would keep them as a part of the value, which no node then has.
	if strings.ContainsAny(s, "“”„‘’") {
		return "", fmt.Errorf("%.40q has curly quotes; use straight ones", s)
	}
	return s, nil
}

func parseFlag(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is not true or false", s)
}

// leastSize keeps out a plain 80, which probably lacks its unit, and which every device would meet.
const leastSize = 1e6

func parseSize(s string) (int64, error) {
	var n config.Size
	if err := n.UnmarshalText([]byte(s)); err != nil {
		return 0, err
	}
	if n < leastSize {
		return 0, fmt.Errorf("is only %d bytes; give a unit, as in 80 GiB", n)
	}
	return int64(n), nil
}

func formatSize(n int64) string {
	for _, unit := range []struct {
		name  string
		bytes int64
	}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}} {
		if n%unit.bytes == 0 {
			return fmt.Sprint(n/unit.bytes, " ", unit.name)
		}
	}
	return fmt.Sprint(n, " B")
}

func parseRate(s string) (int64, error) {
	// A size ignores case, and would read gigabits as gigabytes.
	n, err := parseSize(strings.TrimSuffix(s, "/s"))
	if err != nil || !strings.HasSuffix(s, "B/s") {
		return 0, fmt.Errorf("%.40q is not a rate in bytes, such as 25 GB/s", s)
	}
	return n, nil
}

func parseSpeed(s string) (int64, error) {
	var gigabits config.Speed
	if err := gigabits.UnmarshalText([]byte(s)); err != nil {
		return 0, err
	}
	if gigabits < 0.001 || gigabits >= 1e5 {
		return 0, errors.New("must be from 0.001 to 99999 Gb/s")
	}
	return gigabits.BytesPerSecond(), nil
}

func parseCapability(s string) (model.Capability, error) {
	var c config.Capability
	if err := c.UnmarshalText([]byte(s)); err != nil {
		return model.Capability{}, err
	}
	return c.Version(), config.Requirement{ComputeCapability: c}.Check()
}

// pciAddress also takes the forms of lspci, without a domain, and of nvidia-smi, with eight digits.
var pciAddress = regexp.MustCompile(`^(?:0*([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])$`)

func parseAddress(s string) (string, error) {
	switch m := pciAddress.FindStringSubmatch(strings.ToLower(s)); {
	case m == nil:
		return "", fmt.Errorf("%.40q is not a PCI address such as 0000:1b:00.0", s)
	case m[1] == "":
		return "0000:" + m[2], nil
	default:
		return m[1] + ":" + m[2], nil
	}
}
