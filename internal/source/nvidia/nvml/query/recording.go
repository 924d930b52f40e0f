package query

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
)

// Recording is the [libcall.Library] that answers from a capture. A call or a
// field that the capture lacks is not supported.
type Recording struct {
	answers map[recordedCall]libcall.Exchange
	fields  map[recordedField]libcall.Field
}

type recordedCall struct {
	function          string
	device, partition int
	arg               uint64
	// A batch that failed as a whole is known by its size and its first field.
	fields int
	first  uint32
}

type recordedField struct {
	recordedCall
	fieldKey
}

func keyOf(call libcall.Call) recordedCall {
	return recordedCall{function: call.Function, device: call.Device, partition: call.Partition, arg: call.Arg}
}

func batchKeyOf(call libcall.Call) recordedCall {
	key := keyOf(call)
	key.fields = len(call.Fields)
	if key.fields > 0 {
		key.first = call.Fields[0].ID
	}
	return key
}

// NewRecording indexes the calls of one scrape. The last answer to each counts.
func NewRecording(exchanges []libcall.Exchange) *Recording {
	r := &Recording{answers: map[recordedCall]libcall.Exchange{}, fields: map[recordedField]libcall.Field{}}
	for _, e := range exchanges {
		r.answers[batchKeyOf(e.Call)] = e
		for _, f := range e.Answer.Fields {
			r.fields[recordedField{keyOf(e.Call), fieldKey{f.ID, f.Scope}}] = f
		}
	}
	return r
}

// Call implements [libcall.Library]. A batch is put together field by field, so
// it may differ from the one that was recorded.
func (r *Recording) Call(call libcall.Call) libcall.Answer {
	recorded, ok := r.answers[batchKeyOf(call)]
	switch {
	case ok && (len(call.Fields) == 0 || recorded.Answer.Return != success):
		return recorded.Answer
	case len(call.Fields) == 0:
		return libcall.Answer{Return: notSupported}
	}
	fields := slices.Clone(call.Fields)
	for i, f := range fields {
		fields[i], ok = r.fields[recordedField{keyOf(call), fieldKey{f.ID, f.Scope}}]
		if !ok {
			fields[i] = libcall.Field{ID: f.ID, Scope: f.Scope, Return: notSupported}
		}
	}
	return libcall.Answer{Fields: fields}
}
