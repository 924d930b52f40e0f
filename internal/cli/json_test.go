package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/cli"
	"github.com/hwaccel-project/hwaccel/internal/testkit/schematest"
)

const nodeWithAJob = `hwaccel_node_status{hwaccel_node_state="unhealthy"} 1
hwaccel_accelerator_info{hw_id="GPU-0",hw_name="gpu0",hw_model="H100",hw_vendor="nvidia"} 1
hwaccel_fault{hw_id="GPU-0",hw_name="gpu0",hwaccel_fault_reason="too_hot"} 1
hw_gpu_utilization_ratio{hw_id="GPU-0",hw_name="gpu0",hw_gpu_task="general"} 1
hwaccel_workload_info{hw_id="GPU-0",hw_name="gpu0",slurm_job_id="77"} 1
`

func commandsWithJSON(cmd *cobra.Command) (paths []string) {
	if cmd.Flags().Lookup("json") != nil {
		paths = append(paths, cmd.CommandPath())
	}
	for _, child := range cmd.Commands() {
		paths = append(paths, commandsWithJSON(child)...)
	}
	return paths
}

func TestEveryCommandsJSONMeetsTheSchema(t *testing.T) {
	h := newHistorian(t, "workloads: {slurm: true}")
	n, baseline := node{h.Root, h.Library}, filepath.Join(t.TempDir(), "baseline.yaml")
	port := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, nodeWithAJob) }))
	defer port.Close()
	fleet := []string{"fleet", "--json", "--timeout", "2m", "--nodes", port.Listener.Addr().String()}

	checked := []string{"hwaccel run"} // it needs the built command, so its test is in cmd/hwaccel
	check := func(command, definition string, r result) {
		require.NoError(t, schematest.Validate(definition, r.stdout), "%s: %s", command, r.stderr)
		checked = append(checked, "hwaccel "+command)
	}
	check("baseline save", "BaselineSave", n.run(t, "baseline", "save", baseline, "--json"))

	h.startJob(4242, 0, 1)
	h.lanesOfGPU3(8)
	h.printk(xid79)
	h.scrapes(2)
	check("silence", "Silences", h.onNode("silence", "gpu3", "pcie_width", "--for", "1h", "--note", "riser on order", "--json"))
	h.scrapes(1)
	check("show", "Show", h.onNode("show", "--json"))
	check("top", "Show", h.onNode("top", "--once", "--json"))
	check("health", "Health", h.onNode("health", "--json"))
	check("jobs", "Jobs", h.jobs("--json"))
	check("check", "Check", n.run(t, "check", "--json"))
	check("nic", "NIC", n.run(t, "nic", "gpu:2", "--json"))
	check("baseline diff", "BaselineDiff", n.run(t, "baseline", "diff", baseline, "--json"))
	check("history", "History", h.run("history", "--json"))
	check("report", "Ticket", h.run("report", "--json"))
	check("test", "Test", h.run("test", "--built-in=false", "--tests-directory", t.TempDir(), "--status-file", h.statusFile(), "--json"))
	check("fleet", "Fleet", run(t, fleet...))
	check("fleet", "FleetJob", run(t, append(fleet, "--job", "77")...))
	assert.Subset(t, checked, commandsWithJSON(cli.NewCommand("")))

	status, err := os.ReadFile(h.statusFile())
	require.NoError(t, err)
	assert.Contains(t, string(status), "4242")
	assert.NoError(t, schematest.Validate("Status", string(status)))
}
