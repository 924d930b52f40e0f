//go:build !linux

package main

import (
	"context"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/cli"
)

func run(ctx context.Context, stopSignals func()) int {
	return runCommand(ctx, stopSignals, cli.Process{Start: time.Now()})
}
