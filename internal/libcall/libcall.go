// Package libcall describes calls into a vendor's C library as plain data. The
// code that parses the answers then needs no cgo, and a capture can keep them.
package libcall

// NoDevice is the Call.Device of a call that concerns the library as a whole.
const NoDevice = -1

// Library answers calls, from the real library or from a capture.
type Library interface {
	Call(Call) Answer
}

// Call is a C function and its arguments.
type Call struct {
	Function string
	Device   int // the library's index
	// Partition is 0 for the device itself, and otherwise the partition's slot plus one.
	Partition int
	// Arg selects what is asked for, such as a sensor or a link.
	Arg uint64
	// Cursor differs from one scrape to the next: a time, or which buffer to fill.
	Cursor uint64
	// Fields are the entries of a batch, by ID and Scope. The library may overwrite them.
	Fields []Field
}

// Answer is a function's return code and its out-values, unconverted.
type Answer struct {
	Return int
	// Values are in the order of the C parameters or struct members. A list of structs is flattened.
	Values []uint64
	// Text is the library's error message if Return is not 0, and otherwise a string out-value.
	Text   string
	Fields []Field
}

// Field is one entry of a batch.
type Field struct {
	ID, Scope uint32
	Return    int
	Type      uint32
	Bits      uint64 // the value's bytes, in little-endian order
}

// Exchange is a call that was made, and its answer.
type Exchange struct {
	Call   Call
	Answer Answer
}
