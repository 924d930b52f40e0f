package survey_test

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// The mounts of a server, as mountinfo has them.
const (
	rootMount    = "20 1 259:0 / / rw,relatime shared:1 - ext4 /dev/nvme0n1p1 rw"
	scratchMount = "21 20 9:0 / /scratch rw,relatime shared:2 - ext4 /dev/md0 rw,errors=remount-ro"
	cloudMount   = "22 20 254:0 / /volume rw,relatime shared:3 - xfs /dev/vda rw"
	nfsMount     = "23 20 0:50 / /data rw,relatime shared:4 - nfs4 filer:/export rw,vers=4.2,hard"
)

// server is a machine with four NVMe drives and a cloud's volume. The first drive holds the
// root, the next two are a RAID 0, and the last is spare. It also stands in for the kernel.
type server struct {
	*testkit.Files
	t       *testing.T
	root    string
	machine source.Machine
	advance func(time.Duration)
	cfg     config.Config
	survey  *survey.Survey

	mu      sync.Mutex
	devices map[string]string // by mount point
	statfs  map[string]func(*hostfs.Usage) error
	probes  map[string]int
	smart   map[string][]byte
	// These are by the link's name.
	readLinkErrors, resolveErrors map[string]error
}

func newServer(t *testing.T, settings string) *server {
	t.Helper()
	s := &server{t: t, root: t.TempDir(), cfg: config.Default(), statfs: map[string]func(*hostfs.Usage) error{}, probes: map[string]int{}, smart: map[string][]byte{}}
	s.machine = testkit.Machine(s.root)
	s.advance, s.Files = testkit.Clock(&s.machine), testkit.Watch(&s.machine, s.root)
	s.machine.FS = hostfs.New(s)
	var keys map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(settings), &keys))
	require.NoError(t, s.cfg.Decode(keys))
	require.NoError(t, s.cfg.Check(all.Names()))
	s.cfg.Health.RaiseAfter, s.cfg.Health.ClearAfter = 0, 0

	for n := range 4 {
		s.plug(n)
	}
	s.write("sys/dev/block", "259:0 -> ../../block/nvme0n1/nvme0n1p1", "9:0 -> ../../block/md0", "254:0 -> ../../block/vda")
	s.write("sys/block/vda", "size=1000")
	s.write("sys/block/md0/md", "level=raid0", "array_state=clean", "raid_disks=2",
		"dev-nvme1n1/state=in_sync", "dev-nvme1n1/block -> /sys/block/nvme1n1", "dev-nvme2n1/state=in_sync", "dev-nvme2n1/block -> /sys/block/nvme2n1")
	s.mount(rootMount, scratchMount, cloudMount, nfsMount)
	s.survey = s.start()
	return s
}

func (s *server) start(options ...survey.Option) *survey.Survey {
	entries := slices.DeleteFunc(all.Sources(s.machine, s.cfg), func(e source.Entry) bool { return e.Name != "storage" && e.Name != "filesystem" })
	started := survey.New(s.machine, entries, s.cfg, options...)
	s.t.Cleanup(func() { started.Close(context.Background()) })
	return started
}

// write takes entries under dir, each "name=text", "name -> target" or "name/".
func (s *server) write(dir string, entries ...string) {
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, "=")
		testkit.Write(s.t, s.root, fmt.Sprintf("-- %s/%s --\n%s\n", dir, name, text))
	}
}

func (s *server) remove(names ...string) {
	for _, name := range names {
		_, err := os.Lstat(filepath.Join(s.root, name))
		require.NoError(s.t, err)
		require.NoError(s.t, os.RemoveAll(filepath.Join(s.root, name)))
	}
}

func function(drive int) string   { return fmt.Sprintf("sys/devices/pci0000:00/0000:00:0%d.0", drive) }
func controller(drive int) string { return fmt.Sprintf("%s/nvme/nvme%d", function(drive), drive) }

