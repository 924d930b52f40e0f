package environment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const (
	dockerEnv      = "-- .dockerenv --\n"
	containerEnv   = "-- run/.containerenv --\n"
	serviceAccount = "-- run/secrets/kubernetes.io/serviceaccount/namespace --\nml\n-- var/run -> /run --\n"
)

var ours, other = strings.Repeat("a1", 32), strings.Repeat("b2", 32)

func cgroup(text string) string { return "-- proc/self/cgroup --\n" + text + "\n" }

// mountinfo takes pairs of a mounted directory and its mount point.
func mountinfo(pairs ...string) string {
	var text strings.Builder
	for _, pair := range pairs {
		text.WriteString("90 80 8:1 " + pair + " rw,relatime - ext4 /dev/sda1 rw\n")
	}
	return "-- proc/self/mountinfo --\n" + text.String()
}

func TestContainer(t *testing.T) {
	dockerHostname := func(id string) string { return "/var/lib/docker/containers/" + id + "/hostname /etc/hostname" }
	for name, tc := range map[string]struct{ files, id, runtime string }{
		"no marker":               {files: cgroup("0::/docker/"+ours) + mountinfo(dockerHostname(ours))},
		"Docker under systemd":    {dockerEnv + cgroup("0::/system.slice/docker-"+ours+".scope"), ours, "docker"},
		"Docker in Docker":        {dockerEnv + cgroup("4:memory:/docker/"+other+"/docker/"+ours), ours, "docker"},
		"another's network":       {dockerEnv + cgroup("0::/docker/"+ours) + mountinfo(dockerHostname(other)), ours, "docker"},
		"another's files":         {dockerEnv + mountinfo("/var/lib/docker/containers/"+other+"/hostname /mnt/hostname"), "", "docker"},
		"a cgroup that is no id":  {dockerEnv + cgroup("4:memory:/jobs/"+ours[:32]+"\n0::/"), "", "docker"},
		"a longer hash":           {dockerEnv + cgroup("0::/jobs/"+ours+"ff"), "", "docker"},
		"Podman":                  {containerEnv + cgroup("0::/machine.slice/libpod-"+ours+".scope/container"), ours, "podman"},
		"Podman's supervisor":     {containerEnv + cgroup("0::/machine.slice/libpod-conmon-"+other+".scope"), "", "podman"},
		"CRI-O":                   {serviceAccount + cgroup("0::/kubepods.slice/crio-"+ours+".scope"), ours, "cri-o"},
		"containerd":              {serviceAccount + cgroup("0::/kubepods.slice/cri-containerd-"+ours+".scope"), ours, "containerd"},
		"a pod in a Docker node":  {serviceAccount + cgroup("4:memory:/docker/"+other+"/kubepods/pod1/"+ours), ours, ""},
		"Docker's sandbox":        {dockerEnv + serviceAccount + mountinfo(dockerHostname(other)), "", "docker"},
		"CRI-O's sandbox":         {containerEnv + serviceAccount + mountinfo("/overlay-containers/"+other+"/userdata/hostname /etc/hostname"), "", "cri-o"},
		"containerd's, cgroup v2": {serviceAccount + cgroup("0::/") + mountinfo("/io.containerd.grpc.v1.cri/sandboxes/"+other+"/hostname /etc/hostname"), "", "containerd"},
	} {
		t.Run(name, func(t *testing.T) {
			got := read(t, testkit.Machine(testkit.Root(t, tc.files)))
			assert.Equal(t, model.Container{ID: tc.id, Runtime: tc.runtime}, got.Container)
		})
	}
}

func TestPod(t *testing.T) {
	const hostNetwork = "-- etc/hosts --\n# Kubernetes-managed hosts file (host network).\n"
	for name, tc := range map[string]struct {
		files     string
		variables []string
		want      model.Kubernetes
	}{
		"by its files":     {serviceAccount, nil, model.Kubernetes{Namespace: "ml", Pod: "train-0"}},
		"the downward API": {serviceAccount, []string{"K8S_POD_NAME=p", "K8S_NODE_NAME=n"}, model.Kubernetes{Node: "n", Namespace: "ml", Pod: "p"}},
		"without a token":  {"", []string{"KUBERNETES_SERVICE_HOST=x", "POD_NAMESPACE=ns"}, model.Kubernetes{Namespace: "ns", Pod: "train-0"}},
		"the host network": {serviceAccount + hostNetwork, nil, model.Kubernetes{Namespace: "ml"}},
		"the node's name":  {serviceAccount, []string{"K8S_NODE_NAME=train-0"}, model.Kubernetes{Node: "train-0", Namespace: "ml"}},
		"only a container": {dockerEnv, []string{"POD_NAME=p"}, model.Kubernetes{}},
	} {
		t.Run(name, func(t *testing.T) {
			m := asProcessRoot(testkit.Machine(testkit.Root(t, tc.files), tc.variables...), "train-0")
			assert.Equal(t, tc.want, read(t, m).Kubernetes)
		})
	}
}

