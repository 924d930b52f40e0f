package survey

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/source/slurm"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

// assemble joins the sources' reports into one valid inventory, in which every
// device that we know of appears once, with its name and its latched faults.
func (s *Survey) assemble(ctx context.Context, snapshot *model.Snapshot, scrape *model.Scrape, results []sourceResult, timeout time.Duration) {
	inv := &snapshot.Inventory
	scrape.Outcomes = map[string]model.ReadOutcome{}
	scrape.Presence = func(addresses []string) map[string]model.Presence { return s.presence(ctx, addresses, timeout) }
	scrape.DriverOf = func(address string) string { return pci.Device{Dir: s.machine.FS.Sub(pci.Bus).Sub(address)}.Driver() }
	scrape.Confined = func() bool { return s.isConfined(&inv.Environment) }
	scrape.MountPoints = func(points []string) map[string]model.MountPoint { return s.mountPoints(ctx, points, timeout) }
	scrape.Modules = s.loadedModules()
	scrape.Booting = scrape.IsWithin(s.cfg.Health.BootGrace)
	var secondary, selfNumbered []string
	for i := range results {
		r := &results[i]
		for _, d := range r.Devices() {
			d.Source = r.entry.Name
		}
		for j := range r.Accelerators {
			a := &r.Accelerators[j]
			a.ID, a.Vendor = cmp.Or(a.ID, a.PCI.Address), cmp.Or(a.Vendor, r.entry.Vendor)
			a.Holders.Unowned = s.unowned[a.ID]
		}
		inv.Merge(&r.Inventory)
		scrape.Outcomes[r.entry.Name] = r.outcome()
		if r.released() {
			scrape.Outcomes[r.entry.Name] = model.ReadReleased
		}
		secondary = append(secondary, r.SecondaryPCIAddresses...)
		if r.entry.SelfNumbered {
			selfNumbered = append(selfNumbered, r.entry.Vendor)
		}
	}
	markUnknown(snapshot, results)
	joinInterfaces(inv)
	joinPCIePaths(inv)
	validate(snapshot)
	sumLinks(inv)
	s.roster.Restore(inv, scrape)

	onBus := inv.Unmonitored
	inv.Unmonitored = unmonitored(snapshot, secondary)
	snapshot.DisabledVendors = disabledVendors(inv, s.disabled, results)
	for _, d := range inv.Devices() {
		if d.Model != "" && !d.Status.Unknown() {
			continue
		}
		u := findOnBus(onBus, d.Address)
		d.Model = cmp.Or(d.Model, u.Model, model.UnknownModel)
		if d.Status == model.StatusLate && u.Reason == model.Released {
			d.Status = model.StatusReleased
		}
	}
	placeOnBus(inv, onBus)
	// The kernel log may tell of GPUs that no source lists, and they need names too.
	s.xids.Latch(inv, scrape)
	s.roster.Name(inv, selfNumbered)
	sumSwitches(inv)
	timeDatasets(inv)
}

func (s *Survey) isConfined(env *model.Environment) bool {
	// Under root_path our own container is not seen, but its runtime was told which GPUs to give it.
	givenSome := slices.ContainsFunc(vendors.All(), func(v vendors.Vendor) bool {
		if v.GivenVariable == "" {
			return false
		}
		given, _ := s.machine.Getenv(v.GivenVariable)
		return given != "" && given != "all"
	})
	return env.Container != model.Container{} || env.Kubernetes.Pod != "" || givenSome || slurm.RunsInJob(s.machine.FS)
}

func (s *Survey) presence(ctx context.Context, addresses []string, timeout time.Duration) map[string]model.Presence {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	presence := make(map[string]model.Presence, len(addresses))
	probe := func(address string) (model.Presence, error) { return pci.Presence(s.machine.FS, address), nil }
	for _, r := range inflight.Each(ctx, &s.gate, addresses, probe) {
		presence[r.Key] = r.Value
		if r.Err != nil {
			presence[r.Key] = model.PresenceUnknown
		}
	}
	return presence
}

