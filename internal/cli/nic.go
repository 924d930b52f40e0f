package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

func nicCommand() *cobra.Command {
	var (
		o      options
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "nic [HINT]",
		Short: "Print the RDMA adapter that serves a device",
		Long: `Print the name of the RDMA adapter that is nearest to a device. HINT is one of:

  cuda:N     the GPU that a program calls N, after CUDA_VISIBLE_DEVICES or ROCm's variables
  gpu:N      the GPU that show calls gpuN; likewise npu:N and tpu:N
  cpu:N      NUMA node N; cpu:0 is the default
  nic:NAME   that adapter, if it exists; or just NAME

Exit codes: 0 found, 1 no such device, 2 bad usage, 3 unknown.`,
		Example: `  nic=$(hwaccel nic "cuda:$LOCAL_RANK") && export NCCL_IB_HCA="=$nic"`,
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"cuda:", "gpu:", "cpu:", "nic:"},
			cobra.ShellCompDirectiveNoSpace|cobra.ShellCompDirectiveNoFileComp),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the adapter, its port and the path as JSON")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		h, err := parseHint(append(args, "cpu:0")[0])
		if err != nil {
			return err
		}
		t, err := o.target(cmd)
		if err != nil {
			return err
		}
		found, err := findAdapter(cmd, t, h)
		if err != nil {
			return err
		}
		if asJSON {
			return writeJSON(cmd.OutOrStdout(), found, "  ")
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), found.Adapter)
		return writeFailed(err)
	}
	return cmd
}

// hint names a device by its kind, and its number or name.
type hint struct {
	kind   string
	number int
	name   string
}

var hintPattern = regexp.MustCompile(`^(?:(cuda|gpu|npu|tpu|cpu):(\d{1,9})|nic:([\w.-]+(?::\d+)?)|([\w.-]+))$`)

func parseHint(text string) (hint, error) {
	m := hintPattern.FindStringSubmatch(text)
	if m == nil {
		return hint{}, fmt.Errorf("%q is not a hint such as cuda:0, gpu:0, cpu:0 or nic:mlx5_0", text)
	}
	number, _ := strconv.Atoi(m[2]) // 0 where there is none
	return hint{kind: cmp.Or(m[1], "nic"), number: number, name: m[3] + m[4]}, nil
}

func (h hint) names(u model.Unmonitored) bool { return u.Name == h.kind+strconv.Itoa(h.number) }

func (h hint) String() string { return h.kind + ":" + cmp.Or(h.name, strconv.Itoa(h.number)) }

// firstReadTimeout is how long nic waits for all devices, before it sees whether it needs those that are late.
const firstReadTimeout = time.Second

// decidedBy reports whether the devices that were late could not change the answer.
// A late accelerator still takes its share of the ports, since the bus shows where it is.
func (h hint) decidedBy(s *model.Snapshot) bool {
	if h.kind == "nic" {
		return slices.ContainsFunc(s.Ports, func(p model.Port) bool { return (p.Name == h.name || p.ID == h.name) && p.Status.Answered() })
	}
	if slices.ContainsFunc(s.Sources, func(status model.SourceStatus) bool {
		return status.Late && (status.Name == "rdma" || status.Name == "pci")
	}) {
		return false
	}
	_, err := chooser{Snapshot: s}.device(h)
	return err == nil
}

func findAdapter(cmd *cobra.Command, t *target, h hint) (schema.NIC, error) {
	// Ranks that each see one GPU must still be spread over the ports, so the
	// choice is made among all the machine's accelerators.
	t.cfg.Detail, t.cfg.Workloads.Slurm = config.DetailTopology, false
	entries := needs{accelerators: h.kind != "cpu" && h.kind != "nic", ports: true}.filter(t.sources())
	for i, e := range entries {
		if e.Vendor != "" {
			entries[i].Source = withHiddenDevices{e.Source}
		}
	}
	o := t.open(entries)
	defer o.close()
	s, err := o.collectUntil(cmd.Context(), firstReadTimeout, h.decidedBy)
	if err != nil {
		return schema.NIC{}, err
	}

	c := chooser{Snapshot: s, hints: o.hints, warn: func(format string, args ...any) { warn(cmd, fmt.Sprintf(format, args...)) }}
	found, err := c.choose(h)
	if ended, _ := errors.AsType[exitError](err); ended.code == exitUnknown {
		o.printDiagnostics(cmd, s)
	} else if o.hintsErr != nil {
		warn(cmd, o.hintsErr.Error())
	}
	for _, d := range s.Diagnostics {
		if err == nil && h.kind == "cuda" && d.Kind == model.DiagnosticOrdinalCaveat {
			warn(cmd, formatDiagnostic(d))
		}
	}
	if err == nil && h.kind != "nic" && s.PortsUnknown {
		c.warn("not every adapter answered, so a nearer one may exist")
	}
	if err == nil && !found.Up.Is(true) {
		c.warn("%s is not up", found.Port)
	}
	return found, err
}

type chooser struct {
	*model.Snapshot
	hints *topology.Hints
	warn  func(format string, args ...any)
}

