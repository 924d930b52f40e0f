package amd

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// The places and ids in the amd-mi300x machine.
const (
	slotDir  = "sys/devices/pci0001:10/0001:10:01.1/"
	portDir  = slotDir + "0001:11:00.0/"
	gpuDir   = portDir + "0001:12:00.0/0001:13:00.0/"
	chipDir  = gpuDir + "hwmon/hwmon11/"
	nodesDir = "sys/class/kfd/kfd/topology/nodes/"
	firstID  = "GPU-a1b2c3d4e5f60001"
	secondID = "GPU-0b2c3d4e5f600002"
)

// rig is a source on a machine that a test can change.
type rig struct {
	*Source
	*testkit.Files
	tb      testing.TB
	root    string
	advance func(time.Duration)
}

func newRig(tb testing.TB, root string, variables ...string) rig {
	tb.Helper()
	m := testkit.Machine(root, variables...)
	r := rig{tb: tb, root: root, Files: testkit.Watch(&m, root), advance: testkit.Clock(&m)}
	cfg := config.Default()
	cfg.Processes = true
	r.Source = New(m, cfg)
	return r
}

func mi300x(tb testing.TB, variables ...string) rig {
	tb.Helper()
	return newRig(tb, testkit.Root(tb, testkit.Archive(tb, "amd-mi300x")), variables...)
}

func (r rig) report() source.Report {
	r.tb.Helper()
	report, err := r.Read(r.tb.Context())
	require.NoError(r.tb, err)
	return report
}

func (r rig) first() model.Accelerator { return r.report().Accelerators[0] }

func (r rig) set(name, content string) {
	r.tb.Helper()
	full := filepath.Join(r.root, name)
	require.NoError(r.tb, os.MkdirAll(filepath.Dir(full), 0o755))
	require.NoError(r.tb, os.WriteFile(full, []byte(content), 0o644))
}

func (r rig) remove(name string) {
	r.tb.Helper()
	require.NoError(r.tb, os.RemoveAll(filepath.Join(r.root, name)))
}

// card returns the archive of a bare GPU on a root bus.
func card(number int, address string, product, serial uint64) string {
	return strings.NewReplacer("DIR", "devices/pci"+address[:7]+"/"+address, "CARD", fmt.Sprint("card", number)).Replace(fmt.Sprintf(`
-- sys/class/drm/CARD -> ../../DIR/drm/CARD --
-- sys/DIR/drm/CARD/device -> ../.. --
-- sys/DIR/driver -> ../../../bus/pci/drivers/amdgpu --
-- sys/DIR/vendor --
0x1002
-- sys/DIR/device --
%#x
-- sys/DIR/unique_id --
%016x
`, product, serial))
}

// cell is a value at a byte offset of a fixed table.
type cell struct {
	offset, width int
	value         uint64
}

// fixed returns a table as the driver makes it: all ones, then the values.
func fixed(revision byte, size int, cells ...cell) string {
	data := slices.Repeat([]byte{0xff}, size)
	binary.LittleEndian.PutUint16(data, uint16(size))
	data[2], data[3] = 1, revision
	for _, c := range cells {
		copy(data[c.offset:], binary.LittleEndian.AppendUint64(nil, c.value)[:c.width])
	}
	return string(data)
}

// record is one field of revision 9. Its kind is 2 for u16, 4 for u32, 6 for u64.
type record struct {
	id, kind uint64
	values   []uint64
}

func dynamic(records ...record) string {
	data := binary.LittleEndian.AppendUint32([]byte{0, 0, 1, 9}, uint32(len(records)))
	for _, r := range records {
		data = binary.LittleEndian.AppendUint64(data, 3<<24|r.kind<<20|r.id<<10|uint64(len(r.values)))
		for _, v := range r.values {
			data = append(data, binary.LittleEndian.AppendUint64(nil, v)[:1<<(r.kind/2)]...)
		}
	}
	binary.LittleEndian.PutUint16(data, uint16(len(data)))
	return string(data)
}

func n(v int64) model.Opt[int64]     { return model.Some(v) }
func x(v float64) model.Opt[float64] { return model.Some(v) }

func active(a model.Accelerator) []model.ThrottleReason {
	var reasons []model.ThrottleReason
	for _, t := range a.Throttles {
		if t.Active.Is(true) {
			reasons = append(reasons, t.Reason)
		}
	}
	return reasons
}
