package health

import (
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func linkEvent(device model.Identity, up bool, message string, now time.Time) model.Event {
	if up {
		return model.Event{Time: now, Name: model.EventLinkUp, Severity: model.SeverityInfo, Device: device, Message: message}
	}
	return model.Event{Time: now, Name: model.EventLinkDown, Severity: model.SeverityWarning, Device: device, Message: message}
}

// verdictEvents compares a device's verdict with its last. A device that is ok
// when first seen sends no event.
func verdictEvents(d model.Device, before model.Health, now time.Time) (events []model.Event) {
	if d.State == "" || slices.EqualFunc(d.Faults, before.Faults, sameVerdict) {
		return nil
	}
	add := func(name model.EventName, severity model.Severity, message string) {
		events = append(events, model.Event{Time: now, Name: name, Severity: severity, Device: *d.Identity, Message: d.Name + message})
	}
	switch is, was := unreachable(d.Health), unreachable(before); {
	case is && !was:
		add(model.EventDeviceLost, severity(d.Health), " does not answer")
	case was && !is:
		add(model.EventDeviceBack, model.SeverityInfo, " answers again")
	}
	add(model.EventStatusChanged, severity(d.Health), " is "+describe(d.Health))
	events[len(events)-1].Health = d.Health
	return events
}

func sameVerdict(a, b model.ActiveFault) bool {
	return a.Reason == b.Reason && a.Silenced() == b.Silenced()
}

func unreachable(h model.Health) bool {
	return h.Has(model.FaultLost) || h.Has(model.FaultUnresponsive)
}

func describe(h model.Health) string {
	if len(h.Faults) == 0 {
		return string(h.State)
	}
	reasons := make([]string, len(h.Faults))
	for i, fault := range h.Faults {
		reasons[i] = string(fault.Reason)
		if fault.Silenced() {
			reasons[i] += " (" + fault.Silence.Describe() + ")"
		}
	}
	return string(h.State) + ": " + strings.Join(reasons, ", ")
}

// severity leaves out the silenced faults, since alerts on logs select by severity.
func severity(h model.Health) model.Severity {
	switch verdictOf(model.Without(h.Faults, func(f model.ActiveFault) bool { return f.Silenced() })).State {
	case model.StateOK:
		return model.SeverityInfo
	case model.StateFailed:
		return model.SeverityError
	default:
		return model.SeverityWarning
	}
}

func silenceStarted(s *model.Silence) model.Event {
	return model.Event{
		Time: s.Since, Name: model.EventSilenceStarted, Device: s.Device, Silence: s.SilenceTerms,
		Message: s.Device.Name + " " + string(s.Reason) + " is " + s.Describe(),
	}
}

func silenceEnded(s *model.Silence, how string, now time.Time) model.Event {
	return model.Event{
		Time: now, Name: model.EventSilenceEnded, Device: s.Device, Silence: s.SilenceTerms,
		Message: "The silence of " + s.Device.Name + " " + string(s.Reason) + " " + how,
	}
}

func nodeEvent(node *model.Node) model.Event {
	e := model.Event{Time: node.Since, Name: model.EventNodeChanged, Node: node.State, Message: "The node is " + node.Headline()}
	switch node.State {
	case model.NodeUnhealthy:
		e.Severity = model.SeverityError
	case model.NodeUnknown:
		e.Severity = model.SeverityWarning
	default:
	}
	return e
}
