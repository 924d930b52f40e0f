package hwaccelreceiver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

func TestSeriesKeyKeepsEveryAttribute(t *testing.T) {
	want, got := pcommon.NewMap(), pcommon.NewMap()
	want.PutStr("empty", "")
	want.PutStr("long", strings.Repeat("\x00é", 200))
	want.PutStr("text", "true")
	want.PutInt("number", -1<<63)
	want.PutBool("yes", true)
	want.PutBool("no", false)
	key := seriesKey("of another series").reset("hw.power", want)
	key.copyAttributesTo(got)
	assert.Equal(t, "hw.power", key.metric())
	assert.Equal(t, want.AsRaw(), got.AsRaw())
}
