package cli_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

func TestHealthGivesWhatAClaimNeedsAndACaptureHidesIt(t *testing.T) {
	for _, via := range []config.Via{config.ViaNVML, config.ViaSMI} {
		t.Run(string(via), func(t *testing.T) {
			m := fleet.Board("", "", "NVIDIA B200", testkit.PhysicalSlot, 2, fleet.InRack, func(i int, g *fakenvml.GPU) {
				g.Remapped.Failed, g.Lifetime.DRAM.Uncorrected = i == 0, 9
				g.Processes = []fakenvml.Process{{PID: 4242}}
			}).Through(via)
			m.Files += "-- proc/self/ns/pid -> pid:[4026531836] --\n-- proc/2/comm --\nkthreadd\n-- proc/4242/comm --\nsecret-model\n" +
				"-- proc/4242/status --\nName:\tsecret-model\nState:\tS (sleeping)\nUid:\t424242\n" +
				"-- sys/module/nvidia/taint --\nOE\n-- proc/sys/kernel/osrelease --\n6.8.0-secret\n" +
				testkit.Cards(testkit.Card{Address: "0000:83:00.0", Slot: testkit.NoSlot, NVSwitch: true})
			settings := file(t, "hwaccel:\n  "+strings.ReplaceAll(m.Create(t).Settings(), "\n", "\n  "))

			r := run(t, "health", "--config", settings)
			assert.Equal(t, 1, r.code)
			assert.Contains(t, r.stdout, `
  serial   1650000000000
  rack     chassis 1820000000001, slot 214, tray 204, cluster 00000000-0000-0000-0000-0000000000c1, clique 32766
  lifetime 20 corrected DRAM errors, 9 uncorrected DRAM errors, 0 corrected SRAM errors, 0 uncorrected SRAM errors
`)
			assert.Contains(t, r.stdout, "fabric_manager_down")
			for _, command := range []string{"health", "show"} {
				assert.Regexp(t, `(?s)"serial_number": "1650000000000",\s+"rack": \{.*"slot": 214,\s+"tray": 204,.*"clique": 32766.*"lifetime_errors"`,
					run(t, command, "--json", "--config", settings).stdout)
			}

			name := filepath.Join(t.TempDir(), "capture")
			require.Equal(t, 0, run(t, "capture", name, "--config", settings).code)
			assert.NotRegexp(t, `1650000000000|1820000000001|0000000000c1|\b(214|204|32766)\b|secret|424242`, unzipped(t, name))
			replayed := run(t, "health", "--replay", name).stdout
			assert.Contains(t, replayed, "serial   masked")
			assert.Contains(t, replayed, "9 uncorrected DRAM errors")
			assert.Contains(t, replayed, "fabric_manager_down")
		})
	}
}

func unzipped(t *testing.T, name string) string {
	t.Helper()
	f, err := os.Open(name)
	require.NoError(t, err)
	defer f.Close()
	r, err := gzip.NewReader(f)
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	return string(data)
}
