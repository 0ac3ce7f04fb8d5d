package serving

import (
	"slices"

	"tiersim/policies"
	"tiersim/sim/internal/core/schedule"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A replica is one copy of the machine. Its servers run their passes in step, as one.
type replica struct {
	servers []*server
	// standIns and prefills are nil unless experts are made up.
	standIns *standIns
	prefills *prefillStandIns
	pass     schedule.Pass
	// isRunning is true from the start of a pass to its end. Its work was done at worked.
	isRunning       bool
	started, worked units.Nanoseconds
	// wake is when it is next asked for a pass, unless a request or the end of a transfer comes sooner.
	wake     units.Nanoseconds
	decoding []*job
}

func (r *replica) hasJobs() bool {
	return slices.ContainsFunc(r.servers, func(s *server) bool { return s.load() > 0 })
}

// nudge has the replica asked again, unless it is at work.
func (r *replica) nudge(now units.Nanoseconds) {
	if r.worked <= now && r.hasJobs() {
		r.wake = min(r.wake, now)
	}
}

// take queues a job. Among the GPUs of a split of data, it goes where vLLM would send it.
func (r *replica) take(j *job, now units.Nanoseconds) {
	score := func(s *server) int { return 4*s.load() - 3*len(s.running) }
	s := slices.MinFunc(r.servers, func(a, b *server) int { return score(a) - score(b) })
	s.waiting, s.promptTokens = append(s.waiting, j), s.promptTokens+int64(j.prompt-j.position)
	r.nudge(now)
}

// describe fills in the replica's load.
func (r *replica) describe(into *policies.Replica) {
	into.Waiting, into.Running, into.PromptTokens = 0, 0, 0
	for _, s := range r.servers {
		into.Waiting, into.Running = into.Waiting+s.load()-len(s.running), into.Running+len(s.running)
		into.PromptTokens += s.promptTokens
	}
}

// next ends the running pass, and returns the one that starts now, or nil.
func (r *replica) next(now units.Nanoseconds) (_ *schedule.Pass, err error) {
	known := now
	if r.isRunning {
		r.wake = r.worked
		for _, s := range r.servers {
			r.wake = max(r.wake, s.passEnd(r.worked))
		}
		if r.wake > now {
			return nil, nil
		}
		for i := 0; i < len(r.servers) && err == nil; i++ {
			err = r.servers[i].endPass(now)
		}
		// A paged server plans a pass while the one before it runs.
		if r.isRunning = false; r.servers[0].Discipline != Reserving {
			known = r.started
		}
	}
	if r.schedule(now, known); len(r.pass.Spans) == 0 && known < now {
		r.schedule(now, now)
	}
	if r.isRunning, r.started, r.wake = len(r.pass.Spans) > 0, now, tiers.Never; r.isRunning && err == nil {
		return &r.pass, r.addTokens()
	}
	for _, s := range r.servers {
		if len(s.waiting) > 0 && s.waiting[0].Arrival+s.Delay > now {
			r.wake = min(r.wake, s.waiting[0].Arrival+s.Delay)
		} else if s.hasPreempted {
			r.wake = now
		}
	}
	return nil, err
}

// schedule joins the servers' parts into a pass.
func (r *replica) schedule(now, known units.Nanoseconds) {
	first := r.servers[0]
	r.pass = schedule.Pass{Tokens: r.pass.Tokens[:0], Spans: r.pass.Spans[:0], Ended: r.pass.Ended[:0], Packed: first.Discipline != Reserving}
	r.decoding = r.decoding[:0]
	for _, s := range r.servers {
		s.schedule(&r.pass, now, known)
		for i := range s.decodes {
			r.pass.Spans, r.decoding = append(r.pass.Spans, s.decodes[i].Span), append(r.decoding, s.decodes[i].job)
		}
	}
	for _, s := range r.servers {
		for i := range s.prompts {
			r.pass.Spans, r.pass.Phase, r.pass.Decoding = append(r.pass.Spans, s.prompts[i].Span), traces.Prefill, len(r.decoding)
		}
	}
	if r.pass.Fits = first.memory.Lanes == 0 && !first.spilling; len(r.pass.Spans) > 0 {
		r.pass.Ended, first.ended = append(r.pass.Ended, first.ended...), first.ended[:0]
	}
}

// addTokens gives the pass the tokens that stand for its experts.
func (r *replica) addTokens() (err error) {
	if r.standIns == nil {
		return nil
	}
	if r.pass.Tokens, err = r.standIns.decode(r.pass.Tokens, r.decoding, r.pass.Spans); err != nil || r.pass.Phase == traces.Decode {
		return err
	}
	count := 0
	for _, span := range r.pass.Spans[len(r.decoding):] {
		count += span.Tokens
	}
	r.pass.Tokens, err = r.prefills.prefill(r.pass.Tokens, count)
	return err
}
