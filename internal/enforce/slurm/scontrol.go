package slurm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/command"
)

// node is a node's state in slurmctld.
type node struct {
	states []string // the base state and its flags, such as IDLE and DRAIN
	reason string
}

func (n node) hasState(states ...string) bool {
	return slices.ContainsFunc(states, func(state string) bool { return slices.Contains(n.states, state) })
}

// The layout is that of slurm_sprint_node_table, in Slurm's src/api/node_info.c. A reason's
// first line ends in who set it and when, and its further lines are indented by ten spaces.
var (
	stateLine  = regexp.MustCompile(`(?m)^   State=(\S+)`)
	reasonLine = regexp.MustCompile(`(?m)^   Reason=(.*?)(?: \[\S*@[^\]\n]*\])?$((?:\n {10}.*)*)`)
)

func (e Enforcer) showNode(ctx context.Context) (node, error) {
	out, err := e.scontrol(ctx, "show", "node", e.Node)
	if err != nil {
		return node{}, err
	}
	// Check the name: in an update, "ALL" or the name of a node set would select other nodes.
	state := stateLine.FindStringSubmatch(out)
	if state == nil || !strings.HasPrefix(out, "NodeName="+e.Node+" ") {
		first, _, _ := strings.Cut(out, "\n")
		return node{}, fmt.Errorf("scontrol show node %s: expected that node and its state, got %.100q", e.Node, first)
	}
	n := node{states: strings.Split(state[1], "+")}
	if reason := reasonLine.FindStringSubmatch(out); reason != nil {
		n.reason = reason[1] + reason[2]
	}
	return n, nil
}

// change runs a subcommand that changes something, unless this is a dry run.
func (e Enforcer) change(ctx context.Context, args ...string) error {
	if e.DryRun {
		return nil
	}
	_, err := e.scontrol(ctx, args...)
	return err
}

func (e Enforcer) scontrol(ctx context.Context, args ...string) (string, error) {
	out, err := e.Programs.Run(ctx, "scontrol", args...)
	if exit, ok := errors.AsType[*command.ExitError](err); ok && exit.Printed != "" {
		return "", fmt.Errorf("scontrol %s: %s", args[0], strings.Join(strings.Fields(exit.Printed), " "))
	}
	return string(out), err
}
