package smi

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzOutputs(f *testing.F) {
	f.Add("GPU-b, 1, [N/A]\nWARNING: a, b, c\n")
	f.Add("GPU 0000:1A:00.0\n    PCI\n        Replays : 3\n    Processes\n        Type : C\n        Used GPU Memory : 5 MiB\n")
	f.Add("GPU 0: H100 (UUID: GPU-a)\n\t Link 0: 26.562 GB/s\n\t Link 1: <inactive>\n\t Link 0: Data Tx: 5 KiB\n")
	f.Add("# gpu gract\n# Idx GPM:%\n 0 97\n")
	f.Fuzz(func(t *testing.T, out string) {
		known := GPU{"uuid": "GPU-a", "index": "0", "pci.bus_id": "0000:1A:00.0"}
		s := Sample{GPUs: append([]GPU{known}, parseCSV(out, identity)...)}
		addLog(s, out)
		addLinks(s, out)
		assert.Equal(t, "GPU-a", known["uuid"])
		for _, sample := range append(parseMonitor(s, out), s) {
			for _, gpu := range sample.GPUs {
				for key, value := range gpu {
					assert.False(t, key != "uuid" && placeholder.MatchString(value), "%q: %q", key, value)
					n, _ := Number(value).Get()
					assert.False(t, math.IsInf(n, 0) || math.IsNaN(n), value)
				}
			}
		}
	})
}
