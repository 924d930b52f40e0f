package hwaccelreceiver

// shownNowhere lists the fields of the inventory that have neither JSON nor a metric.
var shownNowhere = []exemption{
	{"It is our own bookkeeping, and no reading", []string{
		"History", "Faults.Symptoms", "HealthIncomplete", "Accelerators.MemorySize", "Accelerators.UnlistedLoad",
		"Accelerators.Source", "Arrays.Source", "Disks.Source", "Drivers.Source", "FileSystems.Source", "Hosts.Source", "Ports.Source", "Switches.Source",
	}},
	{"The node's list of faults and advisories shows it", []string{"Advisories", "Faults.Evidence", "Faults.Since", "Faults.Unconfirmed", "Faults.Silence", "DriverFaults"}},
	{"It is a part of the device's name or id", []string{"Accelerators.Number", "Ports.Number", "Unmonitored.PCI.Address", "UnmonitoredAdapters.PCI.Address"}},
	{"Only dcgm_compat asks for it, and sends it under DCGM's name", []string{"Accelerators.Raw"}},
	{"It is no device. An assignment shows the pod that holds one", []string{"Pods"}},
	{"The affinities follow from it", []string{"NUMADistances"}},
	{"It points into PCIePaths", []string{"PCIe.Path"}},
	{"An adapter has no kind, and its model names its vendor", []string{"UnmonitoredAdapters.Kind", "UnmonitoredAdapters.Vendor"}},
	{"Nothing is placed by a device that cannot be read", []string{
		"Unmonitored.PCI.NUMANode", "Unmonitored.PCI.Path", "UnmonitoredAdapters.PCI.NUMANode", "UnmonitoredAdapters.PCI.Path",
	}},
	{"It only says how a device is matched or judged", []string{"Accelerators.Partitioned", "Disks.Removable", "Disks.WWID", "Switches.Driven"}},
	{"It only tells whether the hardware is that of an earlier boot", []string{"Environment.Host.Virtual", "Environment.Host.Instance", "Environment.Host.MAC", "Ports.GUID"}},
	{"Only a baseline uses it, and hwaccel baseline save shows it", []string{"Accelerators.MIG", "Hosts.Kernel", "Hosts.CPULessMemory"}},
	{"It is read for a rule alone, whose fault or advisory shows when it is wrong", []string{
		"Accelerators.Holders", "Accelerators.InReset", "Repairs.WhenFreed", "Drivers.DevicePlugin", "Hosts.Packages", "Ports.Enabled", "Ports.Lanes", "Ports.Settings",
		"PCIePaths.Address", "PCIePaths.Translated", "PCIePaths.Bridges.Uplink", "PCIePaths.Bridges.Redirects",
		"PCIePaths.Bridges.Generation", "PCIePaths.Bridges.MaxGeneration", "PCIePaths.Bridges.Width", "PCIePaths.Bridges.MaxWidth",
	}},
}

// withoutJSON lists those that have only a metric.
var withoutJSON = []exemption{
	{"A node has dozens of bridges, and a fault's evidence names the one that counts errors", []string{
		"PCIePaths.Bridges.Address", "PCIePaths.Bridges.Corrected", "PCIePaths.Bridges.Uncorrected",
	}},
}

// withoutMetric lists those that have only JSON.
var withoutMetric = []exemption{
	{"hwaccel.fault shows it, from the node's list", []string{"Faults.Reason", "Drivers.ID", "Drivers.Name", "Drivers.Model", "Drivers.State"}},
	{"It says why there are no readings. hw.status and hwaccel.fault show what follows from that", []string{
		"Cause", "Arrays.Status", "Disks.Status", "Drivers.Status", "FileSystems.Status", "Hosts.Status", "Ports.Status", "Switches.Status",
	}},
	{"It depends on the variables of the process that asks", []string{"Accelerators.Hidden", "Accelerators.Ordinal"}},
	{"It is a list, which no attribute can hold", []string{
		"Accelerators.Nodes", "Partitions.Nodes", "NUMANodes", "Arrays.Members", "Arrays.Faulty", "FileSystems.Devices", "Datasets.Devices", "Ports.Members",
		"Accelerators.PCI.Path", "Ports.PCI.Path", "Disks.PCI.Path", "Switches.PCI.Path",
	}},
	{"It repeats the configuration", []string{"Datasets.Bytes", "Datasets.Path", "FileSystems.Required"}},
	{"It only says how a device is matched or judged", []string{
		"Memory.Shared", "PCIe.Onboard", "PCIe.SlotWidth", "Accelerators.InactiveLinks", "Links.PeerAddress", "Repairs.Limit", "Ports.Virtual",
		"Interfaces.Address", "FileSystems.Mount", "FileSystems.Network", "Disks.Wear.SpareThreshold",
	}},
	{"Its fault or advisory is its metric", []string{
		"Accelerators.Settings", "Wear.SRAMThreshold", "Wear.Unrepairable", "Links.BitErrorRatio", "Drivers.FabricManager", "Drivers.GPUDirect",
		"Accelerators.LicenseNeeded", "Accelerators.RepairPending", "Drivers.Mismatch", "Drivers.SharedFabric",
		"Disks.KernelState", "Disks.Paths", "Disks.Wear.Warnings", "Arrays.Broken", "Arrays.Missing", "Arrays.Slots",
		"FileSystems.Errors", "FileSystems.Failure", "FileSystems.Mounted", "FileSystems.ReadOnly", "FileSystems.ReadOnlyByError",
	}},
	{"Only a requirement uses it, and hwaccel.requirement.status shows the outcome", []string{"Hosts.CPUs", "Hosts.CPUNodes"}},
	{"Only dcgm_compat sends it, under DCGM's name", []string{"Accelerators.Licensed"}},
	{"The same count is among the port's errors", []string{"Ports.Downs", "Interfaces.Errors"}},
	{"The port's copy has the metric", []string{"^Interfaces.ErrorsBeforeFEC", "^Interfaces.ErrorsAfterFEC", "^Interfaces.Priorities"}},
	{"The host's copy has the metric", []string{"Ports.Interfaces.Allowances"}},
	{"No source gives it for this kind of device", []string{
		"^Interfaces.Allowances.Saturated",
		"Ports.Temperatures.Acoustic", "Ports.Temperatures.Margin", "Ports.Temperatures.Max", "Ports.Temperatures.Slowdown",
	}},
	{"Only a whole accelerator has a metric for it", []string{"Partitions.Memory.Reserved"}},
	{"It describes a device that has no info metric, or no attribute for it", []string{
		"Disks.PCI.Address", "Disks.PCI.NUMANode", "Arrays.Level", "Arrays.SyncAction", "Unmonitored.Kind",
	}},
}
