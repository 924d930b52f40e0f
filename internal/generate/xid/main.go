// Command xid writes docs/xid.md from the catalog of codes.
package main

//go:generate go run .

import (
	"fmt"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

func main() {
	generate.Page("docs/xid.md", "Xid and SXid codes", "internal/xid",
		"NVIDIA's driver announces an error on a GPU as an Xid, and one on an NVSwitch as an SXid. "+
			"[Health](health.md) says what blame and latching mean. "+
			"The table is model-labelled, and [Verification](verification.md#accelerators) names the sources of the codes.",
		"## Xid", table(model.Xid),
		"## SXid", table(model.SXid))
}

func table(kind model.DriverErrorKind) string {
	t := generate.Table{{"Code", "Meaning", "Blame", "Latches", "Action"}}
	for _, group := range xid.All() {
		if group.Kind == kind {
			// Every code is spelled out, so that a search of the page finds it.
			codes := strings.ReplaceAll(strings.Trim(fmt.Sprint(group.Codes), "[]"), " ", ", ")
			t.Add(codes, group.Meaning, string(group.Blame), latches(group), group.Action)
		}
	}
	return t.String()
}

func latches(group xid.Group) string {
	var cells []string
	for _, code := range group.Codes {
		switch latch := xid.LatchOf(group.Kind, code); {
		case latch.Fault == "":
		case latch.IfFatal:
			return fmt.Sprintf("`%s`, if the line says fatal", latch.Fault)
		case len(group.Codes) > 1:
			cells = append(cells, fmt.Sprintf("%d: `%s`", code, latch.Fault))
		default:
			return fmt.Sprintf("`%s`", latch.Fault)
		}
	}
	return strings.Join(cells, ", ")
}
