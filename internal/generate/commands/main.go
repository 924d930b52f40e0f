// Command commands writes docs/reference/commands.md from the help of hwaccel's commands.
package main

//go:generate go run .

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/cli"
	"github.com/hwaccel-project/hwaccel/internal/cli/helptext"
	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/version"
)

// sharedBy is the number of commands from which a flag is described once, and only named under each.
const sharedBy = 5

func main() {
	root := cli.NewCommand(version.Number)
	commands := below(root)
	shared := sharedFlags(commands)
	index := generate.Table{{"Command", "Does"}}
	var sections []string
	for _, cmd := range commands {
		path := cmd.CommandPath()
		index.Add("["+generate.Code(path)+"](#"+strings.ReplaceAll(path, " ", "-")+")", helptext.Markdown(cmd.Short))
		sections = append(sections, section(cmd, shared)...)
	}
	head := []string{helptext.Markdown(root.Long), index.String(), "## Shared flags", flagTable(shared)}
	generate.Page("docs/reference/commands.md", "Commands and flags", "the commands' help", append(head, sections...)...)
}

// below returns the commands under a parent, each followed by its own.
func below(parent *cobra.Command) []*cobra.Command {
	var all []*cobra.Command
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			all = slices.Concat(all, []*cobra.Command{cmd}, below(cmd))
		}
	}
	return all
}

func sharedFlags(commands []*cobra.Command) []helptext.Flag {
	var shared []helptext.Flag
	takenBy := map[helptext.Flag]int{}
	for _, cmd := range commands {
		for _, flag := range helptext.Flags(cmd) {
			takenBy[flag]++
			if takenBy[flag] == sharedBy {
				shared = append(shared, flag)
			}
		}
	}
	return shared
}

func section(cmd *cobra.Command, shared []helptext.Flag) []string {
	blocks := []string{"## " + cmd.CommandPath(), "```\n" + cmd.UseLine() + "\n```", helptext.Markdown(cmp.Or(cmd.Long, cmd.Short+"."))}
	if cmd.Example != "" {
		blocks = append(blocks, "```sh"+strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")+"\n```")
	}
	var own []helptext.Flag
	var named []string
	for _, flag := range helptext.Flags(cmd) {
		if slices.Contains(shared, flag) {
			named = append(named, generate.Code("--"+flag.Name))
		} else {
			own = append(own, flag)
		}
	}
	if len(own) > 0 {
		blocks = append(blocks, flagTable(own))
	}
	if len(named) > 0 {
		blocks = append(blocks, "[Shared flags](#shared-flags): "+strings.Join(named, ", ")+".")
	}
	return blocks
}

func flagTable(flags []helptext.Flag) string {
	table := generate.Table{{"Flag", "Effect"}}
	for _, flag := range flags {
		term := strings.TrimSpace("--" + flag.Name + " " + flag.Value)
		if flag.Shorthand != "" {
			term = "-" + flag.Shorthand + ", " + term
		}
		table.Add(generate.Code(term), flag.Usage)
	}
	return table.String()
}
