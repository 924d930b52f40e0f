package health_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/netdev"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

// rig is a machine under a collector that stores its state, on a clock that only scrapes move.
type rig struct {
	*fleet.Node
	t *testing.T
	// cfg takes effect when the collector next starts.
	cfg  config.Config
	file store.File
	last *model.Snapshot

	survey         *survey.Survey
	boots, records int

	// mu guards what the sources read, since one that is late outlives its scrape.
	mu          sync.Mutex
	now, booted time.Time
	calls       systemCalls
	// driverLimit, if set, is the real time after which a call into NVIDIA's driver is stuck.
	driverLimit time.Duration
	// driverDeadline, if set, is the real time that NVIDIA's driver has in each scrape. Missing it is only being late.
	driverDeadline time.Duration
	// late holds the sources that miss the deadline. One must be in it before the collector starts.
	late map[string]bool
}

// systemCalls holds the kernel's answers that are in no file.
type systemCalls struct {
	// usedPercent and statfsErrors are by mount point.
	usedPercent  map[string]uint64
	statfsErrors map[string]error
	smartLogs    map[string][]byte       // by device node
	ethtool      map[string]netdev.Stats // by interface
	readErrors   map[string]error        // by the end of the path
}

// newRig returns a machine that has been up for a day. Its collector starts with the first scrape.
func newRig(t *testing.T, machine fleet.Machine) *rig {
	t.Helper()
	r := &rig{t: t, cfg: config.Default(), file: store.FileIn(t.TempDir(), "hwaccel"), now: time.Unix(1_800_000_000, 0).UTC()}
	r.calls = systemCalls{map[string]uint64{}, map[string]error{}, map[string][]byte{}, map[string]netdev.Stats{}, map[string]error{}}
	if len(machine.Driver.GPUs) > 0 && machine.Via == "" {
		machine = machine.Through(config.ViaNVML)
	}
	r.Node = machine.Create(t)
	if machine.Via == "" {
		r.cfg.DisabledSources = []string{"nvidia"}
	} else {
		r.cfg.NVIDIA.Via, r.cfg.NVIDIA.LibraryPath = machine.Via, r.LibraryPath()
	}
	r.boot(24 * time.Hour)
	t.Cleanup(r.stop)
	return r
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) start() {
	m := testkit.Machine(r.Root)
	m.FS = hostfs.New(rigKernel{hostfs.OpenDir(r.Root), r})
	m.Now = func() (now time.Time) {
		r.locked(func() { now = r.now })
		return now
	}
	if r.Via == config.ViaSMI {
		m.Commands = &command.Path{}
	}
	booted := r.booted
	m.BootTime = func(time.Time) time.Time { return booted }
	m.Interfaces = func(name, _ string) (stats netdev.Stats, _ error) {
		r.locked(func() { stats = r.calls.ethtool[name] })
		return stats, nil
	}
	entries := all.Sources(m, r.cfg)
	if i := slices.IndexFunc(entries, func(e source.Entry) bool { return e.Name == "nvidia" }); i >= 0 {
		entries[i].Source = limitedDriver{entries[i].Source, entries[i].Source.(io.Closer), r}
	}
	for i, e := range entries {
		if _, mayBeLate := r.late[e.Name]; mayBeLate {
			entries[i].Source = lateSource{e.Source, e.Name, r}
		}
	}
	r.survey = survey.New(m, entries, r.cfg, survey.WithStateFile(r.file))
}

// stop ends the collector. The next scrape starts another.
func (r *rig) stop() {
	if r.survey != nil {
		r.survey.Close(context.WithoutCancel(r.t.Context()))
		r.survey = nil
	}
}

// reboot takes two minutes. It leaves the devices as they are.
func (r *rig) reboot() {
	r.stop()
	r.locked(func() { r.now = r.now.Add(2 * time.Minute) })
	r.boot(time.Minute)
}

func (r *rig) boot(uptime time.Duration) {
	r.boots, r.records, r.booted = r.boots+1, 0, r.now.Add(-uptime)
	r.write("proc/sys/kernel/random", fmt.Sprint("boot_id=boot-", r.boots))
	r.dropLog()
}

func (r *rig) advance(wait time.Duration) {
	r.locked(func() { r.now = r.now.Add(wait) })
	r.write("proc", fmt.Sprintf("uptime=%.2f 0.00", r.now.Sub(r.booted).Seconds()))
}

// scrape reads the machine once, after a wait.
func (r *rig) scrape(wait time.Duration) {
	r.advance(wait)
	if r.survey == nil {
		r.start()
	}
	r.last = r.survey.Collect(r.t.Context(), time.Minute)
}

