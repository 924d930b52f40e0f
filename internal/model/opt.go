package model

import "encoding/json"

// Opt is a reading that may be unknown. Its zero value is unknown, so a
// missing reading cannot be mistaken for zero.
type Opt[T comparable] struct {
	value T
	known bool
}

// Some returns a known reading.
func Some[T comparable](v T) Opt[T] { return Opt[T]{value: v, known: true} }

// When returns v if known is true, and an unknown reading otherwise.
func When[T comparable](v T, known bool) Opt[T] {
	if !known {
		return Opt[T]{}
	}
	return Some(v)
}

// Get returns the value and whether it is known.
func (o Opt[T]) Get() (T, bool) { return o.value, o.known }

// Known reports whether there is a value.
func (o Opt[T]) Known() bool { return o.known }

// Is reports whether the value is known and equal to v.
func (o Opt[T]) Is(v T) bool { return o.known && o.value == v }

// Or returns o if it is known, and other otherwise.
func (o Opt[T]) Or(other Opt[T]) Opt[T] {
	if o.known {
		return o
	}
	return other
}

// OrZero is for a reading that is known, or for which zero decides nothing.
func (o Opt[T]) OrZero() T { return o.value }

// Text formats the value. It is empty for a reading that is unknown.
func (o Opt[T]) Text(format func(T) string) string { return Map(o, format).value }

// If returns o if keep accepts its value, and an unknown reading otherwise.
func (o Opt[T]) If(keep func(T) bool) Opt[T] { return When(o.value, o.known && keep(o.value)) }

// MarshalJSON writes the value, or null.
func (o Opt[T]) MarshalJSON() ([]byte, error) {
	if !o.known {
		return []byte("null"), nil
	}
	return json.Marshal(o.value)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Opt[T]) UnmarshalJSON(data []byte) error {
	*o = Opt[T]{}
	if string(data) == "null" {
		return nil
	}
	var value T
	err := json.Unmarshal(data, &value)
	*o = When(value, err == nil)
	return err
}

// Map converts a reading that is known.
func Map[T, U comparable](o Opt[T], convert func(T) U) Opt[U] {
	if !o.known {
		return Opt[U]{}
	}
	return Some(convert(o.value))
}

// Number is a type that readings are counted in.
type Number interface {
	~int | ~int32 | ~int64 | ~uint16 | ~uint32 | ~uint64 | ~float64
}

// Div divides a reading, to reach its base unit: Div(milliwatts, 1000).
func Div[T Number](o Opt[T], divisor float64) Opt[float64] {
	return Map(o, func(v T) float64 { return float64(v) / divisor })
}

// Mul multiplies a count, to reach its base unit: Mul(sectors, 512).
// A negative count or factor, or a product that does not fit, is unknown.
func Mul(o Opt[int64], factor int64) Opt[int64] {
	const largest = 1<<63 - 1
	return When(o.value*factor, o.known && o.value >= 0 && factor >= 0 && o.value <= largest/max(factor, 1))
}

// Positive is a filter for [Opt.If], for files that write 0 for "unknown".
func Positive[T Number](v T) bool { return v > 0 }

// NotNegative is a filter for [Opt.If], for files that write -1 for "unknown".
func NotNegative[T Number](v T) bool { return v >= 0 }
