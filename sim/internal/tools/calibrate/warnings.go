package calibrate

import (
	"fmt"
	"math"

	"tiersim/internal/number"
	"tiersim/sim/internal/core/engine"
)

func (c *calibration) warnings() (lines []string) {
	tell := func(what string, applies func(*trial) bool) {
		if rows := c.trialsThat(applies); len(rows) > 0 {
			lines = append(lines, fmt.Sprintf(what, rows[0].Place, number.Counted(len(rows), "row")))
		}
	}
	const inputs = "check the machine, the model and the quant"
	ideal := &engine.Engine{Parameters: engine.Parameters{Efficiency: 1}}
	tell("%s: faster than the machine's bandwidth allows (%s in all): "+inputs, func(t *trial) bool {
		return !t.hasMisses() && t.isPriced() && t.priced(ideal.Costs(t.setup))*t.TokensPerSecond > 1
	})
	tell("%s: it does not fit the GPU, so its run gives the host more than the row says (%s in all): "+inputs, func(t *trial) bool { return t.spec.Plan.Refitted })
	tell("%s: faster than the link allows, so no engine can be fitted to it (%s in all): check the link's bandwidth and the hit rate, "+
		"or give miss=host if the CPU computes the misses", func(t *trial) bool { return t.outruns(t.limits.Link) })
	tell("%s: faster than the drive allows, so no engine can be fitted to it (%s in all): check the drive's bandwidth, and the hit rate or the RAM",
		func(t *trial) bool { return t.outruns(t.limits.Drive) })
	tell("%s: faster than the ideal engine with these misses (%s in all): check the hit rate, the machine, the model and the quant",
		func(t *trial) bool {
			return t.outruns(t.limits.Ideal) && !t.outruns(max(t.limits.Link, t.limits.Drive))
		})
	return lines
}

// unmet tells of the worst row with misses that an engine could meet and the fit did not, if the rows are too few to have outliers.
func (c *calibration) unmet(r *Result) []string {
	// One setting's speed differs by about so much from day to day.
	worst, at := math.Log(1.2), -1
	for i, t := range c.trials {
		if off := math.Abs(math.Log(r.Predictions[i].Speed / t.TokensPerSecond)); off > worst && t.hasMisses() && !t.outruns(t.limits.Ideal) {
			worst, at = off, i
		}
	}
	if at < 0 || len(c.trials) >= fewestForOrder {
		return nil
	}
	why := "the rows contradict each other: check their hit rates and speeds, and that one engine ran them all"
	if len(c.Only) > 0 {
		why = "the keys of --fit cannot meet it: name more, or check the rows"
	} else if len(c.trials) == 1 {
		why = "no engine like the base can meet it: check the row, or try another --base"
	}
	p := &r.Predictions[at]
	return []string{fmt.Sprintf("%s: the fit is %+.0f%% off, as %s", p.Place, 100*(p.Speed/p.TokensPerSecond-1), why)}
}

// isPriced reports whether the prices alone give the simulator's time, but for its rounding.
func (t *trial) isPriced() bool { return math.Abs(t.rest)*t.TokensPerSecond < 1e-3 }
