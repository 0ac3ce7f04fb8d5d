package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
)

// largest bounds a file that is read whole: settings, not traces.
const largest = 8 << 20

// Read returns the text of a small file. The lines of a Markdown fence around it
// come back blank, so that the others keep their numbers.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, largest+1))
	if err != nil {
		return nil, err
	}
	if len(data) > largest {
		return nil, fmt.Errorf("%s: over %d MiB, too large for a settings file: is it the right file?", path, largest>>20)
	}
	if data = Decode(data); data == nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s: not a text file: if it is the right file, save it as UTF-8", path)
	}
	return unfence(bytes.TrimSuffix(data, []byte("\x1a"))), nil
}

var openingFence = regexp.MustCompile("^(\\s*)```[\\w ]*\n")

func unfence(data []byte) []byte {
	opening := openingFence.FindSubmatch(data)
	inner, closed := bytes.CutSuffix(bytes.TrimSpace(data), []byte("\n```"))
	if opening == nil || !closed {
		return data
	}
	_, inner, _ = bytes.Cut(inner, []byte("\n"))
	return fmt.Appendf(nil, "%s\n%s\n", opening[1], inner)
}
