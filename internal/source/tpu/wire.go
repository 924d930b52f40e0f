package tpu

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// The field numbers in tpu-info's proto/tpu_metric_service.proto.
const (
	tpuMetricRows  = 3
	rowAttribute   = 1
	rowGauge       = 3
	attributeValue = 2
	valueInteger   = 3
	gaugeDouble    = 1
	gaugeInteger   = 2
)

// maxValue bounds a value, so that sums are exact and fit an integer.
const maxValue = 1 << 52

// gauges holds one metric's values by device id. A row without a valid value is
// kept as unknown, since ids are matched to devices by their order.
type gauges map[int64]model.Opt[float64]

// parseGauges reads a TPUMetric message.
func parseGauges(message []byte) (gauges, error) {
	var d decoder
	values := gauges{}
	d.each(message, tpuMetricRows, protowire.BytesType, func(field []byte) {
		row, _ := protowire.ConsumeBytes(field)
		id, ok := d.integer(d.message(d.message(row, rowAttribute), attributeValue), valueInteger).If(model.NotNegative).Get()
		if !ok {
			return
		}
		gauge := d.message(row, rowGauge)
		value := d.double(gauge, gaugeDouble).Or(model.Div(d.integer(gauge, gaugeInteger), 1))
		values[id] = value.If(func(v float64) bool { return v >= 0 && v <= maxValue })
		if len(values) > source.MaxDevices {
			d.err = fmt.Errorf("more than the limit of %d devices", source.MaxDevices)
		}
	})
	if d.err != nil {
		return nil, d.err
	}
	return values, nil
}

// decoder picks fields out of protobuf messages, and stops at the first error.
type decoder struct{ err error }

// each visits the encoded value of every field with a number and type.
func (d *decoder) each(message []byte, number protowire.Number, wireType protowire.Type, visit func(field []byte)) {
	for len(message) > 0 && d.err == nil {
		gotNumber, gotType, size := protowire.ConsumeField(message)
		if size < 0 {
			d.err = fmt.Errorf("bad message: %w", protowire.ParseError(size))
			return
		}
		if gotNumber == number && gotType == wireType {
			_, _, tagSize := protowire.ConsumeTag(message)
			visit(message[tagSize:size])
		}
		message = message[size:]
	}
}

func (d *decoder) message(parent []byte, number protowire.Number) (child []byte) {
	d.each(parent, number, protowire.BytesType, func(field []byte) { child, _ = protowire.ConsumeBytes(field) })
	return child
}

func (d *decoder) integer(message []byte, number protowire.Number) (value model.Opt[int64]) {
	d.each(message, number, protowire.VarintType, func(field []byte) {
		n, _ := protowire.ConsumeVarint(field)
		value = model.Some(int64(n))
	})
	return value
}

func (d *decoder) double(message []byte, number protowire.Number) (value model.Opt[float64]) {
	d.each(message, number, protowire.Fixed64Type, func(field []byte) {
		bits, _ := protowire.ConsumeFixed64(field)
		value = model.Some(math.Float64frombits(bits))
	})
	return value
}
