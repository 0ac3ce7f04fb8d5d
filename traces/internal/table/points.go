package table

import (
	"bytes"
	"regexp"
)

var pointed = regexp.MustCompile(`^-?[1-9]\d{0,2}(\.\d{3})+$`)

// points tells what 1.000 means among a table's positions: one, or a thousand as much of Europe writes it.
type points struct {
	// thousands is set once that is known. guessed is set if such a cell was read as one before.
	thousands, guessed bool
	// plain is set if some position had no point, which a writer of three decimals would have given it.
	plain bool
}

// read returns a position without the points that part its thousands.
func (p *points) read(cell []byte) []byte {
	if bytes.IndexByte(cell, '.') < 0 {
		p.plain = true
		return cell
	}
	if len(cell) < 5 || cell[len(cell)-4] != '.' || !pointed.Match(cell) {
		return cell
	}
	if !p.thousands && bytes.HasSuffix(cell, []byte(".000")) && bytes.Count(cell, []byte(".")) == 1 {
		p.guessed = true
		return cell
	}
	p.thousands = true
	return bytes.ReplaceAll(cell, []byte("."), nil)
}

func (p *points) misread() bool { return p.guessed && (p.thousands || p.plain) }
