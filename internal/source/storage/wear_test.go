package storage

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzWear(f *testing.F) {
	f.Add([]byte{0, 0x43, 1, 100, 10, 3})
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, log []byte) {
		spare, _ := parseWear(log).Spare.Get()
		assert.LessOrEqual(t, spare, 1.0)
	})
}
