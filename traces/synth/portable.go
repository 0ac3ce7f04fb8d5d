package synth

import (
	"math"
	"math/bits"
)

// A seed must give the same tokens on every platform. The last bit of math.Exp
// and math.Log varies, and so does that of x*y+z where the compiler fuses it.
// So the generator has its own functions, and every product that is added to
// something is first rounded by a conversion, which forbids fusing.

// exp returns e to the power x, for x within ±700.
func exp(x float64) float64 {
	twos := math.Round(x / math.Ln2)
	rest := x - float64(twos*math.Ln2)
	sum := 1.0
	for n := 12.0; n > 0; n-- {
		sum = 1 + sum*rest/n
	}
	return math.Ldexp(sum, int(twos))
}

// log returns the natural logarithm of a positive x.
func log(x float64) float64 {
	fraction, twos := math.Frexp(x)
	z := (fraction - 1) / (fraction + 1)
	sum := 0.0
	for n := 25.0; n > 0; n -= 2 {
		sum = 1/n + float64(sum*z*z)
	}
	return float64(2*z*sum) + float64(float64(twos)*math.Ln2)
}

// pow returns x, which is not negative, to a positive power, or a positive x to any.
func pow(x, power float64) float64 {
	if x == 0 {
		return 0
	}
	return exp(max(float64(power*log(x)), -700))
}

// golden is 2^64 over the golden ratio: its multiples are spread evenly.
const golden = 0x9e3779b97f4a7c15

// mix scrambles a word as wyrand does; of a counter, it makes a random stream.
func mix(x uint64) uint64 {
	high, low := bits.Mul64(x, x^0xe7037ed1a0b428db)
	return high ^ low
}

// A stream is a source of random words. Its value is its whole state, so any
// layer of any token can have its own at no cost.
type stream uint64

// The subsystems, each with a stream that the others do not disturb.
const (
	namingStream = iota
	drawStream
	setStream
	burstStream
	scoreStream
	pageStream
	tileStream
	heatStream
)

// split returns the nth independent stream that s gives rise to.
func (s stream) split(n int) stream {
	return stream(mix(mix(uint64(s)+golden) + uint64(n+1)*golden))
}

func (s *stream) next() uint64 {
	*s += golden
	return mix(uint64(*s))
}

// below turns the high half of a random word into a number from 0 to n-1.
func below(word uint64, n int) int { return int((word >> 32) * uint64(n) >> 32) }

// permute fills order with its own indices, shuffled.
func (s stream) permute(order []int32) []int32 {
	for i := range order {
		j := below(s.next(), i+1)
		order[i] = order[j]
		order[j] = int32(i)
	}
	return order
}

// share returns a share of a count, rounded up or down at random so that its mean is exact. The share is of one.
func (s *stream) share(count int, share uint64) int {
	return int((uint64(count)*share + uint64(below(s.next(), one))) / one)
}

// sample moves count different items of from to its front, and returns them.
func (s *stream) sample(from []int32, count int) []int32 {
	for i := range count {
		j := i + below(s.next(), len(from)-i)
		from[i], from[j] = from[j], from[i]
	}
	return from[:count]
}
