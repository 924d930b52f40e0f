package slurm

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// A reason that we do not know again as ours would keep its node drained for ever.
func FuzzReason(f *testing.F) {
	f.Add("gpu3 lost", "new : kernel \"6\"\n", true)
	f.Add(": a :", ": b", false)
	f.Fuzz(func(t *testing.T, summary, previous string, singleRead bool) {
		written := reason{summary: summary, previous: previous, singleRead: singleRead}.String()
		read, ours := parseReason(written + " : reboot issued")
		require.True(t, ours, "%q", written)
		assert.Equal(t, []string{"reboot issued"}, read.notes)
		if !strings.Contains(written[:len(ownPrefix)+len(storable(summary))]+" ", previousPrefix) {
			assert.Equal(t, storable(previous), read.previous)
		}
	})
}

// printing is a Slurm whose commands all print one text.
type printing struct {
	output  string
	updates []string
}

func (p *printing) Run(_ context.Context, _ string, args ...string) ([]byte, error) {
	if args[0] == "update" {
		p.updates = append(p.updates, args...)
	}
	return []byte(p.output), nil
}

func FuzzSlurmOutput(f *testing.F) {
	f.Add("n1|idle+drain|gpu:8(S:0-1)|hwaccel: gpu3 lost; was: a\x1e\n")
	f.Add("n1|down+drain|(null)|two\nlines|\x1e\nn2|idle|gpu:8|none\x1e\n")
	f.Add("7|7|N/A|N/A|RUNNING|1|1|0:05|n1|n[1-2]\x1e\n")
	f.Add("Prolog[0] = /etc/prolog\nPrologFlags = Alloc,DeferBatch\nSuspendProgram = (null)\n")
	f.Fuzz(func(t *testing.T, output string) {
		slurm := &printing{output: output}
		e := Enforcer{Programs: slurm, Node: "n1", LocalJobs: func() []string { return nil }}
		_, _ = e.Apply(t.Context(), model.Node{State: model.NodeHealthy, Remembered: true})
		if !strings.Contains(output, "|"+ownPrefix) {
			assert.Empty(t, slurm.updates, "another's drain stays")
		}
		if j, found, _ := e.findJobHere(t.Context(), "7"); found {
			assert.Equal(t, "7", j.id)
			assert.Contains(t, output, "n1")
		}
		warnings, err := e.Warnings(t.Context())
		require.NoError(t, err)
		if !strings.Contains(output, "Pro") {
			assert.Empty(t, warnings, "each is about a program or a prolog")
		}
	})
}
