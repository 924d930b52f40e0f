// Command manual writes the man pages and the shell completions of hwaccel into a
// directory, laid out as under /usr/share. The pages are dated SOURCE_DATE_EPOCH.
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/hwaccel-project/hwaccel/internal/cli"
	"github.com/hwaccel-project/hwaccel/internal/cli/helptext"
	"github.com/hwaccel-project/hwaccel/internal/version"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: manual DIRECTORY")
		os.Exit(2)
	}
	if err := generate(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func generate(dir string) error {
	root := cli.NewCommand(version.Number)
	root.DisableAutoGenTag = true
	root.InitDefaultVersionFlag()
	return errors.Join(
		write(dir, "bash-completion/completions/hwaccel", func(w io.Writer) error { return root.GenBashCompletionV2(w, true) }),
		write(dir, "zsh/site-functions/_hwaccel", root.GenZshCompletion),
		write(dir, "fish/vendor_completions.d/hwaccel.fish", func(w io.Writer) error { return root.GenFishCompletion(w, true) }),
		writePages(dir, root),
	)
}

// writePages writes the page of a command, and of each command below it.
func writePages(dir string, cmd *cobra.Command) error {
	cmd.Long = helptext.Markdown(cmp.Or(cmd.Long, cmd.Short)) + takeOptions(cmd)
	err := write(dir, "man/man1/"+strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz", func(w io.Writer) error {
		zipped := gzip.NewWriter(w)
		header := &doc.GenManHeader{Section: "1", Source: "hwaccel " + version.Number, Manual: "User Commands"}
		return errors.Join(doc.GenMan(cmd, header, zipped), zipped.Close())
	})
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			err = errors.Join(err, writePages(dir, child))
		}
	}
	return err
}

// takeOptions returns the section on a command's flags, and hides them from cobra, which would write --config=[].
func takeOptions(cmd *cobra.Command) string {
	var section strings.Builder
	section.WriteString("\n\n# OPTIONS\n")
	cmd.InitDefaultHelpFlag()
	for _, flag := range helptext.Flags(cmd) {
		term := "**--" + flag.Name + "**"
		if flag.Shorthand != "" {
			term = "**-" + flag.Shorthand + "**, " + term
		}
		if flag.Value != "" {
			term += " *" + flag.Value + "*"
		}
		section.WriteString("\n" + term + "\n: " + flag.Usage + "\n")
		cmd.Flag(flag.Name).Hidden = true
	}
	return section.String()
}

func write(dir, name string, content func(io.Writer) error) error {
	var b bytes.Buffer
	name = filepath.Join(dir, name)
	if err := errors.Join(content(&b), os.MkdirAll(filepath.Dir(name), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(name, b.Bytes(), 0o644)
}
