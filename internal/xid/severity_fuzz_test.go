package xid_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// A user chooses the name of a process.
func FuzzSeverityIgnoresProcessName(f *testing.F) {
	f.Add([]byte("a, fatal"))
	f.Add([]byte("\xff\\x00, nonfatal"))
	f.Fuzz(func(t *testing.T, name []byte) {
		start := "pid=7, name="
		for _, b := range name[:min(len(name), 15)] {
			if b < ' ' || b > '~' || b == '\\' {
				start += fmt.Sprintf(`\x%02x`, b)
			} else {
				start += string(b)
			}
		}
		assert.Equal(t, xid.Unstated, xid.SeverityOf(start+", Ch 00000008, intr 00000000"), start)
		assert.Equal(t, xid.Fatal, xid.SeverityOf(start+", NVLink: fatal error detected on link 3"), start)
	})
}
