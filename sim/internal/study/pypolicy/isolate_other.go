//go:build !unix

package pypolicy

import "os/exec"

// isolate does nothing without process groups: only the interpreter itself is killed.
func isolate(*exec.Cmd) (killAll func()) { return func() {} }
