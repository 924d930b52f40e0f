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

// Write replaces the file with a snapshot's verdict.
func Write(name string, s *model.Snapshot, interval time.Duration) error {
	return schema.WriteFile(name, &schema.Status{
		Header: schema.StatusHeader, Time: s.Time, IntervalSeconds: interval.Seconds(), Node: schema.Encode[schema.Node](&s.Node),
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
	// A time in the future means that the clock was set back since.
	if age := now.Sub(stored.Time); age.Abs().Seconds() >= freshIntervals*stored.IntervalSeconds {
		return unknown("the collector has stopped", fmt.Errorf("%s is stale: it was written at %s", name, stored.Time.UTC().Format(time.RFC3339)))
	}
	node := schema.Decode[model.Node](&stored.Node)
	if node.State != model.NodeHealthy && node.State != model.NodeUnhealthy && node.State != model.NodeUnknown {
		return unknown("the status file cannot be read", fmt.Errorf("%s is damaged: %.40q is not a verdict", name, node.State))
	}
	node.Remembered, node.Summary = true, health.Shorten(text.Clean(node.Summary))
	return node, nil
}
