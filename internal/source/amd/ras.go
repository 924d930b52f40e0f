package amd

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// errorFile holds the error counts of one block.
type errorFile struct{ name, block string }

var errorTypes = map[string]string{"ce": model.Corrected, "ue": model.Uncorrected, "de": model.Deferred}

var errNoCounts = errors.New("the driver gives no counts")

func (g *gpu) readRAS(s *sample) {
	dir := g.Dir.Sub("ras")
	if len(g.errorFiles) == 0 {
		g.errorFiles = errorFiles(dir.Match(".", "*"))
	}
	for _, file := range g.errorFiles {
		text, err := dir.ReadText(file.name)
		counts := parseErrorCounts(file.block, text)
		if err == nil && len(counts) == 0 {
			err = errNoCounts
		}
		// Older drivers give a guest a file also for a block whose counts the host does not share, and
		// every read of it fails (amdgpu_virt_req_ras_err_count, amdgpu_ras_sysfs_read).
		withheld := g.isVF() && errors.Is(err, syscall.EINVAL)
		if err != nil && !withheld {
			s.addProblem(dir.Path()+"/"+file.name, err)
			s.HealthIncomplete = s.HealthIncomplete || !unsupported(err)
		}
		s.Errors = append(s.Errors, counts...)
	}

	const badPages = "gpu_vram_bad_pages"
	var repair model.MemoryRepair
	text, err := dir.ReadText(badPages)
	if err == nil {
		repair, err = parseBadPages(text)
	}
	switch {
	case err == nil:
		s.Repairs = []model.MemoryRepair{repair}
	case !errors.Is(err, fs.ErrNotExist):
		s.addProblem(dir.Path()+"/"+badPages, err)
	}
}

// errorFiles picks one file for each block: aca_umc (amdgpu/amdgpu_aca.c) duplicates umc_err_count.
func errorFiles(names []string) []errorFile {
	var files []errorFile
	for _, name := range names {
		block, ok := strings.CutSuffix(name, "_err_count")
		if !ok {
			block, ok = strings.CutPrefix(name, "aca_")
			ok = ok && !slices.Contains(names, block+"_err_count")
		}
		if block == "umc" {
			block = model.SourceMemory
		}
		if ok {
			files = append(files, errorFile{name, block})
		}
	}
	return files
}

// parseErrorCounts reads lines of "ue: 0".
func parseErrorCounts(block, text string) []model.ErrorCount {
	var counts []model.ErrorCount
	for line := range strings.Lines(text) {
		label, number, _ := strings.Cut(line, ":")
		n, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
		kind, known := errorTypes[label]
		repeated := slices.ContainsFunc(counts, func(c model.ErrorCount) bool { return c.Type == kind })
		if known && !repeated && err == nil && n >= 0 {
			counts = append(counts, model.ErrorCount{Source: block, Type: kind, Count: n})
		}
	}
	return counts
}

// parseBadPages reads lines of "page : size : flag". The flag is R for retired, P for
// pending or F for failed (amdgpu/amdgpu_ras.c). Pages are counted as uncorrected errors.
func parseBadPages(text string) (model.MemoryRepair, error) {
	var pages int64
	var pending, failed bool
	for line := range strings.Lines(text) {
		pages++
		parts := strings.Split(strings.TrimSpace(line), " : ")
		if len(parts) != 3 || !slices.Contains([]string{"R", "P", "F"}, parts[2]) {
			return model.MemoryRepair{}, fmt.Errorf("line %d is not a page, a size and a flag", pages)
		}
		pending, failed = pending || parts[2] == "P", failed || parts[2] == "F"
	}
	return model.MemoryRepair{
		Method: model.PageRetirement, Uncorrected: model.Some(pages), Pending: model.Some(pending), Failed: model.Some(failed),
		WhenFreed: true, // Linux, amdgpu_vram_mgr_del
	}, nil
}
