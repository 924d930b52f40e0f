package cli

import (
	"slices"
	"time"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

const (
	// keptSamples is more than a graph on any screen has columns.
	keptSamples = 300
	keptEvents  = 200
)

// topFrame is a snapshot, with what follows from those before it. The next frame changes none of it.
type topFrame struct {
	*model.Snapshot
	surroundings
	tenants
	devices []topDevice
	// events are those since the start, oldest first.
	events  []model.Event
	history storedHistory
}

// topDevice is an accelerator or a partition.
type topDevice struct {
	id, name string
	workload.Signals
	unmonitored model.UnmonitoredReason
	allocations []model.Allocation
	// users are those of its processes.
	users []string
	// ports are its preferred RDMA ports, and network their traffic.
	ports         []*model.Port
	link, network model.Rates
	status        model.WorkloadStatus
	stall         model.Stall
	// samples ends with the present.
	samples []topSample
}

// topSample is one column of a device's graphs.
type topSample struct {
	time                                                time.Time
	state                                               model.WorkloadState
	load, tensor, memory, watts, celsius, link, network model.Opt[float64]
}

func (f *topFrame) device(id string) *topDevice {
	if i := slices.IndexFunc(f.devices, func(d topDevice) bool { return d.id == id }); i >= 0 {
		return &f.devices[i]
	}
	return nil
}

func (f *topFrame) next(s *model.Snapshot, found tenants) *topFrame {
	next := &topFrame{Snapshot: s, tenants: found, events: lastOf(append(f.events, s.Events...), keptEvents)}
	seconds := s.Time.Sub(f.Time).Seconds()
	for _, d := range f.wholeDevices(s) {
		a := d.Accelerator
		d.ports = preferredPorts(s, a.ID)
		if before := f.device(a.ID); before != nil {
			d.link = traffic(linkCounters(before.Accelerator), linkCounters(a), seconds)
			d.network = traffic(portCounters(before.ports), portCounters(d.ports), seconds)
		}
		d.LinkRate = busierWay(d.link)
		d.link = model.Rates{Receive: a.Activity.NVLink.Receive.Or(d.link.Receive), Transmit: a.Activity.NVLink.Transmit.Or(d.link.Transmit)}
		next.devices = append(next.devices, d)
		for j := range a.Partitions {
			signals := workload.Signals{Accelerator: a, Partition: &a.Partitions[j], LinkRate: d.LinkRate}
			next.devices = append(next.devices, topDevice{id: a.Partitions[j].ID, name: partitionName(a, j), Signals: signals})
		}
	}
	for i := range next.devices {
		d := &next.devices[i]
		d.addTenants(&found)
		d.follow(f.device(d.id), s.Time, seconds)
	}
	return next
}

// wholeDevices returns a row for each of a snapshot's accelerators, those that are not monitored too.
// One whose driver has fallen silent keeps its row, and so its graphs.
func (f *topFrame) wholeDevices(s *model.Snapshot) (devices []topDevice) {
	add := func(a *model.Accelerator, unmonitored model.UnmonitoredReason) {
		devices = append(devices, topDevice{id: a.ID, name: a.Name, Signals: workload.Signals{Accelerator: a}, unmonitored: unmonitored})
	}
	for i := range s.Accelerators {
		add(&s.Accelerators[i], "")
	}
	for _, u := range s.Unmonitored {
		a := &model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Identity: u.Identity, PCI: u.PCI}}
		if i := slices.IndexFunc(f.devices, func(d topDevice) bool { return d.Accelerator.PCI.Address == u.ID }); i >= 0 {
			a.AcceleratorInfo = f.devices[i].Accelerator.AcceleratorInfo
		}
		a.Status, a.Cause = model.StatusLate, unmonitoredDescriptions[u.Reason]
		add(a, u.Reason)
	}
	slices.SortStableFunc(devices, func(a, b topDevice) int { return natural.Compare(a.name, b.name) })
	return devices
}