func (s *server) plug(drive int) {
	name := fmt.Sprintf("nvme%dn1", drive)
	s.write(function(drive), "driver -> /sys/bus/pci/drivers/nvme", "current_link_speed=16.0 GT/s PCIe", "current_link_width=4")
	s.write(controller(drive), "state=live", "transport=pcie", "model=Drive", "hwmon0/temp1_input=40000",
		name+"/size=7500000000", name+"/device -> ..")
	s.write("sys", "block/"+name+" -> /"+controller(drive)+"/"+name, "bus/pci/devices/"+filepath.Base(function(drive))+" -> /"+function(drive))
}

func (s *server) unplug(drive int) {
	s.remove(function(drive), fmt.Sprintf("sys/block/nvme%dn1", drive), "sys/bus/pci/devices/"+filepath.Base(function(drive)))
}

// mount replaces the host's table, and ours.
func (s *server) mount(lines ...string) {
	s.write("proc", "1/mountinfo="+strings.Join(lines, "\n"), "self/mountinfo="+strings.Join(lines, "\n"), "self/mountstats=")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.devices = map[string]string{}
	for _, line := range lines {
		s.devices[strings.Fields(line)[4]] = strings.Fields(line)[2]
	}
}

// onStatfs changes the answer for a mount point, which is otherwise half full.
func (s *server) onStatfs(point string, change func(*hostfs.Usage) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statfs[point] = change
}

func (s *server) probed() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.probes)
}

func (s *server) Statfs(name string) (hostfs.Usage, error) {
	s.mu.Lock()
	usage := hostfs.Usage{Device: s.devices[name], BlockSize: 4096, Blocks: 1000, Free: 500, Available: 500, Inodes: 1000, FreeInodes: 900}
	change := s.statfs[name]
	s.probes[name]++
	s.mu.Unlock()
	if change == nil {
		return usage, nil
	}
	err := change(&usage)
	return usage, err
}

func (s *server) NVMeHealth(name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.probes[name]++; s.smart[name] == nil {
		return nil, fs.ErrPermission
	}
	return s.smart[name], nil
}

func (s *server) ReadLink(name string) (string, error) {
	target, err := s.Files.ReadLink(name)
	return target, cmp.Or(s.readLinkErrors[name], err)
}

func (s *server) Resolve(name string) (string, error) {
	target, err := s.Files.Resolve(name)
	return target, cmp.Or(s.resolveErrors[name], err)
}

func (s *server) next() *model.Snapshot {
	s.advance(15 * time.Second)
	return s.survey.Collect(s.t.Context(), time.Minute)
}

// verdict lists the faults and advisories. A "!" marks those that take the node out.
func verdict(s *model.Snapshot) string {
	var found []string
	for _, f := range slices.Concat(s.Node.Faults, s.Node.Advisories) {
		found = append(found, f.Device.ID+" "+string(f.Reason)+map[bool]string{true: "!"}[f.Role == model.RoleCause])
	}
	slices.Sort(found)
	return strings.Join(found, ", ")
}

// storageCase is a change to a healthy server.
type storageCase struct {
	settings      string
	before, cause func(*server)
	want          string
	// coldStart is what a first read gives, where that differs. "none" is no fault.
	coldStart string
	repair    func(*server)
}

func runStorageCases(t *testing.T, cases map[string]storageCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, c.settings)
			if c.before != nil {
				c.before(s)
			}
			require.Empty(t, verdict(s.next()))
			c.cause(s)
			s.advance(time.Minute)
			got := s.next()
			assert.Equal(t, c.want, verdict(got))
			assert.Equal(t, map[bool]model.NodeState{true: model.NodeUnhealthy, false: model.NodeHealthy}[strings.Contains(c.want, "!")], got.Node.State)

			want := strings.TrimPrefix(cmp.Or(c.coldStart, c.want), "none")
			assert.Equal(t, want, verdict(s.start().Collect(t.Context(), time.Minute)), "a first read")
			if c.repair != nil {
				c.repair(s)
				s.advance(time.Minute)
				assert.Empty(t, verdict(s.next()), "after the repair")
			}
		})
	}
}

func writing(dir string, entries ...string) func(*server) {
	return func(s *server) { s.write(dir, entries...) }
}

func mounting(lines ...string) func(*server) { return func(s *server) { s.mount(lines...) } }
