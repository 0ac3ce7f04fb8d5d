// Package report words a study and its results for a terminal.
package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/scenario"
	"tiersim/tiers"
	"tiersim/traces"
)

// Setting words what all runs of a study share.
func Setting(s *study.Study) string {
	var text strings.Builder
	for _, line := range []struct {
		name     string
		describe func(*study.Run) string
	}{{"model", describeModel}, {"machine", describeMachine}, {"trace", describeTrace}} {
		var seen []string
		for _, run := range s.Runs {
			const mostLines = 6
			if description := line.describe(run); description != "" && len(seen) < mostLines && !slices.Contains(seen, description) {
				fmt.Fprintf(&text, "%-8s %s\n", line.name, terminal.Escape(description))
				seen = append(seen, description)
			}
		}
	}
	return text.String() + placements(s)
}

func describeModel(run *study.Run) string {
	m := run.Binding.Model
	if !run.ModelGiven {
		return ""
	}
	description := fmt.Sprintf("%s: %s, %d layers", strings.TrimSpace(run.ModelName()+" "+m.Quant), m.Bytes().Rounded(), len(m.Layers))
	if m.Experts > 0 {
		description += fmt.Sprintf(" of %d experts", m.Experts)
	}
	return description
}

func describeMachine(run *study.Run) string {
	switch {
	case !run.HasMachine:
		return ""
	case run.HitsOnly:
		return run.MachineName()
	case run.Engine.IsIdeal():
		return run.MachineName() + " with an ideal engine, so each speed is an upper bound"
	}
	return run.MachineName() + " with the engine " + run.EngineName()
}

func describeTrace(run *study.Run) string {
	if run.Traffic != nil {
		return describeRequests(run)
	}
	info := run.Info
	name := info.Name
	if info.Synthetic && !strings.Contains(name, "synthetic") {
		name += " (synthetic)"
	}
	description := fmt.Sprintf("%s: %d decode tokens", name, info.DecodeTokens)
	if info.PrefillTokens > 0 {
		description += fmt.Sprintf(" and %d of prompts", info.PrefillTokens)
	}
	if info.TopK > 0 {
		description += fmt.Sprintf(", top %d of %d", info.TopK, run.Binding.Model.Experts)
	}
	if run.WarmupTokens > 0 {
		description += fmt.Sprintf("; the first %d are warm-up", run.WarmupTokens)
	}
	return description
}

// placements describes the first placement, and says in a line how each of the next few differs.
func placements(s *study.Study) string {
	const mostShown = 8
	var text strings.Builder
	var base *study.Run
	seen := map[string]bool{}
	for _, run := range s.Runs {
		if run.Refusal != nil || !run.HasMachine {
			continue
		}
		description := describePlan(run.Plan)
		if seen[description] {
			continue
		}
		if seen[description] = true; len(seen) > mostShown {
			text.WriteString("  (pools.parquet has the placements of the other runs)\n")
			break
		}
		if base != nil && slices.EqualFunc(base.Plan.Machine.Tiers, run.Plan.Machine.Tiers, func(a, b tiers.Tier) bool { return a.Name == b.Name }) {
			text.WriteString("  " + terminal.Escape("with "+labelBeside(run, base)+": "+strings.Join(differences(base.Plan, run.Plan), "; ")) + "\n")
			continue
		}
		base = run
		text.WriteString("\nplacement, as in " + terminal.Escape(run.Point.Label()) + "\n" + description)
	}
	if len(seen) == 1 {
		return "\nplacement\n" + describePlan(base.Plan)
	}
	return text.String()
}

// labelBeside names a run by what it does not share with another.
func labelBeside(run, base *study.Run) string {
	point := scenario.Point{Swept: slices.DeleteFunc(slices.Clone(run.Point.Swept), func(own scenario.Assignment) bool {
		return slices.Contains(base.Point.Swept, own)
	})}
	if run.Point.Variant != base.Point.Variant {
		point.Variant = run.Point.Variant
	}
	return point.Label()
}