// after scrapes once after a wait, and returns what is found.
func (r *rig) after(wait time.Duration) []string { return r.afterEach(1, wait) }

// afterEach scrapes several times, each after a wait, and returns what the last scrape finds.
func (r *rig) afterEach(times int, wait time.Duration) []string {
	for range times {
		r.scrape(wait)
	}
	return r.found()
}

// awaitChange scrapes until the findings change, and hardly moves the clock. It is for work that takes
// real time: NVIDIA's source waits for a stuck call, and tries a failed GPU again between scrapes.
func (r *rig) awaitChange() {
	before, deadline := r.found(), time.Now().Add(time.Minute)
	for r.scrape(time.Microsecond); slices.Equal(r.found(), before); r.scrape(time.Microsecond) {
		require.True(r.t, time.Now().Before(deadline), "the findings stay %v", before)
		time.Sleep(10 * time.Millisecond)
	}
}

// findings returns the faults and advisories of the last scrape.
func (r *rig) findings() []model.NodeFault {
	return slices.Concat(r.last.Node.Faults, r.last.Node.Advisories)
}

// found returns each of the findings as "device reason", in order.
func (r *rig) found() (found []string) {
	for _, f := range r.findings() {
		found = append(found, nameOf(f.Device)+" "+string(f.Reason))
	}
	slices.Sort(found)
	return found
}

// evidence returns that of the first finding with a reason.
func (r *rig) evidence(reason model.Fault) string {
	findings := r.findings()
	i := slices.IndexFunc(findings, func(f model.NodeFault) bool { return f.Reason == reason })
	require.GreaterOrEqual(r.t, i, 0, reason)
	return findings[i].Evidence
}

// nameOf is "node" for a fault of no device, as in the metrics.
func nameOf(device model.Identity) string {
	if device.Name == "" {
		return "node"
	}
	return device.Name
}

// clear does what `hwaccel clear` does for each device that has a finding.
func (r *rig) clear() {
	for _, f := range r.findings() {
		require.NoError(r.t, r.file.RequestClear(f.Device.ID))
	}
}

// write takes entries under dir, each "name=text", "name -> target" or "name/".
func (r *rig) write(dir string, entries ...string) { r.unpack(tree(dir, entries...)) }

// unpack adds a text archive to the machine's files.
func (r *rig) unpack(archive string) { testkit.Write(r.t, r.Root, archive) }

// gpus changes what NVIDIA's driver shows of the GPUs.
func (r *rig) gpus(change func([]fakenvml.GPU)) {
	r.Change(r.t, func(s *fakenvml.Scenario) { change(s.GPUs) })
}

// tree returns the text archive of what [rig.write] would write.
func tree(dir string, entries ...string) string {
	var archive strings.Builder
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&archive, "-- %s/%s --\n%s\n", dir, name, text)
	}
	return archive.String()
}

func (r *rig) remove(names ...string) {
	for _, name := range names {
		_, err := os.Lstat(filepath.Join(r.Root, name))
		require.NoError(r.t, err)
		require.NoError(r.t, os.RemoveAll(filepath.Join(r.Root, name)))
	}
}

// log adds a line to the kernel log.
func (r *rig) log(message string) { r.record(3, 0, message) }

