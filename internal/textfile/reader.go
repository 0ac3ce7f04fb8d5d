// Package textfile turns the bytes of a file into text: UTF-8, with "\n" for every line end.
//
// A byte-order mark selects UTF-8 or UTF-16. Bytes with no mark pass as they
// are, and no encoding is guessed for them.
package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const longestLine = 256 << 20

var errLongLine = fmt.Errorf("a line is longer than %d MiB: write a row to a line, or use Parquet or .npy", longestLine>>20)

func decode(content io.Reader) *lineEnds {
	return &lineEnds{content: transform.NewReader(bufio.NewReaderSize(content, 64<<10), unicode.BOMOverride(transform.Nop))}
}

// NewReader streams the content that open returns as text. When a line gets
// long, it calls open again to look ahead, so that a line over the limit is
// refused before it is parsed or held.
func NewReader(open func() io.Reader) io.Reader {
	text := decode(open())
	text.reopen = open
	return text
}

// Decode returns a file, or the start of one, as text. It returns nil for binary data.
func Decode(data []byte) []byte {
	text, _ := io.ReadAll(decode(bytes.NewReader(data))) // Reading memory cannot fail.
	control := 0
	for _, c := range text {
		if c < '\t' || c > '\r' && c < ' ' && c != 0x1a && c != 0x1b {
			control++
		}
	}
	// The text of a token may hold the odd control character.
	if control > len(text)/20 {
		return nil
	}
	return text
}

// lineEnds turns "\r\n" and "\r" into "\n", and refuses a line that is too long.
type lineEnds struct {
	content io.Reader
	afterCR bool
	// length is the number of bytes in the current line so far.
	length int
	// reopen returns the content from its start, for looking ahead. It is nil once it has been used.
	reopen func() io.Reader
}

func (l *lineEnds) Read(data []byte) (int, error) {
	// The decoder yields 4 KiB at a time, and a bufio.Scanner would search a long line again after each.
	n, err := io.ReadFull(l.content, data)
	if n > 0 {
		err = nil // The decoder repeats it on the next call.
	}
	if l.afterCR || bytes.IndexByte(data[:n], '\r') >= 0 {
		n = l.replace(data[:n])
	}
	first := bytes.IndexByte(data[:n], '\n')
	if first < 0 {
		first = n
	}
	if l.length += first; l.length > longestLine {
		return 0, errLongLine
	}
	if reopen := l.reopen; reopen != nil && l.length >= 4<<20 {
		l.reopen = nil
		if _, err := io.Copy(io.Discard, decode(reopen())); err != nil {
			return 0, err
		}
	}
	if first < n {
		l.length = n - 1 - bytes.LastIndexByte(data[:n], '\n')
	}
	return n, err
}

func (l *lineEnds) replace(data []byte) int {
	n := 0
	for _, c := range data {
		if c != '\n' || !l.afterCR {
			if data[n] = c; c == '\r' {
				data[n] = '\n'
			}
			n++
		}
		l.afterCR = c == '\r'
	}
	return n
}
