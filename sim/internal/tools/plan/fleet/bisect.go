package fleet

// A ladder is a row of deployments that differ in one quantity, a step at a time.
type ladder struct {
	at func(step int) deployment
	// accepts should hold on one side of some step, and not on the other.
	accepts func(*trial) bool
}

func meets(t *trial) bool { return t.meets }

// narrow takes a step that is accepted and one that is not, in either order, and returns two such that are neighbours.
func (s *search) narrow(l ladder, good, bad int) (lastGood, firstBad int, err error) {
	for {
		steps := midpoints(good, bad, s.jobs)
		if len(steps) == 0 {
			return good, bad, nil
		}
		var next []deployment
		for _, step := range steps[1:] {
			next = append(next, l.at(step))
		}
		t, err := s.try(l.at(steps[0]), next...)
		if err != nil {
			return 0, 0, err
		}
		if l.accepts(t) {
			good = steps[0]
		} else {
			bad = steps[0]
		}
	}
}

// narrowFrom is narrow with a guess at the last good step. It leaves the guess in ever longer strides, so a right one takes two runs.
// good is above bad, and neither is run.
func (s *search) narrowFrom(l ladder, guess, good, bad int) (lastGood int, err error) {
	for step, stride := min(guess, good-1), 1; bad < step && step < good; stride *= 2 {
		var next []deployment
		if stride == 1 && step-1 > bad {
			next = append(next, l.at(step-1))
		}
		t, err := s.try(l.at(step), next...)
		if err != nil {
			return 0, err
		}
		if l.accepts(t) {
			good, step = step, step-stride
		} else {
			bad, step = step, step+stride
		}
	}
	lastGood, _, err = s.narrow(l, good, bad)
	return lastGood, err
}

// midpoints returns the first steps that a bisection between two others could try, level by level.
func midpoints(a, b, most int) (steps []int) {
	for spans := [][2]int{{min(a, b), max(a, b)}}; len(spans) > 0 && len(steps) < most; spans = spans[1:] {
		if low, high := spans[0][0], spans[0][1]; high-low > 1 {
			middle := low + (high-low)/2
			steps, spans = append(steps, middle), append(spans, [2]int{low, middle}, [2]int{middle, high})
		}
	}
	return steps
}

// checkOrder tries a deployment that is easier than an answer, and one that is harder than the first that missed.
// Bisection takes the outcome of both for granted, so it warns if either is otherwise. Either may be nil.
func (s *search) checkOrder(answer *trial, easier, harder *deployment) error {
	var next []deployment
	if harder != nil {
		next = append(next, *harder)
	}
	for _, d := range []*deployment{easier, harder} {
		if d == nil {
			continue
		}
		t, err := s.try(*d, next...)
		if err != nil {
			return err
		}
		if t.outcome != nil && t.meets != (d == easier) {
			s.warn("not-monotonic", "the goal is met and missed by turns near %s, so leave a margin: with %s, %s", answer.name(), t.name(), t.verdict())
		}
	}
	return nil
}
