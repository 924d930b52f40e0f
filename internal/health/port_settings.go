package health

import (
	"slices"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	afterSetting = "Within a minute of the change"
	// mostErrorsAfterFEC is the bit error ratio that IEEE 802.3 allows an Ethernet link.
	mostErrorsAfterFEC = 1e-12
	mostThrottled      = 1000
)

var (
	badFrames    = []string{"rx_crc_errors_phy", "rx_fcs_err_frames", "frames_rx_bad_fcs"}
	symbolErrors = []string{"rx_pcs_symbol_err_phy", "rx_pcs_symbol_err"}
)

var networkCatalog = []Entry{
	{
		Reason: model.FaultVerbsMissing, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "An adapter has no `uverbs` device, or an InfiniBand one no `umad` device, while another of its model has",
		Action:  "Read the kernel log, and reload the adapter's driver",
		Clears:  "Within a minute of its return",
	},
	{
		Reason: model.FaultGIDMissing, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "An accelerator's own RoCE port is up and has no routable v2 GID, while most that are wired alike have one",
		Action:  "Give its interface its IP address; if it has one, set the interface down and up",
		Clears:  "Within a minute of its return",
	},
	{
		Reason: model.AdvisoryInterfaceDown, Effect: Advisory,
		Meaning: "The network interface of an accelerator's own port is set down, while most that are wired alike are up",
		Action:  "Set it up, and check the node's network configuration",
		Clears:  afterSetting,
	},
	{
		Reason: model.AdvisoryMTU, Effect: Advisory,
		Meaning: "The network interface of an accelerator's own port has another MTU than most that are wired alike",
		Action:  "Give it the MTU of the others",
		Clears:  afterSetting,
	},
	{
		Reason: model.AdvisoryAdapterFirmware, Effect: Advisory,
		Meaning: "An adapter has other firmware than most with its model and board id. In a tie, the older is named",
		Action:  "Give all of them the same firmware",
		Clears:  "When they agree",
	},
	{
		Reason: model.AdvisoryAllowance, Effect: Advisory, Trend: true, Privilege: "The host's network namespace",
		Meaning: "Within 15 minutes, AWS queued or dropped more than 1,000 packets for one of the instance's network allowances",
		Action:  "Spread the traffic over time or instances, or choose a larger type; for `linklocal`, cache DNS answers",
		Clears:  afterErrors, ColdStart: undatedCounter,
	},
}

// cable adds the signals of a port's line and transceiver.
func (s *Signals) cable(p *model.Port) {
	bytes, hasSpeed := p.Bandwidth.Get()
	for _, counter := range p.Errors {
		switch {
		case slices.Contains(badFrames, counter.Name):
			s.rate(model.FaultPortErrors, counter.Name, model.Some(counter.Count), 10, errorWindow)
		case slices.Contains(symbolErrors, counter.Name):
			limit := float64(bytes) * 8 * errorWindow.Seconds() * mostErrorsAfterFEC
			s.rate(model.FaultPortErrors, counter.Name, model.When(counter.Count, hasSpeed), int64(limit+0.5), errorWindow)
		}
	}
	for i := range p.Temperatures {
		t := &p.Temperatures[i]
		limit, limited := t.Shutdown.Get()
		celsius, measured := t.Celsius.Get()
		s.spell(model.FaultTooHot, string(t.Sensor), model.When(celsius >= limit, measured && limited), heatLasts,
			"its %s has been at or above its limit of %g °C most of the time", t.Sensor, limit)
	}
}

// AllowanceRates returns the host's signals from a cloud's network. They are
// sums, since interfaces come and go with pods.
func AllowanceRates(interfaces []model.Interface) (rates []Rate) {
	for i := range interfaces {
		for _, counter := range interfaces[i].Allowances {
			j := slices.IndexFunc(rates, func(r Rate) bool { return r.Name == counter.Name })
			if j < 0 {
				j, rates = len(rates), append(rates, Rate{Reason: model.AdvisoryAllowance, Name: counter.Name, Limit: mostThrottled, Window: errorWindow})
			}
			rates[j].Count += counter.Count
			rates[j].Links++
		}
	}
	return rates
}

