package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
	"github.com/hwaccel-project/hwaccel/internal/source/process"
)

const (
	// prologVerdict is where slurm-record-job notes, as yes, no or unknown, what slurmd's own slurm.conf says.
	prologVerdict = recordDir + "/private-jobs"
	// slurmdUnit shows that slurmd runs, also where /proc hides it.
	slurmdUnit = cgroup.Root + "/system.slice/slurmd.service"
	// maxIncludes bounds the files of one configuration, and so ends a loop of them.
	maxIncludes = 256
)

// usualConfs are the places of slurm.conf: in packages, in a configless node's cache, and in builds from source.
var usualConfs = []string{
	"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf", "/usr/local/etc/slurm.conf", "/opt/slurm/etc/slurm.conf",
}

// ErrNoConf means that slurm.conf is in none of its usual places.
var ErrNoConf = errors.New("slurm.conf is not found")

// Privacy finds out whether Slurm hides each user's jobs from the others.
type Privacy struct {
	machine        source.Machine
	setting        *bool
	slurmd, stepds *process.Daemon
	mappingDir     string
	// builtIn has the paths that are compiled into the slurmd whose process id is builtInOf.
	builtIn   []string
	builtInOf string
	// whileRunning is set if jobs were private when slurmd last ran.
	whileRunning bool
}

// NewPrivacy touches nothing.
func NewPrivacy(m source.Machine, cfg config.Workloads) *Privacy {
	return &Privacy{
		machine: m, setting: cfg.PrivateJobs, mappingDir: cfg.JobMappingDir,
		slurmd: process.NewDaemon(m, "slurmd"), stepds: process.NewDaemon(m, "slurmstepd"),
	}
}

// JobsArePrivate is true with an error where Slurm runs, and its configuration cannot be read.
// It is not called while an earlier call runs.
func (p *Privacy) JobsArePrivate(ctx context.Context) (bool, error) {
	if p.setting != nil {
		return *p.setting, nil
	}
	// The prolog closes its directory to ordinary users only where jobs are private.
	verdict, err := p.machine.FS.ReadText(prologVerdict)
	if verdict == "yes" || errors.Is(err, fs.ErrPermission) {
		return true, nil
	}
	pid, _ := p.slurmd.Find(ctx)
	running := pid != "" || p.machine.FS.Exists(slurmdUnit)
	private, err := p.readConfs(pid)
	// Jobs outlast a stop of slurmd, and a configless node's /run/slurm does not (etc/slurmd.service.in).
	if verdict == "no" || verdict == "" && errors.Is(err, ErrNoConf) && !running && !p.mayHaveJobs(ctx) {
		err = nil
	}
	private = private || err != nil
	if running {
		p.whileRunning = private
	}
	return private || p.whileRunning, err
}

// mayHaveJobs looks for Slurm's jobs. A container that sees no process of the host goes by
// whether the site hides its job files from ordinary users.
func (p *Privacy) mayHaveJobs(ctx context.Context) bool {
	if running, known := p.stepds.Running(ctx).Get(); known {
		return running
	}
	info, err := os.Stat(p.mappingDir)
	return err == nil && info.Mode()&0o001 == 0
}

// readConfs adds slurmd's own files to the usual ones, which may be left from another installation.
func (p *Privacy) readConfs(pid string) (bool, error) {
	named, program := slurmdConfs(p.machine.FS, pid)
	if pid != p.builtInOf {
		p.builtIn, p.builtInOf = builtInConfs(p.machine.FS, program), pid
	}
	names := slices.Compact(slices.Sorted(slices.Values(append(confNames(p.machine), p.builtIn...))))
	if named == "" {
		return anyHidesJobs(p.machine, names)
	}
	private, err := anyHidesJobs(p.machine, append(names, named))
	if !private && !p.machine.FS.Exists(named) {
		return false, fmt.Errorf("slurmd's %s is not found", named)
	}
	return private, err
}

func confNames(m source.Machine) []string {
	if name, _ := m.Getenv("SLURM_CONF"); name != "" {
		return []string{name}
	}
	return slices.Clone(usualConfs)
}

// ConfHidesJobs reports whether PrivateData covers jobs. Without SLURM_CONF, any of the usual files may say so.
func ConfHidesJobs(m source.Machine) (bool, error) { return anyHidesJobs(m, confNames(m)) }

func anyHidesJobs(m source.Machine, names []string) (private bool, err error) {
	found := false
	for _, name := range names {
		data, readErr := m.FS.Read(name)
		if errors.Is(readErr, fs.ErrNotExist) || errors.Is(readErr, syscall.ENOTDIR) {
			continue
		}
		conf := slurmConf{dir: m.FS.Sub(path.Dir(name))}
		found = true
		if readErr == nil {
			readErr = conf.parse(name, string(data))
		}
		// Slurm looks for these words anywhere in the value (_validate_and_set_defaults in read_config.c).
		if readErr == nil && (strings.Contains(conf.privateData, "job") || strings.Contains(conf.privateData, "all")) {
			return true, nil
		}
		err = cmp.Or(err, readErr)
	}
	if !found {
		return false, ErrNoConf
	}
	return false, err
}

// slurmConf holds the last value, in lower case, of the keys that we need.
type slurmConf struct {
	dir                  hostfs.FS // every relative Include starts here
	cluster, privateData string
	includes             int
}

func (c *slurmConf) parse(name, text string) error {
	lines, err := confLines(text)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, line := range lines {
		if file, found := included(line.text); found {
			if err := c.include(file); err != nil {
				return err
			}
			continue
		}
		if err := c.set(line.text); err != nil {
			return fmt.Errorf("%s: line %d: %w", name, line.number, err)
		}
	}
	return nil
}

func (c *slurmConf) set(line string) error {
	// Most lines are of nodes and partitions, and are long.
	start := strings.TrimLeft(line, space)
	start = strings.ToLower(start[:min(len(start), len("privatedata"))])
	if start != "privatedata" && start != "clustername" {
		return nil
	}
	switch key, value, rest := cutPair(line); {
	case key == "" || rest != "":
		return fmt.Errorf("%.60q is not one key=value, which Slurm refuses", strings.TrimSpace(line))
	case key == "privatedata":
		c.privateData = strings.ToLower(value)
	case key == "clustername":
		c.cluster = strings.ToLower(value)
	}
	return nil
}

func (c *slurmConf) include(name string) error {
	// Slurm expands no pattern.
	if strings.Contains(name, "*") {
		return nil
	}
	if c.includes++; c.includes > maxIncludes {
		return fmt.Errorf("slurm.conf includes more than %d files", maxIncludes)
	}
	name = strings.ReplaceAll(name, "%c", c.cluster)
	data, err := c.dir.Read(name)
	if err != nil {
		return err
	}
	return c.parse(c.dir.Sub(name).Path(), string(data))
}
