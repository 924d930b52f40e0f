package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"NVIDIA H100":                    "NVIDIA H100",
		" padded ":                       "padded",
		"\x1b[31mred\x1b[0m":             "red",
		"\x1b]0;title\aname":             "name",
		"two\nlines\tand\x00nul\x7f":     "two lines andnul",
		"bad \xff\xfe byte":              "bad \uFFFD byte",
		"Größe \u202eevil":               "Größe evil",
		"csi\u009b zero\u200bwidth":      "csi zerowidth",
		strings.Repeat("é", MaxLength):   strings.Repeat("é", MaxLength/2),
		strings.Repeat("a", MaxLength+1): strings.Repeat("a", MaxLength),
	} {
		assert.Equal(t, want, Clean(in))
	}
}

func TestInertKeepsAFilesLayout(t *testing.T) {
	assert.Equal(t, " a\x00b\tc\r\nred é\n", Inert(" a\x00b\tc\r\n\x1b[31mred\u202e \u009bé\a\n"))
}

func TestEscapeJSONChangesNoValue(t *testing.T) {
	const document = "{\n \"a\": \"é\x7f\u009b\u202e\U000e0041\"}"
	escaped := string(EscapeJSON([]byte(document)))
	assert.Contains(t, escaped, `"é\u007f\u009b\u202e\udb40\udc41"`)
	assert.JSONEq(t, document, escaped)
}

func FuzzClean(f *testing.F) {
	f.Add("\x1b[1mH100\x9b\xff\n")
	f.Fuzz(func(t *testing.T, in string) {
		out := Clean(in)
		assert.True(t, utf8.ValidString(out))
		assert.False(t, strings.ContainsFunc(out, unicode.IsControl))
		assert.LessOrEqual(t, len(out), MaxLength)
		assert.Equal(t, out, Clean(out))
	})
}
