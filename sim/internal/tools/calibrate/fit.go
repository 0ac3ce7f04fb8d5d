package calibrate

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"tiersim/internal/number"
	"tiersim/sim/internal/core/engine"
)

// A fit is least squares on the logarithms of the rows' times, with a normal
// prior around the start. So what the rows do not determine stays where it was.
type fit struct {
	start  *engine.Engine
	trials []*trial
	// free lists the parameters that some row depends on, and may change.
	free []*parameter
	// at says how far each has moved from the start, in standard deviations of its prior.
	at []float64
	// noise is the standard deviation of a row's error.
	noise float64
	// spread is each one's standard deviation after the fit, as a share of its prior's.
	spread []float64
}

// The noise is estimated from the residuals, and from one imagined row with this error, in case those are few.
const usualNoise = 0.05

func newFit(start *engine.Engine, allowed []*parameter, trials []*trial) (*fit, error) {
	f := &fit{start: start, trials: trials, noise: usualNoise}
	for _, p := range allowed {
		moved := *start
		p.set(&moved.Parameters, p.get(&moved.Parameters)/2)
		if slices.ContainsFunc(trials, func(t *trial) bool { return math.Abs(t.estimate(&moved)/t.estimate(start)-1) > 1e-5 }) {
			f.free = append(f.free, p)
		}
	}
	if f.at = make([]float64, len(f.free)); len(f.free) == 0 {
		return f, nil
	}
	const rounds = 3
	for range rounds {
		if err := f.minimise(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *fit) engineAt(at []float64) *engine.Engine {
	e := *f.start
	for i, p := range f.free {
		p.set(&e.Parameters, p.value(p.coordinate(p.get(&f.start.Parameters))+at[i]*p.priorSD))
	}
	return &e
}

// engine returns the result, as a file will hold it.
func (f *fit) engine() *engine.Engine {
	e := f.engineAt(f.at)
	for _, p := range f.free {
		p.set(&e.Parameters, number.Rounded(p.get(&e.Parameters)))
	}
	return e
}

// residuals are those of the rows, then those of the prior, all in standard deviations.
func (f *fit) residuals(into, at []float64) {
	e := f.engineAt(at)
	for i, t := range f.trials {
		into[i] = math.Log(t.estimate(e)*t.TokensPerSecond) / f.noise
	}
	copy(into[len(f.trials):], at)
}

// minimise finds the best parameters for the present noise, by Gauss-Newton steps, and then estimates the noise anew.
func (f *fit) minimise() error {
	residuals := make([]float64, len(f.trials)+len(f.free))
	jacobian := mat.NewDense(len(residuals), len(f.free), nil)
	var differentiated []float64
	differentiate := func(at []float64) {
		if !slices.Equal(at, differentiated) {
			// The step is wide because times are whole nanoseconds.
			fd.Jacobian(jacobian, f.residuals, at, &fd.JacobianSettings{Formula: fd.Central, Step: 0.01})
			differentiated = slices.Clone(at)
		}
		f.residuals(residuals, at)
	}
	problem := optimize.Problem{
		Func: func(at []float64) float64 {
			f.residuals(residuals, at)
			return floats.Dot(residuals, residuals) / 2
		},
		Grad: func(gradient, at []float64) {
			differentiate(at)
			mat.NewVecDense(len(gradient), gradient).MulVec(jacobian.T(), mat.NewVecDense(len(residuals), residuals))
		},
		Hess: func(hessian *mat.SymDense, at []float64) {
			differentiate(at)
			hessian.SymOuterK(1, jacobian.T())
		},
	}
	settings := &optimize.Settings{
		GradientThreshold: 0.01, MajorIterations: 100, Converger: &optimize.FunctionConverge{Absolute: 1e-4, Iterations: 2},
	}
	result, err := optimize.Minimize(problem, f.at, settings, &optimize.Newton{Linesearcher: &optimize.Backtracking{}})
	// At the minimum, the rounding of times may leave no step that descends.
	if err != nil && !errors.Is(err, optimize.ErrLinesearcherFailure) && !errors.Is(err, optimize.ErrNoProgress) {
		return errors.Join(errNoFit, err)
	}
	f.at = result.X

	hessian, covariance := mat.NewSymDense(len(f.free), nil), &mat.SymDense{}
	problem.Hess(hessian, f.at)
	var factors mat.Cholesky
	if !factors.Factorize(hessian) || factors.InverseTo(covariance) != nil {
		return errNoFit
	}
	freedom := float64(len(f.trials))
	f.spread = f.spread[:0]
	for i := range f.free {
		f.spread = append(f.spread, math.Sqrt(covariance.At(i, i)))
		freedom -= 1 - covariance.At(i, i)
	}
	rows := residuals[:len(f.trials)]
	f.noise = min(mostNoise, math.Sqrt((floats.Dot(rows, rows)*f.noise*f.noise+usualNoise*usualNoise)/(freedom+1)))
	return nil
}

// mostNoise keeps rows that are all far from the start from being taken for noise.
const mostNoise = 0.1

var errNoFit = errors.New("the fit found no minimum: check the speeds, and the units of the machine's bandwidths")
