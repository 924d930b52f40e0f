package cgroup

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzMemberships(f *testing.F) {
	f.Add("4:cpu,cpuacct:/a:b\n0::/kubepods.slice/kubepods-pod0123abcd_0123_0123_0123_0123456789ab.slice/x\n")
	f.Fuzz(func(t *testing.T, text string) {
		for controllers, path := range Memberships(text) {
			assert.Contains(t, text+"\n", ":"+controllers+":"+path+"\n")
			assert.NotContains(t, controllers, ":")
		}
		if uid := PodUID(text); uid != "" {
			assert.Contains(t, strings.ReplaceAll(text, "_", "-"), "pod"+uid)
			assert.Empty(t, strings.Trim(uid, "0123456789abcdef-"))
		}
	})
}