func (c chooser) choose(h hint) (schema.NIC, error) {
	if h.kind == "nic" {
		return c.named(h.name)
	}
	device, err := c.device(h)
	// The bus shows where an accelerator is, even if its driver does not.
	if i := slices.IndexFunc(c.Unmonitored, h.names); err != nil && i >= 0 {
		device, err = c.Unmonitored[i].Identity, nil
	}
	if err != nil {
		return schema.NIC{}, err
	}
	ports := c.DataPorts()
	if len(ports) == 0 {
		return schema.NIC{}, c.noPort("this machine has no RDMA adapter")
	}
	port, path := c.preferred(device, ports)
	up := c.activePorts()
	if wired := port; len(up) > 0 && !wired.Up.Is(true) {
		if port, path = c.preferred(device, up); path != model.PathUnknown {
			c.warn("%s is not up, so %s gets %s (%s)", wired.ID, device.Name, port.Name, path)
		}
	}
	if path == model.PathUnknown {
		which := "first active one"
		if len(up) == 0 {
			up, which = ports, "first"
		}
		port = up[0]
		c.warn("the machine does not show which adapter is near %s, so this is the %s", device.Name, which)
	}
	return schema.NewNIC(&port, device.Name, path), nil
}

// activePorts leaves out the virtual functions of a cable that is down, unless nothing else is up.
func (c chooser) activePorts() (up []model.Port) {
	for _, p := range c.PhysicalPorts() {
		if p.Up.Is(true) {
			up = append(up, *p)
		}
	}
	if len(up) > 0 {
		return up
	}
	return slices.DeleteFunc(c.DataPorts(), func(p model.Port) bool { return !p.Up.Is(true) })
}

// preferred chooses among ports, of which there is at least one.
func (c chooser) preferred(device model.Identity, ports []model.Port) (model.Port, model.PathClass) {
	inv := c.Inventory
	inv.Ports = ports
	for _, a := range topology.Affinities(&inv, c.hints) {
		if a.Preferred && a.Device == device {
			return ports[slices.IndexFunc(ports, func(p model.Port) bool { return p.ID == a.Port })], a.Path
		}
	}
	return ports[0], model.PathUnknown
}

func (c chooser) named(name string) (schema.NIC, error) {
	ports := slices.DeleteFunc(slices.Clone(c.Ports), func(p model.Port) bool { return p.Name != name && p.ID != name })
	if len(ports) == 0 {
		return schema.NIC{}, c.noPort(fmt.Sprintf("there is no RDMA adapter %s; there are: %s", name, cmp.Or(nameRange(namesOf(c.Ports, portName)), "none")))
	}
	first := max(slices.IndexFunc(ports, func(p model.Port) bool { return p.Up.Is(true) }), 0)
	return schema.NewNIC(&ports[first], "", ""), nil
}

func (c chooser) noPort(message string) error {
	if c.PortsUnknown {
		return exit(exitUnknown, "the RDMA adapters could not be listed")
	}
	return exit(exitNo, "%s", message)
}

func (c chooser) device(h hint) (model.Identity, error) {
	if h.kind == "cpu" {
		return c.node(h.number)
	}
	matches := func(a model.Accelerator) bool { return a.Name == h.kind+strconv.Itoa(h.number) }
	vendor := ""
	if h.kind == "cuda" {
		// Programs built for ROCm call its GPUs cuda:N too.
		vendor = "amd"
		if slices.Contains(slices.Concat(c.SilentVendors, c.DisabledVendors), "nvidia") || slices.ContainsFunc(c.Accelerators, func(a model.Accelerator) bool { return a.Vendor == "nvidia" }) {
			vendor = "nvidia"
		}
		matches = func(a model.Accelerator) bool { return a.Vendor == vendor && a.Ordinal.Is(h.number) }
	}
	if i := slices.IndexFunc(c.Accelerators, matches); i >= 0 {
		return c.Accelerators[i].Identity, nil
	}
	if cause := c.uncertainty(vendor); cause != "" {
		return model.Identity{}, exit(exitUnknown, "cannot tell which device %s is, since %s", h, cause)
	}
	return model.Identity{}, exit(exitNo, "there is no device %s", h)
}

// uncertainty says why a device that was not found may exist all the same. vendor is
// set when it was looked for by that vendor's ordinal.
func (c chooser) uncertainty(vendor string) string {
	if len(c.SilentVendors) > 0 {
		return "the " + c.SilentVendors[0] + " driver does not answer"
	}
	if len(c.DisabledVendors) > 0 {
		return "the source for " + c.DisabledVendors[0] + " is disabled"
	}
	for i := range c.Accelerators {
		switch a := &c.Accelerators[i]; {
		case vendor == "" || a.Vendor != vendor || a.Ordinal.Is(hiddenOrdinal):
		case !a.Ordinal.Known() && vendor == "nvidia":
			return "CUDA's order of the GPUs is not known: set CUDA_DEVICE_ORDER=PCI_BUS_ID, or give gpu:N"
		case !a.Ordinal.Known():
			return "ROCm's order of the GPUs is not known: give gpu:N"
		case len(a.Partitions) > 1:
			return "each partition of " + a.Name + " has a number of its own: give gpu:N"
		}
	}
	return ""
}

func (c chooser) node(number int) (model.Identity, error) {
	switch {
	// A kernel without NUMA lists no node, and has one.
	case slices.Contains(c.NUMANodes, number) || len(c.NUMANodes) == 0 && number == 0:
		return topology.NUMA(number), nil
	case len(c.NUMANodes) == 0 && slices.ContainsFunc(c.Sources, func(s model.SourceStatus) bool { return s.Name == "pci" && !s.Up }):
		return model.Identity{}, exit(exitUnknown, "the NUMA nodes could not be listed")
	}
	return model.Identity{}, exit(exitNo, "there is no NUMA node %d", number)
}
