package prometheusexporter

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

var (
	hostileText = []string{
		"", " ", "a", `"`, `\`, `\n`, "\n", "\r", "\t", "\x00", "}", "{", ",", "=", "#", ";", `"} 1` + "\nforged 1", "é", "日本", "\u2028", "\ufeff", "😀", "\x1b[2J",
		strings.Repeat("x", 300),
	}
	attributeKeys = []string{"hw.id", "hw.name", "k8s.pod.label.app.kubernetes.io/name", "UUID", "9lives", "_own", "a__b", "a:b", "größe", "le", "a.b", "x y"}
	// unservableKeys have no valid name, or may get that of another label.
	unservableKeys = []string{"a_b", "job", "instance", "__name__", "", "..."}
	units          = []string{"", "1", "By", "By/s", "W", "Cel", "{error}", "s", "J", "Hz", "%"}
	values         = []float64{0, math.Copysign(0, -1), 1, -1, 0.1, 1e21, 1 << 53, 5e-324, math.MaxFloat64, math.NaN(), math.Inf(1), math.Inf(-1)}
)

type generator struct{ *rand.Rand }

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func (g generator) text() string {
	return pick(g, hostileText) + pick(g, hostileText) + pick(g, hostileText)
}

func (g generator) fill(attributes pcommon.Map) {
	for range g.IntN(5) {
		switch key := pick(g, attributeKeys); g.IntN(30) {
		case 0:
			attributes.PutStr(key, g.text()+"\xc3")
		case 1, 2:
			attributes.PutStr(pick(g, unservableKeys), g.text())
		case 3:
			attributes.PutInt(key, g.Int64())
		case 4:
			attributes.PutBool(key, true)
		case 5:
			attributes.PutEmptySlice(key).AppendEmpty().SetStr(g.text())
		default:
			attributes.PutStr(key, g.text())
		}
	}
}

func (g generator) scrape() pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	node := metrics.ResourceMetrics().AppendEmpty()
	g.fill(node.Resource().Attributes())
	for _, key := range []string{serviceName, serviceNamespace, serviceInstance} {
		if g.IntN(5) > 0 {
			node.Resource().Attributes().PutStr(key, g.text())
		}
	}
	all := node.ScopeMetrics().AppendEmpty().Metrics()
	for i := range g.IntN(8) {
		metric := all.AppendEmpty()
		metric.SetName(fmt.Sprintf(pick(g, []string{"hw.m%d", "DCGM_FI_%d_TOTAL", "hw.m%d.total", "%d-é", "a__%d:b"}), i))
		metric.SetUnit(pick(g, units))
		metric.SetDescription(g.text())
		points := metric.SetEmptyGauge().DataPoints()
		if g.IntN(2) == 0 {
			sum := metric.SetEmptySum()
			sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			sum.SetIsMonotonic(g.IntN(2) == 0)
			points = sum.DataPoints()
		}
		g.addPoints(points)
	}
	return metrics
}

// addPoints may repeat a point's attributes. Markers come first, as the receiver puts them.
func (g generator) addPoints(points pmetric.NumberDataPointSlice) {
	markers, at := g.IntN(2), pcommon.Timestamp(1.7e18+g.Int64N(1e17))
	for i := range g.IntN(6) {
		point := points.AppendEmpty()
		point.SetTimestamp(at)
		point.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(i < markers))
		g.fill(point.Attributes())
		if point.SetDoubleValue(pick(g, values)); g.IntN(2) == 0 {
			point.SetIntValue(g.Int64() >> g.IntN(64))
		}
	}
}

// sortedLines leaves out the order of a page, which means nothing.
func sortedLines(page string) []string { return slices.Sorted(strings.Lines(page)) }

func TestSeriesEqualContribs(t *testing.T) {
	lines := 0
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 1))}
			settings := pick(g, []string{"{}", "send_timestamps: true", "translation_strategy: UnderscoreEscapingWithoutSuffixes"})
			ours, theirs, metrics := start(t, latest, settings), start(t, settings), g.scrape()
			ours.scraped("a", metrics)
			theirs.scraped("a", metrics)
			page := ours.page()
			require.Equal(t, sortedLines(theirs.page()), sortedLines(page))
			ours.scraped("a", metrics)
			require.Equal(t, page, ours.page(), "the first scrape was packed, and this one is not")
			parser := expfmt.NewTextParser(model.LegacyValidation)
			_, err := parser.TextToMetricFamilies(strings.NewReader(page))
			require.NoError(t, err)
			lines += strings.Count(page, "\n")
		})
	}
	require.Greater(t, lines, 2000)
}
