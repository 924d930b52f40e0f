package cli

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// withSpaces turns a constant such as links_down into words.
func withSpaces[T ~string](name T) string { return strings.ReplaceAll(string(name), "_", " ") }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// tenths writes at most one decimal.
func tenths(v float64) string { return strconv.FormatFloat(math.Round(v*10)/10, 'f', -1, 64) }

func gibibytes(bytes int64) string { return fmt.Sprintf("%.1f", float64(bytes)/(1<<30)) }

func gigabits(bytesPerSecond int64) string { return tenths(float64(bytesPerSecond)*8/1e9) + " Gb/s" }

func decimalBytes(bytes int64) string {
	v, units := float64(bytes), []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	for v >= 999.95 {
		v, units = v/1000, units[1:]
	}
	return tenths(v) + " " + units[0]
}

func perSecond(bytes int64) string { return decimalBytes(bytes) + "/s" }

func celsius(degrees float64) string { return fmt.Sprintf("%.0f°C", degrees) }

func duration(seconds float64) string {
	switch {
	case seconds < 120:
		return tenths(seconds) + " s"
	case seconds < 7200:
		return tenths(seconds/60) + " min"
	}
	return tenths(seconds/3600) + " h"
}

// modelAffixes matches the parts of a product name that are the same on every device.
var modelAffixes = regexp.MustCompile(`^(?:(?:NVIDIA|AMD|Intel|GeForce|Instinct|Tesla) )+| Generation\b|^.*\[|\]$`)

// shortModel gives "H100 80GB HBM3", and "ConnectX-7" for "MT2910 Family [ConnectX-7]".
func shortModel(name string) string {
	return modelAffixes.ReplaceAllString(strings.NewReplacer("(R)", "", "(TM)", "").Replace(name), "")
}

func namesOf[T any](devices []T, name func(T) string) []string {
	names := make([]string, len(devices))
	for i, d := range devices {
		names[i] = name(d)
	}
	return names
}

// portName leaves out the number of an adapter's first port.
func portName(p model.Port) string { return strings.TrimSuffix(p.ID, ":1") }

var number = regexp.MustCompile(`0|[1-9]\d{0,8}`)

// pattern finds the one number in which names differ: nvme, n1 and 0, 1, 2.
func pattern(names []string) (prefix, suffix string, numbers []int, ok bool) {
	if len(names) < 2 {
		return "", "", nil, false
	}
	for _, at := range number.FindAllStringIndex(names[0], -1) {
		prefix, suffix, numbers = names[0][:at[0]], names[0][at[1]:], nil
		for _, name := range names {
			digits := strings.TrimSuffix(strings.TrimPrefix(name, prefix), suffix)
			if n, err := strconv.Atoi(digits); err == nil && n >= 0 && prefix+strconv.Itoa(n)+suffix == name {
				numbers = append(numbers, n)
			}
		}
		if len(numbers) == len(names) {
			return prefix, suffix, numbers, true
		}
	}
	return "", "", nil, false
}

// nameRange writes names as Slurm writes hosts: mlx5_[0,3-6].
func nameRange(names []string) string {
	const most = 4
	names = slices.Compact(slices.SortedFunc(slices.Values(names), natural.Compare))
	prefix, suffix, numbers, ok := pattern(names)
	if !ok && len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ","), len(names)-most+1)
	}
	if !ok {
		return strings.Join(names, ",")
	}
	var runs []string
	for i := 0; i < len(numbers); i++ {
		first := i
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		run := strconv.Itoa(numbers[first])
		if i > first {
			run += "-" + strconv.Itoa(numbers[i])
		}
		runs = append(runs, run)
	}
	return prefix + "[" + strings.Join(runs, ",") + "]" + suffix
}

// groupRows joins the rows that differ only in their first cell, a device's name,
// so that the odd one out stands out.
func groupRows(t table) table {
	var keys []string
	names, rests := map[string][]string{}, map[string][]cell{}
	for _, row := range t.rows {
		key := strings.Join(namesOf(row[1:], func(c cell) string { return c.render(false) }), "\t")
		if names[key] == nil {
			keys, rests[key] = append(keys, key), row[1:]
		}
		names[key] = append(names[key], row[0].render(false))
	}
	t.rows = nil
	for _, key := range keys {
		t.add(append([]cell{plain(nameRange(names[key]))}, rests[key]...)...)
	}
	return t
}