func lastOf[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }

func (d *topDevice) addTenants(t *tenants) {
	for i := range t.allocations {
		if t.allocations[i].Device.ID == d.id {
			d.allocations = append(d.allocations, t.allocations[i])
		}
	}
	for i := range t.processes {
		if p := &t.processes[i]; p.deviceID == d.id && p.host.User != "" && !slices.Contains(d.users, p.host.User) {
			d.users = append(d.users, p.host.User)
		}
	}
}

// follow takes the state from the present readings, which are newer than a collector's.
// The allocations add what one reading cannot show: why a device is idle, and when a stall began.
func (d *topDevice) follow(before *topDevice, now time.Time, seconds float64) {
	d.status = d.Status()
	if before != nil {
		d.samples, d.stall = before.samples, workload.FollowStall(before.stall, d.status.State, seconds)
	}
	for i := range d.allocations {
		switch h := &d.allocations[i]; {
		case d.status.State == model.WorkloadIdle && h.Present.State == model.WorkloadStarved:
			d.status = h.Present.WorkloadStatus
		case d.status.State == model.WorkloadStalled:
			d.stall.Seconds = max(d.stall.Seconds, h.Stall.Seconds)
		}
	}
	sample := topSample{
		time: now, state: d.status.State, load: d.Load(), tensor: d.activity().Tensor, memory: model.Div(d.Memory(), 1<<30),
		link: busierWay(d.link), network: busierWay(d.network),
	}
	if d.Partition == nil {
		sample.watts, sample.celsius = d.Accelerator.Power.Watts, mainSensor(d.Accelerator).Celsius
	}
	d.samples = lastOf(append(d.samples, sample), keptSamples)
}

func (d *topDevice) now() topSample { return d.samples[len(d.samples)-1] }

func (d *topDevice) activity() *model.Activity {
	if d.Partition != nil {
		return &d.Partition.Activity
	}
	return &d.Accelerator.Activity
}

func (d *topDevice) memory() model.DeviceMemory {
	if d.Partition != nil {
		return d.Partition.Memory
	}
	return d.Accelerator.Memory
}

func preferredPorts(s *model.Snapshot, id string) (ports []*model.Port) {
	for _, a := range s.Affinities {
		if !a.Preferred || a.Device.ID != id {
			continue
		}
		if i := slices.IndexFunc(s.Ports, func(p model.Port) bool { return p.ID == a.Port }); i >= 0 {
			ports = append(ports, &s.Ports[i])
		}
	}
	return ports
}

// byteCounters holds the totals of some links, each under its name.
type byteCounters map[string]*model.LinkStats

func linkCounters(a *model.Accelerator) byteCounters {
	counters := byteCounters{}
	for i := range a.Interconnects {
		counters[string(a.Interconnects[i].Kind)] = &a.Interconnects[i].LinkStats
	}
	return counters
}

func portCounters(ports []*model.Port) byteCounters {
	counters := byteCounters{}
	for _, p := range ports {
		counters[p.ID] = &p.LinkStats
	}
	return counters
}

// traffic adds up the links that both readings have.
func traffic(before, now byteCounters, seconds float64) model.Rates {
	var received, sent model.Opt[int64]
	for name, to := range now {
		if from := before[name]; from != nil && seconds > 0 {
			received = model.SumKnown(received, model.Growth(from.ReceivedBytes, to.ReceivedBytes))
			sent = model.SumKnown(sent, model.Growth(from.SentBytes, to.SentBytes))
		}
	}
	return model.Rates{Receive: model.Div(received, seconds), Transmit: model.Div(sent, seconds)}
}

func busierWay(r model.Rates) model.Opt[float64] {
	received, _ := r.Receive.Get()
	sent, _ := r.Transmit.Get()
	return model.When(max(received, sent), r.Receive.Known() || r.Transmit.Known())
}
