package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/hostlist"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// A number in SLURM_JOB_GPUS is a place in slurmd's own list of GPUs, and is neither a minor
// number nor NVML's index (gres_common_prep_set_env). The list is in the order of gres.conf.
// AutoDetect sorts it by file, and then by the library's order if that reports links, as NVML
// does (_merge_system_gres_conf in gres_gpu.c). Read in Slurm 22.05.8 and after 26.05.

// maxGRESLine bounds one line of gres.conf, and with it each name that a list in it stands for.
const maxGRESLine = 4096

// gresConf is what gres.conf says of one node's GPUs.
type gresConf struct {
	autoDetect string // lower case, and empty for off
	files      []string
	types      []string
	// shared lists the GPUs that shard or mps lines name. Jobs with those get a place in this list.
	shared []string
}

func parseGRESConf(text, node string) (gresConf, error) {
	lines, err := confLines(text)
	if err != nil {
		return gresConf{}, err
	}
	var forAll, forNode []map[string]string
	var global, local string
	for _, line := range lines {
		switch keys, err := gresLine(line.text, node); {
		case err != nil:
			return gresConf{}, fmt.Errorf("line %d: %w", line.number, err)
		case keys["nodename"] != "":
			forNode, local = append(forNode, keys), cmp.Or(keys["autodetect"], local)
		case keys["name"] != "": // Slurm ignores AutoDetect on such a line
			forAll = append(forAll, keys)
		default:
			global = cmp.Or(keys["autodetect"], global)
		}
	}
	var conf gresConf
	// The lines without NodeName come first, wherever they stand (_parse_gres_conf_locked in gres.c).
	for _, keys := range append(forAll, forNode...) {
		if err := conf.addDevices(keys); err != nil {
			return gresConf{}, err
		}
	}
	conf.autoDetect = strings.ToLower(cmp.Or(local, global))
	if conf.autoDetect == "off" {
		conf.autoDetect = ""
	}
	return conf, nil
}

// gresLine returns a line's values by their keys in lower case, or none if it is for other nodes.
func gresLine(line, node string) (map[string]string, error) {
	if len(line) > maxGRESLine {
		return nil, fmt.Errorf("it is longer than %d bytes", maxGRESLine)
	}
	if _, found := included(line); found {
		return nil, errors.New("an Include is not followed")
	}
	keys := map[string]string{}
	for line != "" {
		key, value, rest := cutPair(line)
		switch {
		case key == "":
			return nil, fmt.Errorf("%.60q is no key=value", strings.TrimSpace(line))
		case keys[key] != "" && (key == "name" || key == "nodename"):
			return nil, errors.New("it holds two lines' settings, so a line end is missing")
		}
		keys[key], line = value, rest
	}
	if keys["nodename"] != "" {
		if nodes, err := hostlist.Expand(keys["nodename"]); !slices.Contains(nodes, node) {
			return map[string]string{}, err
		}
	}
	return keys, nil
}

func (c *gresConf) addDevices(keys map[string]string) error {
	list := cmp.Or(keys["file"], keys["files"], keys["multiplefiles"])
	name := strings.ToLower(keys["name"])
	if list == "" || !slices.Contains([]string{"gpu", "shard", "mps"}, name) {
		return nil
	}
	files, err := hostlist.Expand(list)
	switch {
	case err != nil:
		return err
	case len(files) == 0:
		return fmt.Errorf("%.60q names no file", list)
	case len(c.files)+len(c.shared)+len(files) > hostlist.Max:
		return fmt.Errorf("it lists more than %d files", hostlist.Max)
	case strings.Contains(list, "nvidia-caps"):
		return errors.New("it lists MIG instances by their files; AutoDetect=nvml gives their UUIDs")
	case keys["multiplefiles"] != "":
		files = files[:1]
	}
	if name != "gpu" {
		c.shared = append(c.shared, files...)
	} else {
		c.files, c.types = append(c.files, files...), append(c.types, keys["type"])
	}
	return nil
}

// gresDevice is a GPU that AutoDetect would find.
type gresDevice struct {
	file, address string
	partitioned   bool
}

func gresDevices(accelerators []model.Accelerator) (nvidia, amd []gresDevice) {
	for i := range accelerators {
		a := &accelerators[i]
		device := gresDevice{address: a.PCI.Address, partitioned: a.Partitioned}
		if i := slices.IndexFunc(a.Nodes, func(n string) bool { return strings.HasPrefix(n, "nvidia") || strings.HasPrefix(n, "dri/renderD") }); i >= 0 {
			device.file = "/dev/" + a.Nodes[i]
		}
		switch a.Vendor {
		case "nvidia":
			nvidia = append(nvidia, device)
		case "amd":
			amd = append(amd, device)
		}
	}
	return nvidia, amd
}

// order returns the GPUs' device files by Slurm's numbers, or says why that is not certain.
func (c *gresConf) order(nvidia, amd []gresDevice) (files []string, err error) {
	switch c.autoDetect {
	case "":
		files = c.files
		if len(slices.Compact(slices.Clone(c.types))) > 1 {
			return nil, errors.New("it lists GPUs of several types, whose order depends on slurm.conf")
		}
	case "nvml", "nvidia":
		files, err = c.detected(nvidia)
	case "rsmi":
		files, err = c.detected(amd)
	default:
		err = fmt.Errorf("the order of AutoDetect=%.20s is not known", c.autoDetect)
	}
	if err == nil && (len(c.shared) > len(files) || !slices.Equal(c.shared, files[:len(c.shared)])) {
		return nil, errors.New("its shards are numbered unlike its GPUs")
	}
	return files, err
}

func (c *gresConf) detected(devices []gresDevice) ([]string, error) {
	var byBus []string
	for _, d := range slices.SortedFunc(slices.Values(devices), func(a, b gresDevice) int { return compareAddresses(a.address, b.address) }) {
		if d.file == "" || d.address == "" || d.partitioned {
			return nil, errors.New("AutoDetect is on, and a GPU is partitioned or its device file is unknown")
		}
		if len(c.files) == 0 || slices.Contains(c.files, d.file) {
			byBus = append(byBus, d.file)
		}
	}
	byFile := slices.SortedFunc(slices.Values(byBus), natural.Compare)
	switch {
	case len(byBus) < len(c.files):
		return nil, errors.New("AutoDetect is on, and it lists a GPU that is not found")
	case len(c.files) == 0 && skipsAMinor(byBus):
		return nil, errors.New("AutoDetect is on, and a GPU has left since the driver was loaded")
	case c.autoDetect == "nvml":
		return byBus, nil
	case c.autoDetect == "rsmi" && !slices.Equal(byBus, byFile):
		return nil, errors.New("AutoDetect is on, and the GPUs' files are not in the order of the bus")
	}
	return byFile, nil
}
