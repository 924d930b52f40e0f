package filesystem

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzFstab(f *testing.F) {
	f.Add("# scratch\nnas:/a /mnt/a\\040b/ nfs ro,noauto 0 0\nLABEL=x /data\n")
	f.Fuzz(func(t *testing.T, text string) {
		points := parseFstab(text)
		assert.Equal(t, points, parseFstab(strings.ReplaceAll(text, "\n", " \r\n")))
		assert.Empty(t, parseFstab("#"+strings.ReplaceAll(text, "\n", "\n#")))
		points["/last"] = true
		assert.Equal(t, points, parseFstab(text+"\n/dev/sdb /last xfs defaults"))
	})
}
