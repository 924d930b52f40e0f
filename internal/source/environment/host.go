package environment

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/source"
)

// The names that differ between Go and the semantic conventions.
var (
	archNames = map[string]string{"386": "x86", "arm": "arm32", "ppc64le": "ppc64"}
	osNames   = map[string]string{"dragonfly": "dragonflybsd", "illumos": "solaris"}
)

var platformUUID = regexp.MustCompile(`"IOPlatformUUID" = "([0-9A-Fa-f-]{36})"`)

func hostName(m source.Machine) string {
	if !m.IsProcessRoot {
		return firstWord(m.FS.Text("/etc/hostname"))
	}
	name, _ := m.Hostname()
	return name
}

func machineID(ctx context.Context, m source.Machine) (string, error) {
	// ioreg describes the machine that it runs on, so it does not apply to another root.
	// A capture replays its output.
	if m.OS == "darwin" && (m.IsProcessRoot || m.Offline) {
		out, err := m.Commands.Run(ctx, "ioreg", "-rd1", "-c", "IOPlatformExpertDevice")
		if err != nil {
			return "", err
		}
		match := platformUUID.FindSubmatch(out)
		if match == nil {
			return "", errors.New("ioreg: printed no IOPlatformUUID")
		}
		return string(match[1]), nil
	}
	for _, name := range []string{"/etc/machine-id", "/var/lib/dbus/machine-id"} {
		// systemd writes "uninitialized" during the first boot.
		if id := firstWord(m.FS.Text(name)); id != "" && id != "uninitialized" {
			return id, nil
		}
	}
	return "", nil
}

// firstWord returns the first word of a file that is not in a comment.
func firstWord(text string) string {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(words[0], "#") {
			return words[0]
		}
	}
	return ""
}
