package xid

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	// duplicateWithin is how far apart two sources may date the same error.
	duplicateWithin = 5 * time.Minute
	// fatalFor is how long harmless errors of a code keep the blame of a fatal one, so that its alert fires.
	fatalFor = time.Hour
	// maxCounters caps the series: one for each code on each device.
	maxCounters = 1024
	// maxEvents caps the events for one code on one device in one scrape. The count stays exact.
	maxEvents = 10
)

// Counter counts one code on one device. The kernel log and the driver's library
// each miss some errors. An error that both report is counted once.
type Counter struct {
	model.DriverErrorTotal
	// Key is the device's PCI address, else its id.
	Key    string `json:"key"`
	Hidden bool   `json:"hidden,omitempty"`
	// LastFatal is when a line last called this code fatal.
	LastFatal time.Time `json:"last_fatal,omitzero"`
	// LeadingSource has seen Lead errors more than the other, the last at LeadTime.
	LeadingSource string    `json:"leading_source,omitempty"`
	Lead          int64     `json:"lead,omitempty"`
	LeadTime      time.Time `json:"lead_time,omitzero"`
}

// Sighting is one source's report of an error.
type Sighting struct {
	model.DriverError
	Owner model.Identity
	// New counts the errors in it that the other source has not told of.
	New int64
}

// errorOwners holds the devices that errors name, by id and by PCI address.
type errorOwners map[string]errorOwner

type errorOwner struct {
	model.Identity
	key    string
	hidden bool
}

// Count counts a batch, and gives a snapshot the totals and the events. It runs after Latch.
// remembered holds the devices of the last scrape. It returns what it has counted.
func (t *Tracker) Count(s *model.Snapshot, batch model.ErrorBatch, remembered []model.Device) (counted []Sighting) {
	owners := ownersOf(&s.Inventory, remembered)
	counters := slices.Clone(t.counts.Errors)
	for i := range counters {
		owners.identify(&counters[i])
	}
	sent := map[int]int{}
	for _, e := range codedErrors(batch.Errors) {
		key := cmp.Or(owners[e.Device].key, text.Clean(e.Device))
		i := slices.IndexFunc(counters, func(c Counter) bool { return c.Code == e.Code && c.Kind == e.Kind && c.Key == key })
		if i < 0 {
			counters, i = addCounter(counters, owners, key, e)
			if i < 0 {
				batch.Overflowed = true
				continue
			}
		}
		c := &counters[i]
		c.blame(e)
		// Errors that the kernel logged before we started are counted, but send no event.
		news, before := !e.Time.Before(t.scrape.Since), c.Count
		if c.add(e, news) && news && !c.Hidden && sent[i] < maxEvents {
			sent[i]++
			s.Events = append(s.Events, errorEvent(e, c.DriverErrorTotal))
		}
		counted = append(counted, Sighting{e, c.Device, c.Count - before})
	}
	if batch.Overflowed {
		s.Diagnostics = append(s.Diagnostics, model.Diagnostic{
			Subject: "driver errors", Text: fmt.Sprintf("more than %d pairs of device and code; further ones are not counted", maxCounters),
		})
	}
	for i := range counters {
		if !counters[i].Hidden {
			s.DriverErrors = append(s.DriverErrors, counters[i].DriverErrorTotal)
		}
	}
	t.counts.Errors, t.counts.NextKernelRecord = counters, max(t.counts.NextKernelRecord, batch.NextRecord)
	return counted
}

// codedErrors puts the kernel log's errors first. Of two sightings the first
// sends the event, and only the log has the severity.
func codedErrors(all []model.DriverError) []model.DriverError {
	var logged, others []model.DriverError
	for _, e := range all {
		switch {
		case !e.Kind.Coded():
		case e.Sequence.Known():
			logged = append(logged, e)
		default:
			others = append(others, e)
		}
	}
	return append(logged, others...)
}

func ownersOf(inv *model.Inventory, remembered []model.Device) errorOwners {
	owners := errorOwners{}
	for _, u := range inv.Unmonitored {
		owners[u.ID] = errorOwner{Identity: u.Identity, key: u.ID}
	}
	// An accelerator keeps its identity while its driver is away.
	for _, d := range slices.Concat(remembered, inv.Devices()) {
		if d.Class == model.ClassAccelerator || d.Class == model.ClassSwitch {
			owner := errorOwner{*d.Identity, cmp.Or(d.Address, d.ID), d.Hidden}
			owners[d.ID], owners[owner.key] = owner, owner
		}
	}
	return owners
}

func (o errorOwners) identify(c *Counter) {
	if owner, known := o[c.Key]; known {
		c.Device, c.Hidden = owner.Identity, owner.hidden
	}
}

// addCounter returns -1 at the limit. There, a hardware error takes the place of a lesser one.
func addCounter(counters []Counter, owners errorOwners, key string, e model.DriverError) ([]Counter, int) {
	c := Counter{Key: key}
	c.Device = model.Identity{ID: key, Name: key, Model: model.UnknownModel}
	c.Kind, c.Code, c.Blame = e.Kind, e.Code, BlameOf(e)
	owners.identify(&c)
	if len(counters) < maxCounters {
		return append(counters, c), len(counters)
	}
	i := slices.IndexFunc(counters, func(old Counter) bool { return c.Blame == model.BlameHardware && old.Blame != c.Blame })
	if i >= 0 {
		counters[i] = c
	}
	return counters, i
}

// blame follows the severity in the latest line.
func (c *Counter) blame(e model.DriverError) {
	switch blame := BlameOf(e); {
	case blame != Lookup(e.Kind, e.Code).Blame:
		c.Blame, c.LastFatal = blame, e.Time
	case e.Time.Sub(c.LastFatal) > fatalFor:
		c.Blame = blame
	}
}

// add counts an error, and reports whether it was more than a duplicate.
func (c *Counter) add(e model.DriverError, mayBeDuplicate bool) bool {
	n := e.Repeats + 1
	if e.Time.Sub(c.LeadTime).Abs() > duplicateWithin {
		c.Lead = 0
	}
	if mayBeDuplicate && c.LeadingSource != e.Source {
		duplicates := min(n, c.Lead)
		n, c.Lead = n-duplicates, c.Lead-duplicates
	}
	if n == 0 {
		return false
	}
	if mayBeDuplicate {
		c.LeadingSource, c.Lead, c.LeadTime = e.Source, c.Lead+n, e.Time
	}
	c.Count += n
	if e.Time.After(c.Last) {
		c.Last = e.Time
	}
	return true
}

func errorEvent(e model.DriverError, total model.DriverErrorTotal) model.Event {
	known := Lookup(e.Kind, e.Code)
	message := fmt.Sprintf("%s on %s. %s. %s.", e.Kind.Label(e.Code), total.Device.Name, known.Meaning, known.Action)
	if words := text.Clean(e.Text); words != "" {
		message += " The driver says: " + words
	}
	total.Blame = BlameOf(e)
	event := model.Event{Time: e.Time, Name: model.EventDriverError, Severity: model.SeverityWarning, Device: total.Device, Message: message, Error: total}
	switch total.Blame {
	case model.BlameHardware:
		event.Severity = model.SeverityError
	case model.BlameNone:
		event.Severity = model.SeverityInfo
	default:
	}
	return event
}
