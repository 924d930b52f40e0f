package health

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// tenfold is the [Rule.Margin] of a fault whose levels are [decades].
const tenfold = 1

// decades is the level of a figure that varies by orders of magnitude.
func decades[N int64 | float64](n N) float64 {
	return math.Log10(max(float64(n), math.SmallestNonzeroFloat64))
}

// measure notes a symptom, if it is present. Symptoms are kept only if the fault is raised.
// For a Sustained rule, name is that of the condition whose level this is.
func (f *finding) measure(present bool, name string, level float64) {
	if present {
		f.symptoms = append(f.symptoms, model.Symptom{Name: name, Level: level})
	}
}

// measureTrends makes one symptom of each trend that shows the fault.
func (f *finding) measureTrends() {
	measured := f.symptoms
	f.symptoms = nil
	for i := range f.history.Trends {
		t := &f.history.Trends[i]
		if t.Evidence == "" || t.Reason != f.rule.Reason {
			continue
		}
		if j := slices.IndexFunc(measured, func(s model.Symptom) bool { return s.Name == t.Name }); j >= 0 {
			t.Level = measured[j].Level
		}
		f.measure(true, strings.TrimSpace(t.Name+" "+t.Subject), t.Level)
	}
}

// worseSymptoms names those of a fault's symptoms that its silence has not accepted.
func worseSymptoms(s *model.Silence, f *model.ActiveFault) (names []string) {
	rule := ruleOf(f.Reason)
	for _, symptom := range f.Symptoms {
		accepted := func(a model.Symptom) bool { return a.Name == symptom.Name && symptom.Level <= a.Level+rule.Margin }
		if s.Seen && !slices.ContainsFunc(s.Accepted, accepted) {
			names = append(names, symptom.Name)
		}
	}
	return names
}

// unmetFields returns a symptom for each field that a requirement fails on. A count that falls further is worse.
func unmetFields(a model.Assessment) (symptoms []model.Symptom) {
	for _, f := range a.Fields {
		if f.Outcome == model.Unsatisfied {
			count, _ := strconv.Atoi(f.Observed) // what is no count has no level
			symptoms = append(symptoms, model.Symptom{Name: f.Field, Level: -float64(count)})
		}
	}
	return symptoms
}
