package placement

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"tiersim/tiers/units"
)

// free returns what is left on a tier.
func (p *Plan) free(tier int) units.Bytes {
	left := p.Machine.Tiers[tier].Capacity
	if left == units.Unlimited {
		return left
	}
	left -= p.Machine.Tiers[tier].Reserve
	for _, claim := range p.Claims[tier] {
		left -= claim.Bytes
	}
	return left
}

// claim takes room on a tier, or returns an error that shows the sum and the cure.
func (p *Plan) claim(tier int, what string, bytes units.Bytes, cure string) error {
	if bytes > p.free(tier) {
		return fmt.Errorf("no room for %s: %s; %s", what, p.sum(tier, Claim{what, bytes}), cure)
	}
	p.take(tier, what, bytes)
	return nil
}

// take is claim for what is known to fit.
func (p *Plan) take(tier int, what string, bytes units.Bytes) {
	if at := slices.IndexFunc(p.Claims[tier], func(claim Claim) bool { return claim.What == what }); at >= 0 {
		p.Claims[tier][at].Bytes = plus(p.Claims[tier][at].Bytes, bytes)
	} else if bytes > 0 {
		p.Claims[tier] = append(p.Claims[tier], Claim{what, bytes})
	}
}

// sum words what a tier would hold with more claims, against its capacity.
func (p *Plan) sum(tier int, extra ...Claim) string {
	about := p.Machine.Tiers[tier]
	var terms []string
	var total units.Bytes
	for _, claim := range slices.Concat([]Claim{{"reserve", about.Reserve}}, p.Claims[tier], extra) {
		if claim.Bytes > 0 {
			terms = append(terms, claim.What+" "+claim.Bytes.Rounded())
			total = plus(total, claim.Bytes)
		}
	}
	return fmt.Sprintf("%s would hold %s = %s, which is %s over its %s", about.Name, strings.Join(terms, " + "),
		total.Rounded(), (total - about.Capacity).Rounded(), about.Capacity)
}

// huge stands for any size too large to add up. No tier of limited capacity has room for it.
const huge units.Bytes = 1 << 61

func plus(a, b units.Bytes) units.Bytes { return min(min(a, huge)+min(b, huge), huge) }

func times(bytes units.Bytes, count int64) units.Bytes {
	if count > 0 && bytes > math.MaxInt64/units.Bytes(count) {
		return huge
	}
	return min(bytes*units.Bytes(count), huge)
}
