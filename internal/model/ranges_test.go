package model_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// eachNumber gives each empty list below v one element, and visits each optional number.
func eachNumber(v reflect.Value, path string, visit func(path string, number reflect.Value)) {
	switch {
	case v.Type() == reflect.TypeFor[model.Opt[int64]](), v.Type() == reflect.TypeFor[model.Opt[float64]]():
		visit(path, v)
	case v.Kind() == reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		eachNumber(v.Index(0), path, visit)
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				eachNumber(value, path+"."+field.Name, visit)
			}
		}
	}
}

func TestEveryNumberOfAnAcceleratorHasARange(t *testing.T) {
	var s model.Snapshot
	s.Accelerators = make([]model.Accelerator, 1)
	readings := reflect.ValueOf(&s.Accelerators[0].Readings).Elem()
	eachNumber(readings, "", func(_ string, number reflect.Value) {
		if n, isInt := reflect.TypeAssert[*model.Opt[int64]](number.Addr()); isInt {
			*n = model.Some[int64](-1000)
		} else {
			number.Set(reflect.ValueOf(model.Some(-1000.0)))
		}
	})
	s.DropOutOfRange()

	// The sources of these parse no negative number.
	const exempt = `^\.(PCIe\.(\w*Generation|\w*Width|Corrected|Uncorrected)|(Repairs|Settings|Wear|Holders|Raw)\..*|.*\.BitErrorRatio)$`
	eachNumber(readings, "", func(path string, number reflect.Value) {
		if !number.IsZero() {
			assert.Regexp(t, exempt, path, "it has no range")
		}
	})
	assert.Contains(t, s.Diagnostics, model.Diagnostic{Kind: model.DiagnosticOutOfRange, Field: "utilization", Text: "-1000 is outside 0 to 1"})
}
