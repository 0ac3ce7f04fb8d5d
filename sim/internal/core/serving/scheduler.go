package serving

import (
	"io"
	"math"
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/sim/internal/core/prefix"
	"tiersim/sim/internal/core/schedule"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
	"tiersim/traces/requests"
)

// Config is what a scheduler works with.
type Config struct {
	Workload Workload
	// Cache is nil for a trace without hashes.
	Cache *prefix.Store
	// Warmup is the number of requests that are not scored.
	Warmup   int64
	Plan     *placement.Plan
	Executor Executor
	// Rate multiplies the rate of arrival.
	Rate float64
	// Batch is the most requests under way at once, and Chunk the most tokens in a prefill pass.
	Batch, Chunk int
	OnHit        OnHit
	Speculation  schedule.Speculation
	// Work returns what it takes, in any unit, to compute the first tokens of a prompt.
	Work func(tokens int) float64
	// StandIns is nil for a model without experts.
	StandIns *StandIns
	// Done gets each scored request as it ends.
	Done func(*Record) error
}

// An Executor is what a scheduler may do with the hardware. None of it moves the clock.
type Executor interface {
	Start(*executor.Stage)
	Rehearse(*executor.Stage, *executor.Outcome)
	Meter(on bool)
}

// A Scheduler serves requests first come, first served, with continuous batching.
//
// A request is admitted when it has arrived, the batch has a place and its KV has
// room. It is looked up then, and its cached prefix starts to load. Prompts are read
// in order, and before the batch goes on; while the next one loads, the batch decodes.
// So every block that a request hits has been computed by the time it is needed.
type Scheduler struct {
	Config
	memory   *placement.Serving
	feed     *feed
	standIns *standIns
	mover    mover
	drafter  *schedule.Drafter

	// next is the first request that has not been admitted, and admitted counts the others.
	next     *requests.Request
	admitted int64
	// prompting holds the admitted requests that have no token yet, and decoding the others.
	prompting, decoding []*job
	// own is the KV that they have outside the top pool of prefixes.
	own  units.Bytes
	warm bool
	// spilling is true while the one request under way will outgrow the memory for KV.
	spilling bool
	// lanes lists the places in the batch that are free, if each request has pages of its own.
	lanes []int

	pass    schedule.Pass
	started units.Nanoseconds
	// Spills counts the scored requests whose KV was too large for its room.
	Spills int64
}

// A job is a request under way.
type job struct {
	Record
	place int64
	lane  int
	// held lists the blocks of its prompt that it reads in the top pool.
	held []int32
	// It has the KV of position tokens, and ends with that of end.
	position, end int
	own           units.Bytes
	admitted      units.Nanoseconds
	loading       executor.Stage
	// writes is what each pool is sent once the prompt has been read.
	writes  []pools.Write
	begun   bool
	standIn traces.Reader
}

// NewScheduler returns a scheduler that has admitted nothing.
func NewScheduler(config Config) (s *Scheduler, err error) {
	s = &Scheduler{Config: config, memory: config.Plan.Serving, feed: config.Workload.open(), drafter: schedule.NewDrafter(config.Speculation)}
	s.mover = newMover(&s.Config)
	for lane := range s.memory.Lanes {
		s.lanes = append(s.lanes, s.memory.Lanes-1-lane)
	}
	if config.StandIns != nil {
		s.standIns = newStandIns(*config.StandIns)
	}
	s.next, err = s.feed.next()
	return s, err
}

// Warm reports whether the warm-up is over: it ends when the first scored prompt begins.
func (s *Scheduler) Warm() bool { return s.warm }

// Close implements [schedule.Scheduler].
func (s *Scheduler) Close() error {
	if s.standIns == nil {
		return nil
	}
	return s.standIns.close()
}

// Next implements [schedule.Scheduler].
func (s *Scheduler) Next(now units.Nanoseconds) (*schedule.Pass, error) {
	if len(s.pass.Spans) > 0 {
		s.pass.Ended = s.pass.Ended[:0]
	}
	if err := s.endPass(now); err != nil {
		return nil, err
	}
	if err := s.admit(now); err != nil {
		return nil, err
	}
	s.pass, s.started = schedule.Pass{Tokens: s.pass.Tokens[:0], Spans: s.pass.Spans[:0], Ended: s.pass.Ended, Wake: tiers.Never}, now
	switch {
	case len(s.prompting) > 0 && !s.prompting[0].loading.Running():
		return &s.pass, s.prefill(s.prompting[0], now)
	case len(s.decoding) > 0:
		return &s.pass, s.decode()
	case s.next == nil && len(s.prompting) == 0 && s.mover.written():
		return nil, io.EOF
	case s.next != nil && s.arrival(s.next) > now:
		s.pass.Wake = s.arrival(s.next)
	}
	return &s.pass, nil
}

func (s *Scheduler) arrival(request *requests.Request) units.Nanoseconds {
	if s.Rate == 1 {
		return request.Arrival
	}
	return units.Nanoseconds(min(math.Round(float64(request.Arrival)/s.Rate), float64(tiers.Never)))
}

