package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	// Beyond linesPerHour of one error, a scrape stores one line for all that it has seen.
	linesPerHour = 20
	// Evidence may hold a reading that never stands still, so the wait between two changes doubles from the first to the second.
	shortestChange, longestChange = time.Minute, day
	// refreshAfter is when hardware is stored anew, so that its record does not expire while the device is there.
	refreshAfter = 30 * day
	day          = 24 * time.Hour
)

// recorder finds what an observation adds to a history. It goes by the records
// alone, so after a crash it neither repeats one nor misses one that it can still see.
type recorder struct {
	bootID  string
	verdict model.NodeState
	faults  map[faultKey]*standingFault
	// leftOver holds the faults that stood when an earlier boot ended, and that have neither come back nor ended.
	leftOver []Record
	// nextSequence is the first line of this boot's kernel log that is not stored.
	nextSequence uint64
	// devices holds the last device with each id.
	devices map[string]Device
	// stored holds each device's last record of hardware, and latest what it has said since.
	stored, latest map[string]Record
	// hadHardware is set if an earlier boot stored any.
	hadHardware bool
	// added holds the records that follow from requests, which come again after a crash.
	added map[addedKey]bool

	// lines counts each error's records since hour.
	lines map[series]int
	hour  time.Time
}

type faultKey struct {
	id     string
	reason model.Fault
}

type standingFault struct {
	Record
	wait time.Duration
}

type addedKey struct {
	kind Kind
	faultKey
	test string
	time int64
}

func keyOfAdded(r *Record) addedKey {
	return addedKey{r.Kind, faultKey{r.Device.ID, r.Reason}, r.Test, r.Time.UnixNano()}
}

func newRecorder() *recorder {
	return &recorder{
		faults: map[faultKey]*standingFault{}, devices: map[string]Device{}, stored: map[string]Record{}, latest: map[string]Record{},
		added: map[addedKey]bool{}, lines: map[series]int{},
	}
}

func (rec *recorder) startBoot(id string) {
	rec.bootID, rec.verdict, rec.nextSequence, rec.hadHardware = id, "", 0, len(rec.stored) > 0
	for _, f := range rec.faults {
		rec.leftOver = append(rec.leftOver, f.Record)
	}
	clear(rec.faults)
}

// note takes a record that is in the history.
func (rec *recorder) note(r *Record) {
	if r.BootID != rec.bootID {
		rec.startBoot(r.BootID)
	}
	switch key := (faultKey{r.Device.ID, r.Reason}); r.Kind {
	case KindVerdict:
		rec.verdict = r.State
	case KindFault, KindFaultChanged:
		wait := shortestChange
		if before := rec.faults[key]; before != nil {
			wait = min(2*before.wait, longestChange)
		}
		rec.faults[key], rec.leftOver = &standingFault{*r, wait}, model.Without(rec.leftOver, r.isSameFault)
	case KindFaultEnded:
		delete(rec.faults, key)
		rec.leftOver = model.Without(rec.leftOver, r.isSameFault)
	case KindReplaced:
		rec.leftOver = model.Without(rec.leftOver, func(f Record) bool { return f.Device.is(&r.Former, nil) })
	case KindDriverError:
		if sequence, known := r.Sequence.Get(); known {
			rec.nextSequence = max(rec.nextSequence, sequence+1)
		}
	case KindHardware:
		rec.stored[r.Device.key()], rec.latest[r.Device.key()], rec.devices[r.Device.ID] = *r, *r, r.Device
	case KindClear, KindSilence, KindSilenceEnded, KindTest:
		rec.added[keyOfAdded(r)] = true
	default:
	}
}

