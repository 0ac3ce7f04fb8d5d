package terminal

import (
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	var out strings.Builder
	err := Table(&out, []string{"variant", "Hit rate", "size", "limit"}, [][]string{
		{"lru", "5.0%", "1 GiB", "ssd"},
		{"日本\x1b[2J\n", "-", "512 MiB", `%d\x`},
		{"caf\xe9", "100.0%", "auto", ""},
	})
	want := `variant        Hit rate     size  limit
-------------  --------  -------  -----
lru                5.0%    1 GiB  ssd
日本\x1b[2J\n         -  512 MiB  %d\x
caf\xe9          100.0%     auto
`
	if err != nil || out.String() != want {
		t.Errorf("error %v, got\n%s\nwant\n%s", err, &out, want)
	}
}

func TestARaggedRowIsRefused(t *testing.T) {
	if err := Table(&strings.Builder{}, []string{"a", "b"}, [][]string{{"1"}}); err == nil {
		t.Error("no error")
	}
}
