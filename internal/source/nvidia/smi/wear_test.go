package smi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func TestWearAndSettingsOfARealH100(t *testing.T) {
	gpu, yes, no := replay(t, h100, "idle"), model.Some(true), model.Some(false)
	none := model.LifetimeErrors{Corrected: count(0), Uncorrected: count(0)}
	assert.Equal(t, model.Wear{DRAM: none, SRAM: none, SRAMThreshold: no, Unrepairable: no}, gpu.Wear)
	assert.Equal(t, model.Settings{ECC: yes, PendingECC: yes, Persistence: yes, DefaultPowerLimit: model.Some(700.0)}, gpu.Settings)
	assert.Zero(t, gpu.Rack, "it prints zeros for its cluster and clique")
}
