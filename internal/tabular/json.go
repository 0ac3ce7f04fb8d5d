package tabular

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const deepest = 64

// JSON walks a series of JSON values without holding them. The body of a loop over
// Documents, Records, Array or Object must read or skip exactly one value.
//
// jsontext refuses the NaN that Python writes, a trailing comma, and comments between
// documents. With a filter in front that rewrites those, it needs more code than this and
// a sixth more instructions on JSON Lines. It also holds a string whole, and an engine's
// response is one string of many megabytes.
type JSON struct {
	// Line is the number of the line being read.
	Line int
	// AmongLogs makes Documents yield only objects, and pass over the brackets and other lines between them.
	AmongLogs bool

	text   io.Reader
	buffer []byte
	at     int
	// readErr is the error of the last read, which counts only once the buffer is used up.
	err, readErr error
	depth        int
	// keys holds the current key at each depth.
	keys [deepest + 1][]byte
	// While keeping is set, all that is read from buffer[mark] on is gathered in kept.
	keeping       bool
	mark          int
	kept, scratch []byte
	// half is the first of a surrogate pair.
	half rune
}

// NewJSON starts reading text.
func NewJSON(text io.Reader) *JSON { return &JSON{Line: 1, text: text, buffer: make([]byte, 0, 4<<10)} }

// Reset starts on another text, and reuses the memory of the last.
func (j *JSON) Reset(text io.Reader) {
	j.Line, j.text, j.buffer, j.at, j.err, j.readErr, j.depth = 1, text, j.buffer[:0], 0, nil, nil, 0
}

// Err returns the first fault, or nil. After one, every loop ends and Line tells where it is.
func (j *JSON) Err() error { return j.err }

func (j *JSON) fail(err error) { j.err, j.at = cmp.Or(j.err, err), len(j.buffer) }

// fill replaces the buffer, which is used up, and reports whether there is more.
func (j *JSON) fill() bool {
	if j.keeping {
		j.kept = j.gather(j.kept, j.buffer[j.mark:])
	}
	j.buffer, j.at, j.mark = j.buffer[:0], 0, 0
	for len(j.buffer) == 0 && j.err == nil && j.readErr == nil {
		var n int
		n, j.readErr = j.text.Read(j.buffer[:cap(j.buffer)])
		j.buffer = j.buffer[:n]
	}
	if len(j.buffer) == 0 && !errors.Is(j.readErr, io.EOF) {
		j.fail(j.readErr)
	}
	return len(j.buffer) > 0
}

var errLongValue = fmt.Errorf("one value is over %d MiB: write a row or a token to a line", longestValue>>20)

func (j *JSON) gather(value, part []byte) []byte {
	if len(value) > longestValue {
		j.fail(errLongValue)
	}
	return append(value, part...)
}

// Peek returns the first byte of what comes next, or 0 at the end and after a fault.
func (j *JSON) Peek() byte {
	for lines := 0; j.at < len(j.buffer) || j.fill(); j.at++ {
		switch c := j.buffer[j.at]; c {
		case '\n':
			j.Line++
			if lines++; lines > mostValues {
				j.fail(errors.New("over a million blank lines in a row: is it the right file?"))
			}
		case ' ', '\t':
		default:
			return max(c, 1)
		}
	}
	return 0
}

func (j *JSON) unexpected(wanted string) {
	if j.Peek() == 0 {
		j.fail(errors.New("the JSON ends in the middle of a value: the file is cut short; remove the last line, or record it again"))
		return
	}
	found, _, _ := bytes.Cut(j.buffer[j.at:], []byte("\n"))
	j.fail(fmt.Errorf("not valid JSON: expected %s, found %q", wanted, Clip(found)))
}

// Documents stops before each object or array at the top level, and yields its first byte.
func (j *JSON) Documents() iter.Seq[byte] {
	return func(yield func(byte) bool) {
		for next := j.Peek(); next != 0; next = j.Peek() {
			switch {
			case next == '{', next == '[' && !j.AmongLogs:
				if !yield(next) {
					return
				}
			case inGap[next], j.AmongLogs && (next == '[' || next == ']'):
				j.at++
			case j.AmongLogs, next == '#', next == '/', next == '`':
				for (j.at < len(j.buffer) || j.fill()) && j.buffer[j.at] != '\n' {
					j.at++
				}
			default:
				j.unexpected("an object")
			}
		}
	}
}

// Records stops before each value of JSON Lines or of an array at the top level, and yields its first byte.
func (j *JSON) Records() iter.Seq[byte] {
	return func(yield func(byte) bool) {
		for first := range j.Documents() {
			if first == '{' && !yield(first) {
				return
			}
			for i := 0; first == '[' && j.more('[', ']', i); i++ {
				if !yield(j.Peek()) {
					return
				}
			}
		}
	}
}

// Array stops before each element of an array, and yields its index.
func (j *JSON) Array() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; j.more('[', ']', i) && yield(i); i++ {
		}
	}
}

// Object stops before each value of an object, and yields its key, which stays valid while the value is read.
func (j *JSON) Object() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := 0; j.more('{', '}', i) && j.readKey() && yield(j.keys[j.depth]); i++ {
		}
	}
}

// Members yields the keys of an object, or of all the objects in an array at any depth. It skips any other value.
func (j *JSON) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		switch j.Peek() {
		case '[':
			for range j.Array() {
				for key := range j.Members() {
					if !yield(key) {
						return
					}
				}
			}
		case '{':
			j.Object()(yield)
		default:
			j.Skip()
		}
	}
}

