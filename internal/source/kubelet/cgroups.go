package kubelet

import (
	"regexp"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
)

// podLogs has a directory namespace_name_uid for each pod (BuildPodLogsDirectory in the kubelet).
// Only their names are read.
const podLogs = "/var/log/pods"

var podUID = regexp.MustCompile(`^[0-9a-f-]{1,64}$`)

// podCgroup finds a pod in each QoS class, under the systemd driver and under cgroupfs.
func podCgroup(root hostfs.FS, uid string) (hostfs.FS, bool) {
	if !podUID.MatchString(uid) {
		return root, false
	}
	slice := "-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice"
	for _, name := range []string{
		"kubepods.slice/kubepods" + slice,
		"kubepods.slice/kubepods-burstable.slice/kubepods-burstable" + slice,
		"kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort" + slice,
		"kubepods/pod" + uid, "kubepods/burstable/pod" + uid, "kubepods/besteffort/pod" + uid,
	} {
		if dir := root.Sub(cgroup.Root).Sub(name); dir.Exists("cgroup.events") {
			return dir, true
		}
	}
	return root, false
}

// findGroups returns the cgroups of the pods that have claims, and whose uid is known. It gives each claim that uid.
func (s *Source) findGroups(claims []model.Claim) []cgroup.Group {
	if len(claims) == 0 {
		return nil
	}
	logged := s.loggedUIDs()
	var groups []cgroup.Group
	uids := map[model.Workload]string{}
	for i := range claims {
		claim := &claims[i]
		pod := claim.Workload.Job()
		uid, seen := uids[pod]
		if !seen {
			var dir hostfs.FS
			uid, dir = s.findCgroup(claim.Owner.PodUID, logged[pod])
			if uid != "" {
				groups = append(groups, cgroup.Group{Workload: pod, Dir: dir})
			}
		}
		uids[pod], claim.InPod = uid, uid
	}
	return groups
}

// loggedUIDs returns the uids that have a log directory, by pod. Neither a namespace nor a name can have an underscore.
func (s *Source) loggedUIDs() map[model.Workload][]string {
	names, _ := s.root.List(podLogs) // it is not always mounted, and is root's
	uids := map[model.Workload][]string{}
	for _, name := range names {
		if parts := strings.Split(name, "_"); len(parts) == 3 {
			pod := model.Workload{Namespace: parts[0], Pod: parts[1]}
			uids[pod] = append(uids[pod], parts[2])
		}
	}
	return uids
}

// findCgroup returns the uid whose cgroup it is, or none.
func (s *Source) findCgroup(known string, logged []string) (uid string, dir hostfs.FS) {
	if dir, found := podCgroup(s.root, known); found {
		return known, dir
	}
	// An earlier pod of the same name may have left its logs.
	for _, candidate := range logged {
		if group, found := podCgroup(s.root, candidate); found && !cgroup.Populated(group).Is(false) {
			if uid != "" {
				return "", s.root
			}
			uid, dir = candidate, group
		}
	}
	return uid, dir
}
