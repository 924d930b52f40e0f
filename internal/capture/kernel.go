package capture

import (
	"errors"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
)

// NVMeHealth stores the log as the content of the device node.
func (t recordedTree) NVMeHealth(name string) (log []byte, err error) {
	t.open(name, func() error {
		log, err = t.machine.FS.NVMeHealth(name)
		return err
	}, func(in *round, resolved string) { in.put(resolved, file{content: contentOf(log)}) })
	return log, err
}

func (p playedTree) NVMeHealth(name string) ([]byte, error) { return p.ReadFile(name) }

// Statfs is never needed: file systems are recorded by their report, so that no mount table is stored.
func (recordedTree) Statfs(string) (hostfs.Usage, error) {
	return hostfs.Usage{}, errors.ErrUnsupported
}

func (playedTree) Statfs(string) (hostfs.Usage, error) { return hostfs.Usage{}, errors.ErrUnsupported }
