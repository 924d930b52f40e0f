package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/live"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/reading"
)

func topCommand() *cobra.Command {
	var (
		o    showOptions
		once bool
	)
	cmd := &cobra.Command{
		Use:   "top [DEVICE]",
		Short: "Watch accelerators, their jobs and their processes",
		Long: `Show the node's verdict, each accelerator with its load, owner and state, and the processes on them.
It needs no collector, root or settings, and signals no process. Press ? for the keys, and q to quit.
Where the output is no terminal, it prints one frame. With a DEVICE, it starts on that device's page.
` + deviceHelp,
		Example:           "  hwaccel top\n  hwaccel top --once | grep stalled",
		Args:              o.takeDevice,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.BoolVar(&once, "once", false, "print one frame as plain text")
	flags.DurationVar(&o.interval, "interval", time.Second, "the time between refreshes")
	flags.BoolVar(&o.asJSON, "json", false, "print the snapshots of show --json, one on each line")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		out := cmd.OutOrStdout()
		o.watch = !once && terminalOf(out).interactive
		if o.asJSON {
			o.watch = !once && o.replay == ""
		}
		t, err := o.prepare(cmd)
		if err != nil {
			return err
		}
		t.cfg.StateDirectory = cmp.Or(o.directory, t.cfg.StateDirectory)
		t.cfg.HonorVisibleDevices = false // a variable in the user's shell says nothing of what others run
		sess := t.open(t.sources())
		defer sess.close()
		if o.watch || o.asJSON {
			return o.show(cmd, sess)
		}
		frame, err := o.newMonitor(cmd, sess).readOnce(cmd.Context())
		if err != nil {
			return err
		}
		state := live.State{Width: terminalOf(out).width, Height: 1 << 10, Opened: o.device}
		if !terminalOf(out).wraps {
			state.Width = wideScreen
		}
		_, err = io.WriteString(out, drawTop(frame, state).Plain(os.Getenv))
		return writeFailed(err)
	}
	return cmd
}

// runLive is the live view of both top and show --watch.
func (o *showOptions) runLive(cmd *cobra.Command, sess *session) error {
	o.warned = true // a warning would tear the screen, which says that the collector has stopped
	// A reading's many short goroutines would wake a thread on each of a large node's CPUs.
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
	m := o.newMonitor(cmd, sess)
	view := live.View[*topFrame]{
		Interval: o.interval, FirstInterval: min(o.interval, 2*ratePause), Read: m.read, Draw: m.draw, Sorts: topSorts, Legend: topLegend, Opened: o.device,
		Shortcuts: []live.Shortcut{{Key: "n", Opens: nodePageKey, Hint: "node", Help: "show the whole node: faults, links, wiring and disks"}},
	}
	if sess.player != nil {
		view.Interval, view.Read = 0, m.readOnce
	}
	if err := view.Run(cmd.Context(), cmd.OutOrStdout()); err != nil {
		if ended, ok := errors.AsType[exitError](err); ok {
			return ended
		}
		return exit(exitUnknown, "%v", err)
	}
	return nil
}

// monitor turns a session's snapshots into frames.
type monitor struct {
	sess    *session
	tenants *tenantFinder
	verdict func(*model.Snapshot) (model.Node, error)
	// within bounds a reading, so that a device that hangs holds up the others' rows only so long.
	within  time.Duration
	history historyReader
	last    *topFrame
	// sought is the device that the user named, until a reading has shown it.
	sought string
}

func (o *showOptions) newMonitor(cmd *cobra.Command, sess *session) *monitor {
	m := &monitor{
		sought: o.device,
		sess:   sess, tenants: newTenantFinder(sess.target, o.statusFileName(cmd, &sess.cfg)),
		verdict: func(s *model.Snapshot) (model.Node, error) { return o.verdictBeside(cmd, sess, s) },
		within:  min(sess.timeout, max(o.interval, 3*time.Second)), last: &topFrame{Snapshot: &model.Snapshot{}},
	}
	m.history.wanted.Store(o.device != "")
	return m
}

func (m *monitor) read(ctx context.Context) (*topFrame, error) {
	s := m.sess.CollectWithin(ctx, m.within)
	for s.Interrupted { // the state file is slow to load
		if !reading.Sleep(ctx, reading.RetryPause) {
			return nil, fmt.Errorf("reading the machine: %w", ctx.Err())
		}
		s = m.sess.CollectWithin(ctx, m.within)
	}
	m.add(ctx, s)
	return m.judged()
}

// readOnce takes the two readings that rates need, or all those of a capture.
func (m *monitor) readOnce(ctx context.Context) (*topFrame, error) {
	if player := m.sess.player; player != nil {
		if err := player.Play(func() { m.add(ctx, m.sess.collect(ctx)) }); err != nil {
			return nil, err
		}
		return m.judged()
	}
	again := func(first *model.Snapshot) bool {
		m.add(ctx, first)
		return hasAccelerators(first) && !m.sess.otherMachine
	}
	s, err := m.sess.collectRounds(ctx, again, withoutRecording)
	if err != nil {
		return nil, err
	}
	if s != m.last.Snapshot {
		m.add(ctx, s)
	}
	return m.judged()
}

func (m *monitor) add(ctx context.Context, s *model.Snapshot) {
	m.last = m.last.next(s, m.tenants.find(ctx, s))
	m.last.surroundings, m.last.history = m.sess.surroundings(s), m.history.read(ctx, m.sess.target)
}

// draw may run at the same time as read.
func (m *monitor) draw(f *topFrame, state live.State) live.Page {
	if state.Opened != "" && state.Opened != nodePageKey {
		m.history.wanted.Store(true)
	}
	return drawTop(f, state)
}

func (m *monitor) judged() (frame *topFrame, err error) {
	m.last.Node, err = m.verdict(m.last.Snapshot)
	if err == nil && m.sought != "" {
		_, err = findDevices(m.last.Snapshot, m.sought)
		m.sought = ""
	}
	return m.last, err
}
