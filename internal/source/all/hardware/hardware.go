// Package hardware lists the sources. A new source needs one line here.
//
// The public API links it, so it leaves Kubernetes' client and the NVML worker to package all.
package hardware

import (
	"context"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/amd"
	"github.com/hwaccel-project/hwaccel/internal/source/apple"
	"github.com/hwaccel-project/hwaccel/internal/source/environment"
	"github.com/hwaccel-project/hwaccel/internal/source/ethtool"
	"github.com/hwaccel-project/hwaccel/internal/source/filesystem"
	"github.com/hwaccel-project/hwaccel/internal/source/gaudi"
	"github.com/hwaccel-project/hwaccel/internal/source/intel"
	"github.com/hwaccel-project/hwaccel/internal/source/jetson"
	"github.com/hwaccel-project/hwaccel/internal/source/kmsg"
	"github.com/hwaccel-project/hwaccel/internal/source/memory"
	"github.com/hwaccel-project/hwaccel/internal/source/neuron"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/source/rdma"
	"github.com/hwaccel-project/hwaccel/internal/source/slurm"
	"github.com/hwaccel-project/hwaccel/internal/source/storage"
	"github.com/hwaccel-project/hwaccel/internal/source/tpu"
)

// Kubelet names the source that is absent here.
const Kubelet = "kubelet"

type absent struct{}

func (absent) Read(context.Context) (source.Report, error) { return source.Report{}, source.ErrAbsent }

// Sources returns the sources that are not disabled. It touches nothing.
func Sources(m source.Machine, cfg config.Config) []source.Entry {
	return slices.DeleteFunc(entries(m, cfg), func(e source.Entry) bool { return slices.Contains(cfg.DisabledSources, e.Name) })
}

// Disabled returns the sources that [Sources] leaves out.
func Disabled(m source.Machine, cfg config.Config) []source.Entry {
	return slices.DeleteFunc(entries(m, cfg), func(e source.Entry) bool { return !slices.Contains(cfg.DisabledSources, e.Name) })
}

func entries(m source.Machine, cfg config.Config) []source.Entry {
	// Slurm jobs are found from the processes.
	jobs := slurm.New(m, cfg)
	cfg.ProcessesWhile = jobs.FindsJobs
	cfg.SharedProcesses = cfg.SharedProcesses || cfg.Workloads.KubeletSocket != ""
	return []source.Entry{
		{Name: "environment", Source: environment.New(m, cfg)},
		{Name: "memory", Source: memory.New(m, cfg), Vital: true},
		{Name: "storage", Source: storage.New(m, cfg), Disks: true},
		{Name: "filesystem", Source: filesystem.New(m, cfg), Vital: true, Live: true},
		{Name: "rdma", Source: rdma.New(m, cfg), Ports: true},
		{Name: "ethtool", Source: ethtool.New(m, cfg), Live: true},
		{Name: "nvidia", Source: nvidia.New(m, cfg), Vendor: "nvidia", SelfNumbered: true, HasDriverErrors: true, AsksDriver: true, Live: true},
		{Name: "jetson", Source: jetson.New(m, cfg), Vendor: "nvidia", OffBus: m.Arch == "arm64"},
		{Name: "amd", Source: amd.New(m, cfg), Vendor: "amd"},
		{Name: "intel", Source: intel.New(m, cfg), Vendor: "intel"},
		{Name: "gaudi", Source: gaudi.New(m, cfg), Vendor: "intel"},
		{Name: "apple", Source: apple.New(m, cfg), Vendor: "apple"},
		{Name: "tpu", Source: tpu.New(m, cfg), Vendor: "google", Live: true},
		{Name: "neuron", Source: neuron.New(m, cfg), Vendor: "aws"},
		{Name: "kmsg", Source: kmsg.New(m, cfg), Vital: true, Live: true},
		{Name: Kubelet, Source: absent{}, Live: true},
		{Name: "slurm", Enricher: jobs, Live: true},
		// Last: its view of the bus yields to the vendors' own.
		{Name: "pci", Source: pci.New(m, cfg), Vital: true},
	}
}
