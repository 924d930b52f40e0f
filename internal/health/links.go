package health

import (
	"fmt"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func (e *evaluation) links(a *model.Accelerator, past model.LinkHistory, f *family) {
	reading, _ := a.UsableLinks(past.Kind)
	usable, known := reading.Get()
	switch {
	case offForMIG(a, past.Kind):
		e.check(model.FaultLinksDown, model.Some(false), "")
		return
	// Until the fabric manager has configured a GPU, its links say nothing.
	case !known, a.Fabric == model.FabricNotStarted, a.Fabric == model.FabricInProgress:
		return
	}
	missing, against := f.missingLinks(a, past, usable)
	e.check(model.FaultLinksDown, missing, "%d %s links are up, and %s", usable, past.Kind, against)
}

// offForMIG reports whether MIG mode has switched a GPU's links off.
func offForMIG(a *model.Accelerator, kind model.LinkKind) bool {
	usable, _ := a.UsableLinks(kind)
	return kind == model.NVLink && len(a.Partitions) > 0 && !usable.If(model.Positive).Known()
}

// missingLinks says whether an accelerator should have more links up, and how we know.
func (f *family) missingLinks(a *model.Accelerator, past model.LinkHistory, usable int) (missing model.Opt[bool], against string) {
	s := f.siblingLinks(a, past.Kind)
	beside := past.Kind == model.NVLink && f.switches > 0
	// Only direct NVLinks differ among siblings: cards are bridged or not, and a guest may have a part of a mesh.
	wiredAlike := past.Kind != model.NVLink || beside || past.Switched || s.switched || a.Fabric != ""
	switch {
	case !wiredAlike && (s.silent || f.withdrawn > 0):
		// A direct link goes down with its far end, which may have been taken away on purpose.
		return model.When(false, usable >= max(past.MostUsable, s.most) || !s.silent), ""
	case usable < past.MostUsable:
		return model.Some(true), fmt.Sprintf("it had %d", past.MostUsable)
	case wiredAlike && usable < s.most:
		return model.Some(true), fmt.Sprintf("%s, which is wired alike, has had %d", s.best, s.most)
	case usable == 0 && beside && len(f.members)+f.unread > 1:
		return model.Some(true), fmt.Sprintf("the node has %d NVSwitches", f.switches)
	case usable > 0 && usable < s.most && s.complete:
		return model.Some(true), fmt.Sprintf("%s has all of its %d up", s.best, s.most)
	// Bridges join cards in twos and fours, so an odd number with links is a mesh that lacks this one.
	case usable == 0 && s.linked >= 3 && s.linked%2 == 1 && s.unknown+f.unread == 0:
		return model.Some(true), fmt.Sprintf("%d others of its model form a mesh", s.linked)
	}
	return model.Some(false), ""
}

// siblingLinks sums up the links of one kind on the other accelerators of a model.
type siblingLinks struct {
	// best names the one that has had the most usable links.
	best string
	most int
	// complete is set when best has all of its links up, so the board leaves none unused.
	complete bool
	switched bool
	// silent is set when one that has had links gives no count now.
	silent bool
	// linked counts those that have had a link, and unknown those that never gave a count.
	linked, unknown int
}

func (f *family) siblingLinks(a *model.Accelerator, kind model.LinkKind) (s siblingLinks) {
	for _, sibling := range f.members {
		i := slices.IndexFunc(sibling.History.Links, func(past model.LinkHistory) bool { return past.Kind == kind })
		if sibling == a {
			continue
		}
		if i < 0 {
			s.unknown++
			continue
		}
		past := sibling.History.Links[i]
		if past.MostUsable == 0 {
			continue
		}
		usable, total := sibling.UsableLinks(kind)
		s.linked++
		s.switched = s.switched || past.Switched
		s.silent = s.silent || !usable.Known() || offForMIG(sibling, kind)
		complete := total > 0 && usable.Is(total)
		if past.MostUsable > s.most || past.MostUsable == s.most && complete && !s.complete {
			s.best, s.most, s.complete = sibling.Name, past.MostUsable, complete
		}
	}
	return s
}
