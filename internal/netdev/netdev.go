// Package netdev asks the drivers of this process's network interfaces for their counters.
package netdev

import "errors"

// ErrOtherNamespace marks an interface that this process's network namespace lacks.
var ErrOtherNamespace = errors.New("it is in another network namespace")

// Stats holds an interface's counters, under the names that `ethtool -S` prints.
type Stats map[string]uint64

// Reader returns the counters of the interface that has a name and a PCI address.
type Reader func(name, address string) (Stats, error)
