package facts

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Identifier is empty for the zeros that stand for "no serial number" or "no cluster".
func Identifier(text string) string {
	if text = strings.TrimSpace(text); strings.Trim(text, "0-") == "" {
		return ""
	}
	return text
}

// Rack leaves out the zeros that a GPU gives for its slot, tray and clique when it is in no rack.
func Rack(r model.Rack) model.Rack {
	if r.Serial = Identifier(r.Serial); r.Serial == "" {
		r.Slot, r.Tray = model.Opt[int64]{}, model.Opt[int64]{}
	}
	if r.Cluster = Identifier(r.Cluster); r.Cluster == "" {
		r.Clique = model.Opt[int64]{}
	}
	return r
}
