package enforce_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/enforce"
)

func FuzzParseLimit(f *testing.F) {
	f.Add("4", uint16(10))
	f.Add("10%", uint16(5))
	f.Fuzz(func(t *testing.T, text string, nodes uint16) {
		limit, err := enforce.ParseLimit(text)
		if err != nil {
			return
		}
		assert.Equal(t, text == "100%", limit.IsOff())
		assert.Positive(t, limit.Of(int(nodes)))
		if number, ok := limit.Number(); ok {
			assert.Equal(t, text, strconv.Itoa(number))
		} else {
			assert.LessOrEqual(t, limit.Of(int(nodes)), max(int(nodes), 1))
		}
	})
}
