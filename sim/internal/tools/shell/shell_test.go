package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"tiersim/sim/internal/present/terminal"
)

func TestShellGivesWordsBack(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("there is no bash")
	}
	words := []string{
		"plain/path.gguf", "My Models/it's.gguf", `C:\models\a "b".gguf`, "$HOME", "$(echo x)", "`echo x`", "runs/*.csv", "~", "a;b&c|d>e", "#1", "{a,b}",
		"", "模型.gguf", "two\nlines", "\x1b[31m'1", "\xff",
	}
	if line := Printable(words...); terminal.Escape(line) != line {
		t.Errorf("%q would not print as it is", line)
	}
	for _, line := range []string{Quote(words...), Printable(words...)} {
		command := exec.Command(bash, "-c", `printf '%s\0' `+line)
		command.Dir = t.TempDir()
		printed, err := command.Output()
		if got := strings.Split(strings.TrimSuffix(string(printed), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
			t.Errorf("%q gave %q, %v", line, got, err)
		}
	}
}
