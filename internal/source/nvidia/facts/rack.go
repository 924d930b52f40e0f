package facts

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Identifier is empty for the zeros that stand for "no serial number" or "no cluster".
func Identifier(text string) string {
	text = strings.TrimSpace(text)
	if strings.Trim(text, "0-") == "" {
		return ""
	}
	return text
}

// Rack leaves out the zeros that a GPU gives for its slot, tray and clique when it is in no rack.
func Rack(r model.Rack) model.Rack {
	r.Serial = Identifier(r.Serial)
	if r.Serial == "" {
		r.Slot, r.Tray = model.Opt[int64]{}, model.Opt[int64]{}
	}
	r.Cluster = Identifier(r.Cluster)
	if r.Cluster == "" {
		r.Clique = model.Opt[int64]{}
	}
	return r
}
