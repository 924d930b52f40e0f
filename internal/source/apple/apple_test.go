package apple

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// Both are synthetic.
const (
	registry = `<?xml version="1.0" encoding="UTF-8"?><plist version="1.0"><array><dict>
<key>PerformanceStatistics</key><dict>
  <key>Device Utilization %</key><integer>46</integer>
  <key>In use system memory</key><integer>1073741824</integer>
  <key>In use system memory (driver)</key><integer>0</integer>
</dict>
<key>gpu-core-count</key><integer>19</integer>
<key>model</key><string>Apple M2 Pro</string>
</dict></array></plist>`
	window = `<?xml version="1.0" encoding="UTF-8"?><plist version="1.0"><dict>
<key>elapsed_ns</key><integer>250000000</integer>
<key>thermal_pressure</key><string>Heavy</string>
<key>processor</key><dict>
  <key>cpu_power</key><real>4000</real>
  <key>gpu_power</key><real>12500</real>
  <key>ane_energy</key><integer>500</integer>
  <key>combined_power</key><integer>18500</integer>
</dict>
<key>gpu</key><dict>
  <key>freq_hz</key><real>1236.5</real>
  <key>idle_ratio</key><real>0.25</real>
  <key>dvfm_states</key><array><dict><key>freq</key><integer>1398</integer></dict><dict><key>freq</key><integer>444</integer></dict></array>
</dict>
</dict></plist>` + "\n\x00"
)

func prints(out string) func([]string) (string, error) {
	return func([]string) (string, error) { return out, nil }
}

func mac() testkit.Programs {
	return testkit.Programs{"sysctl": prints("Apple M2 Pro\n"), ioreg: prints(registry), powermetrics: prints(window)}
}

func open(tb testing.TB, programs testkit.Programs) *Source {
	tb.Helper()
	m := testkit.Machine(tb.TempDir())
	m.OS, m.Commands = "darwin", programs
	return New(m, config.Default())
}

func read(t *testing.T, s *Source) (model.Accelerator, source.Report) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := s.Read(ctx)
	require.NoError(t, err)
	require.Len(t, report.Accelerators, 1)
	return report.Accelerators[0], report
}

func TestAsRoot(t *testing.T) {
	a, report := read(t, open(t, mac()))
	assert.Equal(t, model.Accelerator{
		AcceleratorInfo: model.AcceleratorInfo{
			Identity:     model.Identity{ID: "apple-m2-pro", Model: "Apple M2 Pro"},
			Vendor:       "apple",
			Kind:         model.GPU,
			Architecture: "m2",
			Backend:      "metal",
			Cores:        model.Some[int64](19),
		},
		Readings: model.Readings{
			Utilization:     model.Utilization{General: model.Some(0.75)},
			Memory:          model.DeviceMemory{Used: model.Some[int64](1 << 30), Shared: true},
			ThermalPressure: model.ThermalHeavy,
			Power: model.Power{Watts: model.Some(12.5), Rails: []model.Rail{
				{Name: "cpu", Watts: 4}, {Name: "gpu", Watts: 12.5}, {Name: "ane", Watts: 2}, {Name: "combined", Watts: 18.5},
			}},
			Clocks: model.Clocks{Graphics: model.Clock{Current: model.Some[int64](1236.5e6), Max: model.Some[int64](1398e6)}},
		},
	}, a)
	assert.Empty(t, report.Problems)
	assert.Empty(t, report.MissingPrivileges)
}

func TestCaptures(t *testing.T) {
	for name, want := range map[string]struct {
		cpu, gpu, idle float64
		hertz          int64
	}{
		"m1":   {44.0773, 15.3528, 0.983341, 714_836_000},
		"m1-2": {102.663, 19.0117, 0.940204, 715_009_000},
	} {
		programs := mac()
		programs[powermetrics] = prints(testkit.Capture(t, "pumas/powermetrics-output-"+name+".xml"))
		a, report := read(t, open(t, programs))
		assert.Empty(t, report.Problems)
		require.Len(t, a.Power.Rails, 4)
		for i, milliwatts := range []float64{want.cpu, want.gpu, 0, want.cpu + want.gpu} {
			assert.InDelta(t, milliwatts/1000, a.Power.Rails[i].Watts, 1e-6, a.Power.Rails[i].Name)
		}
		assert.Equal(t, model.Some(want.gpu/1000), a.Power.Watts)
		assert.Zero(t, a.Power.Joules)
		assert.Equal(t, model.Some(1-want.idle), a.Utilization.General)
		assert.Equal(t, model.Clock{Current: model.Some(want.hertz), Max: model.Some[int64](1278e6)}, a.Clocks.Graphics)
		assert.Equal(t, model.ThermalNominal, a.ThermalPressure)
	}
}

