package query

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const getFields = "nvmlDeviceGetFieldValues"

// values holds the fields that a batch gave.
type values map[fieldKey]int64

type fieldKey struct{ id, scope uint32 }

func (v values) at(id uint32, scope int) model.Opt[int64] {
	n, ok := v[fieldKey{id, uint32(scope)}]
	return model.When(n, ok)
}

func (v values) of(id uint32) model.Opt[int64] { return v.at(id, 0) }

func (v values) flag(id uint32) model.Opt[bool] {
	return model.Map(v.of(id), func(n int64) bool { return n != 0 })
}

// lacksField reports whether a reading has to come from somewhere else.
func (g *gpu) lacksField(id uint32, scope int) bool { return g.refusedScopes[id]>>scope&1 == 1 }

// fields reads each id in each of the first scopes, in one call. If that gives
// nothing, each id gets a call of its own, since one field can spoil a whole
// batch (https://github.com/NVIDIA/DCGM/issues/265).
func (g *gpu) fields(scopes int, ids ...uint32) values {
	batch := g.fieldBatch(scopes, ids)
	if len(batch) == 0 {
		return nil
	}
	raw, made := g.try(query{function: getFields}, 0, batch)
	if !made {
		return nil
	}
	got := make(values, len(batch))
	if batch[0].ID != batch[len(batch)-1].ID && g.isSpoiled(raw) {
		for _, id := range ids {
			maps.Copy(got, g.fields(scopes, id))
		}
		return got
	}
	if raw.Return != success {
		// NVML promises success only if it has a value for one of the entries.
		for _, f := range batch {
			g.checkField(f, libcall.Answer{Return: raw.Return, Text: raw.Text})
		}
		return nil
	}
	for _, f := range raw.Fields {
		if n, ok := decode(f).Get(); g.checkField(f, libcall.Answer{Return: f.Return}) && ok && int(f.Scope) < scopes {
			got[fieldKey{f.ID, f.Scope}] = n
		}
	}
	return got
}

func (g *gpu) fieldBatch(scopes int, ids []uint32) []libcall.Field {
	batch := g.outcome.batch[:0]
	for _, id := range ids {
		refused := g.refusedScopes[id]
		for scope := range uint32(scopes) {
			if refused>>scope&1 == 0 {
				batch = append(batch, libcall.Field{ID: id, Scope: scope})
			}
		}
	}
	g.outcome.batch = batch
	return batch
}

// isSpoiled is false on a GPU whose other calls fail too, where more calls would only take time.
func (g *gpu) isSpoiled(raw libcall.Answer) bool {
	spoiled := func(code int) bool {
		return isRefusal(code) && code != functionNotFound || code == unknownError && g.outcome.problem == ""
	}
	if raw.Return != success {
		return spoiled(raw.Return)
	}
	return !slices.ContainsFunc(raw.Fields, func(f libcall.Field) bool { return !spoiled(f.Return) })
}

func (g *gpu) checkField(f libcall.Field, raw libcall.Answer) bool {
	if isRefusal(raw.Return) {
		g.refusedScopes[f.ID] |= 1 << f.Scope
		if !isDenial(raw.Return) {
			return false
		}
	}
	// The argument keeps the denial of one field from stopping whole batches.
	known := len(g.outcome.failed)
	ok := raw.Return == success || g.check(query{function: getFields, arg: 1}, raw)
	if failed := g.outcome.failed; len(failed) > known {
		failed[known] = model.FailedRead{Name: fmt.Sprintf("field %d/%d", f.ID, f.Scope), Area: areaOfField(f.ID)}
	}
	return ok
}

// decode reads only as many bytes as the type has. No field that we ask for can be negative.
func decode(f libcall.Field) model.Opt[int64] {
	switch f.Type {
	case typeUnsignedShort:
		return model.When(int64(uint16(f.Bits)), uint16(f.Bits) != math.MaxUint16)
	case typeUnsignedInt:
		return model.When(int64(uint32(f.Bits)), uint32(f.Bits) != math.MaxUint32)
	case typeSignedInt:
		return model.Some(int64(int32(f.Bits))).If(model.NotNegative)
	case typeUnsignedLong, typeUnsigned64, typeSigned64:
		return model.Some(int64(f.Bits)).If(model.NotNegative)
	case typeDouble:
		v := math.Float64frombits(f.Bits)
		return model.When(int64(v), v >= 0 && v < math.MaxInt64)
	}
	return model.Opt[int64]{}
}
