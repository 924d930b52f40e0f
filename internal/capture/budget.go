package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Links let a small capture describe a huge machine: 900 links to one adapter
// of 999 ports are 899,100 ports. So a replay may do work only in proportion to
// the capture's size. The unit of cost is one byte that is read.
const (
	lookupCost   = 64
	linkByteCost = 4
	entryCost    = 4 << 10 // an entry of a directory may become a device

	baseBudget    = 32 << 20
	budgetPerName = 16 << 10
	budgetPerByte = 16
	maxBudget     = 512 << 20

	// maxSourceDevices is the most that a source may find in one round's files.
	maxSourceDevices = 4096
)

var (
	errTooMuchWork    = errors.New("its links lead to the same files more often than any machine's do")
	errTooManyDevices = fmt.Errorf("its files describe more than the limit of %d devices of one kind", maxSourceDevices)
)

// budget is the work that one round of a replay may still do. Once it is spent,
// every file is missing, so that the sources finish at once.
type budget struct {
	left           atomic.Int64
	tooManyDevices atomic.Bool
}

func (b *budget) reset(files map[string]file) {
	total := int64(baseBudget)
	for _, f := range files {
		total += budgetPerName + budgetPerByte*int64(f.size())
	}
	b.left.Store(min(total, maxBudget))
}

func (b *budget) spend(cost int) bool { return b.left.Add(-int64(cost)) >= 0 }

func (b *budget) err() error {
	switch {
	case b.left.Load() < 0:
		return errTooMuchWork
	case b.tooManyDevices.Load():
		return errTooManyDevices
	}
	return nil
}

// budgetedSource keeps the report of a source that passed a limit from the survey.
type budgetedSource struct {
	source.Source
	budget *budget
}

func (s budgetedSource) Read(ctx context.Context) (source.Report, error) {
	report, err := s.Source.Read(ctx)
	if max(len(report.Accelerators), len(report.Unmonitored), len(report.Ports), len(report.Disks), len(report.NUMANodes)) > maxSourceDevices {
		s.budget.tooManyDevices.Store(true)
	}
	if refusal := s.budget.err(); refusal != nil {
		return source.Report{}, refusal
	}
	return report, err
}

func (s budgetedSource) Close() error { return closeSource(s.Source) }

func closeSource(s source.Source) error {
	if closer, ok := s.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
