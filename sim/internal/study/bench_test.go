package study

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study/scenario"
	"tiersim/traces"
	"tiersim/traces/synth"
)

const benchSlots = 1536

func benchSpec(b *testing.B, keys ...string) *Spec {
	var s scenario.Scenario
	keys = append([]string{"model", "qwen3-30b-a3b", "quant", "q4_k_m", "machine", "rtx3070-desktop", "warmup", "0"}, keys...)
	for i := 0; i < len(keys); i += 2 {
		if err := s.Set("benchmark", keys[i], keys[i+1]); err != nil {
			b.Fatal(err)
		}
	}
	prepared, err := Prepare(context.Background(), &s, registry, io.Discard)
	if err != nil {
		b.Fatal(err)
	}
	return prepared.Runs[0].Spec
}

func heldTrace(b *testing.B, spec *Spec) traces.Source {
	m := spec.Binding.Model
	source, err := synth.New(synth.Shape{Layers: m.ExpertLayers(), Experts: m.Experts, TopK: m.TopK, Sequences: 1, Tokens: spec.Tokens}, synth.Defaults(), 1)
	if err == nil {
		source, err = traces.Hold(source)
	}
	if err != nil {
		b.Fatal(err)
	}
	return source
}

func accessesOf(b *testing.B, source traces.Source) (accesses []int32) {
	reader, err := source.Open()
	experts := source.Info().Experts
	for err == nil {
		var token *traces.Token
		if token, err = reader.Next(); err == nil {
			for _, row := range token.Rows {
				for _, id := range row.IDs {
					accesses = append(accesses, int32(row.Layer*experts)+id)
				}
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
	return accesses
}

// fastestOf runs its contestants in turn, again and again, and returns the least time of each.
// That is the one which the machine's other work disturbed least.
func fastestOf(b *testing.B, contestants ...func()) []float64 {
	seconds := make([]float64, len(contestants))
	for b.Loop() {
		for i, contestant := range contestants {
			start := time.Now()
			contestant()
			if took := time.Since(start).Seconds(); seconds[i] == 0 || took < seconds[i] {
				seconds[i] = took
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	return seconds
}

func replaying(b *testing.B, spec *Spec, source traces.Source) func() {
	config, err := spec.config(source)
	if err != nil {
		b.Fatal(err)
	}
	return func() {
		if _, err := replay.Run(context.Background(), config, source, replay.Observers{}); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkAgainstSimpleLRU sets whole runs beside golang-lru, which gets the same accesses as a flat slice.
func BenchmarkAgainstSimpleLRU(b *testing.B) {
	timed := benchSpec(b, "cache", "1536", "tokens", "4000")
	hitsOnly := benchSpec(b, "cache", "1536", "tokens", "4000", "hits_only", "true")
	source := heldTrace(b, timed)
	accesses := accessesOf(b, source)
	seconds := fastestOf(b, replaying(b, hitsOnly, source), replaying(b, timed, source), func() {
		cache, err := simplelru.NewLRU[int32, struct{}](benchSlots, nil)
		if err != nil {
			b.Fatal(err)
		}
		for _, key := range accesses {
			if _, hit := cache.Get(key); !hit {
				cache.Add(key, struct{}{})
			}
		}
	})
	for i, name := range []string{"hits-only", "timed", "simplelru"} {
		b.ReportMetric(float64(len(accesses))/seconds[i], name+"-accesses/s")
	}
	b.ReportMetric(seconds[2]/seconds[0], "hits-only/simplelru")
	b.ReportMetric(seconds[2]/seconds[1], "timed/simplelru")
}

// BenchmarkLongContext sets a million tokens of KV, resident and spilled, beside a thousand.
func BenchmarkLongContext(b *testing.B) {
	var contestants []func()
	for _, setting := range [][2]string{{"1000", "unlimited"}, {"1000000", "unlimited"}, {"1000000", "8GiB"}} {
		spec := benchSpec(b, "model", "llama-3.1-8b", "tokens", "256", "context", setting[0],
			"machine.tiers.vram.capacity", setting[1], "machine.tiers.dram.capacity", "256GiB")
		contestants = append(contestants, replaying(b, spec, heldTrace(b, spec)))
	}
	seconds := fastestOf(b, contestants...)
	b.ReportMetric(seconds[1]/seconds[0], "million/thousand")
	b.ReportMetric(256/seconds[2], "spilled-tokens/s")
}
