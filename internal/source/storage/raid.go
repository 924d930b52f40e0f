package storage

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

var arrayName = regexp.MustCompile(`^md(\d+|_[\w.-]+)$`)

func (s *sysfs) readArrays(ctx context.Context, report *source.Report) {
	for _, r := range inflight.Each(ctx, &s.gate, s.arrays, func(name string) (model.Array, error) {
		return readArray(s.root.Sub("/sys/block").Sub(name).Sub("md"), name)
	}) {
		array := r.Value
		if r.Err != nil {
			// The kernel holds an array's lock during long operations, which is no fault.
			array.Identity, array.Status = model.Identity{ID: r.Key, Name: r.Key}, model.StatusLate
			report.Problem(r.Key, r.Err)
		}
		if array.ID != "" {
			report.Arrays = append(report.Arrays, array)
		}
	}
}

// readArray reads the files of Linux's Documentation/admin-guide/md.rst. An array that is not running has no id.
func readArray(dir hostfs.FS, name string) (a model.Array, err error) {
	state, err := dir.ReadText("array_state")
	if err != nil && dir.Exists(".") {
		return a, err
	}
	// The container of a firmware RAID is inactive too.
	a.Level = dir.Text("level")
	if a.Level == "" || slices.Contains([]string{"", "clear", "inactive"}, state) {
		return model.Array{}, nil
	}
	a.Identity = model.Identity{ID: name, Name: name, Model: a.Level}
	a.Broken, a.SyncAction = state == "broken", dir.Text("sync_action")
	// During a reshape it is "new (old)".
	slots, _, _ := strings.Cut(dir.Text("raid_disks"), " ")
	a.Slots = parseNumber(slots).If(model.Positive)
	a.Missing = model.Some[int64](0)
	if a.Redundant() {
		a.Missing = dir.Int("degraded").If(model.NotNegative)
	}
	for _, entry := range dir.Match(".", "dev-*") {
		addMember(&a, dir.Sub(entry), strings.TrimPrefix(entry, "dev-"))
	}
	return a, nil
}

func addMember(a *model.Array, dir hostfs.FS, name string) {
	flags := strings.Split(dir.Text("state"), ",")
	faulty, inSync := slices.Contains(flags, "faulty"), slices.Contains(flags, "in_sync")
	// The kernel notices that a member is gone only when it next uses it.
	_, err := dir.Resolve("block")
	gone := errors.Is(err, fs.ErrNotExist) && dir.LinkName("block") != ""
	if faulty || gone {
		a.Faulty = append(a.Faulty, name)
	}
	if gone && inSync && !faulty {
		a.Missing = add(a.Missing, model.Some[int64](1))
	}
	if inSync || !a.Redundant() {
		a.Members = append(a.Members, model.WholeDisk(name))
	}
}
