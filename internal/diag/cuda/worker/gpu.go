package worker

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/hwaccel-project/hwaccel/internal/diag/cuda/driver"
	"github.com/hwaccel-project/hwaccel/internal/diag/cuda/kernels"
)

const (
	wordBytes   = 8
	reportBytes = wordBytes * (1 + 2*kernels.Listed)
)

type gpu struct {
	driver.Context
	device driver.Device
	// The grid has as many threads as the SMs can hold, so that every SM gets some.
	blocks, threads int
	// free is the memory that was free at the start. Every buffer is sized by it.
	free uint64

	fillKernel, checkKernel driver.Kernel
	report                  driver.Pointer
	compute                 map[string]driver.Kernel // by format

	// random gives the present step its data, and held has that step's memory.
	random *rand.Rand
	held   []buffer
	// filled is set while held is the memory test's.
	filled bool
}

type buffer struct {
	at    driver.Pointer
	words uint64
}

func (b buffer) bytes() uint64 { return b.words * wordBytes }

func open(d driver.Driver, ordinal int, device driver.Device) (g *gpu, err error) {
	if device.Capability < kernels.OldestCapability {
		return nil, found(Unsupported, "our kernels need compute capability 7.0")
	}
	g = &gpu{device: device, threads: min(256, device.ThreadsPerSM), compute: map[string]driver.Kernel{}}
	g.blocks = device.SMs * (device.ThreadsPerSM / g.threads)
	if g.Context, err = d.Open(ordinal); err != nil {
		return nil, err
	}
	loaded, err := g.Load(kernels.Patterns(), "fill", "check")
	if err != nil {
		return nil, err
	}
	g.fillKernel, g.checkKernel = loaded[0], loaded[1]
	if g.report, err = g.Alloc(reportBytes); err != nil {
		return nil, err
	}
	var total uint64
	g.free, total, err = g.Memory()
	if err == nil && g.free < total/2 && !device.Integrated {
		err = fmt.Errorf("only %d%% of its memory is free, so another program may be using it", 100*g.free/total)
	}
	return g, err
}

// hold allocates a buffer, which the next step frees.
func (g *gpu) hold(bytes uint64) (buffer, error) {
	b := buffer{words: bytes / wordBytes}
	var err error
	if b.at, err = g.Alloc(b.bytes()); err == nil {
		g.held = append(g.held, b)
	}
	return b, err
}

func (g *gpu) release() error {
	for _, b := range g.held {
		if err := g.Free(b.at); err != nil {
			return err
		}
	}
	g.held, g.filled = nil, false
	return nil
}

func (g *gpu) fill(b buffer, p kernels.Pattern) error {
	_, err := g.Time(func() error { return g.fillKernel(g.blocks, g.threads, b.at, b.words, p.Key, p.Mask, p.Flip) })
	return err
}

// plant makes one word of a buffer wrong by one bit, and returns its index.
func (g *gpu) plant(b buffer, p kernels.Pattern) (uint64, error) {
	i := g.random.Uint64N(b.words)
	return i, g.writeWord(b, i, p.Word(i)^1<<g.random.IntN(64))
}

func (g *gpu) writeWord(b buffer, i, word uint64) error {
	return g.ToDevice(b.at+i*wordBytes, binary.LittleEndian.AppendUint64(nil, word))
}

// fillAndPlant returns the index of the planted word.
func (g *gpu) fillAndPlant(b buffer, p kernels.Pattern) (uint64, error) {
	if err := g.fill(b, p); err != nil {
		return 0, err
	}
	return g.plant(b, p)
}

// check adds a buffer to a tally, whose pattern goes on from the buffer before.
func (g *gpu) check(b buffer, t *tally) error {
	p, report := t.pattern.From(t.words), make([]byte, reportBytes)
	err := g.ToDevice(g.report, report)
	if err == nil {
		_, err = g.Time(func() error {
			return g.checkKernel(g.blocks, g.threads, b.at, b.words, p.Key, p.Mask, p.Flip, g.report)
		})
	}
	if err == nil {
		err = g.ToHost(report, g.report)
	}
	if err != nil {
		return err
	}
	count := wordAt(report, 0)
	for i := range min(count, kernels.Listed) {
		t.differs(t.words+wordAt(report, 1+2*i), wordAt(report, 2+2*i))
	}
	t.wrong += count - min(count, kernels.Listed)
	t.words += b.words
	return nil
}

// verify checks one buffer on the GPU.
func (g *gpu) verify(what string, b buffer, p kernels.Pattern, planted uint64) error {
	t := tally{pattern: p, planted: planted}
	if err := g.check(b, &t); err != nil {
		return err
	}
	return t.verdict(what)
}

func wordAt(data []byte, i uint64) uint64 { return binary.LittleEndian.Uint64(data[i*wordBytes:]) }

// verifyOnHost checks a buffer with Go's own arithmetic.
func verifyOnHost(what string, data []byte, p kernels.Pattern, planted uint64) error {
	t := tally{pattern: p, planted: planted, words: uint64(len(data) / wordBytes)}
	for i := range t.words {
		if got := wordAt(data, i); got != p.Word(i) {
			t.differs(i, got)
		}
	}
	return t.verdict(what)
}

// tally counts the words that differ from a pattern.
type tally struct {
	pattern      kernels.Pattern
	planted      uint64
	foundPlanted bool
	words, wrong uint64
	example      string
}

func (t *tally) differs(i, got uint64) {
	if i == t.planted && !t.foundPlanted {
		t.foundPlanted = true
		return
	}
	t.wrong++
	if t.example == "" {
		t.example = fmt.Sprintf("%#016x for %#016x at offset %#x", got, t.pattern.Word(i), i*wordBytes)
	}
}

func (t *tally) verdict(what string) error {
	wrong := t.wrong
	if wrong >= kernels.Listed && !t.foundPlanted {
		wrong-- // it is among those that were only counted
	}
	switch {
	case wrong > 0:
		return found(mismatchOrSuspect(wrong, t.words), "%s: %d of %d words wrong, such as %s", what, wrong, t.words, t.example)
	case !t.foundPlanted:
		return errBlind
	}
	return nil
}

// mismatchOrSuspect takes a test's word only if most of its data was right.
func mismatchOrSuspect(wrong, all uint64) Problem {
	if 2*wrong < all {
		return Mismatch
	}
	return Suspect
}
