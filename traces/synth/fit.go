package synth

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"tiersim/traces"
)

const (
	mostBands = 16
	// A trial twin is as long as the trace, up to a length at which the slowest
	// set no longer shows. It has layers enough for four times the trace's ids, within these bounds.
	longestTrial    = 1 << 14
	leastTrialIDs   = 1 << 13
	mostTrialIDs    = 1 << 20
	mostTrialLayers = 128
	// trialSeed is none that a user is likely to pick, so that a twin is not judged on the noise it was fitted to.
	trialSeed = 0x7477696e
	rounds    = 6
)

// Fit returns the settings whose trace is most like the given one: in reuse at
// each range, in popularity, and in the hit rates of LRU and static pools. It
// reads the trace once, and the same trace gives the same settings.
//
// Several traces of one model count equally, each as a workload of its own.
func Fit(source traces.Source, more ...traces.Source) (Settings, error) {
	sources := append([]traces.Source{source}, more...)
	first := source.Info()
	fitted := Fitted{Layers: slices.Clone(first.Layers), Experts: first.Experts, TopK: first.TopK}
	var counted []*counts
	var tokens, sequences int64
	var logRatios, meanGaps float64
	for _, source := range sources {
		info := source.Info()
		if len(info.Layers) != len(first.Layers) || info.Experts != first.Experts || info.TopK != first.TopK {
			return Settings{}, fmt.Errorf("%s has %d layers of %d experts, top %d, but %s has %d of %d, top %d: fit one model at a time",
				first.Name, len(first.Layers), first.Experts, first.TopK, info.Name, len(info.Layers), info.Experts, info.TopK)
		}
		c, err := countsOf(source)
		if err != nil {
			return Settings{}, err
		}
		counted = append(counted, c)
		tokens, sequences = tokens+c.tokens, sequences+int64(info.Sequences)
		logRatios, meanGaps = logRatios+c.logRatios, meanGaps+c.meanGaps
	}
	f := newFitter(counted, fitted, tokens/int64(len(counted)), tokens/max(1, sequences))
	settings, err := f.search()
	settings.Fitted, settings.ScoreGap = fitted, Defaults().ScoreGap
	// The default stays where no trace has scores or weights.
	if meanGaps > 0 {
		settings.ScoreGap = min(max(round(logRatios/meanGaps, 3), leastScoreGap), mostScoreGap)
	}
	return settings, err
}

// A fitter generates trial twins, and moves their settings until they measure as the trace does.
type fitter struct {
	trial Shape
	// target and targetBands are the trace's marks, and its reuse by band.
	target, targetBands []float64
	start, byDepth      []float64
}

func newFitter(counted []*counts, fitted Fitted, tokens, perSequence int64) *fitter {
	bands := min(len(fitted.Layers), mostBands)
	length := int(min(tokens, longestTrial))
	sequences := max(1, int(math.Round(float64(length)/float64(max(1, perSequence)))))
	mostLayers := min(mostTrialLayers, mostObjectsMeasured/8/fitted.Experts)
	ids := min(max(4*length*fitted.TopK*len(fitted.Layers), leastTrialIDs), mostTrialIDs)
	perBand := max(1, min(ids/(length*fitted.TopK), mostLayers)/bands)
	f := &fitter{
		trial: Shape{
			Layers: upTo(bands * perBand), Experts: fitted.Experts, TopK: fitted.TopK,
			Sequences: sequences, Tokens: (length + sequences - 1) / sequences,
		},
		start:       make([]float64, len(mostUnknowns)),
		targetBands: make([]float64, bands), byDepth: make([]float64, bands),
	}
	for _, c := range counted {
		marks := f.marks(c)
		if f.target == nil {
			f.target = make([]float64, len(marks))
		}
		floats.AddScaled(f.target, 1/float64(len(counted)), marks)
		floats.AddScaled(f.start, 1/float64(len(counted)), firstGuess(c))
		floats.AddScaled(f.targetBands, 1/float64(len(counted)), c.reuseByBand(bands))
	}
	return f
}

// marks returns all that a twin should match, each scaled by how much it matters.
func (f *fitter) marks(c *counts) []float64 {
	var marks []float64
	add := func(weight float64, values ...float64) {
		for _, value := range values {
			marks = append(marks, weight*value)
		}
	}
	slots, recalled := c.slots(), c.recalled()
	// One fifth of a real text is often unlike the rest. Profiling on each in
	// turn learns how a profile fares in general, not how lucky the first was.
	static := make([]float64, len(slots))
	for fifth := range fifths {
		floats.AddScaled(static, 1.0/fifths, c.static(slots, fifth))
	}
	add(1, static...)
	add(1, c.lru(slots, 0)...)
	add(0.5, c.static(slots, wholeTrace)...)
	add(3, recalled[0])
	add(0.5, c.chance())
	add(0.5, recalled[1:]...)
	if len(f.byDepth) > 1 {
		add(0.5, c.together())
	}
	return marks
}

