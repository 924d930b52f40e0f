package model

// Area is a group of an accelerator's readings. No reading of one area is made from a read of another.
type Area int

// The areas.
const (
	AreaOther Area = iota
	AreaMemory
	AreaHeat
	AreaLinks
	// AreaUnknown is that of a read which may feed any.
	AreaUnknown
)

// FailedRead is a call or a file that failed, and may have cost an accelerator a reading.
type FailedRead struct {
	Name string
	Area Area
}
