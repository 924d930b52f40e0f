package baseline

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

// The keys that code refers to. KeyState is in no file: it is whether a device works at all.
const (
	KeyCount     = "count"
	KeyState     = "state"
	KeySpeed     = "speed"
	KeyLinks     = "links"
	KeyPCIeWidth = "pcie_width"

	keyAddresses         = "addresses"
	keyModel             = "model"
	keyMemory            = "memory"
	keyCPUs              = "cpus"
	keyLinkSpeed         = "link_speed"
	keyPCIeGeneration    = "pcie_generation"
	keyPCIeMaxGeneration = "pcie_max_generation"
)

// The shares by which sound devices of one type differ.
const (
	// ECC takes up to an eighth of GDDR memory, and each driver reserves another part.
	acceleratorMemorySlack = 0.15
	// MemTotal leaves out what the kernel reserves, as for a crash kernel. One module of 32 is 3.1%.
	hostMemorySlack, hostMemoryReserve = 0.03, 2 << 30
	// A balloon driver changes a guest's MemTotal.
	guestMemorySlack = 0.2
	// Makers sell 960 GB and 1024 GB as one size.
	diskSizeSlack = 0.1
	// An NVLink is 25 GB/s without its line code, and 26.562 GB/s with it.
	linkSpeedSlack = 0.1
	// A board's controller trims the limit.
	powerSlack = 0.03
)

// field is one key of the file: where it may stand, its notation, and how it is compared.
type field struct {
	key, tag string
	classes  []model.Class
	// hardware is set where less makes the node unhealthy. Any other field is a version or a setting.
	hardware bool
	// slack is the share by which sound devices differ. That of memory depends on the device.
	slack float64
	known func(*Spec) bool
	text  func(*Spec) string
	parse func(*Spec, string) error
	// margin takes two values that are known. It is negative where have is less, and 0 where they are alike.
	margin func(want, have *Spec, memorySlack float64) float64
}

var (
	onHost         = []model.Class{model.ClassHost}
	onAccelerators = []model.Class{model.ClassAccelerator}
	onPorts        = []model.Class{model.ClassPort}
	onDisks        = []model.Class{model.ClassDisk}
	onCards        = slices.Concat(onAccelerators, onPorts, onDisks)

	// A misspelled vendor would make every accelerator of the fleet a missing one.
	vendorNames = oneOf(vendors.Names()...)
	portKinds   = oneOf(model.InfiniBand, model.RoCE, model.IWARP, model.EFA, model.Slingshot)
	diskKinds   = oneOf(model.DiskHDD, model.DiskSATASSD, model.DiskSSD, model.DiskNVMe)
	diskRanks   = map[model.DiskKind]float64{model.DiskHDD: 1, model.DiskSATASSD: 2, model.DiskSSD: 2, model.DiskNVMe: 3}
)

