package scratch

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"tiersim/tiers/units"
)

func isDirect(t *testing.T, dir string) bool {
	t.Helper()
	volume, err := Inspect(dir)
	if err != nil {
		t.Fatal(err)
	}
	return volume.Direct
}

func checkEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
}

func TestAFileIsReadAtAnySizeAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	if !isDirect(t, dir) {
		t.Skip("the temporary folder cannot bypass the page cache")
	}
	file, err := Create(t.Context(), dir, units.MiB+5)
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS != "windows" {
		// Even kill -9 would leave nothing now.
		checkEmpty(t, dir)
	}
	reader, err := file.NewReader(100 * units.KB)
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []units.Bytes{1, 4097, units.MiB, 3 * units.MB} {
		clear(reader.buffer)
		if err := reader.Read(size); err != nil || bytes.Count(reader.buffer[:Block], []byte{0}) > 100 {
			t.Errorf("reading %s: %v, starting %v", size, err, reader.buffer[:8])
		}
	}
	reader.Close()
	if err := file.Close(); err != nil || file.Size != units.MiB {
		t.Errorf("%s, %v", file.Size, err)
	}
	checkEmpty(t, dir)
}

func TestARefusalOrAnInterruptionLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	if _, err := Create(t.Context(), dir, 1<<55); err == nil || !strings.Contains(err.Error(), "lower --size") {
		t.Errorf("too large: %v", err)
	}
	if _, err := Create(t.Context(), filepath.Join(dir, "absent"), units.MiB); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("no folder: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Create(ctx, dir, units.MiB); !errors.Is(err, context.Canceled) && isDirect(t, dir) {
		t.Errorf("interrupted: %v", err)
	}
	checkEmpty(t, dir)
}
