// Package cli is the hwaccel command. docs/command.md describes it.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hwaccel-project/hwaccel/internal/suggest"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// The exit codes.
const (
	exitYes         = 0
	exitNo          = 1
	exitUsage       = 2
	exitUnknown     = 3
	exitInterrupted = 130 // as a shell gives for SIGINT
	exitBrokenPipe  = 141 // and for SIGPIPE
)

// The exit codes that main gives when the command's child gives none.
const (
	ExitUnknown     = exitUnknown
	ExitInterrupted = exitInterrupted
)

// exitError ends the command with a code. Any other error is bad usage.
type exitError struct {
	code    int
	message string // empty when the output has said it all
}

func (e exitError) Error() string { return e.message }

func exit(code int, format string, args ...any) error {
	return exitError{code, fmt.Sprintf(format, args...)}
}

// Run runs the command, and returns its exit code.
func Run(ctx context.Context, version string, args []string, stdout, stderr io.Writer) int {
	root := NewCommand(version)
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Cobra's completion command would answer an unknown shell with its help and exit code 0.
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	// Likewise for an unknown topic.
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = checkHelpTopic
	}
	var last []string
	cmd, err := root.ExecuteContextC(context.WithValue(ctx, lastWarningsKey{}, &last))
	warn(cmd, last...)
	if code, ok := errors.AsType[commandsCode](err); ok {
		return int(code)
	}
	switch {
	case err == nil:
		return exitYes
	case ctx.Err() != nil:
		return exitInterrupted
	}
	warn(cmd, err.Error())
	if ended, ok := errors.AsType[exitError](err); ok {
		return ended.code
	}
	return exitUsage
}

// NewCommand returns the tree of commands, from which the man pages are made.
func NewCommand(version string) *cobra.Command {
	root := &cobra.Command{
		Use:   "hwaccel",
		Short: "See whether a machine can do accelerator work",
		Long: `See a machine's accelerators, links and disks, check them against a requirement,
and find the RDMA adapter that serves each accelerator. It changes no device.

Exit codes: 0 yes, 1 no, 2 bad usage, 3 unknown, or the output cannot be written;
130 interrupted before there was an answer; 141 the output's reader left.`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w%s\nsee '%s --help'", err, otherFlag(cmd, err), cmd.CommandPath())
	})
	root.AddCommand(topCommand(), showCommand(), healthCommand(), jobsCommand(), runCommand(), clearCommand(), historyCommand(), reportCommand(), silenceCommand(), enforceCommand(), checkCommand(), baselineCommand(), nicCommand(), fleetCommand(), captureCommand(version), testCommand(), versionCommand(version), setOwnerCommand())
	return root
}

// otherFlag suggests a flag in place of one that does not exist.
func otherFlag(cmd *cobra.Command, err error) string {
	missing, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return ""
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names = append(names, "--"+f.Name)
		}
	})
	return suggest.Hint("--"+missing.GetSpecifiedName(), names)
}

func checkHelpTopic(help *cobra.Command, args []string) error {
	if _, rest, err := help.Root().Find(args); err != nil || len(rest) > 0 {
		return fmt.Errorf("there is no command %q\nsee 'hwaccel --help'", strings.Join(args, " "))
	}
	return nil
}

// Warn writes a message for standard error. It may quote a driver or a capture.
func Warn(stderr io.Writer, message string) {
	for line := range strings.Lines(message) {
		line = text.Clean(line)
		if line != "" {
			fmt.Fprintln(stderr, "hwaccel: "+line)
		}
	}
}

func warn(cmd *cobra.Command, messages ...string) {
	for _, message := range messages {
		Warn(cmd.ErrOrStderr(), message)
	}
}

type lastWarningsKey struct{}

// warnAtExit is for a message that is known before the command may start again in a child, which would repeat it.
func warnAtExit(cmd *cobra.Command, message string) {
	if last, ok := cmd.Context().Value(lastWarningsKey{}).(*[]string); ok && !slices.Contains(*last, message) {
		*last = append(*last, message)
	}
}

func writeJSON[T any](w io.Writer, document T, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	return writeFailed(encoder.Encode(document))
}

func writeFailed(err error) error {
	switch {
	case errors.Is(err, syscall.EPIPE):
		return exit(exitBrokenPipe, "")
	case err != nil:
		return exit(exitUnknown, "%v", err)
	}
	return nil
}

func versionCommand(version string) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "hwaccel version", version)
			return writeFailed(err)
		},
	}
}
