package capture

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/command"
)

// notAvailable is what hl-smi and nvidia-smi print for a value that they do not have.
const notAvailable = "N/A"

// playedRunner answers from the recorded programs. The release that replays may
// pass more arguments, or ask for other columns, than the one that recorded.
type playedRunner struct{ *Player }

func (p playedRunner) Run(_ context.Context, name string, args ...string) ([]byte, error) {
	programs, line := p.current().Programs, commandLine(name, args)
	if recorded, ok := programs[line]; ok {
		return recorded.bytes(), recorded.Error.err()
	}
	asked := strings.Fields(line)
	var closest string
	installed, best := false, 0
	for _, other := range slices.Sorted(maps.Keys(programs)) {
		words := strings.Fields(other)
		if len(words) == 0 || words[0] != name || errors.Is(programs[other].Error.err(), command.ErrNotFound) {
			continue
		}
		installed = true
		if score := similarity(words, asked); score > best {
			closest, best = other, score
		}
	}
	switch {
	case !installed:
		return nil, fmt.Errorf("%s: %w", name, command.ErrNotFound)
	case best == 0:
		return nil, fmt.Errorf("the capture has no output of %q: %w", line, errors.ErrUnsupported)
	}
	recorded := programs[closest]
	return selectColumns(recorded.bytes(), columnsOf(strings.Fields(closest)), columnsOf(asked)), recorded.Error.err()
}

// similarity is 0 unless asked has every recorded argument, in the same order.
// A list such as a,b,c need only share an item. The more alike, the higher it is.
func similarity(recorded, asked []string) int {
	shared, unasked := 0, 0
	for _, argument := range recorded {
		flag, items := splitList(argument)
		found := 0
		for found == 0 && len(asked) > 0 {
			if otherFlag, wanted := splitList(asked[0]); otherFlag == flag {
				found = len(slices.DeleteFunc(wanted, func(item string) bool { return !slices.Contains(items, item) }))
			}
			asked = asked[1:]
		}
		if found == 0 {
			return 0
		}
		shared, unasked = shared+found, unasked+len(items)-found
	}
	const weight = 1 << 10 // what was not asked for only breaks ties
	return max(shared*weight-unasked, 1)
}

// splitList takes apart a,b,c and --flag=a,b,c.
func splitList(argument string) (flag string, items []string) {
	start := strings.IndexByte(argument, '=') + 1
	return argument[:start], strings.Split(argument[start:], ",")
}

// columnsOf returns the CSV columns that a command line of hl-smi or nvidia-smi asks for, if any.
func columnsOf(args []string) []string {
	for i, argument := range args {
		flag, columns := splitList(argument)
		if strings.HasPrefix(flag, "--query-") || i > 0 && args[i-1] == "-Q" {
			return columns
		}
	}
	return nil
}

// selectColumns rewrites CSV rows from the recorded columns to the wanted ones.
// Other lines, such as a program's error message, stay as they are.
func selectColumns(out []byte, recorded, wanted []string) []byte {
	if slices.Equal(recorded, wanted) {
		return out
	}
	places := make([]int, len(wanted))
	for i, column := range wanted {
		places[i] = slices.Index(recorded, column)
	}
	var rows []byte
	for line := range strings.Lines(string(out)) {
		cells := strings.Split(line, ",")
		// Past the limit the rows stay as they are too, so that short ones cannot fill memory.
		if len(cells) < min(2, len(recorded)) || len(cells) > len(recorded) || strings.TrimSpace(line) == "" || len(rows) > command.MaxOutput {
			rows = append(rows, line...)
			continue
		}
		row := slices.Repeat([]string{notAvailable}, len(wanted))
		for i, place := range places {
			if place >= 0 && place < len(cells) {
				row[i] = strings.TrimSpace(cells[place])
			}
		}
		rows = append(rows, strings.Join(row, ", ")+"\n"...)
	}
	return rows
}
