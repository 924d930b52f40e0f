package slurm_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/enforce/slurm"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

var (
	healthy            = model.Node{State: model.NodeHealthy, Remembered: true}
	lost               = model.Node{State: model.NodeUnhealthy, Summary: "gpu3 lost", Remembered: true}
	unknown            = model.Node{State: model.NodeUnknown, Remembered: true}
	healthyNoCollector = model.Node{State: model.NodeHealthy}
	lostNoCollector    = model.Node{State: model.NodeUnhealthy, Summary: "gpu3 lost"}
	errContact         = &command.ExitError{Code: 1, Printed: "slurm_load_node error: Unable to contact slurm controller (connect failure)"}
	errNoRequeue       = &command.ExitError{Code: 1, Printed: "Requested operation is presently disabled for job 7"}
)

const (
	drain  = "update|NodeName=n1|State=DRAIN|Reason=hwaccel: gpu3 lost"
	resume = "update|NodeName=n1|State=RESUME"
)

// controller answers as scontrol does. internal/e2e/vm has the real one.
type controller struct {
	state, reason string
	// before may fail a call, or change the node.
	before  func(subcommand string) error
	calls   int
	changes []string
}

func (c *controller) enforcer() slurm.Enforcer {
	return slurm.Enforcer{Node: "n1", Programs: testkit.Programs{"scontrol": c.scontrol}}
}

func (c *controller) scontrol(args []string) (string, error) {
	c.calls++
	if c.before != nil {
		if err := c.before(args[0]); err != nil {
			return "", err
		}
	}
	if args[0] != "show" {
		c.changes = append(c.changes, strings.Join(args, "|"))
		return "", nil
	}
	out := "NodeName=n1 Arch=x86_64 CoresPerSocket=1 \n   State=" + c.state + " ThreadsPerCore=1 TmpDisk=0\n"
	if c.reason != "" {
		first, rest, _ := strings.Cut(c.reason, "\n")
		out += "   Reason=" + first + " [root@2026-01-02T03:04:05]\n"
		if rest != "" {
			out += "          " + rest + "\n"
		}
	}
	return out + "   Comment=State=DOWN Reason=hwaccel: not this\n\n", nil
}

func TestApply(t *testing.T) {
	for name, c := range map[string]struct {
		verdict             model.Node
		state, reason, want string
	}{
		"an idle node is drained":          {lost, "IDLE", "", drain},
		"a busy node is drained":           {lost, "MIXED", "", drain},
		"a drain is not repeated":          {lost, "IDLE+DRAIN", "hwaccel: gpu3 lost", ""},
		"our reason follows the verdict":   {lost, "IDLE+DRAIN", "hwaccel: gpu1 lost", drain},
		"another's drain stays":            {lost, "IDLE+DRAIN", "new cables", ""},
		"Slurm's own reason stays":         {lost, "DOWN", "Node unexpectedly rebooted", ""},
		"a drain with no reason stays":     {lost, "IDLE+DRAIN", "", ""},
		"a repair resumes":                 {healthy, "IDLE+DRAIN", "hwaccel: gpu3 lost", resume},
		"also while jobs run":              {healthy, "ALLOCATED+DRAIN", "hwaccel: gpu3 lost", resume},
		"also after it was switched off":   {healthy, "DOWN+DRAIN", "hwaccel: gpu3 lost", resume},
		"a reboot is not canceled":         {healthy, "MIXED+DRAIN+REBOOT_REQUESTED", "hwaccel: gpu3 lost", ""},
		"a node set to FAIL stays":         {healthy, "IDLE+FAIL", "hwaccel: gpu3 lost", ""},
		"a node in service is left":        {healthy, "IDLE", "", ""},
		"another's drain is not resumed":   {healthy, "IDLE+DRAIN", "new cables", ""},
		"nor one that quotes ours":         {healthy, "IDLE+DRAIN", "RMA, was hwaccel: gpu3 lost", ""},
		"nor one that only looks like it":  {healthy, "IDLE+DRAIN", "hwaccel upgrade", ""},
		"nor one with a line added":        {healthy, "IDLE+DRAIN", "hwaccel: gpu3 lost\nkeep it out", ""},
		"one read drains, and says so":     {lostNoCollector, "IDLE", "", drain + " (no collector)"},
		"one read ends its own drain":      {healthyNoCollector, "IDLE+DRAIN", "hwaccel: gpu3 lost (no collector)", resume},
		"one read leaves a collector's":    {healthyNoCollector, "IDLE+DRAIN", "hwaccel: gpu3 lost", ""},
		"and does not make that its own":   {lostNoCollector, "IDLE+DRAIN", "hwaccel: gpu3 lost", ""},
		"a collector takes over the drain": {lost, "IDLE+DRAIN", "hwaccel: gpu3 lost (no collector)", drain},
		"text stays text": {
			model.Node{State: model.NodeUnhealthy, Summary: "a\nState=DOWN \x1b[2J$(b) \"c\"", Remembered: true},
			"IDLE", "", "update|NodeName=n1|State=DRAIN|Reason=hwaccel: a State=DOWN $(b) 'c'",
		},
	} {
		t.Run(name, func(t *testing.T) {
			slurmctld := &controller{state: c.state, reason: c.reason}
			e := slurmctld.enforcer()
			e.DryRun = true
			planned, err := e.Apply(t.Context(), c.verdict)
			require.NoError(t, err)
			assert.Empty(t, slurmctld.changes)

			done, err := slurmctld.enforcer().Apply(t.Context(), c.verdict)
			require.NoError(t, err)
			assert.Equal(t, c.want, strings.Join(slurmctld.changes, "\n"))
			assert.Equal(t, planned, done)
		})
	}
}

