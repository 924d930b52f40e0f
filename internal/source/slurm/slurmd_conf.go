package slurm

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
)

var (
	// confOption finds -f in a command line, also after flags that take no value (_process_cmdline in slurmd.c).
	confOption = regexp.MustCompile(`\x00-[bcDMsvZ]*f\x00?(/[^\x00]+)`)
	// confVariable finds SLURM_CONF in an environment, or in a file that sets one.
	confVariable = regexp.MustCompile(`(?:^|[\n\x00])[ \t]*(?:export |Environment=["']?)?SLURM_CONF=["']?(/[^\s\x00"'$]+)(?:[\s\x00"']|$)`)
)

// slurmdConfs returns the slurm.conf that slurmd was told to read, if that shows, and
// slurmd's own path. The pid is empty where slurmd is not found. Only root can read its environment.
func slurmdConfs(root hostfs.FS, pid string) (named, program string) {
	// Unlike FS.Text, this goes on after a NUL.
	read := func(name string) string {
		data, _ := root.Read(name)
		return string(data)
	}
	// Slurm's unit reads the first two (etc/slurmd.service.in).
	environments := []string{"/etc/default/slurmd", "/etc/sysconfig/slurmd", "/etc/systemd/system/slurmd.service"}
	const dropIns = "/etc/systemd/system/slurmd.service.d"
	for _, name := range root.Match(dropIns, "*.conf") {
		environments = append(environments, path.Join(dropIns, name))
	}
	if pid != "" {
		command := read("/proc/" + pid + "/cmdline")
		program, _, _ = strings.Cut(command, "\x00")
		if match := confOption.FindStringSubmatch(command); match != nil {
			return match[1], program
		}
		environments = append([]string{"/proc/" + pid + "/environ"}, environments...)
	}
	for _, name := range environments {
		if match := confVariable.FindStringSubmatch(read(name)); match != nil {
			return match[1], program
		}
	}
	return "", program
}

// builtInConfs returns where a build of Slurm looks for slurm.conf. Its --sysconfdir is compiled into
// its library, or into slurmd if that is linked statically (global_defaults.c in src/common/Makefile.am).
func builtInConfs(root hostfs.FS, program string) []string {
	if !path.IsAbs(program) {
		return nil
	}
	prefix := path.Join(program, "../..")
	names := []string{path.Join(prefix, "etc/slurm.conf")}
	for _, binary := range []string{program, path.Join(prefix, "lib/slurm/libslurmfull.so"), path.Join(prefix, "lib64/slurm/libslurmfull.so")} {
		if name, onHost := root.HostPath(binary); onHost {
			names = append(names, confsNamedIn(name)...)
		}
	}
	return names
}

// confsNamedIn goes through a binary's strings. With debug symbols, it is too large to read whole.
func confsNamedIn(binary string) (names []string) {
	// Root in any container can pose as slurmd, and name a pipe, a device or a file of /proc that never ends.
	const largest = 1 << 30
	if info, err := os.Stat(binary); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > largest {
		return nil
	}
	file, err := os.Open(binary)
	if err != nil {
		return nil
	}
	defer file.Close()
	for reader := bufio.NewReader(file); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var text []byte
		text, err = reader.ReadSlice(0)
		if bytes.HasPrefix(text, []byte("/")) && bytes.HasSuffix(text, []byte("/slurm.conf\x00")) {
			names = append(names, string(text[:len(text)-1]))
		}
	}
	return names
}