func (s *Scheduler) admit(now units.Nanoseconds) (err error) {
	for err == nil && s.next != nil && s.arrival(s.next) <= now && s.hasPlaceFor(s.next) && s.mover.keepsUp() {
		request, scored := s.next, s.admitted >= s.Warmup
		// Loads and writes belong to no pass, so all that happens from the first scored request on is metered.
		s.Executor.Meter(scored)
		record, blocks := lookUp(s.Cache, request, scored)
		j := &job{Record: record, place: s.admitted, end: request.Input + decodeTokens(request), admitted: now}
		if s.memory.SharesBlocks {
			j.held = s.Cache.Hold(blocks)
		}
		if last := len(s.lanes) - 1; last >= 0 {
			j.lane, s.lanes = s.lanes[last], s.lanes[:last]
		}
		j.own = max(0, min(s.memory.KVOf(j.end), s.memory.KVBytes)-s.memory.BlockBytes*units.Bytes(len(j.held)))
		s.spilling = s.memory.Lanes == 0 && s.memory.KVOf(j.end) > s.memory.KVBytes
		j.writes = slices.Clone(s.claim(j.own))
		// The last token of a prompt is always computed, for its logits.
		j.Arrival, j.Reused = s.arrival(request), min(s.mover.load(&j.loading, blocks), request.Input-1)
		j.position, s.prompting, s.admitted = j.Reused, append(s.prompting, j), s.admitted+1
		s.next, err = s.feed.next()
	}
	return err
}

// hasPlaceFor reports whether a request and the KV that it will end with fit beside those under way. One always fits alone.
func (s *Scheduler) hasPlaceFor(request *requests.Request) bool {
	underWay := len(s.prompting) + len(s.decoding)
	switch {
	case s.memory.Lanes > 0:
		return len(s.lanes) > 0
	case underWay == 0 || underWay == s.Batch || s.spilling:
		return underWay == 0
	}
	needed := s.memory.KVOf(request.Input + decodeTokens(request))
	if s.memory.SharesBlocks {
		all, own := s.Cache.Held(request.Blocks)
		needed = max(needed, s.memory.BlockBytes*units.Bytes(len(request.Blocks))) + s.memory.BlockBytes*units.Bytes(all-own)
	}
	return s.own+needed <= s.memory.KVBytes
}

// claim takes memory for a request's own KV, or gives it back. A top pool of prefixes that borrows that memory has the rest.
// It returns what the cache has had to write down since the last call.
func (s *Scheduler) claim(bytes units.Bytes) []pools.Write {
	if s.own += bytes; s.Cache == nil {
		return nil
	}
	if s.memory.Borrows {
		s.Cache.Resize(min(int64(max(0, s.memory.KVBytes-s.own)/max(1, s.memory.BlockBytes)), s.memory.Pools[0].CapacitySlots))
	}
	return s.Cache.Writes()
}

func (s *Scheduler) prefill(j *job, now units.Nanoseconds) (err error) {
	if !j.begun {
		j.Load = max(0, j.loading.Ended-j.admitted)
		j.Queue, j.begun, s.warm = now-j.Arrival-j.Load, true, j.place >= s.Warmup
	}
	count := min(s.Chunk, j.Input-j.position)
	s.pass.Phase = traces.Prefill
	if s.addSpan(j, count, count); s.standIns != nil {
		s.pass.Tokens, err = s.standIns.prefill(s.pass.Tokens, count)
	}
	return err
}

func (s *Scheduler) decode() (err error) {
	for _, j := range s.decoding {
		tokens, committed := s.drafter.Draft(&s.pass, j.end-j.position)
		s.addSpan(j, tokens, committed)
	}
	if s.standIns != nil {
		s.pass.Tokens, err = s.standIns.decode(s.pass.Tokens, s.decoding, s.pass.Spans)
	}
	return err
}

func (s *Scheduler) addSpan(j *job, tokens, committed int) {
	s.pass.Spans = append(s.pass.Spans, schedule.Span{Seq: int(j.place), Lane: j.lane, Position: j.position, Tokens: tokens, Committed: committed})
	j.position += committed
	s.pass.Fits = s.memory.Lanes == 0 && !s.spilling
}

// endPass moves on the requests of the pass that has just run.
func (s *Scheduler) endPass(now units.Nanoseconds) (err error) {
	if len(s.pass.Spans) == 0 {
		return nil
	}
	if s.pass.Phase == traces.Prefill {
		j := s.prompting[0]
		if s.mover.notePrefill(j.position-s.pass.Spans[0].Tokens, j.position, now-s.started); j.position < j.Input {
			return nil
		}
		j.Prefill = now - j.Arrival - j.Queue - j.Load
		s.mover.write(j.writes)
		s.prompting, s.decoding = s.prompting[1:], append(s.decoding, j)
	}
	s.decoding = slices.DeleteFunc(s.decoding, func(j *job) bool {
		if j.position == j.end && err == nil {
			err = s.finish(j, now)
		}
		return j.position == j.end
	})
	return err
}

func (s *Scheduler) finish(j *job, now units.Nanoseconds) error {
	if s.memory.SharesBlocks {
		s.Cache.Release(j.held)
	}
	s.mover.write(s.claim(-j.own))
	spilled := s.spilling
	s.spilling = false
	if s.memory.Lanes > 0 {
		s.lanes, s.pass.Ended = append(s.lanes, j.lane), append(s.pass.Ended, j.lane)
	}
	if j.standIn != nil {
		s.standIns.free = append(s.standIns.free, j.standIn)
	}
	if j.place < s.Warmup {
		return nil
	}
	if spilled {
		s.Spills++
	}
	j.Decode = now - j.Arrival - j.FirstToken()
	return s.Done(&j.Record)
}
