package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
)

func TestAMountThatDoesNotReturn(t *testing.T) {
	const (
		localMount = "24 20 259:3 / /local rw,relatime shared:5 - xfs /dev/nvme3n1 rw"
		line       = "UUID=1\t/local/  xfs defaults,nofail 0 2"
		missing    = "unhealthy: /local filesystem_missing"
	)
	fstab := func(text string) step { return unpacks("-- etc/fstab --\n" + text + "\n") }
	listed, unmounted, mounted := fstab(line), mounts(rootMount), mounts(rootMount, localMount)
	byAScript := boots()
	renamed := mounts(rootMount, strings.Replace(localMount, "/local", "/mnt/disks/7f3a", 1))
	late := inOrder(boots(unmounted), mounted, is(moment, "healthy"))
	fails := inOrder(boots(unmounted), is(moment, "unknown: still booting: /local filesystem_missing"), is(pastBootGrace, missing))
	const gettys = "sys/fs/cgroup/system.slice/system-serial\\x2dgetty.slice"
	prompts, promptEnds := writes(gettys, "serial-getty@ttyS0.service/"), removes(gettys+"/serial-getty@ttyS0.service")
	shutsDown := inOrder(unmounted, has(4*time.Minute, healthy))
	const otherMount = "25 20 259:4 / /other rw,relatime shared:6 - xfs /dev/nvme4n1 rw"
	otherDrive := inOrder(unpacks(nvmeDrive(4)), writes("sys/dev/block", "259:4 -> ../../block/nvme4n1"))
	isFine := func(before step, whileOff ...step) story {
		return story{scratchServer(), []step{before, boots(unmounted, inOrder(whileOff...)), is(moment, "healthy"), staysSound}}
	}
	tell(t, map[string]story{
		"until it is mounted":          {scratchServer(), []step{listed, sound, fails, fails, mounted, scrapes(moment), is(6*time.Minute, "healthy")}},
		"until it is cleared":          {scratchServer(), []step{listed, sound, fails, clears("/local"), is(moment, "healthy"), staysSound}},
		"saved on Windows":             {scratchServer(), []step{fstab("\ufeff# disks\r\n" + line + "\r"), sound, fails}},
		"that a script made":           {scratchServer(), []step{fstab("# none"), byAScript, fails}},
		"without an fstab":             {scratchServer(), []step{byAScript, fails}},
		"that comes late in each boot": {scratchServer(), []step{unmounted, late, late, fails}},
		"though another has come":      {scratchServer(), []step{listed, sound, boots(renamed), is(pastBootGrace, missing)}},
		"unmounted by the shutdown":    {scratchServer(), []step{listed, sound, shutsDown, fails}},
		"the same, seen from a pod":    {scratchServer(), []step{prompts, byAScript, promptEnds, shutsDown, fails}},
		"before the prompt has ended":  {scratchServer(), []step{prompts, byAScript, unmounted, scrapes(moment), promptEnds, shutsDown, fails}},
		"and its drive is gone too": {scratchServer(), []step{
			listed, sound, shutsDown, boots(pullsDrive(3)), is(pastBootGrace, missing), clears("/local"), is(moment, "healthy"), staysSound,
		}},
		"long after a remount": {scratchServer(), []step{listed, sound, shutsDown, mounted, has(4*time.Minute, healthy), shutsDown, fails}},
		"under its new name": {scratchServer(), []step{
			byAScript, boots(renamed), is(moment, "healthy"), boots(unmounted), is(pastBootGrace, "unhealthy: /mnt/disks/7f3a filesystem_missing"),
		}},
		"it comes late": {scratchServer(), []step{listed, sound, boots(unmounted), mounted, is(moment, "healthy")}},
		"after its drive has returned": {scratchServer(), []step{
			listed, sound, pullsDrive(3), unmounted, is(moment, "unhealthy: nvme3n1 lost"), (*rig).reboot, unpacks(nvmeDrive(3)), scrapes(moment), is(pastBootGrace, missing),
		}},
		"its drive is gone, and is cleared": {scratchServer(), []step{
			listed, sound, boots(pullsDrive(3), unmounted), is(pastBootGrace, "unhealthy: nvme3n1 lost"), clears("nvme3n1"), is(moment, "healthy"), staysSound,
		}},

		"unmounted before another drive fails": {scratchServer(), []step{
			otherDrive, boots(mounts(rootMount, localMount, otherMount)), mounts(rootMount, otherMount), scrapes(moment),
			pullsDrive(4), unmounted, is(moment, "unhealthy: nvme4n1 lost"), has(6*time.Minute, unhealthy),
			boots(unpacks(nvmeDrive(4)), mounts(rootMount, otherMount)), scrapes(moment), is(pastBootGrace, "healthy"),
		}},

		"made for a job":      isFine(inOrder(unmounted, late)),
		"made by hand":        isFine(sound),
		"taken out of fstab":  isFine(inOrder(listed, byAScript), fstab("#"+line)),
		"set to noauto":       isFine(inOrder(listed, byAScript), fstab("UUID=1 /local xfs noauto 0 0")),
		"noauto all along":    isFine(inOrder(fstab("UUID=1 /local xfs noauto 0 0"), byAScript)),
		"it has another name": isFine(byAScript, renamed),
		"unmounted first":     isFine(inOrder(listed, byAScript, shutsDown, (*rig).stop, scrapes(2*time.Minute))),
		"its drive is pulled": isFine(inOrder(byAScript, unmounted, scrapes(moment), pullsDrive(3), scrapes(moment))),
		"a minute before":     isFine(inOrder(prompts, byAScript, unmounted, has(time.Minute, healthy))),
		"and out of fstab":    isFine(inOrder(listed, byAScript, unmounted, scrapes(moment)), fstab("#"+line)),
		"by hand, until then": isFine(inOrder(sound, shutsDown)),
		"now an automount":    isFine(inOrder(listed, sound), mounts(rootMount, "24 20 0:41 / /local rw shared:5 - autofs systemd-1 rw,timeout=60")),
		"now excluded":        isFine(inOrder(listed, sound), configures(func(c *config.Config) { c.FileSystems.Exclude = []string{"/local"} })),
		"on another machine":  isFine(inOrder(listed, sound), writes("etc", "machine-id=2")),
		"a server's": {storageServer(), []step{
			fstab("filer:/export /data nfs4 defaults"), sound, boots(mounts(rootMount, scratchMount)), staysSound,
		}},
	})
}
