package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

const (
	noNode   = -1
	gigabits = int64(1e9 / 8)
)

// at returns the place at the end of a path such as "root/port/up/down/device".
func at(path string, node int) model.PCI {
	parts := strings.Split(path, "/")
	return model.PCI{Address: parts[len(parts)-1], Path: parts, NUMANode: model.When(node, node >= 0)}
}

func gpu(index int, pci model.PCI) model.Accelerator {
	return model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Identity: model.Identity{ID: pci.Address, Name: fmt.Sprint("gpu", index)}, PCI: pci}}
}

func nic(name string, speed int64, pci model.PCI) model.Port {
	return model.Port{
		PortInfo: model.PortInfo{
			Identity: model.Identity{ID: name + ":1", Name: name},
			PCI:      pci,
		},
		PortReadings: model.PortReadings{LinkStats: model.LinkStats{Bandwidth: model.When(speed*gigabits, speed > 0)}},
	}
}

// summarize gives each device's class and nearest ports, the preferred one starred.
func summarize(list []model.Affinity) map[string]string {
	got := map[string]string{}
	for _, a := range list {
		if got[a.Device.Name] == "" {
			got[a.Device.Name] = string(a.Path)
		}
		got[a.Device.Name] += " " + strings.TrimSuffix(a.Port, ":1")
		if a.Preferred {
			got[a.Device.Name] += "*"
		}
	}
	return got
}

// eightGPUs has a GPU and an adapter on each switch, and four adapters elsewhere.
func eightGPUs() *model.Inventory {
	inv := &model.Inventory{NUMANodes: []int{0, 1}}
	for i, n := range []int{0, 3, 4, 5, 6, 9, 10, 11} {
		inv.Accelerators = append(inv.Accelerators, gpu(i, at(fmt.Sprintf("root%d/port/up/down0/g%d", i, i), i/4)))
		inv.Ports = append(inv.Ports, nic(fmt.Sprint("mlx5_", n), 400, at(fmt.Sprintf("root%d/port/up/down1/n%d", i, n), i/4)))
	}
	for i, n := range []int{1, 2, 7, 8} {
		inv.Ports = append(inv.Ports, nic(fmt.Sprint("mlx5_", n), 100, at(fmt.Sprintf("other%d/port/n%d", i/2, n), i/2)))
	}
	return inv
}

func TestClass(t *testing.T) {
	for _, c := range []struct {
		name  string
		a, b  model.PCI
		nodes []int
		want  model.PathClass
	}{
		{"one switch", at("r/p/u/d0/a", 0), at("r/p/u/d1/b", 0), nil, model.PathPIX},
		{"two functions", at("r/p/a", 0), at("r/p/b", 0), nil, model.PathPIX},
		{"a switch behind a switch", at("r/p/u/d0/u/d/a", 0), at("r/p/u/d1/b", 0), nil, model.PathPXB},
		{"two root ports", at("r/p0/a", 0), at("r/p1/b", 0), nil, model.PathPHB},
		{"a flat bus", at("r/a", noNode), at("r/b", noNode), nil, model.PathPHB},
		{"a flat bus over two nodes", at("r/a", 0), at("r/b", 1), nil, model.PathSys},
		{"two roots on a node", at("r0/a", 1), at("r1/b", 1), nil, model.PathNode},
		{"two roots on the only node", at("r0/a", noNode), at("r1/b", noNode), []int{0}, model.PathNode},
		{"two nodes", at("r0/a", 0), at("r1/b", 1), nil, model.PathSys},
		{"no node", at("r0/a", noNode), at("r1/b", 1), []int{0, 1}, model.PathUnknown},
		{"not on the bus", model.PCI{}, at("r/b", 0), []int{0}, model.PathUnknown},
	} {
		assert.Equal(t, c.want, topology.New(&model.Inventory{NUMANodes: c.nodes}, nil).Class(c.a, c.b), c.name)
	}
}

func TestEachGPUGetsTheAdapterOnItsSwitch(t *testing.T) {
	assert.Equal(t, map[string]string{
		"gpu0": "pix mlx5_0*", "gpu1": "pix mlx5_3*", "gpu2": "pix mlx5_4*", "gpu3": "pix mlx5_5*",
		"gpu4": "pix mlx5_6*", "gpu5": "pix mlx5_9*", "gpu6": "pix mlx5_10*", "gpu7": "pix mlx5_11*",
		"numa0": "node mlx5_0* mlx5_1 mlx5_2 mlx5_3 mlx5_4 mlx5_5",
		"numa1": "node mlx5_6* mlx5_7 mlx5_8 mlx5_9 mlx5_10 mlx5_11",
	}, summarize(topology.Affinities(eightGPUs(), nil)))
}

