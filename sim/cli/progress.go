package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"tiersim/internal/number"
)

// Lines in a log come soon at first, and then ever more seldom.
const firstLineAfter, mostBetweenLines = 2 * time.Second, time.Minute

// A progress shows how far a study has got: as a bar on a terminal, and otherwise as a line now and then.
// Progress that cannot be shown is no reason to stop a study, so its errors are dropped.
type progress struct {
	w   io.Writer
	now func() time.Time
	// feed, if there is one, takes the place of the bar and the lines.
	feed *feed

	mutex sync.Mutex
	// bar is nil if there is no terminal.
	bar *progressbar.ProgressBar
	// made includes the runs of earlier commands; replayed and tokens do not.
	made, runs       int
	replayed, tokens int64
	began, nextLine  time.Time
}

func (p *progress) start(made, runs int, tokens int64) {
	p.made, p.runs, p.tokens, p.began = made, runs, tokens, p.now()
	p.nextLine = p.began.Add(firstLineAfter)
	if p.feed != nil {
		p.feed.send(p, p.began)
	} else if tokens > 0 && isTerminal(p.w) {
		p.bar = progressbar.NewOptions64(tokens, progressbar.OptionSetWriter(p.w), progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
}

func (p *progress) addRun() { p.advance(1, 0) }

func (p *progress) addTokens(tokens int) { p.advance(0, tokens) }

func (p *progress) advance(runs, tokens int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.made, p.replayed = p.made+runs, min(p.replayed+int64(tokens), p.tokens)
	switch now := p.now(); {
	case p.feed != nil:
		p.feed.send(p, now)
	case p.replayed == 0:
	case p.bar != nil:
		p.bar.Describe(p.describe(now))
		_ = p.bar.Set64(p.replayed)
	case !now.Before(p.nextLine):
		_, _ = fmt.Fprintf(p.w, "%d%%, %s\n", 100*p.replayed/p.tokens, p.describe(now))
		p.nextLine = now.Add(min(now.Sub(p.began), mostBetweenLines))
	}
}

// describe takes the tokens that are left to go at the mean pace so far.
func (p *progress) describe(now time.Time) string {
	left := time.Duration(float64(now.Sub(p.began)) * float64(p.tokens-p.replayed) / float64(p.replayed))
	return fmt.Sprintf("%d of %s, about %v left", p.made, number.Counted(p.runs, "run"), left.Round(time.Second))
}

// print lets write have a line of the terminal to itself.
func (p *progress) print(write func() error) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	return write()
}

func (p *progress) clear() { _ = p.print(func() error { return nil }) }

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
