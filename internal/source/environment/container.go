package environment

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	docker     = "docker"
	podman     = "podman"
	containerd = "containerd"
	crio       = "cri-o"

	// The token beside this file is never opened.
	namespaceFile = "/secrets/kubernetes.io/serviceaccount/namespace"
)

var (
	// A container's cgroup ends in its id. Podman and systemd may add a level below
	// it. Supervisors (crio-conmon-ID) do not match, and of nested ids the last wins.
	cgroupPattern = regexp.MustCompile(`^.*[/:](docker[/:-]|libpod[:-]|crio[:-]|cri-containerd[:-]|nerdctl[:-])([0-9a-f]{64})(?:\.scope)?(?:/container|/init\.scope)?$|/([0-9a-f]{64})$`)
	cgroupRuntime = map[string]string{"docker": docker, "libpod": podman, "crio": crio, "cri-containerd": containerd, "nerdctl": containerd}

	dockerFile  = regexp.MustCompile(`/containers/([0-9a-f]{64})/hostname$`)
	storageFile = regexp.MustCompile(`-containers/([0-9a-f]{64})/userdata/`) // Podman and CRI-O
)

// sandbox is the container and the pod that a root belongs to.
type sandbox struct {
	container      model.Container
	namespace, pod string
}

func readSandbox(m source.Machine) sandbox {
	// This process's environment variables apply only if the root is its own.
	variable := func(key string) string {
		if !m.IsProcessRoot {
			return ""
		}
		value, _ := m.Getenv(key)
		return value
	}
	namespace := cmp.Or(firstWord(m.FS.Text("/var/run"+namespaceFile)), firstWord(m.FS.Text("/run"+namespaceFile)))
	inPod := cmp.Or(namespace, variable("KUBERNETES_SERVICE_HOST"), variable("K8S_POD_NAME")) != ""
	hasDockerEnv, hasContainerEnv := m.FS.Exists("/.dockerenv"), m.FS.Exists("/run/.containerenv")
	if !inPod && !hasDockerEnv && !hasContainerEnv {
		return sandbox{}
	}

	var found sandbox
	mounts := parseMounts(m.FS.Text("/proc/self/mountinfo"))
	// A node can itself be a container. If its root is mounted into ours, proc/self still describes our container.
	if root, ok := m.FS.HostPath("/"); m.IsProcessRoot || !ok || mounts[root] == "" {
		found.container = identifyContainer(m.FS.Text("/proc/self/cgroup"), mounts, inPod)
	}
	switch {
	case found.container.Runtime != "":
	case hasContainerEnv && inPod:
		found.container.Runtime = crio
	case hasContainerEnv:
		found.container.Runtime = podman
	case hasDockerEnv:
		found.container.Runtime = docker
	}
	if inPod {
		found.namespace = cmp.Or(namespace, variable("K8S_NAMESPACE_NAME"), variable("POD_NAMESPACE"))
		found.pod = cmp.Or(variable("K8S_POD_NAME"), variable("POD_NAME"), podHostName(m))
	}
	return found
}

// podHostName returns the host name, unless the pod has the node's.
func podHostName(m source.Machine) string {
	name := hostName(m)
	node, _ := m.Getenv("K8S_NODE_NAME")
	if name == node || strings.HasPrefix(m.FS.Text("/etc/hosts"), "# Kubernetes-managed hosts file (host network)") {
		return ""
	}
	return name
}

// mounts maps a mount point to the directory that is mounted there.
type mounts map[string]string

func parseMounts(mountinfo string) mounts {
	found := mounts{}
	for line := range strings.Lines(mountinfo) {
		if fields := strings.Fields(line); len(fields) > 4 {
			found[fields[4]] = fields[3]
		}
	}
	return found
}

// identifyContainer returns the container of the process that has these cgroups and mounts.
// It looks at fixed mount points only: the others may hold other containers' files.
func identifyContainer(cgroups string, mounted mounts, inPod bool) model.Container {
	byCgroup := fromCgroup(mounted["/sys/fs/cgroup/memory"])
	for line := range strings.Lines(cgroups) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			byCgroup = cmp.Or(byCgroup, fromCgroup(fields[2]))
		}
	}
	byFiles := fromFiles(mounted, inPod || strings.HasSuffix(mounted["/etc/hosts"], "/etc-hosts"))
	return model.Container{ID: cmp.Or(byCgroup.ID, byFiles.ID), Runtime: cmp.Or(byCgroup.Runtime, byFiles.Runtime)}
}

func fromCgroup(path string) model.Container {
	match := cgroupPattern.FindStringSubmatch(path)
	if match == nil {
		return model.Container{}
	}
	return model.Container{ID: match[2] + match[3], Runtime: cgroupRuntime[strings.TrimRight(match[1], "/:-")]}
}

// fromFiles uses the source paths of the files that a runtime mounts into a container.
// A pod's containers share most of them, and those carry the id of the pod's sandbox.
func fromFiles(mounted mounts, inPod bool) model.Container {
	id := func(pattern *regexp.Regexp, point string) string {
		if match := pattern.FindStringSubmatch(mounted[point]); match != nil {
			return match[1]
		}
		return ""
	}
	dockerID := id(dockerFile, "/etc/hostname")
	storageID := cmp.Or(id(storageFile, "/run/.containerenv"), id(storageFile, "/etc/hostname"))
	switch {
	case strings.Contains(mounted["/etc/hostname"], "/io.containerd."):
		return model.Container{Runtime: containerd}
	case storageID != "" && inPod:
		return model.Container{ID: id(storageFile, "/run/secrets"), Runtime: crio}
	case storageID != "":
		return model.Container{ID: storageID, Runtime: podman}
	case dockerID != "" && inPod:
		return model.Container{Runtime: docker}
	case dockerID != "":
		return model.Container{ID: dockerID, Runtime: docker}
	}
	return model.Container{}
}
