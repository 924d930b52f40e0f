package memory

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	cpusDir = "/sys/devices/system/cpu"
	// maxCPUs is the kernel's NR_CPUS at its largest.
	maxCPUs     = 8192
	maxPackages = 64
)

// layout is the part of the host that seldom changes.
type layout struct {
	cpus, cpuNodes model.Opt[int]
	packages       []model.CPUPackage
	memoryNodes    []int
	withoutCPUs    []int
	controllers    []string
	kernel         string
}

func readLayout(root hostfs.FS) layout {
	online := parseCPUList(root.Sub(cpusDir).Text("online"))
	l := layout{cpus: model.When(len(online), len(online) > 0), packages: findPackages(root, online)}
	l.controllers = root.Match(edacDir, "mc[0-9]*")
	if len(l.controllers) > maxNodes {
		l.controllers = nil
	}
	l.kernel = root.Text("/proc/sys/kernel/osrelease")
	withCPUs, known := 0, true
	for _, name := range root.Match(nodesDir, "node[0-9]*") {
		node, err := strconv.Atoi(strings.TrimPrefix(name, "node"))
		if err != nil || node >= maxNodes {
			continue
		}
		cpus, err := nodeDir(root, node).ReadText("cpulist")
		known = known && err == nil
		if cpus != "" {
			withCPUs++
		} else if err == nil {
			l.withoutCPUs = append(l.withoutCPUs, node)
		}
		// A GB200 has dozens of nodes that stay empty unless a GPU is partitioned.
		if _, ok := parseNodeMeminfo(node, nodeDir(root, node).Text("meminfo")); ok {
			l.memoryNodes = append(l.memoryNodes, node)
		}
	}
	l.cpuNodes = model.When(withCPUs, known && withCPUs > 0)
	return l
}

// findPackages reads one CPU of each package, since a server has hundreds.
func findPackages(root hostfs.FS, cpus []int) (packages []model.CPUPackage) {
	for cpus = slices.Clone(cpus); len(cpus) > 0 && len(packages) < maxPackages; {
		dir := cpuDir(root, cpus[0])
		packages = append(packages, model.CPUPackage{
			FirstCPU: cpus[0], Governor: dir.Text("cpufreq/scaling_governor"), Preference: dir.Text("cpufreq/energy_performance_preference"),
		})
		siblings := parseCPUList(dir.Text("topology/core_siblings_list"))
		if len(siblings) == 0 {
			break
		}
		cpus = slices.DeleteFunc(cpus[1:], func(cpu int) bool {
			_, found := slices.BinarySearch(siblings, cpu)
			return found
		})
	}
	return packages
}

// readPackages adds the counters, which only Intel's CPUs have (drivers/thermal/intel/therm_throt.c).
func (l *layout) readPackages(root hostfs.FS) []model.CPUPackage {
	packages := slices.Clone(l.packages)
	for i := range packages {
		p := &packages[i]
		dir := cpuDir(root, p.FirstCPU).Sub("thermal_throttle")
		p.ThrottledMillis = dir.Int("package_throttle_total_time_ms").If(model.NotNegative)
		if !p.ThrottledMillis.Known() {
			p.Throttles = dir.Int("package_throttle_count").If(model.NotNegative)
		}
	}
	return packages
}

func cpuDir(root hostfs.FS, cpu int) hostfs.FS {
	return root.Sub(cpusDir).Sub("cpu" + strconv.Itoa(cpu))
}

// parseCPUList reads an ascending list such as "0-55,112-167". Anything else gives none.
func parseCPUList(text string) (cpus []int) {
	for span := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || last < first || last >= maxCPUs || len(cpus) > 0 && first <= cpus[len(cpus)-1] {
			return nil
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
