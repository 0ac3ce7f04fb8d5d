package verify

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"tiersim/policies"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
)

// A paperDrive does one read at a time, each in the same time.
type paperDrive struct {
	each, free time.Duration
	ends       map[int]time.Duration
}

func newPaperDrive(each time.Duration) *paperDrive {
	return &paperDrive{each: each, ends: map[int]time.Duration{}}
}

func (d *paperDrive) start(index int, _ job, at time.Duration, _ bool) {
	d.free = max(d.free, at) + d.each
	d.ends[index] = d.free
}

func (d *paperDrive) wait(index int) (time.Duration, error) { return d.ends[index], nil }

func TestStallWithAFasterOrSlowerDrive(t *testing.T) {
	// A read of 10 hides behind work of 6; then come a copy of 2, work of 3, an idle gap, and a read that nothing hides.
	jobs := []job{
		{kind: work, asked: 0, ended: 6}, {kind: reading, asked: 0, ended: 10}, {kind: copying, asked: 10, ended: 12},
		{kind: work, asked: 12, ended: 15}, {kind: reading, asked: 100, ended: 110},
	}
	for each, want := range map[time.Duration]time.Duration{10: 4 + 2 + 10, 30: 24 + 2 + 30, 1: 0 + 2 + 1} {
		enacted, err := enact(t.Context(), jobs, newPaperDrive(each))
		if got := stall(enacted); err != nil || got != want {
			t.Errorf("with reads of %d: got %d, %v; want %d", each, got, err, want)
		}
	}
}

const toy = `
model: {name: toy, layers: 3, experts: 16, top_k: 4, expert_bytes: 1MB, dense_bytes: 2MB}
machine:
  tiers:
    - {name: vram, kind: vram, capacity: 1GB, bandwidth: 10GB/s}
    - {name: dram, kind: dram, capacity: 1MB, bandwidth: unlimited}
    - {name: ssd, kind: ssd, capacity: 1TB, bandwidth: $RATE, queue_depth: 1}
  links: [{from: dram, to: vram, bandwidth: 5GB/s}]
  processors: [{name: gpu, memory: vram}]
engine: {layer_overhead: 20us}
tokens: 30
prompt: 5
cache: 14
overlap: false
`

func recordToy(t *testing.T, rate string, budget time.Duration) *sample {
	t.Helper()
	path := filepath.Join(t.TempDir(), "toy.yaml")
	if err := os.WriteFile(path, []byte(os.Expand(toy, func(string) string { return rate })), 0o666); err != nil {
		t.Fatal(err)
	}
	keys, err := scenario.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	s, err := study.Prepare(t.Context(), keys, &settings.Registry{Policies: policies.Builtin()}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	samples, err := record(t.Context(), s, budget)
	if err != nil {
		t.Fatal(err)
	}
	return samples[0]
}

func TestASampleOnAnotherDriveStallsAsASimulationOfThatDrive(t *testing.T) {
	fast, slow := recordToy(t, "1GB/s", time.Hour), recordToy(t, "0.25GB/s", time.Hour)
	if fast.tokens != 24 || fast.reads == 0 || stall(fast.jobs) != fast.stall {
		t.Fatalf("%d tokens, %d reads; the jobs stall for %s, and the passes for %s", fast.tokens, fast.reads, stall(fast.jobs), fast.stall)
	}
	enacted, err := enact(t.Context(), fast.jobs, newPaperDrive(4*time.Millisecond))
	if got := stall(enacted); err != nil || got != slow.stall {
		t.Errorf("got %s, %v; want %s", got, err, slow.stall)
	}
}

func TestASampleEndsOnceItHasStalledEnough(t *testing.T) {
	// A token has at most 12 misses, of 1.2 ms each.
	if s := recordToy(t, "1GB/s", 20*time.Millisecond); s.stall < 20*time.Millisecond || s.stall > 35*time.Millisecond {
		t.Errorf("%s in %d tokens", s.stall, s.tokens)
	}
}