// The unknowns are, in order: the four probabilities of Reuse, Burst, and
// log(1+x) of each rise in the excess of popularity from one knot to the next,
// so that any values give a valid curve.
var mostUnknowns = []float64{1, 1, 1, 1, mostBurst, 2, 2, 2, 2, 2}

// firstGuess reads the unknowns off a trace, as if they did not interact.
func firstGuess(c *counts) []float64 {
	chance := c.chance()
	beyondChance := min(max(0, c.recalled()[0]-chance)/max(1-chance, 0.01), 1)
	x := []float64{beyondChance, beyondChance / 2, beyondChance / 2, beyondChance, 1}
	curve, shares := c.static(upTo(c.experts+1), wholeTrace), make([]float64, len(knots))
	for i, knot := range knots {
		slots, part := math.Modf(knot * float64(c.experts))
		shares[i] = (1-part)*curve[int(slots)] + part*curve[int(slots)+1]
	}
	before := 0.0
	for _, excess := range excessAtKnots(shares) {
		x = append(x, min(math.Log1p(max(0, excess-before)), mostUnknowns[len(x)]))
		before = excess
	}
	return x
}

func (f *fitter) settings(x []float64) Settings {
	s := Settings{
		Reuse:   Reuse{Token: round(x[0], 3), Phrase: round(x[1], 3), Passage: round(x[2], 3), Topic: round(x[3], 3)},
		ByDepth: slices.Clone(f.byDepth), ScoreGap: leastScoreGap,
	}
	excess := 0.0
	for i, knot := range knots {
		excess += math.Expm1(x[5+i])
		s.Popularity = append(s.Popularity, round(1-(1-knot)*math.Exp(-excess), 4))
	}
	if len(f.byDepth) > 1 { // A trace of one layer shows nothing of Burst.
		s.Burst = round(x[4], 3)
	}
	return s
}

func (f *fitter) try(x []float64) (*counts, error) {
	twin, err := New(f.trial, f.settings(x), trialSeed)
	if err != nil {
		return nil, err
	}
	return countsOf(twin)
}

// misfit returns how far each mark of a trial twin is from the trace's.
func (f *fitter) misfit(x []float64) ([]float64, error) {
	c, err := f.try(x)
	if err != nil {
		return nil, err
	}
	marks := f.marks(c)
	floats.Sub(marks, f.target)
	return append(marks, bumps(f.settings(x).Popularity)...), nil
}

// bumps returns how much more each stretch of experts draws than it would at the
// rate of the stretch before. The marks alone would let the two change places.
func bumps(popularity []float64) []float64 {
	var bumps []float64
	rate := popularity[0] / knots[0]
	for i := 1; i < len(knots); i++ {
		share, width := popularity[i]-popularity[i-1], knots[i]-knots[i-1]
		bumps = append(bumps, max(0, share-rate*width))
		rate = share / width
	}
	return bumps
}

// search takes turns at the settings of the whole model and at the differences between its layers.
func (f *fitter) search() (Settings, error) {
	x := f.start
	for range rounds {
		if err := cmp.Or(f.level(x), improve(x, mostUnknowns, f.misfit)); err != nil {
			return Settings{}, err
		}
	}
	return f.settings(x), nil
}

// level moves the locality of each band toward that which gives the trace's reuse there.
func (f *fitter) level(x []float64) error {
	c, err := f.try(x)
	if err != nil {
		return err
	}
	logit := func(p float64) float64 { return math.Log((p + 0.02) / (1.02 - p)) }
	for band, reuse := range c.reuseByBand(len(f.byDepth)) {
		// A unit of locality adds a little over 1 to the logit of reuse.
		f.byDepth[band] += 0.7 * (logit(f.targetBands[band]) - logit(reuse))
	}
	// What all bands share is left to the other settings.
	mean := sum(f.byDepth) / float64(len(f.byDepth))
	for band, offset := range f.byDepth {
		f.byDepth[band] = round(min(max(offset-mean, -mostLocality), mostLocality), 2)
	}
	return nil
}

// round keeps a settings file readable. It never gives -0.
func round(x float64, decimals int) float64 {
	return math.Round(x*math.Pow10(decimals))/math.Pow10(decimals) + 0
}
