package model

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnknownIsNotZero(t *testing.T) {
	var unknown Opt[int]
	assert.False(t, unknown.Known())
	assert.False(t, unknown.Is(0))
	assert.True(t, Some(0).Is(0))
	assert.False(t, Some(1).Is(0))
	assert.Equal(t, unknown, When(7, false), "all unknown readings are equal")
	assert.Equal(t, Some(0), Some(0).Or(Some(1)))
	assert.Equal(t, Some(1), unknown.Or(Some(1)))
	assert.Equal(t, Some(0), Some(0).If(NotNegative))
	assert.Zero(t, Some(0).If(Positive))
	assert.Zero(t, Some(-1).If(NotNegative))
	assert.Zero(t, unknown.If(NotNegative))
	assert.Zero(t, Div(unknown, 1000))
	assert.Equal(t, Some(1.5), Div(Some(1500), 1000))
}

func TestTimesNeverWraps(t *testing.T) {
	const most = math.MaxInt64 / 512
	assert.Equal(t, Some[int64](most*512), Mul(Some[int64](most), 512))
	assert.Zero(t, Mul(Some[int64](most+1), 512))
	assert.Zero(t, Mul(Some[int64](-1), 512))
	assert.Zero(t, Mul(Opt[int64]{}, 512))
	assert.Zero(t, Mul(Some[int64](1), -1))
	assert.Equal(t, Some[int64](0), Mul(Some[int64](1), 0))
}

func TestJSONKeepsZeroAndLeavesOutUnknown(t *testing.T) {
	type sizes struct {
		Used     Opt[int64] `json:"used_bytes,omitzero"`
		Reserved Opt[int64] `json:"reserved_bytes,omitzero"`
		Total    Opt[int64] `json:"total_bytes,omitzero"`
	}
	memory := sizes{Used: Some[int64](0), Total: Some[int64](math.MaxInt64)}
	data, err := json.Marshal(memory)
	require.NoError(t, err)
	assert.JSONEq(t, `{"used_bytes":0,"total_bytes":9223372036854775807}`, string(data))
	var back sizes
	require.NoError(t, json.Unmarshal(data, &back))
	assert.Equal(t, memory, back)

	data, err = json.Marshal(Opt[int]{})
	require.NoError(t, err)
	o := Some(1)
	require.NoError(t, json.Unmarshal(data, &o))
	assert.Zero(t, o)

	var half Opt[Capability]
	require.Error(t, json.Unmarshal([]byte(`{"major":9,"minor":"x"}`), &half))
	assert.Zero(t, half)
}
