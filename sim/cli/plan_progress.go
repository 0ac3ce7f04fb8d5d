package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"tiersim/internal/number"
)

// A runCounter shows on one line how many runs a search has made. How many it needs is known only at its end.
type runCounter struct {
	w     io.Writer
	mutex sync.Mutex
	made  int
}

func (c *runCounter) line() string { return "searching: " + number.Counted(c.made, "run") + " made" }

func (c *runCounter) add() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.made++
	_, _ = fmt.Fprint(c.w, "\r", c.line())
}

// clear blanks the line, once the search is over.
func (c *runCounter) clear() {
	if c.made > 0 {
		_, _ = fmt.Fprint(c.w, "\r", strings.Repeat(" ", len(c.line())), "\r")
	}
}
