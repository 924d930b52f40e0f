// Package compat tests that what was released keeps working: the commands' JSON,
// the metrics, the events and version 1 captures. Its tests start from a machine
// and use only the command's entry point and the receiver's factory.
//
// Under testdata:
//
//   - golden holds today's output. After an intended change, run
//     "go test ./internal/compat -update" and review the difference.
//   - released lists the JSON fields, metrics and events of release c1aa28c. Each
//     must appear in a golden file, so an update cannot drop one. Never edit these.
//   - captures holds what that release recorded of simulated machines. Never
//     record them again.
package compat