// differences words what changes from one plan to another with the same tiers.
func differences(from, to *placement.Plan) (changes []string) {
	for i, tier := range to.Machine.Tiers {
		var claims []string
		for _, claim := range to.Claims[i] {
			if !slices.ContainsFunc(from.Claims[i], func(old placement.Claim) bool { return describeClaim(old) == describeClaim(claim) }) {
				claims = append(claims, describeClaim(claim))
			}
		}
		for _, old := range from.Claims[i] {
			if !slices.ContainsFunc(to.Claims[i], func(claim placement.Claim) bool { return subject(claim) == subject(old) }) {
				claims = append(claims, strings.Replace("no "+subject(old), "no the ", "none of the ", 1))
			}
		}
		if tier.Capacity != from.Machine.Tiers[i].Capacity {
			changes = append(changes, tier.Name+" is "+tier.Capacity.String())
		}
		if len(claims) > 0 {
			changes = append(changes, tier.Name+" has "+strings.Join(claims, ", "))
		}
	}
	before, after := remarks(from), remarks(to)
	for _, remark := range after {
		if !slices.Contains(before, remark) {
			changes = append(changes, remark)
		}
	}
	if len(after) < len(before) {
		for _, remark := range before {
			// One split of the GPUs takes the place of another.
			if replaced := from.GPUs.Split != "" && to.GPUs.Split != "" && remark == describeSplit(from); !replaced && !slices.Contains(after, remark) {
				changes = append(changes, "not \""+remark+"\"")
			}
		}
	}
	return changes
}

var contextLength = regexp.MustCompile(` of \d.* tokens$`)

// subject is the same for the KV of any context.
func subject(claim placement.Claim) string { return contextLength.ReplaceAllString(claim.What, "") }

func describeClaim(claim placement.Claim) string { return claim.What + " " + claim.Bytes.Rounded() }

func describePlan(plan *placement.Plan) string {
	var text strings.Builder
	width := 0
	for _, tier := range plan.Machine.Tiers {
		width = max(width, len(tier.Name)+len(tier.Capacity.String()))
	}
	for i, tier := range plan.Machine.Tiers {
		var claims []string
		for _, claim := range plan.Claims[i] {
			claims = append(claims, describeClaim(claim))
		}
		fmt.Fprintf(&text, "  %-*s  %s\n", width+3, terminal.Escape(tier.Name)+" ("+tier.Capacity.String()+")", terminal.Escape(cmp.Or(strings.Join(claims, ", "), "nothing")))
	}
	for _, remark := range remarks(plan) {
		text.WriteString("  " + terminal.Escape(remark) + "\n")
	}
	return text.String()
}

// remarks says what a plan's claims do not.
func remarks(plan *placement.Plan) (lines []string) {
	if plan.Elastic != nil {
		pool := plan.Elastic.Pool
		lines = append(lines, fmt.Sprintf("pool %s starts at %s, and shrinks as KV grows", pool.Name, pool.Capacity.Rounded()))
	}
	if plan.Serving != nil && plan.Serving.Borrows {
		lines = append(lines, fmt.Sprintf("pool %s has the room that the KV of requests leaves", plan.Serving.Pools[0].Name))
	}
	if plan.HostLayers > 0 {
		lines = append(lines, fmt.Sprintf("%s computes the first %d layers", plan.Machine.Processors[plan.Host].Name,
			min(plan.HostLayers, len(plan.Objects[traces.Tile].Counts))))
	}
	if plan.GPUs.Split != "" {
		lines = append(lines, describeSplit(plan))
	}
	var computers []string
	stores := slices.DeleteFunc(slices.Clone(plan.Stores), func(store *placement.Store) bool { return store.Kind != traces.Expert })
	for _, store := range stores {
		computer := plan.Machine.Processors[store.Processor].Name
		if store.Divided {
			computer = "the GPUs"
		}
		if store.Share.Of == 1 && len(stores) > 1 {
			computer += fmt.Sprintf(" (layers %d-%d)", store.Layers[0], store.Layers[len(store.Layers)-1])
		}
		computers = append(computers, computer)
	}
	if len(computers) > 0 {
		lines = append(lines, "experts are computed by "+strings.Join(computers, " and "))
	}
	return lines
}

// describeSplit says how several GPUs divide the model.
func describeSplit(plan *placement.Plan) string {
	gpus, head := &plan.GPUs, len(plan.Objects[traces.Tile].Counts)
	switch gpus.Split {
	case placement.ByTensor:
		return fmt.Sprintf("%d GPUs split the tensors: each has an equal part of every layer", len(gpus.Processors))
	case placement.ByData:
		return fmt.Sprintf("%d GPUs split the sequences: each runs every layer on its own", len(gpus.Processors))
	}
	var shares []string
	block := plan.HostLayers
	for gpu, processor := range gpus.Processors {
		first, has := block, []string{}
		for block < head && gpus.Of(block) == gpu {
			block++
		}
		if block > first {
			has = append(has, fmt.Sprintf("%d-%d", first, block-1))
		}
		if plan.HostLayers <= head && gpus.Of(head) == gpu {
			has = append(has, "the head")
		}
		shares = append(shares, plan.Machine.Processors[processor].Name+" has "+cmp.Or(strings.Join(has, " and "), "none"))
	}
	return fmt.Sprintf("%d GPUs split the layers: %s", len(gpus.Processors), strings.Join(shares, ", "))
}
