package claim

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func take(t *testing.T, dir string, terms Terms) *Hold {
	t.Helper()
	h, err := Take(t.Context(), dir, terms)
	must(t, err)
	t.Cleanup(h.Close)
	return h
}

// waits reports whether Take says that it is waiting, rather than return.
func waits(t *testing.T, dir string, terms Terms) bool {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	terms.Say = func(string) { cancel() }
	h, err := Take(ctx, dir, terms)
	if errors.Is(err, context.Canceled) {
		return true
	}
	must(t, err)
	h.Close()
	return false
}

func TestShardsShareAFolderAndOthersWait(t *testing.T) {
	dir := t.TempDir()
	whole, shard := Terms{Fingerprint: "a"}, Terms{Fingerprint: "a", Shared: true}
	first := take(t, dir, shard)
	if waits(t, dir, shard) || !waits(t, dir, whole) || !waits(t, dir, Terms{Fingerprint: "b", Force: true, Shared: true}) {
		t.Error("beside a shard, only another shard of its study may work")
	}
	first.Close()
	take(t, dir, whole)
	if !waits(t, dir, shard) {
		t.Error("a shard did not wait for the whole")
	}
}

func TestALockIsPassedByOnlyIfItShowsNoLife(t *testing.T) {
	defer func(beat, stale time.Duration) { heartbeat, staleAfter = beat, stale }(heartbeat, staleAfter)
	heartbeat, staleAfter = time.Millisecond, 400*time.Millisecond
	dir := t.TempDir()
	first := take(t, dir, Terms{Fingerprint: "a"})
	ctx, cancel := context.WithTimeout(t.Context(), 2*staleAfter)
	defer cancel()
	if _, err := Take(ctx, dir, Terms{Fingerprint: "a"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("beside a holder that lives: %v", err)
	}

	first.stop()
	var said string
	take(t, dir, Terms{Fingerprint: "b", Say: func(line string) { said = line }})
	if !strings.Contains(said, "no life") {
		t.Errorf("it said %q", said)
	}
	wantError(t, first.Check(), "taken for other results")
}

func TestTakeLeavesNoLockInAFolderThatItRefuses(t *testing.T) {
	dir := t.TempDir()
	touch(t, dir, "thesis.tex")
	_, err := Take(t.Context(), dir, Terms{Fingerprint: "a"})
	wantError(t, err, "other files")
	wantFiles(t, dir, false, lockName)

	take(t, filepath.Join(dir, "new"), Terms{Fingerprint: "a"}).RemoveIfEmpty()
	wantFiles(t, dir, false, "new")
}
