package health

import (
	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
)

func above0(reading model.Opt[int64]) bool { return reading.OrZero() > 0 }

func below[T model.Number](value, limit model.Opt[T]) model.Opt[bool] {
	return requirement.FallsShort(value, limit)
}

func not(flag model.Opt[bool]) model.Opt[bool] { return model.When(!flag.OrZero(), flag.Known()) }

// and returns flag && also. It is unknown whenever flag is.
func and(flag model.Opt[bool], also bool) model.Opt[bool] {
	return model.When(flag.OrZero() && also, flag.Known())
}

func count[D any](devices []D, matches func(D) bool) (n int) {
	for _, d := range devices {
		if matches(d) {
			n++
		}
	}
	return n
}

// commonest returns the version that most devices have. Of two that are equally common, it takes the newer.
func commonest[D any](own string, devices []D, versionOf func(D) string) (usual string, votes int) {
	counts := map[string]int{}
	for _, d := range devices {
		counts[versionOf(d)]++
	}
	delete(counts, "")
	usual = own
	for version, n := range counts {
		if n > counts[usual] || n == counts[usual] && natural.Less(usual, version) {
			usual = version
		}
	}
	return usual, counts[usual]
}
