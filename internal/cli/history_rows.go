package cli

import (
	"cmp"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

const (
	// A storm is a run of like records that are at most stormPause apart. Only its first and its last stormEnds get a row.
	stormEnds  = 3
	stormPause = 10 * time.Minute
)

func utcSeconds(t time.Time) string { return t.UTC().Format(time.DateTime) }

// historyRows leaves out the records of hardware, and folds storms.
func historyRows(records []history.Record) table {
	records = model.Without(records, func(r history.Record) bool { return r.Kind == history.KindHardware })
	return recordRows(history.Abridge(records, stormEnds, stormPause))
}

// recordRows gives one row to what happens to several devices at once.
func recordRows(records []history.Record) table {
	t := table{header: []string{"TIME (UTC)", "DEVICE", "WHAT"}}
	var names []string
	var last string
	for i := range records {
		r := &records[i]
		at, what := utcSeconds(r.Time), describeRecord(r)
		row := at + what.render(false)
		if row == last && r.Device.Name != "" && r.Kind != history.KindDriverError {
			names = append(names, r.Device.Name)
			t.rows[len(t.rows)-1][1] = plain(nameRange(names))
			continue
		}
		names, last = []string{r.Device.Name}, row
		t.add(styled(faint, at), plain(r.Device.Name), what)
	}
	return t
}

// describeRecord says what happened, without the time and the device.
func describeRecord(r *history.Record) cell {
	var times cell
	switch n := r.Times(); {
	case n > 1 && !r.First.IsZero():
		times = plainf("(%d times since %s)", n, utcSeconds(r.First))
	case n > 1:
		times = plainf("(%d times)", n)
	}
	detail := r.Text
	if code, coded := r.Code.Get(); coded && detail == "" {
		detail = xid.Lookup(r.Error, code).Meaning
	}
	return join(": ", join(" ", recordTitle(r), times, plain(named("by", r.By))), plain(detail))
}

func recordTitle(r *history.Record) cell {
	fault, color := "fault", red
	if r.Advisory {
		fault, color = "advisory", yellow
	}
	switch r.Kind {
	case history.KindBoot:
		return styled(bold, "boot")
	case history.KindVerdict:
		return styled(nodeStyles[r.State], "node "+string(r.State))
	case history.KindFault:
		return styled(color, fault+" "+string(r.Reason))
	case history.KindFaultChanged:
		return plainf("%s %s changed", fault, r.Reason)
	case history.KindFaultEnded:
		return styled(green, fault+" "+string(r.Reason)+" ended")
	case history.KindDriverError:
		return styled(yellow, cmp.Or(r.Code.Text(r.Error.Label), "kernel log"))
	case history.KindAdded:
		return plainf("added: %s", listKnown(r.Device.Model, r.Device.HardwareID))
	case history.KindReplaced:
		return plainf("replaced: %s by %s", r.Former.HardwareID, r.Device.HardwareID)
	case history.KindClear:
		return styled(cyan, "cleared")
	case history.KindSilence:
		return styled(cyan, string(r.Reason)+" silenced until "+utcSeconds(r.Until))
	case history.KindSilenceEnded:
		return nil // its text says it all
	case history.KindTest:
		return plainf("test %s %s", r.Test, r.Outcome)
	default:
		return plain(withSpaces(r.Kind))
	}
}
