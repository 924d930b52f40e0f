package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const barWidth = 10

func bar(share float64, width int) cell {
	full := int(math.Round(min(max(share, 0), 1) * float64(width)))
	return slices.Concat(styled(cyan, strings.Repeat("█", full)), styled(faint, strings.Repeat("░", width-full)))
}

func acceleratorTable(s *model.Snapshot, barWidth int) table {
	t := table{header: []string{"DEVICE", "MODEL", "ARCH", "LOAD", "MEMORY", "TEMP", "POWER", "HEALTH"}}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		architecture := a.ComputeCapability.Text(func(c model.Capability) string { return fmt.Sprintf("sm_%d%d", c.Major, c.Minor) })
		var load cell
		if share, ok := a.Utilization.General.Get(); ok {
			load = join(" ", bar(share, barWidth), plainf("%3.0f%%", share*100))
		}
		t.add(plain(a.Name), plain(shortModel(a.Model)), plain(cmp.Or(architecture, a.Architecture)),
			load, memoryCell(a.Memory, barWidth), temperatureCell(a), powerCell(a.Power), healthCell(a))
	}
	for _, u := range s.Unmonitored {
		t.add(plain(u.Name), plain(shortModel(u.Model)), nil, nil, nil, nil, nil, styled(yellow, "not monitored"))
	}
	return t
}

func memoryCell(m model.DeviceMemory, barWidth int) cell {
	used, hasUsed := m.Used.Get()
	total, hasTotal := m.Total.If(model.Positive).Get()
	var shared cell
	if m.Shared {
		shared = plain("shared")
	}
	switch {
	case hasUsed && hasTotal:
		return join(" ", bar(float64(used)/float64(total), barWidth), plainf("%*s/%s GiB", len(gibibytes(total)), gibibytes(used), gibibytes(total)))
	case hasUsed:
		return join(", ", plain(gibibytes(used)+" GiB used"), shared)
	case hasTotal:
		return plain(gibibytes(total) + " GiB in all")
	}
	return shared
}

// mainSensor returns the core, or else the first sensor that has a reading.
func mainSensor(a *model.Accelerator) model.Temperature {
	read := slices.DeleteFunc(slices.Clone(a.Temperatures), func(t model.Temperature) bool { return !t.Celsius.Known() })
	if len(read) == 0 {
		return model.Temperature{}
	}
	return read[max(slices.IndexFunc(read, func(t model.Temperature) bool { return t.Sensor == model.SensorCore }), 0)]
}

// temperatureCell is yellow near the limit.
func temperatureCell(a *model.Accelerator) cell {
	const near = 5
	t := mainSensor(a)
	degrees, known := t.Celsius.Get()
	if !known {
		return plain(string(a.ThermalPressure))
	}
	if limit, ok := t.Max.Or(t.Slowdown).Or(t.Shutdown).Get(); ok && degrees > limit-near {
		return styled(yellow, celsius(degrees))
	}
	return plain(celsius(degrees))
}

func powerCell(p model.Power) cell {
	watts, ok := p.Watts.Get()
	if !ok {
		return nil
	}
	if limit, ok := p.EnforcedLimit.Get(); ok {
		return plainf("%3.0f/%.0f W", watts, limit)
	}
	return plain(tenths(watts) + " W")
}

func healthCell(a *model.Accelerator) cell {
	parts := []cell{stateCell(a.Health)}
	switch {
	case a.Status == model.StatusSuspended:
		parts = append(parts, styled(faint, "asleep"))
	case a.Status.Unknown():
		parts = append(parts, styled(yellow, string(a.Status)))
	}
	if i := slices.IndexFunc(a.Throttles, func(t model.Throttle) bool { return t.Active.Is(true) }); i >= 0 && a.State == model.StateOK {
		parts = append(parts, styled(yellow, "slowed by "+withSpaces(a.Throttles[i].Reason)))
	}
	return join(", ", parts...)
}

func partitionTable(s *model.Snapshot) table {
	t := table{header: []string{"PARTITIONED", "INTO"}}
	for i := range s.Accelerators {
		profiles := namesOf(s.Accelerators[i].Partitions, func(p model.Partition) string { return cmp.Or(p.Profile, "partition") })
		slices.Sort(profiles)
		var parts []cell
		for first := 0; first < len(profiles); {
			n := len(slices.DeleteFunc(slices.Clone(profiles), func(p string) bool { return p != profiles[first] }))
			parts, first = append(parts, plainf("%d × %s", n, profiles[first])), first+n
		}
		if len(parts) > 0 {
			t.add(plain(s.Accelerators[i].Name), join(", ", parts...))
		}
	}
	return groupRows(t)
}

// pcieCell marks a narrow link, but not a slow one: an idle device lowers its speed.
func pcieCell(link model.PCIeLink) cell {
	of := func(prefix string, now, most model.Opt[int64], lower style) cell {
		current, known := now.Get()
		if best, ok := most.Get(); known && ok && current < best {
			return styled(lower, fmt.Sprintf("%s%d/%d", prefix, current, best))
		}
		return plain(now.Text(func(n int64) string { return fmt.Sprint(prefix, n) }))
	}
	return join(" ", of("gen", link.Generation, link.MaxGeneration, normal), of("x", link.Width, link.MaxWidth, yellow))
}

