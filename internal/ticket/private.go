package ticket

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// isOfWorkloads is true of the faults that tell of a process or a file server, and not of hardware.
func isOfWorkloads(reason model.Fault) bool {
	return slices.Contains([]model.Fault{
		"process_stuck", "memlock_limited", "leftovers", model.FaultTaskBlocked, model.AdvisoryOOMKill, model.AdvisoryNCCLCrash, model.FaultNFSServer,
	}, reason)
}

// forVendor returns what a record may tell a vendor. Clears and silences are the site's own business, and name users.
func forVendor(r history.Record) (_ history.Record, may bool) {
	switch r.Kind {
	case history.KindBoot, history.KindAdded, history.KindReplaced, history.KindDriverError, history.KindTest,
		history.KindFault, history.KindFaultChanged, history.KindFaultEnded:
	default:
		return history.Record{}, false
	}
	// A test that could not run says which pod or process was in its way.
	ran := r.Outcome == string(model.TestPassed) || r.Outcome == string(model.TestFailed)
	r.By, r.Text = "", evidenceFor(r.Reason, r.Text)
	if r.Kind == history.KindTest && (r.Site || !ran) {
		r.Text = ""
	}
	return r, !isOfWorkloads(r.Reason)
}

func evidenceFor(reason model.Fault, evidence string) string {
	// It may quote a site's program. The tests have records of their own.
	if reason == model.FaultTestFailed || reason == model.FaultTestRequired {
		return ""
	}
	return withoutProcesses(evidence)
}

var (
	// A process's name has up to 15 bytes, which may be commas, and the log writes some as \xNN
	// (krcReportXid in NVIDIA's open kernel modules). Older drivers give only the id.
	xidProcess = regexp.MustCompile(`\bpid=[^,]*(?:, name=(?:(?:\\x[0-9a-f]{2}|.){0,15}, |[^,]*(?:, )?)|, )?`)
	// This is what the driver writes when it knows no process.
	noProcess = "pid='<unknown>', name=<unknown>, "
	// kernel/watchdog.c ends the line with [name:pid].
	lockupProcess = regexp.MustCompile(`(stuck for \d+s! )\[.*\]`)
	// mlx5_core_err and mlx5_core_warn write the caller's id, which is 0 in an interrupt.
	mlx5Process = regexp.MustCompile(`\(pid [1-9]\d*\)`)
)

func withoutProcesses(line string) string {
	line = xidProcess.ReplaceAllStringFunc(line, func(process string) string {
		if strings.HasPrefix(process, noProcess) {
			return process
		}
		return "<process removed>, "
	})
	line = mlx5Process.ReplaceAllString(line, "(<process removed>)")
	return lockupProcess.ReplaceAllString(line, "$1<process removed>")
}
