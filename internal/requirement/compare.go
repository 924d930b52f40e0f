package requirement

import (
	"math"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// A requirement, a baseline and the node's own past all say what the node should have.
// All three are compared with it here: Pair says which device answers for which, and Margin whether it is enough.

// Margin returns by what share of want a value is above it, and is negative for one below it.
// It is 0 where the two differ by at most slack, a share of the larger.
func Margin[T model.Number](have, want T, slack float64) float64 {
	h, w := float64(have), float64(want)
	if math.Abs(h-w) <= slack*max(h, w) {
		return 0
	}
	return (h - w) / math.Abs(w)
}

// CapabilityMargin is [Margin] for compute capabilities.
func CapabilityMargin(have, want model.Capability) float64 {
	return Margin(100*have.Major+have.Minor, 100*want.Major+want.Minor, 0)
}

// FallsShort is unknown unless both values are known. More than is wanted is no shortfall.
func FallsShort[T model.Number](have, want model.Opt[T]) model.Opt[bool] {
	h, hasValue := have.Get()
	w, isWanted := want.Get()
	return model.When(Margin(h, w, 0) < 0, hasValue && isWanted)
}

func reaches[T model.Number](have model.Opt[T], want T) model.Outcome {
	short, known := FallsShort(have, model.Some(want)).Get()
	return outcome(!short, known)
}

// Missing stands, in the result of [Pair], for a device that the node lacks.
const Missing = -1

// Likeness says whether a device that is present may stand for one that is wanted. It takes their indices.
type Likeness func(wanted, present int) bool

// Pair returns the present device that stands for each wanted one. The likenesses go from the surest to the
// loosest, and each makes as many pairs as it can of the devices that are left, whatever their order.
func Pair(wanted, present int, likenesses ...Likeness) []int {
	p := pairing{partner: slices.Repeat([]int{Missing}, wanted), owner: slices.Repeat([]int{Missing}, present), tried: make([]bool, present)}
	for _, p.alike = range likenesses {
		settled := make([]bool, present)
		for i, owner := range p.owner {
			settled[i] = owner != Missing
		}
		copy(p.tried, settled)
		for w := range wanted {
			if p.partner[w] == Missing && p.find(w) {
				copy(p.tried, settled)
			}
		}
	}
	return p.partner
}

type pairing struct {
	alike Likeness
	// partner is by wanted device. owner and tried are by present device.
	partner, owner []int
	tried          []bool
}

// find gives w a free device, or else one whose owner can take another (Kuhn's algorithm).
func (p *pairing) find(w int) bool {
	for _, free := range []bool{true, false} {
		for i := range p.owner {
			if p.tried[i] || free != (p.owner[i] == Missing) || !p.alike(w, i) {
				continue
			}
			p.tried[i] = true
			if free || p.find(p.owner[i]) {
				p.partner[w], p.owner[i] = i, w
				return true
			}
		}
	}
	return false
}
