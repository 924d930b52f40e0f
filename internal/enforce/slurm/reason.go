package slurm

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	ownPrefix        = "hwaccel: "
	singleReadSuffix = " (no collector)"
	previousPrefix   = "; was: "
	noteSeparator    = " : "
	leftoverSummary  = "an ended job still has processes"
)

// slurmNotes are what Slurm appends to a node's reason as the node is switched off or
// rebooted (set_node_reason in slurmctld/node_mgr.c).
var slurmNotes = []string{"Not responding", "reboot issued", "reboot complete", "reboot timed out", "ResumeTimeout reached"}

// reason is one that we set, such as "hwaccel: gpu3 lost (no collector); was: new kernel : reboot issued".
type reason struct {
	summary string
	// singleRead marks a drain based on one read of the machine, without a collector's history.
	singleRead bool
	// previous is the reason that the node had while it was in service.
	previous string
	notes    []string
}

// parseReason reports false for a reason that is not ours, or that has any addition other than slurmNotes.
func parseReason(s string) (r reason, ours bool) {
	s, ours = strings.CutPrefix(s, ownPrefix)
	parts := strings.Split(s, noteSeparator)
	isForeign := func(note string) bool { return !slices.Contains(slurmNotes, note) }
	if !ours || strings.Contains(s, "\n") || slices.ContainsFunc(parts[1:], isForeign) {
		return reason{}, false
	}
	r.notes = parts[1:]
	r.summary, r.previous, _ = strings.Cut(parts[0], previousPrefix)
	r.summary, r.singleRead = strings.CutSuffix(r.summary, singleReadSuffix)
	return r, true
}

// String leaves out Slurm's notes.
func (r reason) String() string {
	s := ownPrefix + storable(r.summary)
	if r.singleRead {
		s += singleReadSuffix
	}
	if previous := storable(r.previous); previous != "" {
		s += previousPrefix + previous
	}
	return s
}

// withoutOurs returns the reason that the node would have had without our drain.
func (r reason) withoutOurs() string {
	return strings.TrimPrefix(strings.Join(append([]string{r.previous}, r.notes...), noteSeparator), noteSeparator)
}

// yieldsTo reports whether a verdict may change or end this drain. A single read
// may miss a fault that a collector remembers, so it never overrides a collector's drain.
func (r reason) yieldsTo(verdict model.Node) bool { return verdict.Remembered || r.singleRead }

// storable returns text that reads back as it was written. scontrol strips a trailing
// double quote (scontrol/update_node.c), and a colon between spaces would pass for a note.
func storable(s string) string {
	s = strings.Join(strings.Fields(text.Clean(s)), " ")
	return strings.TrimLeft(strings.NewReplacer(`"`, "'", " :", ":").Replace(s), ": ")
}
