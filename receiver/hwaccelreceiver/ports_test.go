package hwaccelreceiver

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const softwareDevices = "sys/devices/virtual/infiniband"

func softRoCE(name, parent, state string) string {
	return sysfs("sys/class/infiniband", name+" -> ../../devices/virtual/infiniband/"+name) +
		sysfs(softwareDevices+"/"+name, "parent="+parent, "node_guid="+parent, "ports/1/gid_attrs/ndevs/0="+parent,
			"ports/1/link_layer=Ethernet", "ports/1/state="+state, "ports/1/rate=400 Gb/sec (4X NDR)")
}

func TestPortNamePassesToANewDevice(t *testing.T) {
	root := testkit.Root(t, softRoCE("rxe0", "eth0", "4: ACTIVE"))
	r := startOnFiles(t, root, "")
	assert.InDelta(t, 1, r.next().Value(t, "hw.network.up", "hw.id", "rxe0:1"), 0)

	require.NoError(t, os.Rename(filepath.Join(root, softwareDevices, "rxe0"), filepath.Join(root, softwareDevices, "old")))
	testkit.Write(t, root, sysfs("sys/class/infiniband", "old -> ../../devices/virtual/infiniband/old")+softRoCE("rxe0", "eth1", "1: DOWN"))
	got := r.next()
	assert.Zero(t, got.Value(t, "hw.network.up", "hw.id", "rxe0:1"))
	assert.Equal(t, "eth1", got.One(t, "hwaccel.link.info", "hw.id", "rxe0:1").Attribute("network.interface.name"))
	assert.InDelta(t, 1, got.Value(t, "hw.network.up", "hw.id", "old:1"), 0)
}