// portSettings compares a port with its siblings, since no setting is right for every network.
func (e *evaluation) portSettings(p *model.Port, siblings portSiblings) {
	if !p.CarriesData() || p.Virtual || !p.Status.Answered() {
		return
	}
	sameModel := slices.DeleteFunc(slices.Clone(siblings.physical), func(other *model.Port) bool { return other.Model != p.Model || other.Kind != p.Kind })
	e.deviceFiles(p, sameModel)
	e.adapterFirmware(p, sameModel)

	up := outvoted(p, sameModel, siblings, func(s *model.PortSettings) model.Opt[bool] { return s.InterfaceUp })
	e.check(model.AdvisoryInterfaceDown, up.lacks(p.Settings.InterfaceUp),
		"%s is set down, while %d of the %d that are wired alike are up", p.Interface, up.votes, up.of)

	mtu := outvoted(p, sameModel, siblings, func(s *model.PortSettings) model.Opt[int64] { return s.MTU })
	e.check(model.AdvisoryMTU, mtu.differs,
		"%s has an MTU of %d, while %d of the %d that are wired alike have %d", p.Interface, valueOf(p.Settings.MTU), mtu.votes, mtu.of, mtu.usual)

	gid := outvoted(p, sameModel, siblings, func(s *model.PortSettings) model.Opt[bool] { return s.RoutableGID })
	// A port that is down has a reason of its own.
	e.check(model.FaultGIDMissing, model.When(false, p.Up.Is(false)).Or(gid.lacks(p.Settings.RoutableGID)),
		"it has no routable RoCE v2 GID, while %d of the %d that are wired alike have one", gid.votes, gid.of)
}

// vote is a port's setting against those of the ports that are wired alike.
type vote[T comparable] struct {
	// differs is true where most have usual, and the port has not. It is unknown while ports that are unread could decide.
	differs   model.Opt[bool]
	usual     T
	votes, of int
}

// lacks is differs, for a setting that is harmless to have alone.
func (v vote[T]) lacks(own model.Opt[bool]) model.Opt[bool] {
	return model.When(false, own.Is(true)).Or(v.differs)
}

func outvoted[T comparable](p *model.Port, sameModel []*model.Port, siblings portSiblings, setting func(*model.PortSettings) model.Opt[T]) (v vote[T]) {
	own := setting(&p.Settings)
	if !own.Known() {
		return v
	}
	if !slices.ContainsFunc(sameModel, func(other *model.Port) bool { return setting(&other.Settings) != own }) {
		return vote[T]{differs: model.Some(false)}
	}
	rail := siblings.rails()[p]
	v.of = len(rail)
	for _, candidate := range rail {
		if theirs := setting(&candidate.Settings); theirs.Known() && theirs != own {
			if n := countPorts(rail, func(other *model.Port) bool { return setting(&other.Settings) == theirs }); n > v.votes {
				v.usual, _ = theirs.Get()
				v.votes = n
			}
		}
	}
	unread := countPorts(rail, func(other *model.Port) bool { return !other.Status.Answered() })
	v.differs = model.When(2*v.votes > v.of, 2*v.votes > v.of || 2*(v.votes+unread) <= v.of)
	return v
}

// deviceFiles needs a sibling, since a host that only uses RDMA in the kernel loads neither module.
func (e *evaluation) deviceFiles(p *model.Port, sameModel []*model.Port) {
	const evidence = "it has no %s device, while another adapter of its model has"
	verbs := p.Settings.Verbs.Is(false) && slices.ContainsFunc(sameModel, func(other *model.Port) bool { return other.Settings.Verbs.Is(true) })
	mad := p.Kind == model.InfiniBand && p.Settings.MAD.Is(false) &&
		slices.ContainsFunc(sameModel, func(other *model.Port) bool { return other.Settings.MAD.Is(true) })
	e.check(model.FaultVerbsMissing, model.When(verbs, p.Settings.Verbs.Known()), evidence, "uverbs")
	e.check(model.FaultVerbsMissing, model.When(true, mad), evidence, "umad")
}

func (e *evaluation) adapterFirmware(p *model.Port, sameModel []*model.Port) {
	// An adapter that is unread may be the one that decides.
	if p.Firmware == "" || slices.ContainsFunc(sameModel, func(other *model.Port) bool { return other.Status.Unknown() }) {
		return
	}
	versions, total := map[string]int{}, 0
	for _, other := range sameModel {
		if other.Firmware != "" && other.Settings.Board == p.Settings.Board {
			versions[other.Firmware]++
			total++
		}
	}
	usual := p.Firmware
	for version, n := range versions {
		if n > versions[usual] || n == versions[usual] && natural.Less(usual, version) {
			usual = version
		}
	}
	e.check(model.AdvisoryAdapterFirmware, model.Some(usual != p.Firmware),
		"its firmware is %s, while %d of the %d ports of its model have %s", p.Firmware, versions[usual], total, usual)
}
