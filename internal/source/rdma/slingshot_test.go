package rdma

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func FuzzSlingshotFiles(f *testing.F) {
	for _, seed := range []string{"BS_200G", "ck400G", "no-link", "12@1800000000.000000001", "-1@0", "99999999999999999999G"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		assert.Equal(t, parseTelemetry(text), parseTelemetry(text).If(model.NotNegative))
		assert.Equal(t, parseCassiniSpeed(text), parseCassiniSpeed(text).If(model.Positive))
	})
}
