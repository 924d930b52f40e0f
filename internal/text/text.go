// Package text makes strings from drivers, files and users safe to show and to send.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// MaxLength is the most bytes that Clean keeps.
const MaxLength = 1024

// Clean removes escape sequences and control characters, repairs invalid UTF-8,
// and turns line breaks and tabs into spaces.
func Clean(s string) string {
	if isPlain(s) {
		return s
	}
	s = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r == 0:
			return -1
		}
		return r
	}, Inert(s))
	if len(s) > MaxLength {
		s = strings.ToValidUTF8(s[:MaxLength], "")
	}
	return strings.TrimSpace(s)
}

// Inert removes escape sequences and control characters from the contents of a file.
// Unlike Clean, it keeps the length, white space and NULs.
func Inert(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == 0, r == '\t', r == '\n', r == '\r', !isControl(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return -1
	}, ansi.Strip(strings.ToValidUTF8(s, string(utf8.RuneError))))
}

// EscapeJSON writes the control characters that package json leaves as they
// are, such as U+009B and U+202E, as \u escapes. The document's values do not change.
func EscapeJSON(document []byte) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r < ' ' || !isControl(r) { // below a space, it is the document's own white space
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// isControl reports whether a terminal may act on r, or hide it: C0 and C1
// controls, and format characters such as bidi overrides and zero-width spaces.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}

func isPlain(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return len(s) <= MaxLength && s == strings.TrimSpace(s)
}
