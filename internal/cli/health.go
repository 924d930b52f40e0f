package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

func healthCommand() *cobra.Command {
	var (
		o             verdictOptions
		quiet, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "health [DEVICE]",
		Short: "Say whether this node should take new work",
		Long: `Print the node's verdict in one line, and then each fault and advisory with its evidence and what to do.
The verdict is a running collector's. Without one, the machine is read, with no waiting period.
With a DEVICE, the first line and the exit code say whether that device keeps the node out.
They say unknown if it was not read, the node is unknown, or a driver or switch keeps the node out.
` + deviceHelp + `

Exit codes: 0 healthy, 1 unhealthy or no such device, 2 bad usage, 3 unknown.`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print the first line alone")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the verdict as JSON")
	o.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("quiet", "json")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		device, err := deviceArgument(cmd, args)
		if err != nil {
			return err
		}
		var node, whole model.Node
		if device == "" {
			node, err = o.verdict(cmd)
		} else {
			node, whole, err = o.deviceVerdict(cmd, device)
		}
		if err != nil {
			return err
		}
		if asJSON {
			err = writeJSON(cmd.OutOrStdout(), schema.NewHealth(&node), "  ")
		} else {
			p := healthPage(terminalOf(cmd.OutOrStdout()), &node, quiet)
			if device != "" && !quiet {
				p.section([]cell{nodeLine(&whole)})
			}
			err = p.writeTo(cmd.OutOrStdout())
		}
		switch {
		case err != nil || node.State == model.NodeHealthy:
			return err
		case node.State == model.NodeUnhealthy:
			return exit(exitNo, "")
		}
		return exit(exitUnknown, "")
	}
	return cmd
}

var nodeStyles = map[model.NodeState]style{model.NodeHealthy: green, model.NodeUnhealthy: red, model.NodeUnknown: yellow}

func headline(node *model.Node) cell { return styled(nodeStyles[node.State], node.Headline()) }

func nodeLine(node *model.Node) cell {
	return join(" ", plain("node"), headline(node), returnsAt(node))
}

// returnsAt is empty unless the node waits out health.clear_after.
func returnsAt(node *model.Node) cell {
	if node.HealthyAt.IsZero() {
		return nil
	}
	return plain("(over; back at " + node.HealthyAt.UTC().Format("15:04:05 UTC") + ")")
}

var roleDescriptions = map[model.FaultRole]string{
	model.RoleCause:     "makes the node unhealthy",
	model.RolePending:   "makes the node unhealthy if it lasts",
	model.RoleTolerated: "leaves the node healthy",
}

func healthPage(t terminal, node *model.Node, quiet bool) *page {
	p := newPage(t)
	p.line(headline(node))
	if quiet {
		return p
	}
	isCause := func(f model.NodeFault) bool { return f.Role == model.RoleCause }
	if !node.HealthyAt.IsZero() {
		p.section([]cell{plain("That fault no longer shows. If none does until then, the node is healthy at " + node.HealthyAt.UTC().Format("2006-01-02 15:04:05 UTC") + " (health.clear_after).")})
	} else if node.State == model.NodeUnhealthy && !slices.ContainsFunc(slices.Concat(node.Faults, node.Advisories), isCause) {
		p.section([]cell{plain("That fault no longer shows. The node is healthy after health.clear_after without a fault. That wait does not run while a fault is pending or a device is not read.")})
	}
	for i := range node.Faults {
		p.section(faultLines(&node.Faults[i], ""))
	}
	for i := range node.Advisories {
		p.section(faultLines(&node.Advisories[i], "advisory; "))
	}
	return p
}

func faultLines(f *model.NodeFault, kind string) []cell {
	role := "(" + kind + cmp.Or(roleDescriptions[f.Role], string(f.Role)) + ")"
	if f.Silenced() {
		role = "(" + kind + "silenced; " + roleDescriptions[f.Role] + ")"
	}
	lines := []cell{join(" ", styled(bold, f.Device.Name), styled(bold, string(f.Reason)), styled(faint, role))}
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, join(" ", styled(faint, fmt.Sprintf("  %-8s", label)), plain(value)))
		}
	}
	if f.Device.ID != "" && f.Device != model.HostIdentity {
		add("device", f.Device.Model+", "+f.Device.ID)
	}
	if kind == "" {
		addAsset(add, &f.Asset)
	}
	add("evidence", f.Evidence)
	add("since", f.Since.UTC().Format("2006-01-02 15:04:05 UTC"))
	if f.Silenced() {
		add("silence", f.Silence.Describe())
	}
	add("jobs", strings.Join(namesOf(f.Workloads, model.Workload.Name), ", "))
	add("means", f.Meaning)
	add("do", f.Action)
	return lines
}
