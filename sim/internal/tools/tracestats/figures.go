package tracestats

import (
	"cmp"
	"math"
	"slices"
)

// trafficPercents are the shares of the lookups for which skew is given.
var trafficPercents = [...]int64{50, 80, 95, 99}

// figures describe one layer, or all of them.
type figures struct {
	lookups int64
	// experts counts those that there are, and used those that the tokens read.
	experts, used int64
	// carriers counts, for each of trafficPercents, the fewest experts that get so many lookups.
	carriers                [len(trafficPercents)]int64
	reuse, chance, shuffled share
	// lruHits and staticHits are those of a pool of 1, 2, 3... slots a layer, up to what holds all that is used.
	lruHits, staticHits []int64
	// unions are of 1, 2, 4... tokens.
	unions []union
}

type layerFigures struct {
	figures
	layer  int
	tokens int64
	// byUse has the most used expert first.
	byUse []expert
}

// A union is the mean number of distinct experts that a layer reads for so many tokens.
type union struct {
	tokens                         int64
	adjacent, independent, uniform float64
}

func (c *counter) figures(layer, experts int) layerFigures {
	f := layerFigures{layer: layer, tokens: c.rows, byUse: slices.Clone(c.experts), figures: figures{
		lookups: c.lookups, experts: int64(experts), used: int64(len(c.experts)),
		reuse: c.reuse, shuffled: c.shuffledReuse(), chance: share{whole: float64(c.lookups)},
	}}
	slices.SortFunc(f.byUse, func(a, b expert) int { return cmp.Or(cmp.Compare(b.lookups, a.lookups), cmp.Compare(a.id, b.id)) })
	var lru, static int64
	for i, e := range f.byUse {
		f.chance.part += float64(e.lookups) * float64(e.lookups) / float64(c.rows)
		lru, static = lru+c.distances[i], static+e.lookups
		f.lruHits, f.staticHits = append(f.lruHits, lru), append(f.staticHits, static)
	}
	for i, percent := range trafficPercents {
		f.carriers[i] = slotsFor(f.staticHits, percent)
	}
	unread := 1 - float64(c.lookups)/float64(c.rows)/float64(experts)
	for level, counts := range c.groups {
		u := union{tokens: 1 << level, adjacent: float64(counts.experts) / float64(counts.groups)}
		if u.tokens > c.rows {
			break
		}
		for _, e := range f.byUse {
			u.independent += chanceDrawn(e.lookups, c.rows, u.tokens)
		}
		u.uniform = float64(experts) * (1 - math.Pow(unread, float64(u.tokens)))
		f.unions = append(f.unions, u)
	}
	return f
}

// slotsFor returns the smallest pool that gets so many percent of the hits of the largest.
func slotsFor(hits []int64, percent int64) int64 {
	index, _ := slices.BinarySearch(hits, (hits[len(hits)-1]*percent+99)/100)
	return int64(index) + 1
}

// chanceDrawn is the chance that so many draws from all rows, none put back, include one of the marked.
// Putting them back would understate the union of a short trace.
func chanceDrawn(marked, all, draws int64) float64 {
	// The roles of the two can be swapped, for the shorter product.
	few, many := min(marked, draws), max(marked, draws)
	missed := 1.0
	for i := int64(0); i < few && missed > 1e-17; i++ {
		missed *= float64(all-many-i) / float64(all-i)
	}
	return 1 - missed
}

// combined adds up the counts of the layers, and takes the mean of their unions.
func combined(layers []layerFigures) figures {
	var all figures
	slots, sizes := 0, 0
	for _, f := range layers {
		slots, sizes = max(slots, len(f.lruHits)), max(sizes, len(f.unions))
	}
	all.lruHits, all.staticHits = make([]int64, slots), make([]int64, slots)
	for _, f := range layers {
		all.lookups, all.experts, all.used = all.lookups+f.lookups, all.experts+f.experts, all.used+f.used
		all.reuse, all.chance, all.shuffled = all.reuse.plus(f.reuse), all.chance.plus(f.chance), all.shuffled.plus(f.shuffled)
		for i, n := range f.carriers {
			all.carriers[i] += n
		}
		for i := range slots {
			all.lruHits[i] += hitsWith(f.lruHits, i+1)
			all.staticHits[i] += hitsWith(f.staticHits, i+1)
		}
	}
	for level := range sizes {
		all.unions = append(all.unions, meanUnion(layers, level))
	}
	return all
}

func meanUnion(layers []layerFigures, level int) union {
	var adjacent, independent, uniform share
	for _, f := range layers {
		if level >= len(f.unions) {
			continue
		}
		u := f.unions[level]
		independent, uniform = independent.plus(share{u.independent, 1}), uniform.plus(share{u.uniform, 1})
		if !math.IsNaN(u.adjacent) {
			adjacent = adjacent.plus(share{u.adjacent, 1})
		}
	}
	return union{1 << level, adjacent.value(), independent.value(), uniform.value()}
}

func hitsWith(hits []int64, slots int) int64 { return hits[min(slots, len(hits))-1] }

func (f figures) rate(hits int64) float64 { return float64(hits) / float64(f.lookups) }

func (f figures) lruHitRate(slots int) float64 { return f.rate(hitsWith(f.lruHits, slots)) }

func (f figures) staticHitRate(slots int) float64 { return f.rate(hitsWith(f.staticHits, slots)) }

// hitCeiling is the hit rate of a pool that starts empty and never evicts.
func (f figures) hitCeiling() float64 { return f.rate(f.lookups - f.used) }

func (f figures) shareOfExperts(n int64) float64 { return float64(n) / float64(f.experts) }

// carrying returns the share of the experts that get one of trafficPercents.
func (f figures) carrying(percent int64) float64 {
	return f.shareOfExperts(f.carriers[slices.Index(trafficPercents[:], percent)])
}

// reusesAt counts the lookups at a reuse distance.
func (f figures) reusesAt(distance int) int64 {
	if distance == 1 {
		return f.lruHits[0]
	}
	return f.lruHits[distance-1] - f.lruHits[distance-2]
}

// distance returns a percentile of the reuse distances.
func (f figures) distance(percent int64) float64 {
	if f.lookups == f.used {
		return math.NaN()
	}
	return float64(slotsFor(f.lruHits, percent))
}