func TestUnknownMakesNoCall(t *testing.T) {
	slurmctld := &controller{state: "IDLE+DRAIN", reason: "hwaccel: gpu3 lost"}
	_, err := slurmctld.enforcer().Apply(t.Context(), unknown)
	require.NoError(t, err)
	for _, verdict := range []model.Node{unknown, healthy} {
		_, err = slurmctld.enforcer().Prolog(t.Context(), verdict, "7")
		require.NoError(t, err)
	}
	assert.Zero(t, slurmctld.calls)
}

func TestPrologRequeuesOnlyFromANodeThatIsOut(t *testing.T) {
	for want, slurmctld := range map[string]*controller{
		drain + "\nrequeue|7": {state: "MIXED"},
		"requeue|7":           {state: "MIXED+DRAIN", reason: "new cables"},
		"":                    {state: "MIXED+REBOOT_REQUESTED", reason: "reboot requested"},
	} {
		_, err := slurmctld.enforcer().Prolog(t.Context(), lost, "7")
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(slurmctld.changes, "\n"))
	}
}

func TestPrologNamesAJobThatStays(t *testing.T) {
	slurmctld := &controller{state: "MIXED", before: func(subcommand string) error {
		return map[string]error{"requeue": errNoRequeue}[subcommand]
	}}
	_, err := slurmctld.enforcer().Prolog(t.Context(), lost, "7")
	assert.EqualError(t, err, "drained n1: hwaccel: gpu3 lost, but job 7 is not requeued: scontrol requeue: "+errNoRequeue.Printed)
}

func TestARetryLooksAtTheReasonAgain(t *testing.T) {
	for reason, want := range map[string][]string{"": {drain}, "new cables": nil} {
		slurmctld := &controller{state: "IDLE"}
		slurmctld.before = func(subcommand string) error {
			if subcommand != "update" {
				return nil
			}
			slurmctld.reason, slurmctld.before = reason, nil
			return errContact
		}
		_, err := slurmctld.enforcer().Apply(t.Context(), lost)
		require.NoError(t, err)
		assert.Equal(t, want, slurmctld.changes)
	}
}

func TestAControllerThatIsDown(t *testing.T) {
	slurmctld := &controller{before: func(string) error { return errContact }}
	_, err := slurmctld.enforcer().Prolog(t.Context(), lost, "7")
	require.EqualError(t, err, "scontrol show: "+errContact.Printed+" (attempt 3 of 3)")
	assert.Equal(t, 3, slurmctld.calls)
}

func TestATimeoutDoesNotHideSlurmsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	timeOut := func(string) error {
		cancel()
		return inflight.ErrLate
	}
	slurmctld := &controller{}
	slurmctld.before = func(string) error {
		slurmctld.before = timeOut
		return errContact
	}
	_, err := slurmctld.enforcer().Apply(ctx, lost)
	assert.EqualError(t, err, "scontrol show: "+errContact.Printed+" (attempt 2 of 3)")
}

func TestANameThatStandsForOtherNodesChangesNothing(t *testing.T) {
	slurmctld := &controller{state: "IDLE"}
	e := slurmctld.enforcer()
	e.Node = "ALL"
	_, err := e.Apply(t.Context(), lost)
	require.ErrorContains(t, err, `expected that node and its state, got "NodeName=n1 `)
	assert.Empty(t, slurmctld.changes)
}
