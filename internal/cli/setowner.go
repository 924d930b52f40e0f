package cli

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

// setOwnerCommand is the chart's init container. Unlike chown, it succeeds on a read-only
// disk: a failed init container would keep the collector from starting.
func setOwnerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "set-owner UID:GID DIR...",
		Short:  "Give directories to the collector's user, and skip what cannot be changed",
		Hidden: true,
		Args:   cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var uid, gid int
			if _, err := fmt.Sscanf(args[0], "%d:%d", &uid, &gid); err != nil {
				return fmt.Errorf("%q is not UID:GID", args[0])
			}
			for _, directory := range args[1:] {
				if err := setOwner(directory, uid, gid); err != nil {
					warn(cmd, fmt.Sprintf("the collector may be unable to write to %s: %v", directory, err))
				}
			}
			return nil
		},
	}
}

// setOwner changes all that it can, follows no symbolic link, and returns the first error.
func setOwner(directory string, uid, gid int) (first error) {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = root.Lchown(name, uid, gid)
		}
		if first == nil {
			first = err
		}
		return nil
	})
	return first
}
