package topology_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

func randomMachine(random *rand.Rand) *model.Inventory {
	place := func(name string) model.PCI {
		root := random.IntN(4)
		path := fmt.Sprint("root", root)
		for range random.IntN(6) {
			path += fmt.Sprint("/", random.IntN(2))
		}
		return at(path+"/"+name, []int{noNode, 0, 0, 1}[root])
	}
	inv := &model.Inventory{NUMANodes: []int{0, 1}}
	for i := range 1 + random.IntN(11) {
		inv.Accelerators = append(inv.Accelerators, gpu(i, place(fmt.Sprint("g", i))))
	}
	for i := range 1 + random.IntN(11) {
		p := nic(fmt.Sprint("n", i), int64(random.IntN(3))*200, place(fmt.Sprint("n", i)))
		p.Management, p.Virtual = i > 0 && random.IntN(8) == 0, random.IntN(8) == 0
		inv.Ports = append(inv.Ports, p)
	}
	return inv
}

func shuffle[T any](random *rand.Rand, list []T) {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

func TestClassesAreSymmetric(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seen := map[model.PathClass]bool{}
	for range 200 {
		inv := randomMachine(random)
		wiring := topology.New(inv, nil)
		for _, a := range inv.Accelerators {
			for _, p := range inv.Ports {
				require.Equal(t, wiring.Class(a.PCI, p.PCI), wiring.Class(p.PCI, a.PCI), "%v and %v", a.PCI, p.PCI)
				seen[wiring.Class(a.PCI, p.PCI)] = true
			}
		}
	}
	assert.Len(t, seen, 6, "the cases reach every class")
}

func TestOrderOfEnumerationDoesNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		inv := randomMachine(random)
		var cache topology.Cache
		want := cache.Affinities(inv, nil)
		preferred := slices.DeleteFunc(slices.Clone(want), func(a model.Affinity) bool { return !a.Preferred })
		require.Len(t, preferred, len(inv.Accelerators)+len(inv.NUMANodes))

		shuffle(random, inv.Accelerators)
		shuffle(random, inv.Ports)
		shuffle(random, inv.NUMANodes)
		require.Equal(t, want, topology.Affinities(inv, nil))
		require.Equal(t, want, cache.Affinities(inv, nil))
	}
}