// fields are in the order of the file.
var fields = []field{
	hardware("vendor", onAccelerators, vendorNames, func(s *Spec) *model.Opt[string] { return &s.Vendor }, sameWords),
	hardware("kind", onPorts, portKinds, func(s *Spec) *model.Opt[string] { return &s.Kind }, sameWords),
	hardware("kind", onDisks, diskKinds, func(s *Spec) *model.Opt[string] { return &s.Kind }, func(have, want string) float64 {
		return requirement.Margin(diskRanks[model.DiskKind(have)], diskRanks[model.DiskKind(want)], 0)
	}),
	// A driver or pci.ids may rename a product, so the figures below decide whether another is worse.
	setting(keyModel, onCards, words, func(s *Spec) *model.Opt[string] { return &s.Model }, sameWords),
	hardware(keyCPUs, onHost, whole(1<<16), func(s *Spec) *model.Opt[int64] { return &s.CPUs }, within(0)),
	setting("numa_nodes", onHost, whole(1024), func(s *Spec) *model.Opt[int64] { return &s.NUMANodes }, within(0)),
	memoryField(),
	approximate("size", onDisks, size, func(s *Spec) *model.Opt[int64] { return &s.Size }, diskSizeSlack).asHardware(),
	hardware("compute_capability", onAccelerators, capability, func(s *Spec) *model.Opt[model.Capability] { return &s.ComputeCapability }, requirement.CapabilityMargin),
	hardware(KeySpeed, onPorts, speed, func(s *Spec) *model.Opt[int64] { return &s.Speed }, within(0)),
	hardware(keyPCIeGeneration, onCards, whole(9), func(s *Spec) *model.Opt[int64] { return &s.PCIeGeneration }, within(0)),
	setting(keyPCIeMaxGeneration, onAccelerators, whole(9), func(s *Spec) *model.Opt[int64] { return &s.PCIeMaxGeneration }, within(0)),
	hardware(KeyPCIeWidth, onCards, whole(32), func(s *Spec) *model.Opt[int64] { return &s.PCIeWidth }, within(0)),
	setting("link_kind", onAccelerators, words, func(s *Spec) *model.Opt[string] { return &s.LinkKind }, sameWords),
	hardware(KeyLinks, onAccelerators, whole(1024), func(s *Spec) *model.Opt[int64] { return &s.Links }, within(0)),
	approximate(keyLinkSpeed, onAccelerators, rate, func(s *Spec) *model.Opt[int64] { return &s.LinkSpeed }, linkSpeedSlack).asHardware(),
	setting("kernel", onHost, words, func(s *Spec) *model.Opt[string] { return &s.Kernel }, sameWords),
	setting("cpu_governor", onHost, words, func(s *Spec) *model.Opt[string] { return &s.Governor }, sameWords),
	setting("driver", onAccelerators, words, func(s *Spec) *model.Opt[string] { return &s.Driver }, sameWords),
	setting("firmware", slices.Concat(onAccelerators, onPorts), words, func(s *Spec) *model.Opt[string] { return &s.Firmware }, sameWords),
	setting("ecc", onAccelerators, flag, func(s *Spec) *model.Opt[bool] { return &s.ECC }, sameFlag),
	setting("persistence", onAccelerators, flag, func(s *Spec) *model.Opt[bool] { return &s.Persistence }, sameFlag),
	setting("partitioned", onAccelerators, flag, func(s *Spec) *model.Opt[bool] { return &s.Partitioned }, sameFlag),
	approximate("power_limit", onAccelerators, watts, func(s *Spec) *model.Opt[int64] { return &s.PowerLimit }, powerSlack),
	setting("mtu", onPorts, whole(1<<16), func(s *Spec) *model.Opt[int64] { return &s.MTU }, within(0)),
}

func setting[T comparable](key string, classes []model.Class, n notation[T], of func(*Spec) *model.Opt[T], margin func(have, want T) float64) field {
	return field{
		key: key, tag: n.tag, classes: classes,
		known: func(s *Spec) bool { return of(s).Known() },
		text:  func(s *Spec) string { return model.Map(*of(s), n.format).OrZero() },
		parse: func(s *Spec, text string) error {
			value, err := n.parse(text)
			*of(s) = model.When(value, err == nil)
			return err
		},
		margin: func(want, have *Spec, _ float64) float64 { return margin(of(have).OrZero(), of(want).OrZero()) },
	}
}

func hardware[T comparable](key string, classes []model.Class, n notation[T], of func(*Spec) *model.Opt[T], margin func(have, want T) float64) field {
	return setting(key, classes, n, of, margin).asHardware()
}

func approximate(key string, classes []model.Class, n notation[int64], of func(*Spec) *model.Opt[int64], slack float64) field {
	f := setting(key, classes, n, of, within(slack))
	f.slack = slack
	return f
}

func (f field) asHardware() field {
	f.hardware = true
	return f
}

func memoryField() field {
	f := hardware(keyMemory, slices.Concat(onHost, onAccelerators), size, func(s *Spec) *model.Opt[int64] { return &s.Memory }, nil)
	f.margin = func(want, have *Spec, slack float64) float64 {
		return within(slack)(have.Memory.OrZero(), want.Memory.OrZero())
	}
	return f
}

func within(slack float64) func(have, want int64) float64 {
	return func(have, want int64) float64 { return requirement.Margin(have, want, slack) }
}

func sameWords(have, want string) float64 { return sameFlag(strings.EqualFold(have, want), true) }

func sameFlag(have, want bool) float64 {
	if have != want {
		return -1
	}
	return 0
}

var fieldsOf = func() map[model.Class][]*field {
	byClass := map[model.Class][]*field{}
	for i := range fields {
		for _, class := range fields[i].classes {
			byClass[class] = append(byClass[class], &fields[i])
		}
	}
	return byClass
}()