func TestPreference(t *testing.T) {
	near := func(name string) model.PCI { return at("r/p/u/d"+name+"/"+name, 0) }
	far := func(name string) model.PCI { return at("other/p"+name+"/"+name, 0) }
	management, virtual := nic("n0", 400, near("n0")), nic("n0", 400, near("n0"))
	management.Management, virtual.Virtual, virtual.Parent = true, true, "n1"

	for _, c := range []struct {
		name  string
		gpus  []model.PCI
		ports []model.Port
		want  []string
	}{
		{"nearest before fastest", []model.PCI{near("g")}, []model.Port{nic("n0", 400, far("n0")), nic("n1", 100, near("n1"))}, []string{"pix n1*"}},
		{"fastest before spread", []model.PCI{near("g"), near("h")}, []model.Port{nic("n0", 100, near("n0")), nic("n1", 400, near("n1"))}, []string{"pix n0 n1*", "pix n0 n1*"}},
		{"spread before name", []model.PCI{near("g"), near("h")}, []model.Port{nic("n10", 400, near("n10")), nic("n2", 400, near("n2"))}, []string{"pix n2* n10", "pix n2 n10*"}},
		{"least choice first", []model.PCI{at("third/g", 0), near("h")}, []model.Port{nic("n0", 400, near("n0")), nic("n1", 400, far("n1"))}, []string{"node n0 n1*", "pix n0*"}},
		{"never a management port", []model.PCI{near("g")}, []model.Port{management, nic("n1", 100, far("n1"))}, []string{"node n1*"}},
		{"only a management port", []model.PCI{near("g")}, []model.Port{management}, []string{""}},
		{"the adapter before its virtual function", []model.PCI{near("g")}, []model.Port{virtual, nic("n1", 400, near("n1"))}, []string{"pix n0 n1*"}},
		{"a software device", []model.PCI{near("g")}, []model.Port{nic("rxe0", 10, model.PCI{})}, []string{"unknown rxe0*"}},
		{
			"the lower of two shared switches",
			[]model.PCI{at("r/p/top/d0/u/d0/u/d/g", 0)},
			[]model.Port{nic("n0", 400, at("r/p/top/d1/n0", 0)), nic("n1", 400, at("r/p/top/d0/u/d1/n1", 0))},
			[]string{"pxb n1*"},
		},
	} {
		inv := &model.Inventory{Ports: c.ports}
		for i, pci := range c.gpus {
			inv.Accelerators = append(inv.Accelerators, gpu(i, pci))
		}
		got := summarize(topology.Affinities(inv, nil))
		for i, want := range c.want {
			assert.Equal(t, want, got[fmt.Sprint("gpu", i)], c.name)
		}
	}
}

func TestCacheKeepsTheWiringOfFailedDevices(t *testing.T) {
	var cache topology.Cache
	before := cache.Affinities(eightGPUs(), nil)

	failed := eightGPUs()
	failed.Ports[0].Bandwidth = model.Opt[int64]{}
	failed.Ports[2].PCI = model.PCI{}
	failed.Accelerators[5].PCI = model.PCI{Address: failed.Accelerators[5].PCI.Address}
	require.NotEqual(t, before, topology.Affinities(failed, nil), "without the cache the faults would show")
	assert.Same(t, &before[0], &cache.Affinities(failed, nil)[0], "nothing was recomputed")

	failed.Accelerators = failed.Accelerators[:7]
	want := slices.DeleteFunc(slices.Clone(before), func(a model.Affinity) bool { return a.Device.Name == "gpu7" })
	assert.Equal(t, want, cache.Affinities(failed, nil), "the cache outlasts a change of devices")
}

func TestCacheFollowsChanges(t *testing.T) {
	var cache topology.Cache
	booting := eightGPUs()
	booting.Ports[0].Bandwidth = model.Opt[int64]{}
	assert.Contains(t, summarize(cache.Affinities(booting, nil))["numa0"], "mlx5_3*")
	assert.Contains(t, summarize(cache.Affinities(eightGPUs(), nil))["numa0"], "mlx5_0*")

	moved := eightGPUs()
	moved.Accelerators[0].PCI = at("root1/port/up/down2/elsewhere", 0)
	assert.Equal(t, "pix mlx5_3*", summarize(cache.Affinities(moved, nil))["gpu0"])
	assert.Empty(t, cache.Affinities(&model.Inventory{}, nil))
}

func BenchmarkCache(b *testing.B) {
	var cache topology.Cache
	inv := eightGPUs()
	b.ReportAllocs()
	for b.Loop() {
		cache.Affinities(inv, nil)
	}
}
