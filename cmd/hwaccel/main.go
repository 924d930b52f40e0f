// Command hwaccel shows a machine's accelerators, checks them against a
// requirement, and says which RDMA adapter serves which.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/cli"
)

// version is set by the linker.
var version = "devel"

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	os.Exit(run(ctx, stop))
}

// runCommand runs the command line in this process. After a first signal, a second ends it at once.
func runCommand(ctx context.Context, stopSignals func(), process cli.Process) int {
	context.AfterFunc(ctx, stopSignals)
	return cli.Run(cli.WithProcess(ctx, process), version, os.Args[1:], os.Stdout, os.Stderr)
}
