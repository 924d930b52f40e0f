// Package hostlist expands lists of hosts as Slurm writes them, such as gpu[01-04,07],login.
package hostlist

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Max is the most names that a list may have.
const Max = 1 << 16

var (
	// An entry runs up to a comma or white space outside brackets.
	entry   = regexp.MustCompile(`(?:\[[^\[\]]*\]|[^,\s])+`)
	bracket = regexp.MustCompile(`\[[^\[\]]*\]`)
	// Two colons tell an IPv6 address from a range.
	ipv6    = regexp.MustCompile(`^\[.*:.*:.*\]$`)
	numbers = regexp.MustCompile(`^\s*(\d{1,9})(?:-(\d{1,9}))?\s*$`)

	errTooMany = fmt.Errorf("the list has more than %d hosts", Max)
)

// Expand returns each name once, in order. An entry may have several brackets, and any text around them.
func Expand(list string) ([]string, error) {
	var names []string
	seen, count := map[string]bool{}, 0
	for _, e := range entry.FindAllString(list, -1) {
		if strings.ContainsAny(bracket.ReplaceAllString(e, ""), "[]") {
			return nil, fmt.Errorf("%q has a bracket without its partner", e)
		}
		expanded, err := expandEntry(e)
		if err != nil {
			return nil, err
		}
		count += len(expanded)
		if count > Max {
			return nil, errTooMany
		}
		for _, name := range expanded {
			if !seen[name] {
				names, seen[name] = append(names, name), true
			}
		}
	}
	return names, nil
}

func expandEntry(e string) ([]string, error) {
	between := bracket.Split(e, -1)
	names := between[:1]
	for i, ranges := range bracket.FindAllString(e, -1) {
		choices, err := expandBracket(ranges)
		if err != nil {
			return nil, err
		}
		if len(names) > Max/len(choices) {
			return nil, errTooMany
		}
		var longer []string
		for _, name := range names {
			for _, choice := range choices {
				longer = append(longer, name+choice+between[i+1])
			}
		}
		names = longer
	}
	return names, nil
}

func expandBracket(ranges string) (choices []string, err error) {
	if ipv6.MatchString(ranges) {
		return []string{ranges}, nil
	}
	for r := range strings.SplitSeq(strings.Trim(ranges, "[]"), ",") {
		match := numbers.FindStringSubmatch(r)
		if match == nil {
			return nil, fmt.Errorf("%q in %s is not a number or a range such as 01-32", r, ranges)
		}
		low, _ := strconv.Atoi(match[1])
		high := low
		if match[2] != "" {
			high, _ = strconv.Atoi(match[2])
		}
		if high < low {
			return nil, fmt.Errorf("the range %s runs backward", match[0])
		}
		if len(choices)+high-low >= Max {
			return nil, errTooMany
		}
		// The lower bound sets the width, as in Slurm's common/hostlist.c.
		for n := low; n <= high; n++ {
			choices = append(choices, fmt.Sprintf("%0*d", len(match[1]), n))
		}
	}
	return choices, nil
}
