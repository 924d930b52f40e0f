package visible

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// severalInstancesSince is the first driver that shows a process more than one MIG instance.
const severalInstancesSince = 570

var (
	errInvalid  = errors.New("the list ends at")
	errRepeated = errors.New("no GPU is visible, since the list repeats")

	leadingNumber = regexp.MustCompile(`^\+?\d+`)
	// Drivers before 470 name an instance MIG-GPU-<uuid>/<GPU instance>/<compute instance>.
	oldInstanceName = regexp.MustCompile(`^MIG-(GPU-[^/]+)/(\d+)/\d+$`)
)

// selection is what the list has picked so far.
type selection struct {
	gpus      []*model.Accelerator
	ordinals  map[*model.Accelerator]model.Opt[int] // has the visible GPUs
	instances map[string]bool                       // the MIG instances, if the list names any
	taken     int                                   // entries accepted
	unmatched []string                              // entries that may mean a failed GPU
	byIndex   bool
	stop      string // why the list was not read to its end
}

// choose reads the list. Its first entry fixes whether it holds indices, UUIDs
// or MIG instances.
func choose(gpus []*model.Accelerator, value string) *selection {
	s := &selection{gpus: gpus, ordinals: map[*model.Accelerator]model.Opt[int]{}, instances: map[string]bool{}}
	value = strings.TrimSpace(value)
	take := s.takeIndex
	switch {
	case value == "":
		return s
	case strings.HasPrefix(value, "GPU-"):
		take = s.takeUUID
	case strings.HasPrefix(value, "MIG-"):
		take = s.takeInstance
	}
	for entry := range strings.SplitSeq(value, ",") {
		entry = strings.TrimSpace(entry)
		if err := take(entry); err != nil {
			s.stop = fmt.Sprintf("%v %.80q", err, entry)
			if errors.Is(err, errRepeated) {
				clear(s.ordinals)
			}
			break
		}
		s.taken++
	}
	return s
}

func (s *selection) takeIndex(entry string) error {
	index, err := strconv.Atoi(leadingNumber.FindString(entry))
	if err != nil || index >= len(s.gpus) {
		return errInvalid
	}
	s.byIndex = true
	return s.takeGPU(s.gpus[index])
}

func (s *selection) takeUUID(entry string) error {
	if !strings.HasPrefix(entry, "GPU-") {
		return errInvalid
	}
	matches := s.where(func(gpu *model.Accelerator) bool { return hasUUID(gpu, entry) })
	if len(matches) == 1 {
		return s.takeGPU(matches[0])
	}
	suspects := s.where(anonymous)
	if len(matches) > 1 || len(s.unmatched) >= len(suspects) {
		return errInvalid
	}
	return s.takeSuspects(entry, suspects)
}

func (s *selection) takeGPU(gpu *model.Accelerator) error {
	if _, repeated := s.ordinals[gpu]; repeated {
		return errRepeated
	}
	s.ordinals[gpu] = model.Some(s.taken)
	return nil
}

// takeSuspects accepts an entry that matches nothing, but may mean one of these.
func (s *selection) takeSuspects(entry string, suspects []*model.Accelerator) error {
	switch {
	case len(suspects) == 0:
		return errInvalid
	case slices.Contains(s.unmatched, entry):
		return errRepeated
	}
	s.unmatched = append(s.unmatched, entry)
	for _, gpu := range suspects {
		s.ordinals[gpu] = s.ordinals[gpu].Or(model.When(s.taken, len(suspects) == 1))
	}
	return nil
}

func (s *selection) takeInstance(entry string) error {
	if !strings.HasPrefix(entry, "MIG-") || (s.taken > 0 && slices.ContainsFunc(s.gpus, showsOneInstance)) {
		return errInvalid
	}
	var parent *model.Accelerator
	var matches []string
	for _, gpu := range s.gpus {
		for _, partition := range gpu.Partitions {
			if namesInstance(entry, gpu, partition) {
				parent, matches = gpu, append(matches, partition.ID)
			}
		}
	}
	switch {
	case len(matches) == 0:
		return s.takeSuspects(entry, s.where(unread))
	case len(matches) > 1:
		return errInvalid
	case s.instances[matches[0]]:
		return errRepeated
	}
	s.instances[matches[0]] = true
	s.ordinals[parent] = s.ordinals[parent].Or(model.Some(s.taken))
	return nil
}

func (s *selection) where(keep func(*model.Accelerator) bool) []*model.Accelerator {
	return slices.DeleteFunc(slices.Clone(s.gpus), func(gpu *model.Accelerator) bool { return !keep(gpu) })
}

func namesInstance(entry string, gpu *model.Accelerator, partition model.Partition) bool {
	m := oldInstanceName.FindStringSubmatch(entry)
	if m == nil {
		return strings.HasPrefix(partition.ID, entry)
	}
	instance, err := strconv.Atoi(m[2])
	return partition.ID == entry || (err == nil && hasUUID(gpu, m[1]) && partition.Instance.Is(instance))
}

// hasUUID allows for Jetson, whose UUIDs lack the GPU- in front.
func hasUUID(gpu *model.Accelerator, prefix string) bool {
	return !anonymous(gpu) && strings.HasPrefix("GPU-"+strings.TrimPrefix(gpu.ID, "GPU-"), prefix)
}

// anonymous reports whether a GPU's UUID is unknown.
func anonymous(gpu *model.Accelerator) bool {
	_, isAddress := pci.ParseAddress(gpu.ID)
	return isAddress || gpu.ID == ""
}

// unread reports whether a GPU may have MIG instances that could not be listed.
func unread(gpu *model.Accelerator) bool {
	return len(gpu.Partitions) == 0 && (!gpu.Status.Answered() || slices.Contains(gpu.DriverFaults, model.FaultResetRequired))
}

func showsOneInstance(gpu *model.Accelerator) bool {
	major, err := strconv.Atoi(leadingNumber.FindString(gpu.Driver))
	return err == nil && major < severalInstancesSince
}
