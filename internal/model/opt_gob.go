package model

import (
	"encoding/binary"
	"errors"
	"math"
)

// GobEncode lets a reading cross to another process. The common numbers skip
// JSON, which would cost more than reading them from the device.
func (o Opt[T]) GobEncode() ([]byte, error) {
	if !o.known {
		return nil, nil
	}
	switch v := any(o.value).(type) {
	case int64:
		return binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(v)), nil
	case float64:
		return binary.LittleEndian.AppendUint64(make([]byte, 0, 8), math.Float64bits(v)), nil
	}
	return o.MarshalJSON()
}

// GobDecode reads what GobEncode wrote.
func (o *Opt[T]) GobDecode(data []byte) error {
	*o = Opt[T]{}
	if len(data) == 0 {
		return nil
	}
	var word [8]byte
	copy(word[:], data)
	switch v := any(&o.value).(type) {
	case *int64:
		*v = int64(binary.LittleEndian.Uint64(word[:]))
	case *float64:
		*v = math.Float64frombits(binary.LittleEndian.Uint64(word[:]))
	default:
		return o.UnmarshalJSON(data)
	}
	o.known = len(data) == len(word)
	if !o.known {
		*o = Opt[T]{}
		return errors.New("a number takes eight bytes")
	}
	return nil
}
