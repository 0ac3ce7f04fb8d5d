package table

import (
	"bytes"
	"regexp"
)

var pointed = regexp.MustCompile(`^-?[1-9]\d{0,2}(\.\d{3})+$`)

// points works out whether 1.000 among a table's positions is one, or a thousand as much of Europe writes it.
type points struct {
	// thousands is set once points are known to separate thousands. guessed is set if 1.000 was read as one before that.
	thousands, guessed bool
	// plain is set if some position had no point, which a writer of three decimals would have given it.
	plain bool
}

// read returns a position without the points that separate its thousands.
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

// misread reports whether a guess turned out wrong, so that the table must be read again.
func (p *points) misread() bool { return p.guessed && (p.thousands || p.plain) }
