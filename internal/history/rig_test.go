package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// rig is a node with two GPUs, on a clock of the test's.
type rig struct {
	tb          testing.TB
	file        File
	log         *Log
	limit       int
	now, booted time.Time
	boots       int
	sequence    uint64
	gpus        []model.Accelerator
	faults      []model.NodeFault
	counted     []xid.Sighting
	booting     bool
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	r := &rig{tb: tb, file: File(filepath.Join(tb.TempDir(), "state", "hwaccel.history.jsonl")), limit: maxSize, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	for i := range 2 {
		var a model.Accelerator
		a.Identity = model.Identity{ID: fmt.Sprint("GPU-", i), Name: fmt.Sprint("gpu", i), Model: "H100"}
		a.PCI.Address, a.Serial = fmt.Sprintf("0000:1%d:00.0", i), fmt.Sprint("serial", i)
		r.gpus = append(r.gpus, a)
	}
	r.reboot()
	return r
}

func (r *rig) reboot() {
	r.boots, r.booted, r.sequence = r.boots+1, r.now, 0
	r.restart()
}

func (r *rig) restart() {
	r.log = NewLog(r.file)
	r.log.limit = r.limit
}

func (r *rig) fault(gpu int, reason model.Fault, evidence string) {
	r.faults = []model.NodeFault{{Device: r.gpus[gpu].Identity, ActiveFault: model.ActiveFault{Reason: reason, Evidence: evidence, Since: r.now}}}
}

func (r *rig) xid(gpu int, code int64, words string) {
	r.sequence++
	e := model.DriverError{Time: r.now, Kind: model.Xid, Code: code, Text: words, Line: "NVRM: " + words, Sequence: model.Some(r.sequence)}
	r.counted = append(r.counted, xid.Sighting{DriverError: e, Owner: r.gpus[gpu].Identity, New: 1})
}

func (r *rig) queue(after time.Duration) {
	r.now = r.now.Add(after)
	s := &model.Snapshot{Time: r.now, Node: model.Node{State: model.NodeHealthy, Faults: r.faults}}
	s.Accelerators = append(s.Accelerators, r.gpus...)
	if len(r.faults) > 0 {
		s.Node.State = model.NodeUnhealthy
	}
	r.log.Queue(Observe(s, &model.Scrape{BootID: fmt.Sprint(r.boots), Booting: r.booting}, r.booted, r.counted))
	r.counted = nil
}

func (r *rig) scrape(after time.Duration) {
	r.tb.Helper()
	r.queue(after)
	require.NoError(r.tb, r.log.Flush())
}

func (r *rig) bytes() []byte {
	r.tb.Helper()
	data, err := os.ReadFile(string(r.file))
	require.NoError(r.tb, err)
	return data
}

func (r *rig) records() []Record {
	r.tb.Helper()
	contents, err := r.file.Read()
	require.NoError(r.tb, err)
	return contents.Records
}

// story has a line for each record but those of hardware.
func story(records []Record) (lines []string) {
	for _, r := range records {
		if r.Kind != KindHardware {
			lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(r.Kind, r.Device.Name, r.State, r.Reason, r.Text)), " "))
		}
	}
	return lines
}

func timesOf(records []Record, code int64) (n int64) {
	for _, r := range records {
		if r.Code.Is(code) {
			n += r.Times()
		}
	}
	return n
}

// eventful returns a rig whose file has most kinds of record.
func eventful(tb testing.TB) *rig {
	tb.Helper()
	r := newRig(tb)
	r.scrape(time.Minute)
	r.xid(1, 79, `fell {"crc32":1,"record":{}}`)
	r.fault(1, model.FaultLost, "off the bus")
	r.scrape(time.Minute)
	r.faults = nil
	r.scrape(time.Minute)
	return r
}
