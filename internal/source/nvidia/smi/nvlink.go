package smi

import (
	"cmp"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

var (
	gpuLine  = regexp.MustCompile(`^GPU (\d+): (?:.*\(UUID: ([^)]*)\)$)?`)
	linkLine = regexp.MustCompile(`^Link (\d\d?): (.*)`)
)

// linesByGPU yields the lines under each "GPU 0: name (UUID: …)", with that GPU.
func linesByGPU(out string, gpus []*gpu) iter.Seq2[*gpu, string] {
	return func(yield func(*gpu, string) bool) {
		var current *gpu
		for line := range strings.Lines(out) {
			line = strings.TrimSpace(line)
			if m := gpuLine.FindStringSubmatch(line); m != nil {
				current = findByHeader(gpus, m[1], cell(m[2]).uuid())
			} else if current != nil && !yield(current, line) {
				return
			}
		}
	}
}

func findByHeader(gpus []*gpu, index, uuid string) *gpu {
	if uuid == "" {
		return find(gpus, index)
	}
	if i := slices.IndexFunc(gpus, func(g *gpu) bool { return g.ID == uuid }); i >= 0 {
		return gpus[i]
	}
	return nil
}

func (g *gpu) nvlinks() []model.Link {
	if len(g.Interconnects) == 0 {
		return nil
	}
	return g.Interconnects[0].Links
}

func (g *gpu) setNVLinks(links []model.Link) {
	g.Interconnects = []model.Interconnect{{Kind: model.NVLink, Links: links}}
	g.links = max(g.links, len(links))
}

// link returns the link that a line is about, and the rest of the line.
func (g *gpu) link(line string) (number int, link *model.Link, rest string) {
	m := linkLine.FindStringSubmatch(line)
	if m == nil {
		return 0, nil, ""
	}
	number, _ = cell(m[1]).index().Get()
	links := g.nvlinks()
	if i := slices.IndexFunc(links, func(l model.Link) bool { return l.Number == number }); i >= 0 {
		link = &links[i]
	}
	return number, link, m[2]
}

func hasLinkUp(g *gpu) bool { return slices.ContainsFunc(g.nvlinks(), model.Link.Usable) }

func applyLinkStatus(out string, gpus []*gpu) {
	for g, line := range linesByGPU(out, gpus) {
		g.linksDown = g.linksDown || strings.Contains(strings.ToLower(line), "all links are inactive")
		if g.linksDown {
			g.InactiveLinks = model.NVLink
		}
		number, repeated, status := g.link(line)
		if status == "" || repeated != nil {
			continue
		}
		link := model.Link{Number: number}
		switch gigabytes, _ := cell(status).number().Get(); {
		case strings.Contains(status, "inactive"):
			link.State = model.LinkDown
		case strings.Contains(strings.ToLower(status), "sleep"):
			link.State = model.LinkAsleep
		case strings.HasSuffix(status, " GB/s") && gigabytes > 0 && gigabytes < 1e6:
			link.State, link.Bandwidth = model.LinkUp, model.Some(int64(math.Round(gigabytes*1e9)))
		}
		g.setNVLinks(append(g.nvlinks(), link))
	}
}

// linkErrors gives nvidia-smi's counters the names that they have through NVML.
var linkErrors = map[string]string{
	"Replay Errors": "replay", "Recovery Errors": "recovery", "CRC Errors": "crc",
	"Total link recovery events": "link_recovery", "Link recovery failed events": "recovery_failed",
}

func applyLinkCounters(out string, gpus []*gpu) {
	for g, line := range linesByGPU(out, gpus) {
		_, link, rest := g.link(line)
		label, value, _ := strings.Cut(rest, ": ")
		count, ok := cell(value).count().Get()
		switch {
		case link != nil && link.Usable() && label == "Effective BER":
			link.BitErrorRatio = bitErrorRatio(value)
		case link == nil || !ok:
		case label == "Data Tx" && strings.HasSuffix(value, " KiB"):
			link.SentBytes = model.Mul(model.Some(count), 1<<10)
		case label == "Data Rx" && strings.HasSuffix(value, " KiB"):
			link.ReceivedBytes = model.Mul(model.Some(count), 1<<10)
		case linkErrors[label] != "":
			link.Errors = append(link.Errors, model.Counter{Name: linkErrors[label], Count: count})
		}
	}
}

// countLinks gives a GPU whose links are all down as many as it once had, or as
// the status lists for its siblings. Where nothing says, it has none: such is a card without a bridge.
func (g *gpu) countLinks(status string, listed []model.AcceleratorInfo) {
	if !g.linksDown {
		return
	}
	var siblings []*gpu
	for _, name := range listed {
		if name.Model == g.Model {
			siblings = append(siblings, &gpu{Accelerator: model.Accelerator{AcceleratorInfo: name}})
		}
	}
	applyLinkStatus(status, siblings)
	most := 0
	for _, sibling := range siblings {
		most = max(most, sibling.links)
	}
	links := make([]model.Link, cmp.Or(g.links, most))
	for i := range links {
		links[i] = model.Link{Number: i, State: model.LinkDown}
	}
	if len(links) > 0 {
		g.setNVLinks(links)
	}
}

// keepCounts leaves a link that is down the counters that it had, or the
// GPU's totals would fall, which reads as a reset and then as a burst.
func (g *gpu) keepCounts() {
	links := g.nvlinks()
	if g.counted == nil && len(links) > 0 {
		g.counted = map[int]model.LinkStats{}
	}
	withErrors := slices.ContainsFunc(links, func(l model.Link) bool { return len(l.Errors) > 0 })
	for i := range links {
		l := &links[i]
		last := g.counted[l.Number]
		last.SentBytes, last.ReceivedBytes = l.SentBytes.Or(last.SentBytes), l.ReceivedBytes.Or(last.ReceivedBytes)
		if len(l.Errors) > 0 {
			last.Errors = slices.Clone(l.Errors)
		}
		g.counted[l.Number] = last
		if l.State != model.LinkDown {
			continue
		}
		l.SentBytes, l.ReceivedBytes = last.SentBytes, last.ReceivedBytes
		if withErrors {
			l.Errors = slices.Clone(last.Errors)
		}
	}
}

// bitErrorRatio reads 3e-13. The driver writes 15e-255 for zero.
func bitErrorRatio(text string) model.Opt[float64] {
	mantissa, exponent, _ := strings.Cut(strings.TrimSpace(text), "e-")
	m, badMantissa := strconv.ParseUint(mantissa, 10, 4)
	e, badExponent := strconv.ParseUint(exponent, 10, 8)
	if badMantissa != nil || badExponent != nil {
		return model.Opt[float64]{}
	}
	return facts.BitErrorRatio(int64(m<<8 | e))
}