// record returns the new records, in order.
func (rec *recorder) record(o *Observation) (records []Record) {
	keep := func(batch []Record) {
		for _, r := range batch {
			r.BootID, r.Time, r.Since, r.First, r.Until = rec.bootID, stamp(r.Time), stamp(r.Since), stamp(r.First), r.Until.UTC()
			rec.note(&r)
			records = append(records, r)
		}
	}
	if o.bootID != rec.bootID && o.bootID != "" {
		// A request may have waited for the collector since the last boot.
		waited := model.Without(o.happened, func(r Record) bool { return r.Kind == KindDriverError || !r.Time.Before(o.bootTime) })
		keep(rec.happenings(waited, o.time))
		rec.startBoot(o.bootID)
		keep([]Record{{Time: cmp.Or(o.bootTime, o.time), Kind: KindBoot}})
	}
	for _, d := range o.devices {
		rec.devices[d.ID] = d.Device
	}
	keep(rec.happenings(o.happened, o.time))
	keep(rec.additions(o, records))
	keep(rec.faultChanges(o))
	if o.verdict != "" && o.verdict != rec.verdict {
		keep([]Record{{Time: o.time, Kind: KindVerdict, State: o.verdict, Text: o.summary}})
	}
	keep(rec.hardwareChanges(o, records))
	return records
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// identify completes a device of which only the identity is given.
func (rec *recorder) identify(d Device) Device {
	switch known, found := rec.devices[d.ID]; {
	case d.Class != "":
	case found:
		return known
	default:
		d.Name = cmp.Or(d.Name, d.ID)
	}
	return d
}

// happenings leaves out what is already stored, and folds a storm.
func (rec *recorder) happenings(happened []Record, now time.Time) (records []Record) {
	if now.Sub(rec.hour).Abs() >= time.Hour {
		rec.hour = now
		clear(rec.lines)
	}
	storms := map[series]int{}
	for _, r := range happened {
		r.Time, r.Device, r.Text, r.By = stamp(cmp.Or(r.Time, now)), rec.identify(r.Device), text.Clean(r.Text), text.Clean(r.By)
		if sequence, known := r.Sequence.Get(); known && sequence < rec.nextSequence || rec.added[keyOfAdded(&r)] {
			continue
		}
		if s := r.series(); r.Kind == KindDriverError {
			if i, folds := storms[s]; folds {
				r.fold(&records[i])
				records[i] = r
				continue
			}
			if rec.lines[s]++; rec.lines[s] > linesPerHour {
				storms[s] = len(records)
			}
		}
		records = append(records, r)
	}
	slices.SortStableFunc(records, func(a, b Record) int { return a.Time.Compare(b.Time) })
	return records
}

// additions returns the hardware that the node never had, and that replaces nothing.
func (rec *recorder) additions(o *Observation, news []Record) (records []Record) {
	for _, d := range o.devices {
		_, had := rec.stored[d.key()]
		replaces := slices.ContainsFunc(news, func(r Record) bool { return r.Kind == KindReplaced && r.Device == d.Device })
		if rec.hadHardware && d.hardware.Known() && d.HardwareID != "" && !had && !replaces {
			records = append(records, Record{Time: o.time, Kind: KindAdded, Device: d.Device})
		}
	}
	return records
}

func (rec *recorder) faultChanges(o *Observation) (records []Record) {
	over := maps.Clone(rec.faults)
	for _, f := range o.faults {
		key := faultKey{f.Device.ID, f.Reason}
		delete(over, key)
		f.Device, f.Text = rec.identify(f.Device), text.Clean(f.Text)
		switch before := rec.faults[key]; {
		case before == nil, before.Device.HardwareID != "" && before.Device.HardwareID != cmp.Or(f.Device.HardwareID, before.Device.HardwareID):
			records = append(records, f)
		case f.Text != before.Text && o.time.Sub(before.Time).Abs() >= before.wait:
			f.Kind = KindFaultChanged
			records = append(records, f)
		}
	}
	if o.verdict == "" || o.partial {
		return records
	}
	ended := rec.endedByReboot(o, records)
	for _, f := range over {
		ended = append(ended, f.ended(o.time))
	}
	slices.SortFunc(ended, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Device.Name, b.Device.Name))
	})
	return append(ended, records...)
}

func (r *Record) ended(at time.Time) Record {
	return Record{Time: at, Kind: KindFaultEnded, Device: r.Device, Reason: r.Reason, Advisory: r.Advisory, Since: r.Since}
}

// isSameFault goes by the hardware too, since a device may have another id in the next boot.
func (r *Record) isSameFault(other Record) bool {
	return r.Reason == other.Reason && (r.Device.ID == other.Device.ID || r.Device.is(&other.Device, nil))
}

// endedByReboot returns the ends of the faults that have not come back, once the node has shown how it is.
func (rec *recorder) endedByReboot(o *Observation, begun []Record) (ended []Record) {
	if o.verdict == model.NodeUnknown || o.booting && o.verdict != model.NodeHealthy {
		return nil
	}
	for _, f := range rec.leftOver {
		present := slices.IndexFunc(o.devices, func(d observedDevice) bool { return f.Device.is(&d.Device, nil) })
		// A name leads to the last device that a record gives it to, which must stay the present one.
		taken := slices.ContainsFunc(o.devices, func(d observedDevice) bool { return d.Name == f.Device.Name })
		if slices.ContainsFunc(begun, f.isSameFault) || present < 0 && taken {
			continue
		}
		end := f.ended(o.time)
		if present >= 0 {
			end.Device = o.devices[present].Device
		}
		end.Text = "not seen since the reboot"
		ended = append(ended, end)
	}
	return ended
}

// hardwareChanges stores counters with a fault, at shutdown and once a day, and any other change at once.
func (rec *recorder) hardwareChanges(o *Observation, news []Record) (records []Record) {
	var keys []string
	for _, d := range o.devices {
		if h, has := d.hardware.Get(); has {
			earlier := rec.latest[d.key()].Hardware
			rec.latest[d.key()] = Record{Kind: KindHardware, Device: d.Device, Hardware: h.After(&earlier)}
			keys = append(keys, d.key())
		}
	}
	closing := o.verdict == ""
	if closing {
		keys = slices.Sorted(maps.Keys(rec.latest))
	}
	for _, key := range keys {
		now, stored := rec.latest[key], rec.stored[key]
		age := o.time.Sub(stored.Time).Abs()
		troubled := slices.ContainsFunc(news, func(r Record) bool { return r.Kind == KindFault && r.Device == now.Device })
		changed := now.Device != stored.Device || !now.Hardware.withoutCounters().equals(stored.Hardware.withoutCounters())
		counted := (closing || age >= day) && !now.Hardware.equals(stored.Hardware)
		if changed || counted || troubled && (!now.Hardware.Time.Equal(stored.Hardware.Time) || age >= day) || age >= refreshAfter && !closing {
			now.Time = o.time
			records = append(records, now)
		}
	}
	return records
}
