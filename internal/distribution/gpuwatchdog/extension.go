// Package gpuwatchdog is an extension that ends the collector when its container has no
// access to NVIDIA's GPUs, so that the kubelet makes a new one. A runtime grants that
// access only when it creates a container. The extension never calls the driver, so a
// failing GPU ends nothing.
package gpuwatchdog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension"

	"github.com/hwaccel-project/hwaccel/internal/backoff"
)

const (
	checksPerWait = 3
	longestWait   = time.Hour
)

// Config is written by the chart.
type Config struct {
	// Driver exists once the node has loaded NVIDIA's driver.
	Driver string `mapstructure:"driver"`
	// Device is the driver's control device in the container.
	Device string `mapstructure:"device"`
	// Mounts is the container's mount table. It is set where the container may start
	// before the runtime can add the driver's library.
	Mounts string `mapstructure:"mounts"`
	// Wait is how long access must be missing. It doubles with each restart that did not help.
	Wait time.Duration `mapstructure:"wait"`
	// WaitFile holds the last wait from one container to the next.
	WaitFile string `mapstructure:"wait_file"`
}

// Validate implements the collector's check of a config.
func (c *Config) Validate() error {
	if c.Wait < time.Second || c.WaitFile == "" {
		return errors.New("it needs a wait of at least 1s, and a wait_file")
	}
	return nil
}

// NewFactory returns the factory of the gpu_watchdog extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(component.MustNewType("gpu_watchdog"),
		func() component.Config { return &Config{Wait: 30 * time.Second} },
		func(_ context.Context, _ extension.Settings, cfg component.Config) (extension.Extension, error) {
			return &watchdog{cfg: cfg.(*Config), access: access, stop: make(chan struct{})}, nil
		}, component.StabilityLevelAlpha)
}

type watchdog struct {
	cfg    *Config
	access func(device string) error
	stop   chan struct{}
	once   sync.Once
}

func (w *watchdog) Start(_ context.Context, host component.Host) error {
	go func() {
		if err := w.watch(); err != nil {
			componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
		}
	}()
	return nil
}

func (w *watchdog) Shutdown(context.Context) error {
	w.once.Do(func() { close(w.stop) })
	return nil
}

// watch returns why the container must be replaced, or nil at a shutdown.
func (w *watchdog) watch() error {
	text, _ := os.ReadFile(w.cfg.WaitFile)
	last, _ := time.ParseDuration(string(text)) // without a file, this is the first wait
	fine := time.Now()
	ticker := time.NewTicker(w.cfg.Wait / checksPerWait)
	defer ticker.Stop()
	for {
		select {
		case <-w.stop:
			return nil
		case <-ticker.C:
		}
		trouble, wait := w.trouble(), backoff.Next(last, w.cfg.Wait, max(w.cfg.Wait, longestWait))
		if trouble == "" {
			fine = time.Now()
			if last != 0 {
				last = 0
				_ = os.Remove(w.cfg.WaitFile) // if it stays, the next wait is only longer
			}
			continue
		}
		if time.Since(fine) < wait {
			continue
		}
		// Without a record of the wait, restarts that do not help must still be rare.
		if err := os.WriteFile(w.cfg.WaitFile, []byte(wait.String()), 0o644); err == nil || time.Since(fine) >= longestWait {
			return fmt.Errorf("NVIDIA's driver is loaded, but %s. Exiting, so that a new container gets the GPUs", trouble)
		}
	}
}

// trouble is empty unless a new container could do better.
func (w *watchdog) trouble() string {
	if _, err := os.Stat(w.cfg.Driver); err != nil {
		return ""
	}
	// A device cgroup gives EPERM. A file's mode gives EACCES, and would in the next container too.
	if errors.Is(w.access(w.cfg.Device), syscall.EPERM) {
		return "the runtime has taken " + w.cfg.Device + " from this container"
	}
	if mounts, err := os.ReadFile(w.cfg.Mounts); err == nil && !strings.Contains(string(mounts), "/libnvidia-ml.so") {
		return "this container was created without its library"
	}
	return ""
}
