package tabular

import "bytes"

// A splitter cuts lines into cells, and reuses its memory for the next line.
type splitter struct {
	cells    [][]byte
	unquoted []byte
}

// split returns the trimmed cells of a line, unless a quote is left open. A list in brackets needs no quotes.
// Text after a closing quote shows that it was left open, unless strayQuotes is set and both are on one line.
func (s *splitter) split(line []byte, separator byte, strayQuotes bool) (cells [][]byte, closed bool) {
	s.cells, s.unquoted = s.cells[:0], s.unquoted[:0]
	if separator == ' ' {
		line = bytes.TrimSpace(line)
	}
	// In a long line, lists are no longer looked for once one is left open, which would take quadratic time.
	lists := true
	for len(s.cells) <= mostValues {
		for len(line) > 0 && (line[0] == ' ' || line[0] == '\t' && separator == ' ') {
			line = line[1:]
		}
		var cell []byte
		// No separator counts before start, which is the end of the quotes or the brackets.
		start, quoted := 0, len(line) > 0 && line[0] == '"'
		if quoted {
			if cell, start = s.unquote(line); start == 0 {
				return nil, false
			}
		} else if lists && len(line) > 1 && line[0] == '[' && line[1] != separator {
			start = listLength(line)
			lists = start > 0 || len(line) < 1<<10
		}
		end := start
		for end < len(line) && line[end] != separator && (separator != ' ' || line[end] != '\t') {
			end++
		}
		if !quoted || len(bytes.TrimSpace(line[start:end])) > 0 {
			if cell = line[:end]; quoted && (!strayQuotes || bytes.IndexByte(cell, '\n') >= 0) {
				return nil, false
			}
		}
		if s.cells = append(s.cells, bytes.TrimSpace(cell)); end == len(line) {
			break
		}
		line = line[end+1:]
	}
	return s.cells, true
}

// unquote returns the content of the quotes that start line, and their length, which is 0 if they are not closed.
func (s *splitter) unquote(line []byte) (cell []byte, length int) {
	first := len(s.unquoted)
	for rest := line[1:]; ; {
		end := bytes.IndexByte(rest, '"')
		if end < 0 {
			return nil, 0
		}
		s.unquoted, rest = append(s.unquoted, rest[:end]...), rest[end+1:]
		if len(rest) == 0 || rest[0] != '"' {
			return s.unquoted[first:], len(line) - len(rest)
		}
		s.unquoted, rest = append(s.unquoted, '"'), rest[1:]
	}
}

// listLength returns the length of the flat list in brackets that starts line, or 0 if there is none.
func listLength(line []byte) int {
	if end := 1 + bytes.IndexAny(line[1:], "][\"\t"); line[end] == ']' {
		return end + 1
	}
	return 0
}
