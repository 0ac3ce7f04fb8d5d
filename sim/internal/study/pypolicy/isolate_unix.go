//go:build unix

package pypolicy

import (
	"os/exec"
	"syscall"
)

// isolate gives a command a process group, and returns a function that kills all of it.
// Ctrl-C then reaches only us, and what the script itself starts ends with it.
func isolate(command *exec.Cmd) (killAll func()) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // the group is usually empty by now
	}
}
