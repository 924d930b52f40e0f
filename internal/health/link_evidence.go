package health

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// judgedLinks yields the past and the usable count of each kind of link that can be judged now.
// Links that are off on purpose clear the finding.
func judgedLinks(f *finding, a *model.Accelerator) iter.Seq2[model.LinkHistory, int] {
	return func(yield func(model.LinkHistory, int) bool) {
		for _, past := range a.History.Links {
			reading, _ := a.UsableLinks(past.Kind)
			switch usable, known := reading.Get(); {
			// In a shared fabric, a GPU has links only while it is in an active partition of several.
			case offForMIG(a, past.Kind), reading.Is(0) && mayAwaitPartition(f.peers, a):
				f.clearIf(true)
			// Until Fabric Manager has configured a GPU, its links say nothing.
			case awaitsFabric(a):
				f.clearIf(false)
			case known && !yield(past, usable):
				return
			}
		}
	}
}

// offForMIG reports whether MIG mode has switched a GPU's links off.
func offForMIG(a *model.Accelerator, kind model.LinkKind) bool {
	usable, _ := a.UsableLinks(kind)
	return kind == model.NVLink && len(a.Partitions) > 0 && !usable.If(model.Positive).Known()
}

// missingLinks says whether an accelerator should have more links up, and gives the evidence.
func (f *family) missingLinks(a *model.Accelerator, past model.LinkHistory, usable int) (missing model.Opt[bool], against string) {
	s := f.siblingLinks(a, past.Kind)
	switched, most := f.switched(a, past, s), max(past.MostUsable, s.most)
	// A direct link goes down with its far end, which has a fault of its own or was taken away on purpose.
	// Two GPUs share several NVLinks, and one link of any other kind.
	away := s.silent + f.withdrawn
	switch {
	case !switched && away > 0 && (past.Kind == model.NVLink || usable+away >= most):
		return model.When(false, usable >= most || s.late == 0), ""
	case usable < past.MostUsable:
		return model.Some(true), fmt.Sprintf("it had %d", past.MostUsable)
	case usable < s.most && s.agree >= agreeingSiblings && f.wiredAlike(a, past, s):
		return model.Some(true), fmt.Sprintf("%d others that are wired alike have had %d", s.agree, s.most)
	case usable > 0:
		return model.Some(false), ""
	case past.Kind == model.NVLink && f.switches > 0 && len(f.members)+f.unread > 1:
		return model.Some(true), fmt.Sprintf("the node has %d NVSwitches", f.switches)
	case hasJoinedFabric(a) && s.linked > 0:
		return model.Some(true), "it has joined the fabric"
	// Bridges join cards in twos and fours. So an odd number of equally linked siblings is a mesh that this GPU has left.
	case s.linked >= agreeingSiblings && s.linked%2 == 1 && s.agree == s.linked && s.unknown+f.unread == 0:
		return model.Some(true), fmt.Sprintf("%d others of its model form a mesh", s.linked)
	}
	return model.Some(false), ""
}

// switched reports whether an accelerator's links lead to switches.
func (f *family) switched(a *model.Accelerator, past model.LinkHistory, s siblingLinks) bool {
	return past.Switched || s.switched || past.Kind == model.NVLink && (f.switches > 0 || a.Fabric != "")
}

// wiredAlike reports whether an accelerator should have as many links as its siblings. With direct NVLinks it
// need not: a card may lack a bridge, and a guest may have part of a mesh. SXM modules on bare metal are a whole mesh.
func (f *family) wiredAlike(a *model.Accelerator, past model.LinkHistory, s siblingLinks) bool {
	return past.Kind != model.NVLink || f.switched(a, past, s) || strings.Contains(a.Model, "SXM") && slotSeen(a.PCIe)
}

// siblingLinks sums up the links of one kind on the other accelerators of a model.
type siblingLinks struct {
	// best names the sibling that has had the most usable links, and agree counts those that have had as many.
	best        string
	most, agree int
	// complete is set when best has all of its links up, so the board leaves none unused.
	complete bool
	switched bool
	// silent counts the siblings that have had links, and give no count now. late counts those of them that we could not read.
	silent, late int
	// linked counts those that have had a link, and unknown those that never gave a count.
	linked, unknown int
}

func (f *family) siblingLinks(a *model.Accelerator, kind model.LinkKind) (s siblingLinks) {
	for _, sibling := range f.members {
		i := slices.IndexFunc(sibling.History.Links, func(past model.LinkHistory) bool { return past.Kind == kind })
		switch {
		case sibling == a:
		case i < 0:
			s.unknown++
		case sibling.History.Links[i].MostUsable > 0:
			s.add(sibling, sibling.History.Links[i])
		}
	}
	return s
}

func (s *siblingLinks) add(sibling *model.Accelerator, past model.LinkHistory) {
	usable, total := sibling.UsableLinks(past.Kind)
	s.linked++
	s.switched = s.switched || past.Switched
	if off := offForMIG(sibling, past.Kind); off || !usable.Known() {
		s.silent++
		if !off && !sibling.Status.Unreachable() {
			s.late++
		}
	}
	if past.MostUsable > s.most {
		s.most, s.agree, s.complete = past.MostUsable, 0, false
	}
	if past.MostUsable == s.most {
		s.agree++
		if !s.complete {
			s.best, s.complete = sibling.Name, total > 0 && usable.Is(total)
		}
	}
}
