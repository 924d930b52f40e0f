//go:build !linux

package netdev

// Read is the [Reader] of this machine, which has none of Linux's interfaces.
func Read(_, _ string) (Stats, error) { return nil, ErrOtherNamespace }
