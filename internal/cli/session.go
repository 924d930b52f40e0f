package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/reading"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

// ratePause lies between the two readings that a rate takes.
const ratePause = 200 * time.Millisecond

// session takes snapshots of a target.
type session struct {
	*target
	reading.Session
}

func (t *target) sources() []source.Entry {
	if t.player != nil {
		return t.player.Sources(all.Sources, t.cfg)
	}
	return t.localSources(t.machine, t.cfg)
}

// open returns a session that knows what a collector on the machine has stored.
func (t *target) open(entries []source.Entry, options ...survey.Option) *session {
	if t.cfg.StateDirectory == "" || t.player != nil || t.otherMachine {
		return t.openWith(t.machine, entries, options...)
	}
	return t.openWith(t.machine, entries, append(options, survey.WithStateFrom(t.stateFile()))...)
}

func (t *target) stateFile() store.File { return reading.StateFile(&t.cfg) }

func (t *target) limit() reading.Limit {
	return reading.Limit{Timeout: t.timeout, Deadline: t.deadline}
}

// remaining returns the time that a reading may take.
func (t *target) remaining() time.Duration { return t.limit().Remaining() }

func (t *target) openWith(m source.Machine, entries []source.Entry, options ...survey.Option) *session {
	sess := &session{t, reading.Session{Limit: t.limit(), OpenWhole: func() *reading.Session { return &t.openWhole().Session }}}
	if t.player != nil {
		sess.Replay, sess.OnClose = t.player, t.player.Close
	}
	if t.capture != nil && t.capture.NCCLTopology != "" {
		sess.SetHints(topology.ParseNCCL([]byte(t.capture.NCCLTopology)))
		options = append(options, survey.WithHints(sess.Hints))
	}
	sess.Survey = survey.New(m, entries, t.cfg, options...)
	return sess
}

func (sess *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), sess.ForClosing())
	defer cancel()
	_ = sess.Close(ctx) // a source that does not close in time changes no answer
	sess.machine.FS.Close()
}

// collect reads the machine once.
func (sess *session) collect(ctx context.Context) *model.Snapshot {
	return sess.CollectWithin(ctx, sess.Remaining())
}

// collectRounds takes a first snapshot, and a second if again asks for one. Each is
// taken within round. A replay has the rounds that were recorded.
func (sess *session) collectRounds(ctx context.Context, again func(*model.Snapshot) bool, round func(take func())) (*model.Snapshot, error) {
	if sess.player != nil {
		return sess.Play(ctx)
	}
	var s *model.Snapshot
	take := func() { s = sess.collect(ctx) }
	round(take)
	// A device or driver that has hung would make us wait again.
	hung := reading.IsLate(s) || len(s.SilentVendors) > 0 ||
		slices.ContainsFunc(s.Devices(), func(d model.Device) bool { return d.Status == model.StatusUnresponsive })
	if first := s; !hung && again(s) && sess.remaining() > ratePause+reading.ShortestReading && reading.Sleep(ctx, ratePause) {
		// If the second reading is late, the first is kept: all devices matter more than rates.
		if round(take); reading.IsLate(s) {
			s = first
		}
	}
	return s, ctx.Err()
}

func withoutRecording(take func()) { take() }

func never(*model.Snapshot) bool { return false }

func hasAccelerators(s *model.Snapshot) bool { return len(s.Accelerators) > 0 }

// printDiagnostics says why an answer may be incomplete.
func (sess *session) printDiagnostics(cmd *cobra.Command, s *model.Snapshot) {
	warn(cmd, sess.Trouble(s)...)
}