// more moves to the next member of an array or an object, after the given number of them, and reports whether there is one.
func (j *JSON) more(open, end byte, read int) bool {
	switch next := j.Peek(); {
	case read == 0 && next != open:
		j.unexpected(strconv.Quote(string(rune(open))))
	case read == 0 && j.depth == deepest:
		j.fail(fmt.Errorf("the JSON is nested over %d deep: is it the right file?", deepest))
	case read == 0:
		j.at, j.depth = j.at+1, j.depth+1
	case next == ',':
		j.at++
	case next != end:
		j.unexpected("a comma or " + strconv.Quote(string(rune(end))))
	}
	if j.Peek() == end {
		j.at, j.depth = j.at+1, j.depth-1
		return false
	}
	return j.err == nil
}

func (j *JSON) readKey() bool {
	const longestKey = 256
	key := j.keys[j.depth][:0]
	for part := range j.StringParts() {
		key = append(key, part[:min(len(part), longestKey-len(key))]...)
	}
	if j.keys[j.depth] = key; j.Peek() != ':' {
		j.unexpected("a colon")
		return false
	}
	j.at++
	return true
}

// StringParts reads a string, and yields one part of its content after another.
func (j *JSON) StringParts() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { j.readString(yield) }
}

func (j *JSON) readString(yield func([]byte) bool) {
	if j.Peek() != '"' {
		j.unexpected("a string in double quotes")
		return
	}
	for j.at++; j.at < len(j.buffer) || j.fill(); {
		rest, end := j.buffer[j.at:], 0
		for end < len(rest) && rest[end] != '"' && rest[end] != '\\' && rest[end] != '\n' {
			end++
		}
		j.at += min(end+1, len(rest))
		switch {
		case !yield(rest[:end]):
			return
		case end == len(rest):
		case rest[end] == '\n':
			j.fail(errors.New("not valid JSON: the line ends inside a string; remove it if it was cut short"))
		case rest[end] == '"' || !yield(j.escape()):
			return
		}
	}
	j.unexpected("a closing quote")
}

// escape reads what follows a backslash. The first half of a surrogate pair yields nothing, and the second both.
func (j *JSON) escape() []byte {
	next := func() byte {
		if j.at == len(j.buffer) && !j.fill() {
			return 0
		}
		j.at++
		return j.buffer[j.at-1]
	}
	c := rune(next())
	if i := bytes.IndexRune([]byte("bfnrt"), c); i >= 0 {
		c = rune("\b\f\n\r\t"[i])
	} else if c == 'u' {
		code, _ := strconv.ParseUint(string([]byte{next(), next(), next(), next()}), 16, 16)
		if c = rune(code); 0xd800 <= c && c < 0xdc00 {
			j.half = c
			return nil
		} else if utf16.IsSurrogate(c) {
			c = utf16.DecodeRune(j.half, c)
		}
	}
	j.scratch = utf8.AppendRune(j.scratch[:0], c)
	return j.scratch
}

// Skip reads a value and drops it.
func (j *JSON) Skip() {
	switch j.Peek() {
	case '{':
		for range j.Object() {
			j.Skip()
		}
	case '[':
		for range j.Array() {
			j.Skip()
		}
	case '"':
		for range j.StringParts() {
		}
	default:
		// Most values are numbers that end within the buffer, and need no copy.
		rest, end := j.buffer[j.at:], 0
		for end < len(rest) && inNumber[rest[end]] {
			end++
		}
		if end > 0 && end < len(rest) && !inScalar[rest[end]] && rest[end-1]-'0' <= 9 {
			j.at += end
		} else {
			j.skipScalar()
		}
	}
}

// skipScalar reads a number, or one of the words that JSON, Python and C have for truth, absence and odd numbers.
func (j *JSON) skipScalar() {
	const longest = 1 << 10
	scalar := j.scratch[:0]
	for len(scalar) < longest && (j.at < len(j.buffer) || j.fill()) && inScalar[j.buffer[j.at]] {
		scalar, j.at = append(scalar, j.buffer[j.at]), j.at+1
	}
	j.scratch, scalar = scalar, bytes.TrimLeft(scalar, "+-")
	switch {
	case len(scalar) == 0, j.at == len(j.buffer) && j.depth > 0:
		j.unexpected("a value")
	case !isNumber(scalar) && !Matches(scalar, "true", "false", "null", "none", "nan", "inf", "infinity"):
		j.fail(fmt.Errorf("not valid JSON: %q is no value: put text in double quotes", Clip(scalar)))
	}
}

var (
	// inGap has the record separators, and the byte-order marks of joined files.
	inGap    = byteSet(",\x1a\x1e\ufeff")
	inNumber = byteSet("0123456789+-.eE")
	inScalar = byteSet("0123456789+-.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
)

// isNumber only looks at the characters. A number that is used is parsed from its cell.
func isNumber(scalar []byte) bool {
	return scalar[0] <= '9' && !slices.ContainsFunc(scalar, func(c byte) bool { return !inNumber[c] })
}

// Cell appends a value to cell, as a table would hold it: the content of a string, or else the JSON itself.
func (j *JSON) Cell(cell []byte) []byte {
	if j.Peek() == '"' {
		for part := range j.StringParts() {
			cell = j.gather(cell, part)
		}
		return cell
	}
	j.keeping, j.mark, j.kept = true, j.at, cell
	j.Skip()
	j.keeping = false
	return append(j.kept, j.buffer[j.mark:j.at]...)
}

// Items appends the elements of a JSON array that Cell returned.
func Items(items [][]byte, array []byte) [][]byte {
	depth, start := 0, 1
	for i, c := range array {
		switch c {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if c == ',' && depth == 1 || depth == 0 {
			if item := bytes.TrimSpace(array[min(start, i):i]); len(item) > 0 && len(items) <= mostValues {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}
