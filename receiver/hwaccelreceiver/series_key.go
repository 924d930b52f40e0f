package hwaccelreceiver

import (
	"encoding/binary"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// seriesKey is a metric's name and a point's attributes, each text after its length.
// It takes a third of a pcommon.Map's memory, and the garbage collector need not scan it.
// Our points have only strings, integers and booleans, in the same order each time.
type seriesKey []byte

func (k seriesKey) appendText(text string) seriesKey {
	return append(binary.AppendUvarint(k, uint64(len(text))), text...)
}

func (k seriesKey) cutText() (text string, rest seriesKey) {
	length, start := binary.Uvarint(k)
	return string(k[start:][:length]), k[start:][length:]
}

// reset reuses k's memory for the key of another series.
func (k seriesKey) reset(metric string, attributes pcommon.Map) seriesKey {
	k = k[:0].appendText(metric)
	for name, value := range attributes.All() {
		k = append(k, byte(value.Type())).appendText(name).appendText(value.AsString())
	}
	return k
}

func (k seriesKey) metric() string {
	name, _ := k.cutText()
	return name
}

func (k seriesKey) copyAttributesTo(attributes pcommon.Map) {
	for _, k = k.cutText(); len(k) > 0; {
		var name, value string
		kind := pcommon.ValueType(k[0])
		name, k = k[1:].cutText()
		value, k = k.cutText()
		switch kind {
		case pcommon.ValueTypeInt:
			number, _ := strconv.ParseInt(value, 10, 64) // reset wrote it
			attributes.PutInt(name, number)
		case pcommon.ValueTypeBool:
			attributes.PutBool(name, value == "true")
		default:
			attributes.PutStr(name, value)
		}
	}
}
