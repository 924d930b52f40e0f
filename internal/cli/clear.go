package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

func clearCommand() *cobra.Command {
	var (
		o   stateOptions
		all bool
	)
	cmd := &cobra.Command{
		Use:   "clear {DEVICE... | --all}",
		Short: "Accept a repair, or the removal of a device",
		Long: `Make the collector forget all that stands against a device, and the device itself if it is gone.
DEVICE is a name, an id or a PCI address. With --all, the node is accepted as it is now.
A fault that the machine still shows comes back at once.
It takes effect at the next scrape, without waiting for health.clear_after.
If the collector does not know one of the devices, none is cleared.

Exit codes: 0 requested, 1 no such device, 2 bad usage, 3 the state cannot be read or written.`,
		Example:           "  sudo hwaccel clear gpu3 mlx5_3\n  sudo hwaccel clear --all",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&all, "all", false, "clear every device")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if all == (len(args) > 0) {
			return errors.New("name one or more devices, or give --all")
		}
		files, err := o.stateFiles(cmd)
		if err != nil {
			return err
		}
		return requestClear(cmd, files, args)
	}
	return cmd
}

// clearRequest is one device of one receiver.
type clearRequest struct {
	file   store.File
	device model.Identity
}

// requestClear asks each receiver that shares the directory. Without names it clears every device.
func requestClear(cmd *cobra.Command, files []store.File, names []string) error {
	requests, err := findRequests(files, names)
	if len(names) > 0 && err != nil {
		return err
	}
	told := map[string]bool{}
	for _, r := range requests {
		request := store.NewRequest(model.RequestClear)
		request.Device = r.device
		if err := r.file.Submit(request); err != nil {
			return exit(exitUnknown, "%v", err)
		}
		if len(names) > 0 && !told[r.device.ID] {
			fmt.Fprintln(cmd.OutOrStdout(), text.Clean(r.device.Name+" ("+r.device.ID+")"), "is cleared at the collector's next scrape")
		}
		told[r.device.ID] = true
	}
	if len(names) == 0 && err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "every device is cleared at the collector's next scrape")
	}
	return err
}

func findRequests(files []store.File, names []string) (requests []clearRequest, _ error) {
	var failure error
	known := map[string]bool{}
	var all []model.Identity
	for _, file := range files {
		stored, err := file.Load()
		failure = errors.Join(failure, err)
		all = append(all, stored.All()...)
		var devices []model.Identity
		if len(names) == 0 {
			devices = stored.All()
		}
		for _, name := range names {
			found := stored.Find(name)
			devices, known[name] = append(devices, found...), known[name] || len(found) > 0
		}
		for _, device := range devices {
			requests = append(requests, clearRequest{file, device})
		}
	}
	switch unknown := slices.IndexFunc(names, func(name string) bool { return !known[name] }); {
	case failure != nil && (unknown >= 0 || len(names) == 0):
		return requests, exit(exitUnknown, "%v", failure)
	case unknown >= 0:
		return nil, exit(exitNo, "the collector knows no device %q%s", names[unknown], otherNames(names[unknown], identityNames(all)))
	}
	return requests, nil
}
