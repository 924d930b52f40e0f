package health

import (
	"cmp"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Rule is one fault or advisory: how it is found, what it does, and its words in the manual.
type Rule struct {
	Reason model.Fault
	// State is the verdict on a device whose worst fault this is. An advisory has none.
	State model.State
	// Effect says what the fault does to the node's verdict by default.
	Effect Effect
	// Hardware is set on a fault that counts toward a repeat offender.
	Hardware bool
	// Startup is set on a fault that a sound node also shows while it boots. It then waits for health.boot_grace.
	Startup bool
	// Immediate is set on a fault that drains without waiting for health.raise_after.
	// Unlike a conclusive fault, it counts toward the limit on drains.
	Immediate bool
	When      When
	// FollowsFrom names the faults of the same device that can cause this one. While the device has one of
	// them, this fault is only its evidence, and has no alert. So their remedy must cure this fault too.
	FollowsFrom []model.Fault
	// Margin is how far the level of a symptom may rise before a silence no longer covers the fault. For a Rate it is tenfold.
	Margin float64

	// Meaning, Action and Clears are sentences without a full stop. In them,
	// {limit} and {time} stand for the figures of When. Clears follows from When if it is empty.
	Meaning, Action, Clears string
	// ColdStart says why a first read without stored state can differ from a collector that
	// has watched all along. If it is empty, it follows from When. No text means that the two agree.
	ColdStart string
	// Privilege is what must be granted to see it, if anything.
	Privilege string
	Checked   Checked

	// area is that of the accelerator's readings which show the fault.
	area model.Area
	// The checks, one for each class of device that can have the fault. A Logged or Latched rule has none.
	accelerator func(*finding, *model.Accelerator)
	port        func(*finding, *model.Port)
	disk        func(*finding, *model.Disk)
	array       func(*finding, *model.Array)
	fileSystem  func(*finding, *model.FileSystem)
	driver      func(*finding, *model.Driver)
	host        func(*finding, *model.HostDevice)
	// device checks accelerators, ports, switches, disks and the host alike.
	device func(*finding, *model.Condition)
}

// Checked is the best evidence that a check finds what it should.
type Checked int

// The kinds of evidence, weakest first.
const (
	OnFixtures Checked = iota // our own fixtures and stand-ins
	OnCaptures                // files or logs of a real machine that had it
	OnKernel                  // a real kernel, under QEMU
)

// Effect is what a fault does to the node's verdict.
type Effect string

// The effects.
const (
	Advisory   Effect = "advisory"   // the device stays ok too
	Tolerated  Effect = "tolerated"  // the node stays healthy
	Drains     Effect = "drains"     // the node is unhealthy once the fault has lasted
	Conclusive Effect = "conclusive" // the node is unhealthy at once
)

var catalog, rulesByReason = complete(slices.Concat(
	deviceRules, driverRules, inArea(model.AreaMemory, memoryRules), inArea(model.AreaLinks, linkRules), inArea(model.AreaHeat, heatRules),
	settingRules, processRules, pcieRules, pciePathRules,
	portRules, adapterRules, portCounterRules, portSettingRules, diskRules, fileSystemRules, hostRules, testRules, baselineRules,
))

func inArea(area model.Area, rules []Rule) []Rule {
	for i := range rules {
		rules[i].area = area
	}
	return rules
}

// complete fills in what follows from each rule's When.
func complete(rules []Rule) ([]Rule, map[model.Fault]*Rule) {
	byReason := map[model.Fault]*Rule{}
	for i := range rules {
		rules[i].followWhen()
		byReason[rules[i].Reason] = &rules[i]
	}
	return rules, byReason
}

// Catalog returns every fault and advisory.
func Catalog() []Rule { return slices.Clone(catalog) }

// Lookup returns a fault's rule, and whether there is one.
func Lookup(reason model.Fault) (Rule, bool) { return *ruleOf(reason), rulesByReason[reason] != nil }

var noRule Rule

// ruleOf returns an empty rule for a stored fault that only a later release knows.
func ruleOf(reason model.Fault) *Rule { return cmp.Or(rulesByReason[reason], &noRule) }

// IsAdvisory reports whether a reason only advises.
func IsAdvisory(reason model.Fault) bool { return ruleOf(reason).Effect == Advisory }
