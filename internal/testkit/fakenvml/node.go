package fakenvml

import (
	"fmt"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	driver = "590.48.01"
	mib    = 1 << 20
)

// H100Node returns a healthy, busy node of eight H100s behind four NVSwitches.
func H100Node() Scenario {
	s := Scenario{Driver: driver}
	for i, bus := range []string{"19", "3b", "4c", "5d", "9b", "bb", "cb", "db"} {
		s.GPUs = append(s.GPUs, H100(i, "0000:"+bus+":00.0"))
	}
	return s
}

// H100 returns a healthy GPU whose UUID and readings follow from its index.
func H100(index int, address string) GPU {
	i := int64(index % 8)
	f := float64(i)
	g := GPU{
		Name:       "NVIDIA H100 80GB HBM3",
		UUID:       fmt.Sprintf("GPU-%08x-51a1-4000-8000-%012x", 0x5eed0000+index, index),
		Address:    address,
		VBIOS:      "96.00.99.00.01",
		Minor:      int64(index),
		Cores:      16896,
		Capability: model.Capability{Major: 9},

		Utilization: 90 + i, MemoryBus: 40 + i, Encoder: i, Decoder: 10 + i,
		Memory:      Memory{Total: 81559 * mib, Reserved: 479 * mib, Used: (61440 + 1024*i) * mib},
		Temperature: 60 + i, MemoryTemperature: model.Some(68 + i), Margin: model.Some(27 - i),
		Thresholds: Thresholds{Shutdown: 92, Slowdown: 89, MemoryMax: 95, Max: 87},
		Milliwatts: 600_000 + 10_000*i, EnforcedLimit: 700_000, MaxLimit: 700_000,
		Millijoules: (i + 1) * 1_000_000_000,
		Clocks:      Clocks{Graphics: 1980 - 15*i, SM: 1980 - 15*i, Memory: 2619},
		MaxClocks:   Clocks{Graphics: 1980, SM: 1980, Memory: 2619},
		Throttled:   Throttled{PowerCap: time.Duration(i+1) * time.Second},
		PCIe:        PCIe{Generation: 5, MaxGeneration: 5, Width: 16, MaxWidth: 16},

		Serial: fmt.Sprint(1650000000000 + index), PersistenceMode: 1,
		Getters: map[string][]int64{"nvmlDeviceGetBrand": {14}, "nvmlDeviceGetComputeMode": {0}},
		// The lifetime totals of ECC errors; then the time lost to the board's limit, low use and reliability.
		Fields: map[int64]int64{5: 20 + i, 6: 0, 77: 0, 78: (i + 1) * 1e9, 79: 0},

		ECC:      &Errors{},
		Lifetime: &Lifetime{DRAM: Errors{Corrected: 20 + i}},
		Remapped: &Repairs{},
		Fabric:   &Fabric{State: 3, Mask: 0xaa, Summary: model.Some[int64](1)},
		GPM: &Activity{
			Engine: 88 + f, SM: 80 + f, Occupancy: 30 + f, Tensor: 50 + f, FP64: f, FP32: 10 + f, FP16: 20 + f, DRAM: 40 + f,
			PCIeSent: 100 + f, PCIeReceived: 2000 + f, NVLinkSent: 90_000 + f, NVLinkReceived: 91_000 + f,
		},
	}
	// Each of the four switches takes four or five of the links.
	for s, links := range []int{4, 5, 5, 4} {
		for range links {
			g.Links = append(g.Links, Link{
				State: LinkUp, MBps: 26562, Peer: fmt.Sprintf("0000:%x:00.0", 0x83+s), ToSwitch: true,
				SentKiB: (i + 1) << 20, ReceivedKiB: (i + 1) << 21,
			})
		}
	}
	return g
}
