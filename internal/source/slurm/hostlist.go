package slurm

import (
	"fmt"
	"strconv"
	"strings"
)

// maxNames bounds the names that one list may stand for.
const maxNames = 1 << 16

// expand returns the names of a list in Slurm's notation: login,gpu[01-04,07]-ib.
func expand(list string) ([]string, error) {
	var names []string
	prefixes := []string{""}
	for rest := list + ","; rest != ""; {
		i := strings.IndexAny(rest, ",[")
		for j := range prefixes {
			prefixes[j] += rest[:i]
		}
		if rest[i] == ',' {
			names, prefixes, rest = append(names, prefixes...), []string{""}, rest[i+1:]
			continue
		}
		ranges, after, closed := strings.Cut(rest[i+1:], "]")
		numbers := expandRanges(ranges, (maxNames-len(names))/len(prefixes))
		if !closed || numbers == nil {
			return nil, fmt.Errorf("%.60q is no list of up to %d names", list, maxNames)
		}
		var longer []string
		for _, prefix := range prefixes {
			for _, number := range numbers {
				longer = append(longer, prefix+number)
			}
		}
		prefixes, rest = longer, after
	}
	return names, nil
}

// expandRanges returns nil unless ranges, such as 01-04,07, are well formed and within limit.
func expandRanges(ranges string, limit int) (numbers []string) {
	for span := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 31)
		last, errLast := strconv.ParseUint(to, 10, 31)
		if errFirst != nil || errLast != nil || last < first || int(last-first) >= limit-len(numbers) {
			return nil
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers
}
