package kubelet

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
)

// processOwners lists the processes of the pods that share a device, by which it is divided.
func processOwners(claims []model.Claim, groups []cgroup.Group) (owners []model.ProcessOwner) {
	first, sharing := map[string]model.Workload{}, map[model.Workload]bool{}
	for i := range claims {
		// A time-sliced GPU is GPU-…::2, or nvidia0/vgpu1 on GKE.
		device, _, _ := strings.Cut(claims[i].Device, "::")
		device, _, _ = strings.Cut(device, "/vgpu")
		pod := claims[i].Workload.Job()
		if other, taken := first[device]; !taken {
			first[device] = pod
		} else if other != pod {
			sharing[pod], sharing[other] = true, true
		}
	}
	for _, g := range groups {
		if sharing[g.Workload] {
			owners = append(owners, cgroup.Processes(g)...)
		}
	}
	return owners
}