func linkTable(s *model.Snapshot) table {
	t := table{header: []string{"LINKS", "KIND", "STATE", "EACH WAY", "PCIE", "MODEL"}}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		pcie := pcieCell(a.PCIe)
		if len(a.Interconnects) == 0 && len(pcie) > 0 {
			t.add(plain(a.Name), plain("pcie"), nil, nil, pcie, nil)
		}
		for _, c := range a.Interconnects {
			t.add(plain(a.Name), join(" to ", plain(string(c.Kind)), plain(c.Peer)), linksUp(c), estimate(c.Bandwidth, c.Basis), pcie, nil)
		}
	}
	for _, p := range s.Ports {
		state := plain(withSpaces(p.LinkState))
		switch {
		case p.Management:
			state = styled(faint, "management")
		case p.State != model.StateOK && p.State != "":
			state = styled(stateStyles[p.State], cmp.Or(withSpaces(p.LinkState), withSpaces(p.State)))
		case p.Up.Is(true):
			state = styled(green, cmp.Or(withSpaces(p.LinkState), "up"))
		}
		t.add(plain(portName(p)), plain(string(p.Kind)), state, plain(p.Bandwidth.Text(gigabits)), pcieCell(p.PCIe), plain(shortModel(p.Model)))
	}
	return groupRows(t)
}

func linksUp(c model.Interconnect) cell {
	usable, known := c.Usable().Get()
	switch {
	case !known:
		return nil
	case usable < len(c.Links):
		return styled(yellow, fmt.Sprintf("%d of %d up", usable, len(c.Links)))
	}
	return styled(green, fmt.Sprintf("%d of %d up", usable, len(c.Links)))
}

// estimate marks a bandwidth that was neither read from the device nor measured.
func estimate(bandwidth model.Opt[int64], basis model.Basis) cell {
	if bandwidth.Known() && basis != "" && basis != model.BasisConfigured {
		return plain("~" + bandwidth.Text(perSecond))
	}
	return plain(bandwidth.Text(perSecond))
}

func diskTable(s *model.Snapshot) table {
	t := table{header: []string{"DISKS", "KIND", "SIZE", "READS AT", "PCIE", "MODEL"}}
	for _, d := range s.Disks {
		name := d.Model
		if name == string(d.Kind) {
			name = ""
		}
		t.add(plain(d.Name), plain(withSpaces(d.Kind)), plain(d.Size.Text(decimalBytes)), estimate(d.ReadBandwidth, d.Basis), pcieCell(d.PCIe), plain(name))
	}
	return groupRows(t)
}

func fileSystemTable(s *model.Snapshot) table {
	const most = 16 // --json has all, and those with a fault are listed above
	t := table{header: []string{"FILE SYSTEMS", "TYPE", "FREE", "USED", "ON"}}
	for i := range s.FileSystems[:min(len(s.FileSystems), most)] {
		f := &s.FileSystems[i]
		used := f.Bytes.Utilization().Text(func(share float64) string { return fmt.Sprintf("%d%%", int(100*share)) })
		t.add(plain(f.Name), plain(f.Model), plain(f.Bytes.Free.Text(decimalBytes)), plain(used), plain(strings.Join(f.Devices, ", ")))
	}
	if more := len(s.FileSystems) - most; more > 0 {
		t.add(plainf("and %d more", more), nil, nil, nil, nil)
	}
	return t
}

func datasetTable(s *model.Snapshot) table {
	t := table{header: []string{"DATASET", "SIZE", "TIME TO READ"}}
	for _, d := range s.Datasets {
		from, unknown := "the fastest disk", "unknown: no disk's speed is known"
		if d.Path != "" {
			from, unknown = strings.Join(d.Devices, ", "), "unknown: no speed is known for "+d.Path
		}
		time := d.IngestionSeconds.Text(func(seconds float64) string { return "~" + duration(seconds) + " from " + from })
		t.add(plain(d.Name), plain(decimalBytes(d.Bytes)), plain(cmp.Or(time, unknown)))
	}
	return t
}

func workloadTable(s *model.Snapshot) table {
	t := table{header: []string{"IN USE", "POD", "SLURM JOB"}}
	for _, a := range s.Assignments {
		w := a.Workload
		t.add(plain(a.Device.Name), join("/", plain(w.Namespace), plain(w.Pod), plain(w.Container)), plain(w.SlurmJob))
	}
	return groupRows(t)
}

func requirementTable(s *model.Snapshot) table {
	t := table{header: []string{"REQUIREMENT", "RESULT", "BECAUSE OF"}}
	for _, a := range s.Requirements {
		var fields []cell
		for _, f := range relevantFindings(a) {
			if f.Outcome != model.Satisfied {
				fields = append(fields, plain(f.Field))
			}
		}
		t.add(plain(a.Name), outcomeCell(a.Overall), join(", ", fields...))
	}
	return t
}
