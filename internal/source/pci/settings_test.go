package pci

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzConfigSpace(f *testing.F) {
	extended := func(rest ...byte) []byte { return append(make([]byte, firstExtended), rest...) }
	f.Add(make([]byte, unprivilegedConfig))
	f.Add(extended(0x0d, 0, 1, 0, 0x7f, 0, 0x1d, 0))
	f.Add(extended(0x01, 0, 1, 0x10)) // it names itself as the next
	f.Add(bytes.Repeat([]byte{0xff}, configSize))
	f.Fuzz(func(t *testing.T, config []byte) {
		redirects, denied := parseACS(bytes.NewReader(config))
		maskedRedirects, maskedDenied := parseACS(bytes.NewReader(MaskConfig(config)))
		assert.Equal(t, redirects, maskedRedirects)
		assert.Equal(t, denied, maskedDenied)
	})
}
