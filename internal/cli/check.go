package cli

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/suggest"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

func checkCommand() *cobra.Command {
	var (
		o               verdictOptions
		healthy, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "check [NAME]",
		Short: "Check this machine against a requirement",
		Long: `Check the visible accelerators that have not failed, and the node, against a requirement.
Give it as flags, or as the NAME of one in the settings, whose fields the flags then replace.
With neither, it asks for one working accelerator, or for the only requirement of --config.

Exit codes: 0 satisfied, 1 unsatisfied, 2 bad usage, 3 unknown.`,
		Example: "  hwaccel check --count 8 --memory 80GB --vendor nvidia --rdma-ports 8 --rdma-speed 400\n" +
			"  hwaccel check --config config.yaml train",
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			cfg, _ := o.load(cmd) // without one there is nothing to offer
			return slices.Sorted(maps.Keys(cfg.Requirements)), cobra.ShellCompDirectiveNoFileComp
		},
	}
	cmd.Flags().AddFlagSet(requirementFlags(&config.Requirement{}))
	cmd.Flags().BoolVar(&healthy, "healthy", false, "the node's verdict must be healthy too")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := o.target(cmd)
		if err != nil {
			return err
		}
		name, required, err := chooseRequirement(cmd, t.cfg.Requirements, args)
		if err != nil {
			return err
		}
		warn(cmd, t.cfg.Warnings...)
		needed := needsOf(required)
		_, storedErr := o.stored(cmd, &t.cfg)
		needed.everything = healthy && storedErr != nil
		t.cfg.Warnings, t.cfg.Workloads.Slurm = nil, false
		if !needed.everything {
			t.cfg.Topology = config.Topology{}
		}
		sess := t.open(needed.filter(t.sources()))
		defer sess.close()
		sess.Partial = !needed.everything
		s, err := sess.CollectUntil(cmd.Context(), t.timeout, func(s *model.Snapshot) bool {
			return isDecided(requirement.Assess(name, required, s).Overall, s.Node.State, needed.everything)
		})
		if err != nil {
			return err
		}
		result := requirement.Assess(name, required, s)
		if !needed.accelerators && !needed.everything {
			result.Fields[slices.IndexFunc(result.Fields, func(f model.Finding) bool { return f.Field == "count" })].Observed = "not read"
		}
		if healthy {
			node, err := o.verdictBeside(cmd, sess, s)
			if err != nil {
				return err
			}
			requirement.AddVerdict(&result, &node)
		}
		if err := printAssessment(cmd, result, s, asJSON); err != nil {
			return err
		}
		return exitWithOutcome(cmd, result.Overall, sess, s)
	}
	return cmd
}

// checkSpelling refuses a word that is a near miss of one that we know. Any other unknown word only leaves the requirement unsatisfied.
func checkSpelling(r *config.Requirement) error {
	check := func(field, word string, known ...string) error {
		if hint := suggest.Hint(word, known); hint != "" && !slices.Contains(known, strings.ToLower(strings.TrimSpace(word))) {
			return fmt.Errorf("%q is not a %s%s", word, field, hint)
		}
		return nil
	}
	return errors.Join(
		check("vendor", r.Vendor, vendors.Names()...),
		check("backend", r.Backend, "cuda", "rocm", "metal", "neuron", "synapse", "xla"),
	)
}

// isDecided reports whether another reading could not change the answer.
func isDecided(outcome model.Outcome, node model.NodeState, withVerdict bool) bool {
	if withVerdict {
		return outcome == model.Unsatisfied || node == model.NodeUnhealthy
	}
	return outcome != model.Unknown
}

func exitWithOutcome(cmd *cobra.Command, outcome model.Outcome, sess *session, s *model.Snapshot) error {
	switch outcome {
	case model.Satisfied:
		return nil
	case model.Unsatisfied:
		return exit(exitNo, "")
	default:
		sess.printDiagnostics(cmd, s)
		return exit(exitUnknown, "")
	}
}

// needsOf returns what has to be read to assess a requirement.
func needsOf(r config.Requirement) needs {
	var n needs
	for _, f := range requirement.Assess("", r, &model.Snapshot{}).Fields {
		switch {
		case f.Required == "", f.Field == "count" && f.Outcome == model.Satisfied:
		case strings.HasPrefix(f.Field, "rdma_"):
			n.ports = true
		case strings.HasPrefix(f.Field, "disk"):
			n.disks = true
		case f.Field == "host_memory", f.Field == "cpus", f.Field == "numa_nodes":
			n.hostMemory = true
		default:
			n.accelerators, n.driverErrors = true, true
			// An integrated GPU's memory is the host's.
			n.hostMemory = n.hostMemory || f.Field == "memory"
		}
	}
	return n
}

