package traces

import (
	"bytes"
	"io"
	"reflect"
	"testing"

	"tiersim/traces/internal/formats"
	"tiersim/traces/internal/input"
	"tiersim/traces/internal/trace"
)

// CheckBytes opens data as a file. It must be refused, or give tokens that keep every promise of its Info.
// It is exported for the fuzz targets, whose samples are in the external tests.
func CheckBytes(t *testing.T, data []byte, options Options) {
	in, err := input.New("fuzz", io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), func() {})
	if err != nil {
		return
	}
	opened, err := formats.OpenFile(in, options.internal())
	if err != nil {
		return
	}
	source := newSource("fuzz", opened)
	info := source.Info()
	check, counts := trace.Checker{Limit: info.Experts}, trace.NewSummarizer()
	err = eachToken(source, func(token *trace.Token) error {
		if err := check.Token(token); err != nil {
			t.Fatalf("a faulty token: %v", err)
		}
		counts.Add(token)
		return nil
	})
	// Our own Parquet is checked as it is replayed, and damage may have changed one id into another.
	if info.Format == "parquet" {
		return
	}
	found := counts.Finish()
	if err != nil || found.Digest != info.Digest || !reflect.DeepEqual(found.Layers, info.Layers) {
		t.Fatalf("the replay gave %+v and error %v, for %+v", found, err, info)
	}
}
