package filesystem

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const gpuDirectStats = "/proc/driver/nvidia-fs/stats"

// parseGPUDirect reads the errors, which alone are counted by default (nvfs_stats_show in gds-nvidia-fs, src/nvfs-stat.c).
func parseGPUDirect(text string) (g model.GPUDirectStorage) {
	for line := range strings.Lines(text) {
		name, counts, _ := strings.Cut(line, ":")
		for field := range strings.FieldsSeq(counts) {
			switch count, isErrors := strings.CutPrefix(field, "err="); {
			case isErrors && strings.TrimSpace(name) == "Reads":
				g.ReadErrors = hostfs.ParseCount(count)
			case isErrors && strings.TrimSpace(name) == "Writes":
				g.WriteErrors = hostfs.ParseCount(count)
			}
		}
	}
	return g
}
