package health_test

import (
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func TestRepresentorsAreNoCables(t *testing.T) {
	const ports = 10
	sets := func(number int, files ...string) step {
		return writes(fmt.Sprint(railAdapter, "/ports/", number), files...)
	}
	goesDown := func(number int) step { return sets(number, "state=1: DOWN", "phys_state=3: Disabled") }
	inSwitchdev := func(r *rig) {
		for number := 1; number <= ports; number++ {
			sets(number, "state=4: ACTIVE", "phys_state=5: LinkUp", "link_layer=Ethernet", "rate=400 Gb/sec (4X NDR)")(r)
		}
		r.write(railInterface, "phys_port_name=p0")
	}
	uplinkFirst := inOrder(inSwitchdev, sound)
	uplinkLast := inOrder(inSwitchdev, removes(railPort+"/gids", railPort+"/gid_attrs"), goesDown(1), sound)
	fails := inOrder(scrapes(moment), scrapes(time.Minute), has(time.Minute, unhealthy))
	server := railServer(1, model.RoCE)
	tell(t, map[string]story{
		"a pod ends":                      {server, []step{uplinkLast, goesDown(2), has(3*time.Minute, healthy), staysSound}},
		"the cable fails":                 {server, []step{uplinkLast, goesDown(ports), fails}},
		"the uplink is set down":          {server, []step{uplinkLast, goesDown(ports), writes(railInterface, "flags=0x1002"), has(3*time.Minute, healthy)}},
		"a pod ends, the uplink first":    {server, []step{uplinkFirst, goesDown(ports), has(3*time.Minute, healthy)}},
		"a cable fails, the uplink first": {server, []step{uplinkFirst, goesDown(1), fails}},
	})
}

func TestAVirtualFunctionBesideItsParentIsNotWaitedFor(t *testing.T) {
	const rate = "rate=400 Gb/sec (4X NDR)"
	function := path.Dir(railFunction) + "/0000:1a:01.0"
	r := newRig(t, railServer(1, model.InfiniBand))
	r.write(function, "vendor=0x15b3", "device=0x101e", "class=0x020700", "physfn -> ../"+path.Base(railFunction), "infiniband/mlx5_9/device -> ../..")
	r.write(function+"/infiniband/mlx5_9/ports/1", "state=4: ACTIVE", "phys_state=5: LinkUp", "link_layer=InfiniBand", rate)
	r.write("sys", "class/infiniband/mlx5_9 -> /"+function+"/infiniband/mlx5_9")
	inOrder(writes(railPort, rate), sound)(r)
	require.Len(t, r.last.Ports, 2)
	inOrder(portIsDown, scrapes(moment), is(time.Minute, "unhealthy: mlx5_0 port_down"))(r)
}
