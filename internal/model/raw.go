package model

// RawQuery asks a vendor's library for a value that the model has no field for.
// Only the drop-in for dcgm-exporter asks, for the fields in its counters file.
type RawQuery struct {
	// Function is a getter, which may take Arg. Without one, Field is an id for NVML's field API.
	Function string
	Arg      int
	Field    uint32
}

// RawAnswer holds the first out-value of a query that succeeded, in the library's own unit.
type RawAnswer struct {
	Query RawQuery
	Value Opt[int64]
	Text  string
}