func TestWithoutRoot(t *testing.T) {
	programs, calls := mac(), 0
	programs[powermetrics] = func([]string) (string, error) {
		calls++
		return "", &command.ExitError{Code: 1, Printed: "powermetrics must be invoked as the superuser"}
	}
	s := open(t, programs)
	for range 3 {
		a, report := read(t, s)
		assert.Equal(t, model.Readings{
			Utilization: model.Utilization{General: model.Some(0.46)},
			Memory:      model.DeviceMemory{Used: model.Some[int64](1 << 30), Shared: true},
		}, a.Readings)
		assert.Len(t, report.MissingPrivileges, 1)
		assert.Empty(t, report.Problems)
	}
	assert.Equal(t, 1, calls)

	delete(programs, ioreg)
	_, err := s.Read(t.Context())
	assert.ErrorIs(t, err, command.ErrNotFound)
}

func TestOneProgramFails(t *testing.T) {
	for _, out := range []string{"", "busy", window[:200], "<plist><dict/></plist>", "<plist><array/></plist>"} {
		programs := mac()
		s := open(t, programs)
		programs[powermetrics] = prints(out)
		a, report := read(t, s)
		assert.Equal(t, powermetrics, report.Problems[0].Subject)
		assert.Equal(t, model.Some(0.46), a.Utilization.General)

		programs[powermetrics], programs[ioreg] = prints(window), prints(out)
		a, report = read(t, s)
		assert.Equal(t, ioreg, report.Problems[0].Subject)
		assert.Equal(t, model.Some(12.5), a.Power.Watts)
		assert.Zero(t, a.Memory.Used)
	}
}

func TestOneBadValueCostsNoOther(t *testing.T) {
	a, err := parseSample([]byte(strings.NewReplacer(
		"<real>12500</real>", "<string>?</string>", "0.25", "7", "1236.5", "nan", "Heavy", "Balmy",
	).Replace(window)))
	require.NoError(t, err)
	assert.Equal(t, model.Readings{
		Power:  model.Power{Rails: []model.Rail{{Name: "cpu", Watts: 4}, {Name: "ane", Watts: 2}, {Name: "combined", Watts: 18.5}}},
		Clocks: model.Clocks{Graphics: model.Clock{Max: model.Some[int64](1398e6)}},
	}, a.Readings)
}

func TestHungPowermetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		programs, release := mac(), make(chan struct{})
		programs[powermetrics] = func([]string) (string, error) { <-release; return window, nil }
		s := open(t, programs)
		a, report := read(t, s)
		assert.Equal(t, []source.Problem{{Subject: powermetrics, Cause: "no answer before the deadline"}}, report.Problems)
		assert.Equal(t, model.Some(0.46), a.Utilization.General)
		close(release)
		synctest.Wait()
		a, _ = read(t, s)
		assert.Equal(t, model.Some(0.75), a.Utilization.General)
	})
}

func TestChipFromTheRegistry(t *testing.T) {
	programs := mac()
	programs["sysctl"] = prints("VirtualApple @ 2.50GHz processor")
	a, _ := read(t, open(t, programs))
	assert.Equal(t, "apple-m2-pro", a.ID)
}

func TestAbsent(t *testing.T) {
	calls := 0
	intel := func([]string) (string, error) { calls++; return "Intel(R) Core(TM) i9", nil }
	m := testkit.Machine(t.TempDir())
	m.Commands = testkit.Programs{"sysctl": intel, ioreg: intel, powermetrics: intel}
	for want, system := range []string{"linux", "darwin"} {
		m.OS = system
		s := New(m, config.Default())
		for range 2 {
			_, err := s.Read(t.Context())
			require.ErrorIs(t, err, source.ErrAbsent)
		}
		assert.Equal(t, want, calls)
	}
}

func fuzz(f *testing.F, seed string, parse func([]byte) (model.Accelerator, error)) {
	f.Helper()
	f.Add([]byte(seed))
	f.Add([]byte(strings.NewReplacer("46", "-46", "0.25", "inf").Replace(seed)))
	f.Fuzz(func(t *testing.T, out []byte) {
		a, _ := parse(out)
		_, err := json.Marshal(a)
		require.NoError(t, err, "every number is finite")
		require.Equal(t, a.Utilization.General, a.Utilization.General.If(model.NotNegative).If(isRatio))
		require.Equal(t, a.Clocks.Graphics.Current, a.Clocks.Graphics.Current.If(model.NotNegative))
	})
}

func FuzzParseRegistry(f *testing.F) { fuzz(f, registry, parseRegistry) }

func FuzzParseSample(f *testing.F) { fuzz(f, window, parseSample) }

func BenchmarkRead(b *testing.B) {
	s := open(b, mac())
	for b.Loop() {
		_, err := s.Read(b.Context())
		require.NoError(b, err)
	}
}
