// Package schema holds the JSON of the commands, of captures and of our own files.
//
// These types are frozen: a field may be added, but never renamed, removed or
// given another meaning. The model is free to change, since a field takes its
// value from the model's field of the same name, or from the one in its model tag.
//
// The comment at the end of a field's line is its description in the JSON Schema, which
// make generate writes. A number's ends with its unit.
package schema

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Encode fills a value of this package from its counterpart.
func Encode[S, M any](from *M) (to S) {
	convert(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from).Elem(), encoding)
	return to
}

// Decode is the reverse of [Encode].
func Decode[M, S any](from *S) (to M) {
	convert(reflect.ValueOf(from).Elem(), reflect.ValueOf(&to).Elem(), decoding)
	return to
}

type direction bool

const (
	encoding direction = true
	decoding direction = false
)

// convert copies between a schema value and a model value. It panics where their
// types do not fit, which a test rules out for every type.
func convert(frozen, free reflect.Value, d direction) {
	to, from := frozen, free
	if d == decoding {
		to, from = free, frozen
	}
	switch {
	case to.Type() == from.Type():
		to.Set(from)
	case frozen.Type() == reflect.TypeFor[*capability]():
		convertCapability(frozen.Addr().Interface().(**capability), free.Addr().Interface().(*model.Opt[model.Capability]), d)
	case frozen.Kind() == reflect.Struct:
		convertFields(frozen, free, d)
	case frozen.Kind() == reflect.Slice:
		if from.Len() > 0 {
			to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		}
		for i := range from.Len() {
			convert(frozen.Index(i), free.Index(i), d)
		}
	default:
		to.Set(from.Convert(to.Type()))
	}
}

func convertFields(frozen, free reflect.Value, d direction) {
	for _, pair := range pairsOf(frozen.Type(), free.Type()) {
		convert(frozen.FieldByIndex(pair.frozen), free.FieldByIndex(pair.free), d)
	}
}

// fieldPair holds the indices of a field and of its counterpart.
type fieldPair struct{ frozen, free []int }

// knownPairs keeps the results of pairsOf, since finding fields by name costs more than all else in a write.
var knownPairs sync.Map

func pairsOf(frozen, free reflect.Type) (pairs []fieldPair) {
	key := [2]reflect.Type{frozen, free}
	if known, found := knownPairs.Load(key); found {
		return known.([]fieldPair)
	}
	for field := range frozen.Fields() {
		name, tagged := field.Tag.Lookup("model")
		switch {
		case name == "-":
			continue
		case field.Anonymous:
			for _, inner := range pairsOf(field.Type, free) {
				pairs = append(pairs, fieldPair{slices.Concat(field.Index, inner.frozen), inner.free})
			}
			continue
		case !tagged:
			name = field.Name
		}
		counterpart, found := free.FieldByName(name)
		if !found {
			panic(fmt.Sprintf("%s has no field %s", free, name))
		}
		pairs = append(pairs, fieldPair{field.Index, counterpart.Index})
	}
	knownPairs.Store(key, pairs)
	return pairs
}

func convertCapability(frozen **capability, free *model.Opt[model.Capability], d direction) {
	if value, known := free.Get(); known && d == encoding {
		*frozen = new(capability(value))
	}
	if *frozen != nil && d == decoding {
		*free = model.Some(model.Capability(**frozen))
	}
}
