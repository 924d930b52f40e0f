package ticket

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

func TestEachVendorIsGivenWhatItAsksFor(t *testing.T) {
	const bugReport, query = "sudo nvidia-bug-report.sh", "nvidia-smi -q"
	for name, c := range map[string]struct {
		vendor, model string
		switches      int
		records       []history.Record
		want          []string
	}{
		"NVIDIA":                {vendor: "nvidia", want: []string{bugReport, query}},
		"NVIDIA with switches":  {vendor: "nvidia", switches: 4, want: []string{bugReport, query, "sudo cat /var/log/fabricmanager.log"}},
		"known only by its Xid": {records: []history.Record{{Error: model.Xid}}, want: []string{bugReport, query}},
		"AMD":                   {vendor: "amd", want: []string{"sudo sh rocm_techsupport.sh"}},
		"a Gaudi":               {vendor: "intel", model: "HL-225", want: []string{"hl-smi -q"}},
		"an Intel GPU":          {vendor: "intel", model: "Arc A770"},
	} {
		d := Device{Hardware: history.Hardware{Vendor: c.vendor}, Records: c.records}
		d.Class, d.Model = model.ClassAccelerator, c.model
		var s model.Snapshot
		s.Switches = make([]model.Switch, c.switches)
		var commands []string
		for _, a := range attachments([]Device{d}, &s) {
			commands = append(commands, a.Command)
		}
		assert.Equal(t, append(c.want, "sudo journalctl -k -b all", "sudo ipmitool sel elist"), commands, name)
	}
}
