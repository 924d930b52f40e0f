package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWholeDisk(t *testing.T) {
	for block, disk := range map[string]string{
		"sda": "sda", "sdaa12": "sdaa", "xvdb1": "xvdb", "nvme10n1": "nvme10n1", "nvme1n2p3": "nvme1n2", "nvme1c4n2": "nvme1n2",
		"md0": "md0", "md0p1": "md0", "loop0": "loop0", "dm-3": "dm-3", "0000:1a:00.0": "0000:1a:00.0",
	} {
		assert.Equal(t, disk, WholeDisk(block))
	}
}
