package cli

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// processTable gives up columns so that the command has some room, and cuts the command at the width.
func processTable(processes []deviceProcess, width int) table {
	const shortestCommand = 24
	t := table{header: []string{"PID", "DEVICE", "USER", "JOB", "LOAD", "MEMORY", "CPU", "HOST MEM", "COMMAND"}}
	for i := range processes {
		p := &processes[i]
		pid := "-"
		if p.hidden == 0 {
			pid = strconv.Itoa(p.PID)
		}
		t.add(plain(pid), plain(p.deviceName), plain(clip(p.host.User, 16)), plain(clip(p.jobName(), max(width/5, 12))),
			percentCell(p.Utilization), gibibytesCell(p.Memory), percentCell(p.host.CPUs), gibibytesCell(p.host.Resident), nil)
	}
	t = t.fit(width-t.gap()-shortestCommand, "HOST MEM", "CPU")
	room := max(width-t.gap()-t.width(), len("COMMAND"))
	for i, row := range t.rows {
		row[len(row)-1] = processes[i].commandCell(room)
	}
	return t
}

// clip cuts a text at a width on the screen.
func clip(s string, width int) string { return ansi.Truncate(s, width, "…") }

func percentCell(share model.Opt[float64]) cell {
	return plain(share.Text(func(share float64) string { return fmt.Sprintf("%3.0f%%", share*100) }))
}

func gibibytesCell(bytes model.Opt[int64]) cell {
	return plain(bytes.Text(func(bytes int64) string { return fmt.Sprintf("%4s GiB", gibibytes(bytes)) }))
}

// jobName falls back on the start of a pod's uid, since only the kubelet knows its name.
func (p *deviceProcess) jobName() string {
	if uid, _, _ := strings.Cut(p.host.PodUID, "-"); p.job == (model.Workload{}) && uid != "" {
		return "pod " + uid
	}
	return shortJobName(p.job)
}

func shortJobName(w model.Workload) string {
	if w.Pod != "" {
		return w.Namespace + "/" + w.Pod
	}
	return w.SlurmJob
}

// commandCell leaves out the program's directory, which would push its arguments off the screen.
func (p *deviceProcess) commandCell(width int) cell {
	switch command := p.host.Command; {
	case p.hidden > 0:
		return styled(faint, clip(fmt.Sprintf("%d that ps does not show", p.hidden), width))
	case strings.HasPrefix(command, "/"):
		program, _, _ := strings.Cut(command, " ")
		return plain(clip(path.Base(program)+command[len(program):], width))
	case command == "" && p.host.Name != "":
		return plain(clip("["+p.host.Name+"]", width))
	default:
		return plain(clip(command, width))
	}
}
