// Package status is the file through which a collector hands its verdict to the commands.
package status

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// DefaultFile is where the packages and the chart put the file.
const DefaultFile = "/run/hwaccel/status.json"

// freshIntervals is the age, in scrapes, from which the file is stale.
const freshIntervals = 3

// Write replaces the file with a snapshot's verdict and usage.
func Write(name string, s *model.Snapshot, interval time.Duration) error {
	return schema.WriteFile(name, &schema.Status{
		Header: schema.StatusHeader, Time: s.Time, IntervalSeconds: interval.Seconds(), Node: schema.Encode[schema.Node](&s.Node),
		Lookups: schema.Encode[schema.Lookups](&s.Lookups), Usage: schema.Encode[schema.Usage](&s.Usage),
	})
}

// Read returns the verdict in the file. With an error the verdict is unknown, and says why in short.
func Read(name string, now time.Time) (model.Node, error) {
	unknown := func(summary string, err error) (model.Node, error) {
		return model.Node{State: model.NodeUnknown, Summary: summary}, err
	}
	stored, err := schema.ReadFile[schema.Status](name, schema.StatusHeader)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unknown("there is no status file", err)
	case err != nil:
		return unknown("the status file cannot be read", err)
	}
	if err := checkAge(name, &stored, now); err != nil {
		return unknown("the collector has stopped", err)
	}
	node := schema.Decode[model.Node](&stored.Node)
	if node.State != model.NodeHealthy && node.State != model.NodeUnhealthy && node.State != model.NodeUnknown {
		return unknown("the status file cannot be read", fmt.Errorf("%s is damaged: %.40q is not a verdict", name, node.State))
	}
	node.Remembered, node.Summary = true, health.Shorten(text.Clean(node.Summary))
	return node, nil
}

// ReadUsage returns a snapshot with the file's usage and look-ups. From a stale file it returns these with an error.
func ReadUsage(name string, now time.Time) (*model.Snapshot, error) {
	stored, err := schema.ReadFile[schema.Status](name, schema.StatusHeader)
	if err != nil {
		return &model.Snapshot{}, err
	}
	s := &model.Snapshot{Time: stored.Time, Lookups: schema.Decode[model.Lookups](&stored.Lookups), Usage: schema.Decode[model.Usage](&stored.Usage)}
	return s, checkAge(name, &stored, now)
}

func checkAge(name string, stored *schema.Status, now time.Time) error {
	// A time in the future means that the clock was set back since.
	if age := now.Sub(stored.Time); age.Abs().Seconds() >= freshIntervals*stored.IntervalSeconds {
		return fmt.Errorf("%s is stale: it was written at %s", name, stored.Time.UTC().Format(time.RFC3339))
	}
	return nil
}