func TestADaemonSetDoesNotStampItselfOnTheNode(t *testing.T) {
	for marker, runtime := range map[string]string{"": "", dockerEnv: "docker"} {
		root := testkit.Root(t, plainHost, marker, cgroup("0::/kubepods.slice/cri-containerd-"+ours+".scope"))
		testkit.Write(t, root, mountinfo("/ "+root))
		got := read(t, testkit.Machine(root, "KUBERNETES_SERVICE_HOST=x", "K8S_POD_NAME=agent", "K8S_NODE_NAME=gpu-12"))
		assert.Equal(t, model.Container{Runtime: runtime}, got.Container)
		assert.Equal(t, model.Kubernetes{Node: "gpu-12"}, got.Kubernetes)
	}
}

func TestCapturedContainers(t *testing.T) {
	for name, tc := range map[string]struct{ marker, id, runtime string }{
		"otel-java/docker_proc_self_mountinfo":     {dockerEnv, "be522444b60caf2d3934b8b24b916a8a314f4b68d4595aa419874657e8d103f2", "docker"},
		"otel-java/docker_proc_self_mountinfo1":    {dockerEnv, "188329f95b930c32eeeffd34658ed2538960947e166743fa3743f5ce3d739b40", "docker"},
		"otel-java/containerd_proc_self_mountinfo": {serviceAccount, "f2a44bc8e090f93a2b4d7f510bdaff0615ad52906e3287ee956dcf5aa5012a91", "containerd"},
		"otel-java/crio_proc_self_mountinfo":       {containerEnv, "a8f62e52ed7c2cd85242dcf0eb1d727b643540ceca7f328ad7d2f31aedf07731", "cri-o"},
		"otel-java/podman_proc_self_mountinfo1":    {containerEnv, "2a33efc76e519c137fe6093179653788bed6162d4a15e5131c8e835c968afbe6", "podman"},
		"libdatadog/cgroup.docker":                 {dockerEnv, "9d5b23edb1ba181e8910389a99906598d69ac9a0ead109ee55730cc416d95f7f", "docker"},
		"libdatadog/cgroup.kubernetes":             {serviceAccount, "3e74d3fd9db4c9dd921ae05c2502fb984d0cde1b36e581b13f79c639da4518a1", ""},
		"libdatadog/cgroup.ecs":                    {dockerEnv, "38fac3e99302b3622be089dd41e7ccf38aff368a86cc339972075136ee2710ce", "docker"},
		"libdatadog/cgroup.fargate":                {dockerEnv, "432624d2150b349fe35ba397284dea788c2bf66b885d14dfc1569b01890ca7da", "docker"},
		"libdatadog/cgroup.fargate.1.4":            {dockerEnv, "", "docker"},
		"libdatadog/cgroup.pcf":                    {dockerEnv, "", "docker"},
		"libdatadog/cgroup.linux":                  {dockerEnv, "", "docker"},
		"libdatadog/cgroup.v2":                     {dockerEnv, "", "docker"},
	} {
		t.Run(name, func(t *testing.T) {
			file := "-- proc/self/cgroup --\n"
			if strings.Contains(name, "mountinfo") {
				file = "-- proc/self/mountinfo --\n"
			}
			root := testkit.Root(t, file+testkit.Capture(t, name))
			assert.Zero(t, read(t, testkit.Machine(root)).Container, "without a marker")
			testkit.Write(t, root, tc.marker)
			assert.Equal(t, model.Container{ID: tc.id, Runtime: tc.runtime}, read(t, testkit.Machine(root)).Container)
		})
	}
}

func FuzzIdentifyContainer(f *testing.F) {
	f.Add("0::/docker/"+ours, "", false)
	f.Add("0::/", "1 1 0:1 /overlay-containers/"+ours+"/userdata/hostname /etc/hostname rw", true)
	f.Fuzz(func(t *testing.T, cgroups, mountinfo string, inPod bool) {
		id := identifyContainer(cgroups, parseMounts(mountinfo), inPod).ID
		assert.Regexp(t, `^([0-9a-f]{64})?$`, id)
		assert.Contains(t, cgroups+mountinfo, id)
	})
}
