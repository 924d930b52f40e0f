package diag

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/text"
)

func FuzzProgramOutput(f *testing.F) {
	f.Add([]byte("a  |\tb\r\n\x1b[31mFAILED\x1b[0m\n"), uint8(0))
	f.Add([]byte("é\xff\u202e \n"), uint8(255))
	f.Add([]byte("a\x00b"), uint8(0))
	f.Fuzz(func(t *testing.T, part []byte, repeats uint8) {
		written := bytes.Repeat(part[:min(len(part), 200)], 1+int(repeats))
		var whole, inPieces tail
		_, _ = whole.Write(written)
		for piece := range slices.Chunk(written, 999) {
			_, _ = inPieces.Write(piece)
		}
		evidence := whole.String()
		assert.Equal(t, evidence, inPieces.String())
		assert.LessOrEqual(t, len(evidence), len("...")+maxOutput)
		assert.True(t, utf8.ValidString(evidence))
		assert.Equal(t, text.Inert(evidence), evidence)
		assert.False(t, strings.ContainsAny(evidence, "\x00\t\r\n"), "%q", evidence)
	})
}
