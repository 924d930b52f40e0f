package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

var pathDescriptions = []struct {
	class   model.PathClass
	style   style
	meaning string
}{
	{model.PathPIX, green, "one switch"},
	{model.PathPXB, green, "several switches"},
	{model.PathPHB, normal, "one host bridge"},
	{model.PathNode, normal, "one NUMA node"},
	{model.PathSys, faint, "across NUMA nodes"},
	{model.PathUnknown, faint, "not shown by this machine"},
}

func pathCell(class model.PathClass, mark string) cell {
	for _, w := range pathDescriptions {
		if w.class == class && class != model.PathUnknown {
			return styled(w.style, string(class)+mark)
		}
	}
	return styled(faint, "?"+mark)
}

// wiring adds the matrix of accelerators and ports, or where that would not
// fit, the nearest ports of each accelerator.
func (p *page) wiring(s *model.Snapshot, w topology.Wiring) {
	ports := s.DataPorts()
	if len(ports) == 0 || len(s.Accelerators) == 0 {
		return
	}
	shown := map[model.PathClass]bool{}
	var t table
	if len(ports)*gap < p.width {
		t = matrix(s, ports, w, shown)
	}
	legend := []cell{plain("* preferred")}
	if len(t.rows) == 0 || t.width() > p.width {
		clear(shown)
		t, legend = nearestTable(s, shown), nil
	}
	p.table(t)
	for _, words := range pathDescriptions {
		if shown[words.class] {
			legend = append(legend, join(" ", pathCell(words.class, ":"), styled(faint, words.meaning)))
		}
	}
	p.line(join(dot, legend...))
}

func matrix(s *model.Snapshot, ports []model.Port, w topology.Wiring, shown map[model.PathClass]bool) table {
	corner, columns := "PATH TO", namesOf(ports, portName)
	if prefix, suffix, numbers, ok := pattern(columns); ok && len(ports) > 4 {
		corner, columns = "TO "+prefix+"#"+suffix, namesOf(numbers, strconv.Itoa)
	}
	preferred := map[string]string{}
	for _, a := range s.Affinities {
		if a.Preferred {
			preferred[a.Device.ID] = a.Port
		}
	}
	t := table{header: slices.Concat([]string{corner}, columns, []string{"NUMA"})}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		row := []cell{plain(a.Name)}
		for _, port := range ports {
			class, mark := w.Class(a.PCI, port.PCI), ""
			if preferred[a.ID] == port.ID {
				mark = "*"
			}
			row, shown[class] = append(row, pathCell(class, mark)), true
		}
		t.add(append(row, plain(w.NUMANode(a.PCI).Text(strconv.Itoa)))...)
	}
	return t
}

func nearestTable(s *model.Snapshot, shown map[model.PathClass]bool) table {
	byDevice := map[string][]model.Affinity{}
	for _, a := range s.Affinities {
		byDevice[a.Device.ID] = append(byDevice[a.Device.ID], a)
	}
	name := func(a model.Affinity) string { return strings.TrimSuffix(a.Port, ":1") }
	t := table{header: []string{"WIRING", "PREFERS", "PATH", "NEAREST"}}
	for i := range s.Accelerators {
		nearest := byDevice[s.Accelerators[i].ID]
		for _, a := range nearest {
			if a.Preferred {
				shown[a.Path] = true
				t.add(plain(a.Device.Name), plain(name(a)), pathCell(a.Path, ""), plain(nameRange(namesOf(nearest, name))))
			}
		}
	}
	return t
}
