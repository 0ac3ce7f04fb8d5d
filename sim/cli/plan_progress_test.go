package cli

import (
	"strings"
	"testing"
)

func TestRunCounterLeavesItsLineBlank(t *testing.T) {
	var shown strings.Builder
	counter := &runCounter{w: &shown}
	if counter.clear(); shown.Len() > 0 {
		t.Errorf("with no runs, got %q", shown.String())
	}
	counter.add()
	counter.add()
	counter.clear()
	if want := "\rsearching: 1 run made\rsearching: 2 runs made\r" + strings.Repeat(" ", 22) + "\r"; shown.String() != want {
		t.Errorf("got %q, want %q", shown.String(), want)
	}
}
