package rdma

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const active = "active"

// The kernel's names for a port's states, and our words for them.
var (
	linkStates = map[string]string{
		"nop": "nop", "down": "down", "init": "init", "armed": "armed", "active": active, "active_defer": "active_defer",
	}
	physicalStates = map[string]string{
		"sleep": "sleep", "polling": "polling", "disabled": "disabled", "portconfigurationtraining": "training",
		"linkup": model.PhysicalLinkUp, "linkerrorrecovery": "error_recovery", "phy test": "test",
	}
)

type port struct {
	number  string
	dir     hostfs.FS
	kind    model.LinkKind
	netdev  string
	outline model.Port
	// net is the directory of the port's own network interface, if that is shown.
	net      *hostfs.FS
	bond     bond
	settings model.PortSettings
	// lacksSince is since when it has lacked a GID or a verbs device, or when it was last down with that lack.
	lacksSince time.Time
	wasUp      bool
	counters
}

func (p *port) read(f *files) model.Port {
	port := p.outline
	port.Settings = p.settings
	state := f.text(p.dir, "state")
	port.LinkState = parseState(state, linkStates)
	if port.LinkState == "" && state != "" {
		f.failed(p.dir, "state", fmt.Errorf("%.40q is not a state", state))
	}
	port.Up = model.When(port.LinkState == active, port.LinkState != "")
	// Some drivers have no physical state, and the kernel then prints "<unknown>".
	port.PhysicalState = parseState(f.text(p.dir, "phys_state"), physicalStates)
	// A port that is not active prints a made-up rate.
	if port.Up.Is(true) {
		rate := f.text(p.dir, "rate")
		port.Bandwidth = parseRate(rate)
		if !port.Bandwidth.Known() && rate != "" {
			f.failed(p.dir, "rate", fmt.Errorf("%.40q is not a rate", rate))
		}
		// Ethernet drivers make the width up from the speed (ib_get_width_and_speed in Linux).
		if p.kind == model.InfiniBand {
			port.Lanes = parseLanes(rate)
		}
	}
	if port.Up.Is(false) {
		port.Enabled = p.enabled(port.PhysicalState)
	}
	p.bond.read(&port)
	// A management bridge refuses counter queries, and logs each refusal.
	if port.CarriesData() {
		p.readCounters(f, &port)
	}
	return port
}

func (p *port) isEthernet() bool { return p.kind == model.RoCE || p.kind == model.IWARP }

// enabled asks an Ethernet port's interface, since its physical state is
// "disabled" without a cable too (mlx5_query_port_roce in Linux).
func (p *port) enabled(physicalState string) model.Opt[bool] {
	if p.net != nil && p.isEthernet() {
		return isSetUp(*p.net)
	}
	return model.When(physicalState != "disabled", p.kind == model.InfiniBand && physicalState != "")
}

// parseLanes reads "400 Gb/sec (4X NDR)" as 4.
func parseLanes(text string) model.Opt[int64] {
	_, width, _ := strings.Cut(text, "(")
	number, _, _ := strings.Cut(width, "X")
	lanes, err := strconv.ParseInt(number, 10, 64)
	return model.When(lanes, err == nil && lanes >= 1 && lanes <= 12)
}

// parseState reads "4: ACTIVE".
func parseState(text string, words map[string]string) string {
	_, name, _ := strings.Cut(text, ": ")
	return words[strings.ToLower(name)]
}

// parseRate reads "400 Gb/sec (4X NDR)" as bytes per second.
func parseRate(text string) model.Opt[int64] {
	const fastest = 1e6 // Gb/s
	number, _, hasUnit := strings.Cut(text, " Gb/sec")
	gigabits, err := strconv.ParseFloat(number, 64)
	return model.When(int64(math.Round(gigabits*1e9/8)), hasUnit && err == nil && gigabits >= 0.001 && gigabits <= fastest)
}
