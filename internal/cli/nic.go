package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/nic"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

func nicCommand() *cobra.Command {
	var (
		o      options
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "nic [HINT]",
		Short: "Print the RDMA adapter that serves a device",
		Long: `Print the name of the RDMA adapter that is nearest to a device. HINT is one of:

  cuda:N     the GPU that a program calls N, after CUDA_VISIBLE_DEVICES or ROCm's variables
  gpu:N      the GPU that show calls gpuN; likewise npu:N and tpu:N
  cpu:N      NUMA node N; cpu:0 is the default
  nic:NAME   that adapter, if it exists; nic:mlx5_0:1 names a port
  DEVICE     an accelerator or adapter by its name, id or PCI address

Among NVIDIA GPUs of different models, cuda:N needs CUDA_DEVICE_ORDER=PCI_BUS_ID.
It is unknown for all but the first partition of a GPU.

Exit codes: 0 found, 1 no such device, 2 bad usage, 3 unknown.`,
		Example: `  nic=$(hwaccel nic "cuda:$LOCAL_RANK") && export NCCL_IB_HCA="=$nic"`,
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"cuda:", "gpu:", "cpu:", "nic:"},
			cobra.ShellCompDirectiveNoSpace|cobra.ShellCompDirectiveNoFileComp),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the adapter, its port and the path as JSON")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		h, err := nic.Parse(append(args, "cpu:0")[0])
		if err != nil {
			return err
		}
		t, err := o.target(cmd)
		if err != nil {
			return err
		}
		found, err := findAdapter(cmd, t, h)
		if err != nil {
			return err
		}
		if asJSON {
			return writeJSON(cmd.OutOrStdout(), found, "  ")
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), found.Adapter)
		return writeFailed(err)
	}
	return cmd
}

// firstReadTimeout is how long nic waits for all devices, before it sees whether it needs those that are late.
const firstReadTimeout = time.Second

func findAdapter(cmd *cobra.Command, t *target, h nic.Hint) (schema.NIC, error) {
	t.cfg.Detail, t.cfg.Workloads.Slurm = config.DetailTopology, false
	sess := t.open(nic.Sources(t.sources(), h.NeedsAccelerators(t.machine.FS)))
	defer sess.close()
	s, err := sess.CollectUntil(cmd.Context(), firstReadTimeout, func(s *model.Snapshot) bool { return sess.Wiring(s).Decides(h) })
	if err != nil {
		return schema.NIC{}, err
	}
	choice, err := sess.Wiring(s).Choose(h)
	if errors.Is(err, nic.ErrUnknown) {
		sess.printDiagnostics(cmd, s)
		return schema.NIC{}, exit(exitUnknown, "%v", err)
	}
	if sess.HintsErr != nil {
		warn(cmd, sess.HintsErr.Error())
	}
	switch {
	case errors.Is(err, nic.ErrNoSuchName):
		names := append(namesOf(s.Ports, portName), namesOf(s.Accelerators, func(a model.Accelerator) string { return a.Name })...)
		return schema.NIC{}, exit(exitNo, "%v%s", err, otherNames(strings.TrimPrefix(h.String(), "nic:"), names))
	case err != nil:
		return schema.NIC{}, exit(exitNo, "%v", err)
	}
	warn(cmd, choice.Caveats...)
	return schema.NewNIC(&choice.Port, choice.Device, choice.Path), nil
}
