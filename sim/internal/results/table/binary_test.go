package table

import (
	"bufio"
	"bytes"
	"math"
	"reflect"
	"testing"
)

func TestPackLosesNothingAndUnpackRefusesWhatIsCutShort(t *testing.T) {
	row := []any{
		nil, int64(math.MinInt64), math.Inf(1), 0.1, true, false, "", "caf\xe9",
		[]string{}, []string{"a", ""}, []Count{}, []Count{{"vram", -1}, {"ssd", 1 << 40}},
	}
	packed := Pack(nil, row...)
	if got, err := Unpack(bufio.NewReader(bytes.NewReader(packed))); err != nil || !reflect.DeepEqual(got, row) {
		t.Errorf("got %#v (%v)", got, err)
	}
	for size := range len(packed) {
		if _, err := Unpack(bufio.NewReader(bytes.NewReader(packed[:size]))); err == nil {
			t.Errorf("%d of %d bytes passed for a row", size, len(packed))
		}
	}
}
