package terminal

import (
	"testing"
)

func TestTable(t *testing.T) {
	out := Table([]string{"variant", "Hit rate", "size", "limit"}, [][]string{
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
	if out != want {
		t.Errorf("got\n%s\nwant\n%s", out, want)
	}
}

func TestARaggedRowIsRefused(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	Table([]string{"a", "b"}, [][]string{{"1"}})
}