// markUnknown records what the snapshot may lack, since a source failed.
func markUnknown(s *model.Snapshot, results []sourceResult) {
	s.PortsUnknown, s.DisksUnknown = true, true
	seesErrors, needsErrors := false, false
	for i := range results {
		r := &results[i]
		inconclusive := r.outcome() == model.ReadInconclusive
		if inconclusive && r.entry.Vendor != "" && !slices.Contains(s.SilentVendors, r.entry.Vendor) {
			s.SilentVendors = append(s.SilentVendors, r.entry.Vendor)
		}
		s.PortsUnknown = s.PortsUnknown && (!r.entry.Ports || inconclusive)
		s.DisksUnknown = s.DisksUnknown && (!r.entry.Disks || inconclusive)
		seesErrors = seesErrors || r.SeesDriverErrors
		needsErrors = needsErrors || r.entry.HasDriverErrors && slices.ContainsFunc(r.Accelerators, func(a model.Accelerator) bool { return a.Status.Answered() })
	}
	s.DriverErrorsUnseen = needsErrors && !seesErrors
	if s.DriverErrorsUnseen {
		s.Diagnostics = append(s.Diagnostics, model.Diagnostic{
			Kind: model.DiagnosticNote, Subject: "driver errors",
			Text: "Xid errors cannot be seen, since neither NVML's events nor the kernel log can be read",
		})
	}
}

// findOnBus returns the first entry for an address, since a vendor's source comes before the bus.
func findOnBus(onBus []model.Unmonitored, address string) model.Unmonitored {
	if i := slices.IndexFunc(onBus, func(u model.Unmonitored) bool { return u.ID == address }); i >= 0 {
		return onBus[i]
	}
	return model.Unmonitored{}
}

// unmonitored returns the devices on the bus that no source reads. Where two
// sources list one, the earlier knows more about why.
func unmonitored(s *model.Snapshot, secondary []string) []model.Unmonitored {
	taken := map[string]bool{"": true}
	for _, address := range secondary {
		taken[address] = true
	}
	for i := range s.Accelerators {
		taken[s.Accelerators[i].PCI.Address] = true
	}
	var left []model.Unmonitored
	for _, u := range s.Unmonitored {
		if taken[u.ID] {
			continue
		}
		taken[u.ID] = true
		if u.Reason == model.NotShown && slices.Contains(s.SilentVendors, u.Vendor) {
			u.Reason = model.DriverSilent
		}
		u.Kind, u.Model = cmp.Or(u.Kind, model.GPU), cmp.Or(u.Model, model.UnknownModel)
		left = append(left, u)
	}
	return left
}

// setAside takes the hidden accelerators out of a snapshot, and returns them.
// They counted as siblings until now. It also lists as unmonitored those that
// we cannot read at all, unless a fault stands against them, and counts the rest.
func setAside(s *model.Snapshot, results []sourceResult) (hidden []model.Accelerator) {
	working, known := 0, len(s.SilentVendors) == 0 && len(s.DisabledVendors) == 0
	s.Accelerators = slices.DeleteFunc(s.Accelerators, func(a model.Accelerator) bool {
		reason := unmonitoredReason(&a, results)
		switch {
		case a.Hidden && a.Status != model.StatusDenied:
			hidden = append(hidden, a)
			return true
		case a.Failed(), a.Status == model.StatusDenied:
		case a.Status.Unknown():
			known = false
		default:
			working++
		}
		if reason == "" || len(a.Faults) > 0 {
			return false
		}
		a.ID = cmp.Or(a.PCI.Address, a.ID)
		s.Unmonitored = append(s.Unmonitored, model.Unmonitored{Identity: a.Identity, Vendor: a.Vendor, Kind: a.Kind, PCI: a.PCI, Reason: reason})
		return true
	})
	slices.SortFunc(s.Unmonitored, func(a, b model.Unmonitored) int { return cmp.Compare(a.ID, b.ID) })
	s.AcceleratorCount = model.When(working, known)
	return hidden
}

// unmonitoredReason is empty for an accelerator that is read, or is only late this time.
func unmonitoredReason(a *model.Accelerator, results []sourceResult) model.UnmonitoredReason {
	sourceFailed := func(r sourceResult) bool { return r.entry.Name == a.Source && r.err != nil }
	switch {
	case a.Status == model.StatusDenied:
		return model.NotShown
	case a.Status == model.StatusReleased:
		return model.Released
	case a.Status == model.StatusLate && slices.ContainsFunc(results, sourceFailed):
		return model.DriverSilent
	}
	return ""
}
