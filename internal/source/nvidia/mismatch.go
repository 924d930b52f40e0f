package nvidia

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml"
)

// installation follows the versions of the driver's files under the root.
type installation struct {
	nvml.Versions
	// matched is the last version of the module for which a library was installed.
	matched string
	// matchedOnNode is the same for the node's /usr, as a pod sees it.
	matchedOnNode string
	gate          inflight.Gate
	refresh       source.Refresh
}

func (in *installation) differs() bool {
	return in.Module != "" && len(in.Libraries) > 0 && !slices.Contains(in.Libraries, in.Module)
}

// read looks once a minute, and in every scrape while something is amiss.
func (in *installation) read(ctx context.Context, m source.Machine, refused bool) {
	now := m.Now()
	in.refresh.Longest = time.Minute
	if !in.refresh.Due(now) && !refused && !in.differs() {
		return
	}
	versions, err := inflight.One(ctx, &in.gate, "versions", func() (nvml.Versions, error) { return nvml.InstalledVersions(m), nil })
	if in.refresh.Done(now, err == nil); err != nil {
		return
	}
	in.Versions = versions
	if slices.Contains(in.OnNode, in.Module) {
		in.matchedOnNode = in.Module
	}
	// Beside a driver container, which a pod may not see, the node's library is a leftover that no job gets.
	if in.matchedOnNode == in.Module {
		in.Libraries = append(in.Libraries, in.OnNode...)
	}
}

// mismatch says how the library that is installed under the root differs from the kernel module, if it does.
// err is that of our own read.
func (s *Source) mismatch(ctx context.Context, err error) string {
	if s.cfg.Detail != config.DetailAll || s.machine.OS != "linux" {
		return ""
	}
	_, refused := errors.AsType[facts.MismatchError](err)
	in := &s.installation
	in.read(ctx, s.machine, refused)
	switch {
	// Programs have a library that fits, whichever we loaded.
	case slices.Contains(in.Libraries, in.Module):
		in.matched = in.Module
	// A session that began before an upgrade goes on, while no new program can start.
	case in.differs() && (refused || in.matched == in.Module):
		return fmt.Sprintf("the installed library is version %s, but the kernel module is version %s", in.Libraries[0], in.Module)
	// Under root_path, the loader's own choice is our container's library.
	case refused && (s.machine.IsProcessRoot || s.machine.Offline || s.cfg.NVIDIA.LibraryPath != ""):
		return err.Error()
	}
	return ""
}
