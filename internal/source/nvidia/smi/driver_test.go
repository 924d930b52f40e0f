package smi_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/smi"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// card is a GPU behind the stand-in for nvidia-smi.
type card struct {
	cells map[string]string // by field; the rest are [N/A]
	texts map[string]string // what other calls print of it, by their arguments
	says  string            // printed in place of its row
	exit  int               // with says: the run ends there, with this code
	hangs string            // the calls that start with this never return
	gone  bool
}

// driver is a stand-in for nvidia-smi.
type driver struct {
	cards  []*card
	lacks  []string // fields
	noHelp bool
	attach time.Duration // for each GPU of each run

	mu    sync.Mutex
	calls []string
}

func address(i int) string { return fmt.Sprintf("0000:%02x:00.0", 0x1a+i) }
func uuid(i int) string    { return fmt.Sprintf("GPU-5e1f000%d-0000-4000-8000-00000000000a", i) }

func newDriver(n int) *driver {
	d := &driver{}
	for i := range n {
		bus := "0000" + strings.ToUpper(address(i))
		header := fmt.Sprintf("GPU %d: NVIDIA H100 (UUID: %s)\n", i, uuid(i))
		d.cards = append(d.cards, &card{
			cells: map[string]string{
				"name": "NVIDIA H100", "index": strconv.Itoa(i), "pci.bus_id": bus, "uuid": uuid(i),
				"driver_version": "550.54.15", "compute_cap": "9.0", "temperature.gpu": strconv.Itoa(40 + i),
			},
			texts: map[string]string{
				"-q": "GPU " + bus + "\n    Product Architecture : Hopper\n    Minor Number : " + strconv.Itoa(7-i) +
					"\n    Remapped Rows\n        Pending : No\n    Temperature\n        GPU Shutdown Temp : 92 C\n",
				"-q -d ROW_REMAPPER": "GPU " + bus + "\n    Remapped Rows\n        Uncorrectable Error : 3\n        Pending : Yes\n",
				"nvlink -s":          header + "\t Link 0: 26.562 GB/s\n\t Link 1: 26.562 GB/s\n",
				"nvlink -gt d":       header + "\t Link 0: Data Tx: 2 KiB\n\t Link 0: Data Rx: 3 KiB\n\t Link 1: Data Tx: N/A\n",
				"nvlink -e":          header + "\t Link 0: Replay Errors: 4\n\t Link 0: CRC Errors: 5\n",
			},
		})
	}
	return d
}

func (d *driver) Run(ctx context.Context, _ string, args ...string) ([]byte, error) {
	call, target, _ := strings.Cut(strings.Join(args, " "), " -i ")
	d.mu.Lock()
	d.calls = append(d.calls, strings.Join(args, " "))
	d.mu.Unlock()
	if call == "--help-query-gpu" && !d.noHelp {
		names := slices.Collect(maps.Keys(d.cards[0].cells))
		return []byte(`"` + strings.Join(names, "\"\n\"") + `"`), nil
	}
	var names []string
	if list, ok := strings.CutPrefix(args[0], "--query-gpu="); ok {
		names = strings.Split(list, ",")
	}
	if i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(d.lacks, name) }); i >= 0 {
		return exit(fmt.Sprintf("Field %q is not a valid field to query.\n\n", names[i]), 2)
	}
	out, found := "", false
	for i, c := range d.cards {
		if c.gone || !slices.Contains([]string{"", address(i), strconv.Itoa(i)}, target) {
			continue
		}
		found = true
		if !d.wait(ctx, c, call) {
			return nil, inflight.ErrLate
		}
		out += c.print(call, names)
		if c.exit != 0 {
			return exit(out, c.exit)
		}
	}
	if !found {
		return exit("No devices were found\n", 6)
	}
	return []byte(out), nil
}

// wait is false if ctx ended first.
func (d *driver) wait(ctx context.Context, c *card, call string) bool {
	d.mu.Lock()
	done := time.After(d.attach)
	if c.hangs != "" && strings.HasPrefix(call, c.hangs) {
		done = nil
	}
	d.mu.Unlock()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

func (d *driver) setHang(gpu int, calls string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cards[gpu].hangs = calls
}

func (c *card) print(call string, names []string) string {
	switch {
	case c.says != "":
		return c.says + "\n"
	case names == nil:
		return c.texts[call]
	}
	cells := make([]string, len(names))
	for i, name := range names {
		cells[i] = cmp.Or(c.cells[name], "[N/A]")
	}
	return strings.Join(cells, ", ") + "\n"
}

func exit(out string, code int) ([]byte, error) {
	return []byte(out), &command.ExitError{Code: code, Printed: strings.TrimSpace(out)}
}

// rig is a reader in front of the stand-in.
type rig struct {
	*driver
	reader  *smi.Reader
	asleep  string // an address
	advance func(time.Duration)
}

// newRig gives a machine whose sysfs shows the first onBus of n GPUs.
func newRig(tb testing.TB, n, onBus int) *rig {
	tb.Helper()
	r := &rig{driver: newDriver(n), asleep: "none"}
	m := testkit.Machine(tb.TempDir())
	m.Commands, r.advance = r.driver, testkit.Clock(&m)
	r.reader = smi.New(m, config.Default())
	tb.Cleanup(r.reader.Close)
	var bound []string
	for i := range onBus {
		bound = append(bound, address(i))
	}
	r.reader.SetAddresses(bound)
	return r
}

// read scrapes with no deadline, unless a call hangs: those tests run on synctest's clock.
func (r *rig) read(tb testing.TB) (source.Report, error) {
	tb.Helper()
	r.mu.Lock()
	r.calls = nil
	r.mu.Unlock()
	asleep := r.asleep
	ctx, cancel := context.WithTimeout(tb.Context(), time.Hour)
	defer cancel()
	return r.reader.Read(ctx, scheduler.Request{Asleep: func(address string) bool { return address == asleep }})
}

var awake = scheduler.Request{Asleep: func(string) bool { return false }}

// states sums up a report: each GPU's temperature, else its faults.
func states(report source.Report) string {
	var all []string
	for _, gpu := range report.Accelerators {
		var words []string
		if len(gpu.Temperatures) > 0 {
			celsius, _ := gpu.Temperatures[0].Celsius.Get()
			words = append(words, fmt.Sprint(celsius))
		}
		words = append(words, testkit.Trouble(gpu)...)
		if gpu.Status == model.StatusSuspended {
			words = append(words, "asleep")
		}
		all = append(all, strings.Join(words, "+"))
	}
	return strings.Join(all, " ")
}
