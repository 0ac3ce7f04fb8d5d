package textfile

import (
	"errors"
	"io"
	"testing"
)

type endless struct{}

func (endless) Read(data []byte) (int, error) { return len(data), nil }

func TestLongLineIsRefusedBeforeItIsHeld(t *testing.T) {
	var first *io.LimitedReader
	content := NewReader(func() io.Reader {
		content := &io.LimitedReader{R: endless{}, N: longestLine + 1}
		if first == nil {
			first = content
		}
		return content
	})
	if _, err := io.Copy(io.Discard, content); !errors.Is(err, errLongLine) || longestLine-first.N > 8<<20 {
		t.Errorf("got error %v after holding %d bytes", err, longestLine-first.N)
	}
}

func TestDecode(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"UTF-8 with a mark":     {"\xef\xbb\xbfé\r\nb\rc", "é\nb\nc"},
		"UTF-16, little-endian": {"\xff\xfe\xe9\x00\r\x00\n\x00", "é\n"},
		"UTF-16, big-endian":    {"\xfe\xff\x00\xe9", "é"},
		"Windows-1252 stays":    {"caf\xe9", "caf\xe9"},
		"UTF-16 with no mark":   {"a\x00b\x00", ""},
	} {
		if got := Decode([]byte(c.data)); string(got) != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