// record adds lines to the kernel log that were written some time ago.
func (r *rig) record(priority int, ago time.Duration, messages ...string) {
	log, err := os.OpenFile(filepath.Join(r.Root, "dev/kmsg"), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(r.t, err)
	for _, message := range messages {
		r.records++
		_, err = fmt.Fprintf(log, "%d,%d,%d,-;%s\n", priority, r.records, (r.now.Sub(r.booted) - ago).Microseconds(), message)
		require.NoError(r.t, err)
	}
	require.NoError(r.t, log.Close())
}

// dropLog empties the kernel log, as later lines do to its ring. The collector must be stopped.
func (r *rig) dropLog() { r.unpack("-- dev/kmsg --\n") }

// rigKernel adds the rig's system calls to its files.
type rigKernel struct {
	hostfs.Tree
	rig *rig
}

func (k rigKernel) ReadFile(name string) ([]byte, error) {
	var err error
	k.rig.locked(func() {
		for end, failure := range k.rig.calls.readErrors {
			if strings.HasSuffix(name, end) {
				err = &fs.PathError{Op: "read", Path: name, Err: failure}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return k.Tree.ReadFile(name)
}

func (k rigKernel) Statfs(name string) (usage hostfs.Usage, err error) {
	k.rig.locked(func() {
		free := 100 - k.rig.calls.usedPercent[name]
		usage = hostfs.Usage{Device: k.deviceAt(name), BlockSize: 4096, Blocks: 100, Free: free, Available: free, Inodes: 100, FreeInodes: 90}
		err = k.rig.calls.statfsErrors[name]
	})
	return usage, err
}

// deviceAt returns the numbers of the device that is mounted at a point.
func (k rigKernel) deviceAt(point string) string {
	for line := range strings.Lines(hostfs.New(k.Tree).Text("/proc/1/mountinfo")) {
		if fields := strings.Fields(line); fields[4] == point {
			return fields[2]
		}
	}
	return ""
}

func (k rigKernel) NVMeHealth(name string) (log []byte, err error) {
	if k.rig.locked(func() { log = k.rig.calls.smartLogs[name] }); log == nil {
		return nil, fs.ErrPermission
	}
	return log, nil
}

// limitedDriver applies rig.driverLimit to one source, so that a busy test machine makes no other late.
type limitedDriver struct {
	source.Source
	io.Closer
	rig *rig
}

func (d limitedDriver) Read(ctx context.Context) (source.Report, error) {
	var limit, deadline time.Duration
	d.rig.locked(func() { limit, deadline = d.rig.driverLimit, d.rig.driverDeadline })
	if limit > 0 {
		ctx, deadline = inflight.WithStuckAfter(ctx, limit), limit
	}
	if deadline == 0 {
		return d.Source.Read(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	return d.Source.Read(ctx)
}

// lateSource gives no report while rig.late says so.
type lateSource struct {
	source.Source
	name string
	rig  *rig
}

func (s lateSource) Read(ctx context.Context) (source.Report, error) {
	var late bool
	if s.rig.locked(func() { late = s.rig.late[s.name] }); late {
		return source.Report{}, inflight.ErrLate
	}
	return s.Source.Read(ctx)
}

func (s lateSource) Close() error {
	if closer, ok := s.Source.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// step is something that happens to a machine.
type step func(*rig)

func inOrder(steps ...step) step {
	return func(r *rig) {
		for _, s := range steps {
			s(r)
		}
	}
}

func writes(dir string, entries ...string) step { return func(r *rig) { r.write(dir, entries...) } }

func unpacks(archive string) step { return func(r *rig) { r.unpack(archive) } }

func removes(names ...string) step { return func(r *rig) { r.remove(names...) } }

func logs(message string) step { return func(r *rig) { r.log(message) } }

func scrapes(wait time.Duration) step { return func(r *rig) { r.scrape(wait) } }

func configures(change func(*config.Config)) step { return func(r *rig) { change(&r.cfg) } }

func answers(change func(*systemCalls)) step {
	return func(r *rig) { r.locked(func() { change(&r.calls) }) }
}

func inDriver(change func(*fakenvml.Scenario)) step { return func(r *rig) { r.Change(r.t, change) } }

func inGPU0(change func(*fakenvml.GPU)) step {
	return inDriver(func(s *fakenvml.Scenario) { change(&s.GPUs[0]) })
}

// bareHost is a machine without devices.
func bareHost() fleet.Machine { return fleet.Machine{Files: testkit.BareHost()} }

// gpuServer has busy GPUs in slots of their own, from 0000:10:00.0 on.
func gpuServer(gpus int, traits ...fleet.Trait) fleet.Machine {
	m := fleet.Board("", "", "NVIDIA H100 PCIe", testkit.PhysicalSlot, gpus, traits...)
	m.Files += testkit.BareHost()
	return m
}

// h100Node is the simulated node, with eight GPUs, twelve adapters and two disks.
func h100Node() fleet.Machine {
	return fleet.Machine{Files: testkit.Node(1, 2), Driver: fakenvml.H100Node()}
}

// bothWays runs a test with the GPUs read through NVML, and again through nvidia-smi.
func bothWays(t *testing.T, name string, machine func() fleet.Machine, test func(*testing.T, fleet.Machine)) {
	t.Helper()
	for _, via := range []config.Via{config.ViaNVML, config.ViaSMI} {
		t.Run(fmt.Sprint(name, " via ", via), func(t *testing.T) { test(t, machine().Through(via)) })
	}
}

// railServer has the devices of [testkit.Rails].
func railServer(rails int, kind model.LinkKind) fleet.Machine {
	m := gpuServer(rails, func(i int, g *fakenvml.GPU) { g.Address = testkit.GPUAddresses(1)[i] })
	m.Files = testkit.BareHost() + testkit.Rails(rails, kind)
	return m
}

// withFiles returns a machine that has further text archives.
func withFiles(m fleet.Machine, archives ...string) fleet.Machine {
	m.Files += strings.Join(archives, "")
	return m
}
