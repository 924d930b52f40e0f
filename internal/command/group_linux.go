package command

import (
	"os/exec"
	"runtime"
	"syscall"
)

// runInGroup runs the program in a process group of its own. The group is killed
// when the program exits or is canceled, and the program when this process dies.
func runInGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// Pdeathsig fires when the thread that started the child exits, so keep that
	// thread (https://go.dev/issue/27505).
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel() // it fails if no child is left, which is the usual case
	}
	return err
}
