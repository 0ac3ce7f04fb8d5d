package main

import (
	"math"
	"testing"

	"tiersim/internal/publicdata"
)

func recordings(t *testing.T) (b bench, qwen, gptOSS *recording) {
	t.Helper()
	b = bench{publicdata.Path(t, "."), "phone.yaml"}
	qwen, err := b.qwen()
	if err == nil {
		gptOSS, err = b.gptOSS()
	}
	if err != nil {
		t.Fatal(err)
	}
	return b, qwen, gptOSS
}

func (b bench) mustWait(t *testing.T, r *recording, keys ...string) []float64 {
	t.Helper()
	waits, err := b.waits(r, keys...)
	if err != nil {
		t.Fatal(err)
	}
	return waits
}

func TestStallsThatTheFitDidNotSee(t *testing.T) {
	b, qwen, gptOSS := recordings(t)
	measured := secondHalf(qwen.stall)
	ours, straight := compare(secondHalf(b.mustWait(t, qwen)), measured), compare(secondHalf(line(qwen, qwen)), measured)
	// NumPy's least squares gives the line an RMS error of 2.682 ms.
	if math.Abs(ours.total) > 0.1 || ours.rms > straight.rms || math.Abs(straight.rms-2.682) > 0.001 {
		t.Errorf("Qwen: %v; a line: %v", ours, straight)
	}
	if other := compare(b.mustWait(t, gptOSS), gptOSS.stall); math.Abs(other.total) > 0.1 {
		t.Errorf("gpt-oss: %v", other)
	}
}

// The whole fit takes too long for a test, but no step from its result may improve on it.
func TestThePhoneIsTheBestFitOfTheFirstHalf(t *testing.T) {
	b, qwen, _ := recordings(t)
	errorWith := func(keys ...string) float64 {
		return compare(firstHalf(b.mustWait(t, qwen, keys...)), firstHalf(qwen.stall)).rms
	}
	best := errorWith()
	if keys, err := b.computeKeys(qwen); err != nil || errorWith(keys...) != best {
		t.Errorf("phone.yaml does not have %v (%v)", keys, err)
	}
	for key, values := range map[string][]string{
		"machine.tiers.flash.bandwidth": {"6100MiB/s", "6400MiB/s"},
		"machine.tiers.flash.latency":   {"310us", "330us"},
		"engine.routing_overhead":       {"110us", "132us"},
	} {
		for _, value := range values {
			if got := errorWith(key, value); got <= best {
				t.Errorf("%s=%s gives %.3f ms, and phone.yaml %.3f", key, value, got, best)
			}
		}
	}
}
