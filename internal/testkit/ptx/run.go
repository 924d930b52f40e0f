package ptx

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
)

const (
	lanes    = 32
	allLanes = math.MaxUint32
)

// Memory is a GPU's global memory.
type Memory interface {
	// At returns the bytes at an address, or nil if they are not allocated.
	At(address uint64, size int) []byte
}

// Launch is one run of a kernel. Its blocks take turns on the SMs.
type Launch struct {
	Blocks, Threads int
	Arguments       []uint64
	Memory          Memory
	// SMs are the values of %smid.
	SMs []int
	// Flip, if set, returns the bits that are wrong in the first result of an instruction on an SM, in one lane.
	Flip func(sm int, opcode string) uint64
	// Shuffled lays out the elements of mma's operands otherwise than the ISA does.
	Shuffled bool
}

// ErrAddress marks an access that is out of bounds or misaligned.
var ErrAddress = errors.New("illegal address")

type register [lanes]uint64

type warp struct {
	*Launch
	slots []register
	sm    int
	// active has a bit for each lane that takes part in the present instruction.
	active uint32
}

// Run returns how many instructions the warps took.
func (k *Kernel) Run(l Launch) (instructions int, err error) {
	if len(l.Arguments) != k.Parameters || l.Blocks < 1 || l.Threads < lanes || l.Threads > 1024 || l.Threads%lanes != 0 {
		return 0, fmt.Errorf("%d blocks of %d threads, with %d of %d arguments", l.Blocks, l.Threads, len(l.Arguments), k.Parameters)
	}
	w := &warp{Launch: &l, slots: make([]register, len(k.slots))}
	for block := range l.Blocks {
		for first := 0; first < l.Threads; first += lanes {
			w.reset(k, block, first)
			n, err := w.run(k.code)
			instructions += n
			if err != nil {
				return instructions, err
			}
		}
	}
	return instructions, nil
}

func (w *warp) reset(k *Kernel, block, firstThread int) {
	w.sm = w.SMs[block%len(w.SMs)]
	for slot := range w.slots {
		// A register that is read before it is written differs between warps.
		value := 0xBAD0BAD0BAD0 + uint64(block<<10+firstThread)
		if constant, ok := k.constants[slot]; ok {
			value = constant
		} else if i := slot - len(specials); i >= 0 && i < k.Parameters {
			value = w.Arguments[i]
		}
		for lane := range lanes {
			w.slots[slot][lane] = value
		}
	}
	for lane := range lanes {
		for slot, value := range [...]int{firstThread + lane, w.Threads, block, w.Blocks, lane, w.sm} {
			w.slots[slot][lane] = uint64(value)
		}
	}
}

// run always steps the lanes that are furthest behind, so that those which branched apart meet again.
func (w *warp) run(code []instruction) (instructions int, err error) {
	waiting := make([]uint32, len(code)+1)
	waiting[0] = allLanes
	for pc := 0; pc < len(code); {
		here, in := waiting[pc], &code[pc]
		if here == 0 {
			pc++
			continue
		}
		instructions++
		waiting[pc], w.active = 0, here&w.passing(in.guard)
		if in.execute == nil {
			waiting[pc+1] |= here &^ w.active
			waiting[in.target] |= w.active
			pc = min(pc+1, in.target)
			continue
		}
		if err := in.execute(w, in); err != nil {
			return instructions, fmt.Errorf("%s: %w", in.opcode, err)
		}
		if w.Flip != nil && w.active != 0 {
			w.slots[in.operands[0]][bits.TrailingZeros32(w.active)] ^= w.Flip(w.sm, in.opcode)
		}
		waiting[pc+1] |= here
		pc++
	}
	return instructions, nil
}

func (w *warp) passing(guard int) (set uint32) {
	if guard < 0 {
		return allLanes
	}
	for lane, value := range &w.slots[guard] {
		set |= uint32(value&1) << lane
	}
	return set
}
