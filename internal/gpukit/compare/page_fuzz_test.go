package compare

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzParsePage(f *testing.F) {
	f.Add("# TYPE a counter\na{gpu=\"0\"} 1 5\na{gpu=\"1\"} 2\n# HELP b c\n{\"b.c\",d=\"\\n\"} NaN\n")
	f.Fuzz(func(t *testing.T, text string) {
		page, err := ParsePage(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, name := range page.Names() {
			points := page.Select(name)
			require.NotEmpty(t, points)
			assert.Contains(t, page.Select(name, "gpu", points[0].Label("gpu")), points[0])
		}
	})
}
