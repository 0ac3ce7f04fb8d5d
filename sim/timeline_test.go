package sim_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"tiersim/internal/seeded"
)

// lanesOf returns the bars of a run's timeline by lane, each as its name, its start and its end in ms.
func lanesOf(t failer, dir, runID string) map[string][]string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "timelines", runID+".json"))
	if err != nil {
		t.Fatalf("%v", err)
	}
	var file struct {
		TraceEvents []struct {
			Name, Ph string
			Tid      int
			Ts, Dur  float64
			Args     struct{ Name string }
		}
	}
	if err := json.Unmarshal(text, &file); err != nil {
		t.Fatalf("%v", err)
	}
	names, ends, lanes := map[int]string{}, map[int]float64{}, map[string][]string{}
	for _, event := range file.TraceEvents {
		switch {
		case event.Name == "thread_name":
			names[event.Tid] = event.Args.Name
		case event.Ph == "X":
			lane := names[event.Tid]
			if lane == "" || event.Ts < ends[event.Tid]-1e-6 {
				t.Fatalf("%+v is in no lane, or overlaps the bar before it", event)
			}
			ends[event.Tid] = event.Ts + event.Dur
			lanes[lane] = append(lanes[lane], fmt.Sprintf("%s %.4g-%.4g", event.Name, event.Ts/1e3, ends[event.Tid]/1e3))
		}
	}
	return lanes
}

func TestTimelineByHand(t *testing.T) {
	dir := t.TempDir()
	// The first token ends at 1 + 2 × 7. In the second, the guess queues behind demand and is late.
	result := replayTokens(t, spell(t, "0|0; 1|2?2; 0|0"), toy.with(keys{
		"model.layers": "2", "prefetch": "recorded", "engine": "{token_overhead: 1ms}", "timeline": "1", "out": dir,
	}))[0]
	want := map[string][]string{
		"overhead":   {"token overhead 15-16"},
		"gpu":        {"attention 16-18", "experts 22-23", "attention 23-25", "experts 26-27"},
		"dram->vram": {"experts 18-22", "guess 22-26"},
		"dram queue": {"guess 18-22"},
	}
	if got := lanesOf(t, dir, result.RunID); !reflect.DeepEqual(got, want) {
		t.Errorf("the lanes are %q, want %q", got, want)
	}
}

// The layers are alike, so a stage that took another's prices from the cache would also take its labels.
func TestATimelineNamesEachStagesOwnLayer(t *testing.T) {
	dir := t.TempDir()
	result := replayTokens(t, spell(t, "0|1?1|2?2; 3|4?4|5?5"), toy.with(keys{"model.layers": "3", "prefetch": "recorded", "timeline": "0-1", "out": dir}))[0]
	text, err := os.ReadFile(filepath.Join(dir, "timelines", result.RunID+".json"))
	var timeline struct {
		TraceEvents []struct {
			Name string
			Args struct{ Layer int }
		}
	}
	if err := errors.Join(err, json.Unmarshal(text, &timeline)); err != nil {
		t.Fatal(err)
	}
	var layers []int
	for _, event := range timeline.TraceEvents {
		if event.Name == "attention" {
			layers = append(layers, event.Args.Layer)
		}
	}
	if want := []int{0, 1, 2, 0, 1, 2}; !reflect.DeepEqual(layers, want) {
		t.Errorf("attention ran in layers %v, want %v", layers, want)
	}
}

// A stage that is watched takes none of the executor's shortcuts, so this also tests those against the plain way.
func TestATimelineChangesNoFigure(t *testing.T) {
	dir := t.TempDir()
	seeded.Check(t, func(t *rapid.T) {
		w := drawWorld(t, false)
		// Writing tables is slow, so one world in three is enough.
		if w.between(0, 2) > 0 {
			return
		}
		given := onePolicy(w, w.drawScenario().with(drawDecisions(w, true)))
		quick := replayTokens(t, w.tokens, given)[0]
		watched := replayTokens(t, w.tokens, given.with(keys{"timeline": "0-9", "out": dir, "force": "true"}))[0]
		if !reflect.DeepEqual(quick.Columns, watched.Columns) {
			t.Fatalf("without a timeline: %v\nwith one: %v", quick.Columns, watched.Columns)
		}
		if lanes := lanesOf(t, dir, watched.RunID); len(lanes["gpu"]) < w.layers {
			t.Fatalf("the GPU's lane is %v", lanes["gpu"])
		}
	})
}
