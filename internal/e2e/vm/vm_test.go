//go:build integration

package vm

import (
	"testing"
)

// TestGuest boots once. Each subtest also runs alone, and leaves the guest as it found
// it, except for the kernel's log: keep those that log a real Xid last.
func TestGuest(t *testing.T) {
	g := Boot(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *Guest)
	}{
		{"the service reports the machine", testReportsTheMachine},
		{"a Slurm job is named on its GPU", testSlurmJob},
		{"Slurm follows the verdict", testSlurmEnforcement},
		{"a name passes to another port", testNamePassesToAnotherPort},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, g) })
	}
}
