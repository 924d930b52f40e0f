//go:build linux && cgo

package nvidia_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

const (
	// patient is the time for a read that should not run out of it, however slow the machine.
	patient = time.Minute
	// brief is the time for a read that will.
	brief = 4 * time.Second
	// soon is the stuckAfter of a test in which a call hangs.
	soon     = 2 * time.Second
	interval = 15 * time.Second
	mib      = 1 << 20
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// node is a machine with a stand-in driver, and the source that reads it.
type node struct {
	testing.TB
	fakenvml.Scenario
	lib     fakenvml.Library
	root    string
	machine source.Machine
	cfg     config.Config
	advance func(time.Duration)
	source  *nvidia.Source
	// stuckAfter is lowered by the tests in which a call hangs.
	stuckAfter time.Duration
}

// newNode's scenario and settings may be changed until the first read, and its scenario after that too.
func newNode(tb testing.TB, gpus int, omit ...string) *node {
	tb.Helper()
	n := &node{TB: tb, Scenario: fakenvml.H100Node(), root: tb.TempDir(), cfg: config.Default(), stuckAfter: patient}
	n.GPUs, n.Record = n.GPUs[:gpus], true
	n.lib = fakenvml.New(tb, n.Scenario, omit...)
	for _, g := range n.GPUs {
		n.plug(g.Address, "nvidia")
	}
	n.machine = testkit.Machine(n.root)
	n.advance = testkit.Clock(&n.machine)
	n.cfg.NVIDIA.LibraryPath = n.lib.Path
	return n
}

func cardDir(address string) string { return "sys/devices/pci0000:00/0000:00:01.0/" + address }

func (n *node) plug(address, driver string) {
	testkit.Write(n, n.root, strings.NewReplacer("DIR", cardDir(address), "ADDRESS", address, "DRIVER", driver).Replace(`
-- sys/bus/pci/devices/ADDRESS -> /DIR --
-- DIR/driver -> /sys/bus/pci/drivers/DRIVER --
-- DIR/vendor --
0x10de
-- DIR/device --
0x2330
-- DIR/class --
0x030200
-- DIR/numa_node --
1
-- DIR/aer_dev_correctable --
TOTAL_ERR_COR 4
-- DIR/aer_dev_fatal --
TOTAL_ERR_FATAL 0
-- DIR/aer_dev_nonfatal --
TOTAL_ERR_NONFATAL 1
`))
}

func (n *node) write(name, text string) { testkit.Write(n, n.root, "-- "+name+" --\n"+text) }

func (n *node) start() {
	if n.source == nil {
		n.source = nvidia.New(n.machine, n.cfg)
		n.Cleanup(func() { require.NoError(n, n.source.Close()) })
	}
}

// within sets the scenario as it now stands, and reads one interval later.
func (n *node) within(timeout time.Duration) (source.Report, error) {
	n.Helper()
	n.start()
	require.NoError(n, n.lib.Set(n.Scenario))
	n.advance(interval)
	ctx, cancel := context.WithTimeout(inflight.WithStuckAfter(n.Context(), n.stuckAfter), timeout)
	defer cancel()
	return n.source.Read(ctx)
}

func (n *node) read() source.Report {
	n.Helper()
	report, err := n.within(patient)
	require.NoError(n, err)
	return report
}

// gpu reads a node that has just one.
func (n *node) gpu() model.Accelerator {
	n.Helper()
	report := n.read()
	require.Len(n, report.Accelerators, 1)
	return report.Accelerators[0]
}

// until reads again and again, for what goes on in the background.
func (n *node) until(done func(source.Report) bool) source.Report {
	n.Helper()
	for giveUp := time.Now().Add(2 * patient); ; time.Sleep(20 * time.Millisecond) {
		report, err := n.within(patient)
		if err == nil && done(report) {
			return report
		}
		require.True(n, time.Now().Before(giveUp), "%v %v %v", states(report), report.Problems, err)
	}
}

// calls returns those since it was last asked, without the waits for Xids, which go on between reads.
func (n *node) calls() (calls []fakenvml.Call) {
	n.Helper()
	all, err := n.lib.Calls()
	require.NoError(n, err)
	require.NoError(n, n.lib.ClearCalls())
	for _, c := range all {
		if c.Symbol != "nvmlEventSetWait_v2" {
			calls = append(calls, c)
		}
	}
	return calls
}

func count(calls []fakenvml.Call, symbol string) (n int) {
	for _, c := range calls {
		if c.Symbol == symbol {
			n++
		}
	}
	return n
}

// alive returns the processes among the callers that still exist.
func alive(calls []fakenvml.Call) map[int]bool {
	pids := map[int]bool{}
	for _, c := range calls {
		if status, err := os.ReadFile(procFile(c.PID, "stat")); err == nil && !strings.Contains(string(status), ") Z ") {
			pids[c.PID] = true
		}
	}
	return pids
}

func procFile(pid int, name string) string { return filepath.Join("/proc", strconv.Itoa(pid), name) }

// states gives a word for each GPU: ok if it has readings and no fault.
func states(report source.Report) string {
	var words []string
	for _, a := range report.Accelerators {
		switch {
		case a.Status.Unknown():
			words = append(words, string(a.Status))
		case a.Status == model.StatusAwaitingReset:
			words = append(words, string(model.FaultResetRequired))
		case len(testkit.Trouble(a)) > 0:
			words = append(words, testkit.Trouble(a)[0])
		case a.Status == model.StatusSuspended:
			words = append(words, "asleep")
		case a.Power.Watts.Known():
			words = append(words, "ok")
		default:
			words = append(words, "blank")
		}
	}
	return strings.Join(words, " ")
}

func is(want string) func(source.Report) bool {
	return func(report source.Report) bool { return states(report) == want }
}

func every(f fakenvml.Fault) fakenvml.Faults { return fakenvml.Faults{fakenvml.Every: f} }

func problems(report source.Report) string { return fmt.Sprint(report.Problems) }

func some(v int64) model.Opt[int64] { return model.Some(v) }

func onGPU(calls []fakenvml.Call, gpu int) []fakenvml.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c fakenvml.Call) bool { return c.GPU != gpu })
}

func workers(calls []fakenvml.Call) int {
	return count(calls, fakenvml.Init) + count(calls, "nvmlInitWithFlags")
}
