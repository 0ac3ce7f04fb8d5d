package planner

import (
	"fmt"
	"slices"

	"tiersim/traces"
)

// choose sets the experts that each token uses: the trace's, unless a routing rule changes them.
func (p *Planner) choose(s *site) {
	for i, row := range p.rows {
		p.chosen[i] = row.IDs
	}
	if p.Router == nil || p.pass.Phase != traces.Decode {
		return
	}
	for len(p.routed) < len(p.rows) {
		p.routed = append(p.routed, nil)
	}
	p.routing = s
	for i, row := range p.rows {
		if len(row.IDs) == 0 {
			continue
		}
		if p.counts.Choices++; s.inMain < 0 {
			continue
		}
		if err := p.reroute(s, i, row); err != nil && p.fault == nil {
			p.fault = fmt.Errorf("%s: %w", p.describe(s, i), err)
		}
	}
}

func (p *Planner) reroute(s *site, token int, row *traces.Row) error {
	before, missing := mass(row, row.IDs)
	if missing >= 0 {
		return fmt.Errorf("expert %d was used, but is not among the candidates: record the router's top N, the chosen included", missing)
	}
	chosen := p.Router.Route(s.inMain, row, p.resident, p.routed[token][:0])
	p.routed[token] = chosen
	swaps := 0
	for i, id := range chosen {
		if uint(id) >= uint(p.Model.Experts) || i >= len(row.IDs) || slices.Contains(chosen[:i], id) {
			return fmt.Errorf("the routing rule chose %v: it must name at most %d different experts of the layer", chosen, len(row.IDs))
		}
		if !slices.Contains(row.IDs, id) {
			swaps++
		}
	}
	p.chosen[token] = chosen
	drops := len(row.IDs) - len(chosen)
	if swaps+drops > 0 && before > 0 {
		after, _ := mass(row, chosen)
		p.counts.MassLost += 1 - after/before
	}
	p.counts.Swaps += int64(swaps)
	p.counts.Drops += int64(drops)
	return nil
}

// mass adds up the router's scores of some experts, or else their weights.
// missing is the first that has neither, or -1.
func mass(row *traces.Row, ids []int32) (total float64, missing int32) {
	known, values := row.Candidates, row.Scores
	if len(values) == 0 {
		known, values = row.IDs, row.Weights
	}
	missing = -1
	for _, id := range ids {
		switch at := slices.Index(known, id); {
		case at < 0 && missing < 0:
			missing = id
		case at >= 0 && at < len(values):
			total += float64(values[at])
		}
	}
	return total, missing
}
