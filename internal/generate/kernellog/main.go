// Command kernellog writes docs/kernel-log.md from the table of signatures.
package main

//go:generate go run .

import (
	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/signature"
)

func main() {
	lines := generate.Table{{"A line such as", "Does", "Printed by"}}
	for _, s := range signature.All() {
		does := "Raises "
		if s.Ends {
			does = "Ends "
		}
		if s.AlsoEnds != "" {
			does += generate.Code(s.AlsoEnds) + " and "
		}
		lines.Add(generate.Code(s.Example), does+generate.Code(s.Fault), s.Source)
	}
	generate.Page("docs/kernel-log.md", "The kernel log", "internal/signature",
		"Besides NVIDIA's [Xids](xid.md), these lines raise or end [faults and advisories](faults.md). "+
			"[Health](health.md) says how the log is read. The examples are made up.",
		lines.String())
}
