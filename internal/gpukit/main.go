//go:build linux && cgo

// The GPU kit checks the packaged binaries beside it on a machine with a real
// NVIDIA GPU. docs/verification.md#on-a-real-gpu says what it does.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// The exit codes are those of hwaccel.
const (
	exitPassed = iota
	exitFailed
	exitUsage
	exitIncomplete
)

// The kit starts itself with one of these arguments for what may hang or crash in a driver.
const (
	callsArgument  = "time-calls"
	kernelArgument = "run-kernel"
)

type options struct {
	output, root    string
	interval, limit time.Duration
}

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == callsArgument:
		err = timeCalls()
	case len(args) == 2 && args[0] == kernelArgument:
		err = runKernel(mode(args[1]))
	default:
		os.Exit(run(args))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFailed)
	}
}

func run(args []string) int {
	o, err := parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		return exitPassed
	}
	var k *kit
	if err == nil {
		k, err = newKit(o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpu-kit:", err)
		return exitUsage
	}
	defer os.RemoveAll(k.temp)

	// A closed terminal or pipe must not leave the load running.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, o.limit, fmt.Errorf("the kit's %s had passed", o.limit))
	defer cancel()
	k.run(ctx)

	k.report.Finished = true
	fmt.Print(k.report.page())
	if err := k.report.write(o.output); err != nil {
		fmt.Fprintln(os.Stderr, "gpu-kit:", err)
		return exitIncomplete
	}
	return k.report.exitCode()
}

func parse(args []string) (o options, err error) {
	flags := pflag.NewFlagSet("gpu-kit", pflag.ContinueOnError)
	flags.StringVar(&o.output, "output", "gpu-kit-results", "write the results into `DIR`")
	flags.StringVar(&o.root, "root", "", "read the machine's files under `DIR`, as root_path does")
	flags.DurationVar(&o.interval, "interval", 5*time.Second, "the time between scrapes, which sets the length of each phase")
	flags.DurationVar(&o.limit, "time-limit", 7*time.Minute, "end the steps after this time; those that are left are not run")
	switch err = flags.Parse(args); {
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; the directory for the results is given with --output", flags.Arg(0))
	case o.output == "":
		err = errors.New("--output: the path is empty")
	case o.interval < 500*time.Millisecond || o.interval > 15*time.Second:
		err = errors.New("--interval: must be from 500ms to 15s")
	case o.limit <= 0:
		err = errors.New("--time-limit: must be above zero")
	}
	return o, err
}
