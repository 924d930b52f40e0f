// Package helptext turns a command's help into Markdown, for the man pages and the reference.
package helptext

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Flag is a flag as the help describes it.
type Flag struct {
	Name, Shorthand string
	// Value is the placeholder of its argument, if it takes one.
	Value string
	// Usage is Markdown, and ends with any default.
	Usage string
}

// Flags returns those of a command that are not hidden.
func Flags(cmd *cobra.Command) []Flag {
	var flags []Flag
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		flags = append(flags, Flag{f.Name, f.Shorthand, strings.ToUpper(value), literal.Replace(usage)})
	})
	return flags
}

// literal escapes what Markdown would take for markup.
var literal = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`)

// Markdown escapes a help text, and keeps the layout of its indented paragraphs.
func Markdown(help string) string {
	paragraphs := strings.Split(help, "\n\n")
	for i, p := range paragraphs {
		if strings.Contains("\n"+p, "\n  ") {
			paragraphs[i] = "```\n" + p + "\n```"
		} else {
			paragraphs[i] = literal.Replace(p)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}
