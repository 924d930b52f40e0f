package rdma

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const cassiniDir = "/sys/class/cxi"

var (
	// cassiniStates are those of shs-cxi-driver's cass_link_state_str, and of ss-link's sl_link_state_str.
	cassiniStates = []string{"up", "down", "starting", "stopping", "resetting", "unconfigured", "error", "autoneg"}
	// cassiniSpeed matches BS_200G and ck400G.
	cassiniSpeed = regexp.MustCompile(`(?:^|[a-zA-Z_])([1-9]\d{1,3})G\b`)
)

// cassini is a Slingshot adapter, which has one port and no verbs device. Its files and
// units follow HewlettPackard/shs-cxi-driver, and utils/cxi_stat.c in shs-libcxi.
type cassini struct {
	name     string
	link     hostfs.FS
	names    *pci.Names
	detailed bool
	outline  atomic.Pointer[model.Port]

	refresh       source.Refresh
	target        string // of link; another device may take over the name
	function      pci.Device
	state, speed  string // the files
	before, after source.Rate
}

func (c *cassini) read(now time.Time) (source.Report, error) {
	if target, _ := c.link.ReadLink("."); c.refresh.Due(now) || target != c.target {
		c.target = target
		c.refresh.Done(now, c.describe())
	}
	// A link that leads nowhere says nothing of the adapter.
	if c.function.Address == "" {
		problem := source.Problem{Subject: c.link.Path(), Cause: "it leads to no PCI function"}
		return source.Report{Problems: []source.Problem{problem}}, nil
	}
	var f files
	port, dir := c.unreadPort(), c.function.Dir
	if state := f.text(dir, c.state); slices.Contains(cassiniStates, state) {
		port.LinkState, port.Up = state, model.Some(state == "up")
	}
	if port.Up.Is(true) {
		port.Bandwidth = parseCassiniSpeed(f.text(dir, c.speed))
	}
	if c.detailed {
		var err error
		if port.PCIe, err = c.function.Probe(); err != nil {
			return source.Report{}, err
		}
		// A virtual function shows its parent's counters.
		if !port.Virtual {
			c.readTelemetry(&f, &port, now)
		}
	}
	var report source.Report
	report.Ports, report.Problems = []model.Port{port}, f.problems
	return report, nil
}

func (c *cassini) describe() (complete bool) {
	function, found := pci.Owner(c.link.Sub("device"))
	c.function = function
	if !found {
		return false
	}
	var port model.Port
	port.Identity = model.Identity{ID: c.name + ":1", Name: c.name, Model: c.names.Of(function)}
	port.Number, port.Kind, port.PCI = "1", model.Slingshot, function.Place()
	port.Parent = function.Dir.LinkName("physfn")
	port.Virtual = port.Parent != ""
	port.Interface = cmp.Or(function.Dir.Match("net", "*")...)
	c.outline.Store(&port)
	// The second generation numbers its port.
	c.state, c.speed = "port/link", "port/speed"
	if function.Dir.Exists("port/0") {
		c.state, c.speed = "port/0/link/state", "port/0/link/speed"
	}
	return true
}

func (c *cassini) readTelemetry(f *files, port *model.Port, now time.Time) {
	const cyclesPerSecond = 1e9
	dir := c.function.Dir.Sub("telemetry")
	get := func(name string) model.Opt[int64] { return parseTelemetry(f.text(dir, name)) }
	port.ReceivedBytes, port.SentBytes = get("hni_sts_rx_ok_octets"), get("hni_sts_tx_ok_octets")

	cable := model.Interface{Name: port.Interface, Address: c.function.Address}
	for number := range 8 {
		p := model.Priority{Name: strconv.Itoa(number)}
		p.ReceivedPause = model.Div(get("hni_rx_paused_"+p.Name), cyclesPerSecond)
		p.SentPause = model.Div(get("hni_tx_paused_"+p.Name), cyclesPerSecond)
		p.Discards = get("hni_discard_cntr_" + p.Name)
		if p.Congested() {
			cable.Priorities = append(cable.Priorities, p)
		}
	}
	const lostCodewords = "hni_pcs_uncorrected_cw"
	uncorrected := get(lostCodewords)
	if count, known := uncorrected.Get(); known {
		port.Errors = []model.Counter{{Name: lostCodewords, Count: count}}
	}
	// As in cxi_stat, a codeword counts as one error.
	before, after := c.before.Next(model.Div(get("hni_pcs_corrected_cw"), 1), now), c.after.Next(model.Div(uncorrected, 1), now)
	if bytes, known := port.Bandwidth.Get(); known {
		cable.ErrorsBeforeFEC, cable.ErrorsAfterFEC = model.Div(before, float64(bytes)*8), model.Div(after, float64(bytes)*8)
	}
	port.Interfaces = []model.Interface{cable}
}

func (c *cassini) unreadPort() model.Port {
	port := *c.outline.Load()
	port.PCI.Path = slices.Clone(port.PCI.Path)
	return port
}

func (c *cassini) unread(cause error) []model.Port {
	if c.outline.Load() == nil {
		return nil
	}
	port := c.unreadPort()
	source.SetStatus(&port.Condition, cause)
	return []model.Port{port}
}

// parseTelemetry reads "1234@1700000000.000000001" as 1234.
func parseTelemetry(text string) model.Opt[int64] {
	value, _, _ := strings.Cut(text, "@")
	count, err := parseCount(value)
	return model.When(count, err == nil)
}

// parseCassiniSpeed returns bytes per second.
func parseCassiniSpeed(text string) model.Opt[int64] {
	match := cassiniSpeed.FindStringSubmatch(text)
	if match == nil {
		return model.Opt[int64]{}
	}
	gigabits, _ := strconv.ParseInt(match[1], 10, 64) // the pattern admits nothing else
	return model.Some(gigabits * 1e9 / 8)
}
