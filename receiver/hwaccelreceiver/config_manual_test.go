package hwaccelreceiver

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestManualListsEveryKey(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "\n## Keys\n")
	table, _, _ = strings.Cut(table, "\n## ")

	var listed []string
	for _, cell := range regexp.MustCompile("(?m)^\\| `([^|]*)` \\|").FindAllStringSubmatch(table, -1) {
		block, _, _ := strings.Cut(cell[1], ".")
		for key := range strings.SplitSeq(cell[1], "`, `") {
			if strings.HasPrefix(key, ".") {
				key = block + key
			}
			listed = append(listed, key)
		}
	}
	assert.ElementsMatch(t, configKeys(reflect.TypeFor[Config](), ""), listed)
}

// configKeys leaves the single metrics, events and attributes to documentation.md.
func configKeys(settings reflect.Type, prefix string) (keys []string) {
	for field := range settings.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("mapstructure"), ",")
		switch {
		case option == "squash":
			keys = append(keys, configKeys(field.Type, prefix)...)
		case name == "" || name == "-":
		case field.Type.Kind() == reflect.Struct && !strings.HasSuffix(field.Type.PkgPath(), "/metadata"):
			keys = append(keys, configKeys(field.Type, prefix+name+".")...)
		default:
			keys = append(keys, prefix+name)
		}
	}
	return keys
}