// requirementFlags returns flags that write into r.
func requirementFlags(r *config.Requirement) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	r.Count = new(*cmp.Or(r.Count, new(1)))
	flags.Var((*decimalFlag)(r.Count), "count", "at least `N` accelerators, which meet all of the next seven together")
	flags.Var(&textFlag{value: &r.Memory}, "memory", "at least this `SIZE` of memory on each: 80GB, 80GiB")
	flags.StringVar(&r.Vendor, "vendor", r.Vendor, "the vendor's `NAME`: nvidia, amd, intel")
	flags.StringVar(&r.Architecture, "architecture", r.Architecture, "the architecture's `NAME`: hopper, gfx942")
	flags.StringVar(&r.Backend, "backend", r.Backend, "the backend's `NAME`: cuda, rocm, metal")
	flags.Var(&textFlag{value: &r.ComputeCapability}, "compute-capability", "at least this `VERSION`: 9.0, sm_90")
	flags.StringVar(&r.Name, "name", r.Name, "whole `WORDS` of the product name: H100")
	flags.StringVar(&r.Firmware, "firmware", r.Firmware, "exactly this `VERSION` of the firmware or VBIOS")
	flags.Var(&textFlag{value: &r.HostMemory}, "host-memory", "at least this `SIZE` of host memory")
	flags.Var((*decimalFlag)(&r.CPUs), "cpus", "at least `N` logical CPUs online")
	flags.Var((*decimalFlag)(&r.NUMANodes), "numa-nodes", "exactly `N` NUMA nodes with CPUs")
	flags.Var((*decimalFlag)(&r.RDMAPorts), "rdma-ports", "at least `N` active RDMA ports")
	flags.Var(&textFlag{value: &r.RDMASpeed}, "rdma-speed", "at least this `SPEED` on each of them, in Gb/s")
	flags.StringVar(&r.RDMAKind, "rdma-kind", r.RDMAKind, "count only ports of this `KIND`: infiniband, roce, iwarp, efa, slingshot")
	flags.Var((*decimalFlag)(&r.Disks), "disks", "at least `N` disks that have not failed")
	flags.Var(&textFlag{value: &r.DiskSize}, "disk-size", "at least this `SIZE` on each of them: 3.8TB")
	flags.StringVar(&r.DiskKind, "disk-kind", r.DiskKind, "count only disks of this `KIND`: nvme, sata_ssd, ssd, hdd, virtual, network")
	return flags
}

// decimalFlag is an int flag that does not read 010 as octal.
type decimalFlag int

func (f *decimalFlag) String() string { return strconv.Itoa(int(*f)) }
func (f *decimalFlag) Type() string   { return "int" }

func (f *decimalFlag) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return fmt.Errorf("%q is not a whole number", text)
	}
	*f = decimalFlag(n)
	return nil
}

// textFlag is a flag that takes what the configuration takes.
type textFlag struct {
	value encoding.TextUnmarshaler
	given string
}

func (f *textFlag) String() string { return f.given }
func (f *textFlag) Type() string   { return "string" }

func (f *textFlag) Set(text string) error {
	f.given = text
	return f.value.UnmarshalText([]byte(text))
}

func chooseRequirement(cmd *cobra.Command, configured map[string]config.Requirement, args []string) (string, config.Requirement, error) {
	var given []*pflag.Flag
	requirementFlags(&config.Requirement{}).VisitAll(func(f *pflag.Flag) {
		if flag := cmd.Flag(f.Name); flag.Changed {
			given = append(given, flag)
		}
	})
	name, err := chooseName(slices.Sorted(maps.Keys(configured)), args, len(given) > 0 || !cmd.Flag("config").Changed)
	if err != nil {
		return "", config.Requirement{}, err
	}
	r := configured[name]
	flags := requirementFlags(&r)
	for _, flag := range given {
		// An unset shell variable must not drop a field from the check.
		if strings.TrimSpace(flag.Value.String()) == "" {
			return "", r, fmt.Errorf("--%s: the value is empty", flag.Name)
		}
		// If the unset variable is not quoted, the next flag becomes the value.
		if strings.HasPrefix(flag.Value.String(), "--") {
			return "", r, fmt.Errorf("--%s: the value is missing before %s", flag.Name, flag.Value)
		}
		if err := flags.Set(flag.Name, flag.Value.String()); err != nil {
			return "", r, err
		}
	}
	return name, r, errors.Join(r.Check(), checkSpelling(&r))
}

// chooseName is empty for a requirement that is made of flags alone.
func chooseName(names, args []string, byFlags bool) (string, error) {
	switch {
	case len(args) == 0 && byFlags:
		return "", nil
	case len(names) == 0:
		return "", errors.New("no requirement is configured: give --config a file that has requirements, or give the fields as flags")
	case len(args) == 0 && len(names) == 1:
		return names[0], nil
	case len(args) == 0:
		return "", fmt.Errorf("name one of the requirements: %s", strings.Join(names, ", "))
	case !slices.Contains(names, args[0]):
		return "", fmt.Errorf("%q is not a requirement; there are %s", args[0], strings.Join(names, ", "))
	}
	return args[0], nil
}

func printAssessment(cmd *cobra.Command, a model.Assessment, s *model.Snapshot, asJSON bool) error {
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), schema.NewCheck(&a), "  ")
	}
	page := newPage(terminalOf(cmd.OutOrStdout()))
	findings := table{header: []string{"FIELD", "REQUIRED", "OBSERVED", "RESULT"}}
	for _, f := range relevantFindings(a) {
		findings.add(plain(f.Field), plain(f.Required), plain(f.Observed), outcomeCell(f.Outcome))
	}
	findings.add(styled(bold, "overall"), nil, nil, outcomeCell(a.Overall))
	page.table(findings)
	if a.Overall != model.Satisfied {
		page.section(problemLines(s))
	}
	return page.writeTo(cmd.OutOrStdout())
}

// relevantFindings leaves out what was not asked for, and "together" unless it decides.
func relevantFindings(a model.Assessment) []model.Finding {
	decided := a.Overall == model.Satisfied || slices.ContainsFunc(a.Fields, func(f model.Finding) bool {
		return f.Field != requirement.Together && f.Outcome == a.Overall
	})
	return slices.DeleteFunc(slices.Clone(a.Fields), func(f model.Finding) bool {
		return f.Required == "" || f.Field == requirement.Together && decided
	})
}

func outcomeCell(o model.Outcome) cell {
	return styled(map[model.Outcome]style{model.Satisfied: green, model.Unsatisfied: red, model.Unknown: yellow}[o], string(o))
}
