package smi

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzBitErrorRatio(f *testing.F) {
	for _, seed := range []string{"15e-255", "3e-13", "9e-0", "16e-1", "N/A"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ratio, _ := bitErrorRatio(text).Get()
		assert.True(t, ratio >= 0 && ratio < 1, ratio)
	})
}
