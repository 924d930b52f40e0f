package health_test

import (
	"slices"
	"testing"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// nodesUsr is where the chart mounts the node's /usr.
const nodesUsr = "run/host/usr"

func TestTheChartsPodJudgesAGPUThatWaits(t *testing.T) {
	const all, pods = privilegedMounts, ordinaryMounts
	inPod := func(pid, comm, mounts string) step {
		return writes("proc/"+pid, "comm="+comm, "cgroup=0::/../../pod0a1b2c3d-0000-4000-8000-000000000001/1f", "status=State:\tS (sleeping)\nUid:\t0\t0\t0\t0", "mountinfo="+mounts)
	}
	mode := func(number string) step { return writes("run/host", fabricConfig+"=FABRIC_MODE="+number) }
	operators, plugin := inPod("812", "nv-fabricmanage", all), inPod("900", "nvidia-device-p", all)
	waits := func(want model.NodeState, given ...step) story {
		return story{switchedBoard(true), []step{
			inOrder(given...), sound, everyGPU(unregistered), scrapes(moment), scrapes(time.Minute), has(time.Minute, want),
		}}
	}
	tell(t, map[string]story{
		"the node's config":              waits(unhealthy, managerStarts, mode("0")),
		"the same, in a shared mode":     waits(healthy, managerStarts, mode("1")),
		"beside NVIDIA's device plugin":  waits(unhealthy, operators, plugin),
		"beside GKE's":                   waits(unhealthy, operators, inPod("900", "nvidia-gpu-devi", all)),
		"beside a user's pod that poses": waits(unknown, operators, inPod("900", "nvidia-device-p", pods)),
		"until it joins":                 {switchedBoard(true), slices.Concat(waits(unknown, operators).steps, []step{everyGPU(registered), scrapes(moment), is(moment, "healthy")})},
		"beside the DRA driver":          waits(unknown, operators, inPod("900", "gpu-kubelet-plu", all)),
		"the node's is not the pod's":    waits(unknown, operators, mode("0")),
	})
}

func TestTheChartsPodSeesTheNodesLibrary(t *testing.T) {
	const mismatch, old, next = "nvidia driver_mismatch", "590.48.01", "595.71.05"
	installs := func(dir, version string) step {
		return writes(nodesUsr+dir, "libnvidia-ml.so."+version, "libnvidia-ml.so.1 -> libnvidia-ml.so."+version)
	}
	loaded := withFiles(gpuServer(1), tree("sys/module/nvidia", "version="+old))
	inDriverContainer := writes("run/nvidia/driver/usr/lib64", "libnvidia-ml.so."+old, "libnvidia-ml.so.1 -> libnvidia-ml.so."+old)
	running := inOrder((*rig).stop, installs("/lib64", old))
	runDriverStories(t, map[string]driverStory{
		"upgraded under the pod":                        goesOut(loaded, mismatch, running, installs("/lib64", next)),
		"a leftover, while the Operator's is unmounted": staysIn(loaded, "", inOrder((*rig).stop, installs("/lib64", next), inDriverContainer), removes("run/nvidia"), scrapes(time.Minute)),
		"installed again":                               staysIn(loaded, "", running, installs("/lib64", old)),
	})
}
