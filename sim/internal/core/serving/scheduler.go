package serving

import (
	"io"
	"math"
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/schedule"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
	"tiersim/traces/requests"
)

// Config is what a scheduler works with.
type Config struct {
	Workload Workload
	Cache    *Cache
	Plan     *placement.Plan
	Executor *executor.Executor
	// Rate multiplies the rate of arrival.
	Rate float64
	// Batch is the most requests under way at once, and Chunk the most tokens in a prefill pass.
	Batch, Chunk int
	OnHit        OnHit
	// Work returns what it takes, in any unit, to compute the first tokens of a prompt.
	Work func(tokens int) float64
	// StandIns is nil for a model without experts.
	StandIns *StandIns
	// Done gets each scored request as it ends.
	Done func(*Record) error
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

	// next is the first request that has not been admitted, and admitted counts the others.
	next     *requests.Request
	admitted int64
	// prompting holds the admitted requests that have no token yet, and decoding the others.
	prompting, decoding []*job
	// own is the KV that they hold outside the top pool.
	own units.Bytes
	// topSlots is the size of a top pool that shares their room, when they leave it all.
	topSlots int64
	warm     bool

	pass    schedule.Pass
	started units.Nanoseconds
	// Spills counts the scored requests whose KV was too large for its room.
	Spills int64
}

// A job is a request under way.
type job struct {
	Record
	place int64
	names []uint64
	// It has the KV of position tokens, and ends with that of end.
	position, end int
	own           units.Bytes
	admitted      units.Nanoseconds
	loading       executor.Convoy
	// writes is what each pool is sent once the prompt has been read.
	writes  []write
	begun   bool
	standIn traces.Reader
}

// NewScheduler returns a scheduler that has admitted nothing.
func NewScheduler(config Config) (s *Scheduler, err error) {
	s = &Scheduler{Config: config, memory: config.Plan.Serving, feed: config.Workload.open()}
	if s.mover = newMover(&s.Config); s.memory.Shared {
		s.topSlots = s.Cache.Levels[0].Slots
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

// Next returns the next pass. While there is none to run, it moves the executor's clock on.
func (s *Scheduler) Next(now units.Nanoseconds) (*schedule.Pass, error) {
	if err := s.endPass(now); err != nil {
		return nil, err
	}
	s.pass = schedule.Pass{Tokens: s.pass.Tokens[:0], Spans: s.pass.Spans[:0]}
	for ; now < tiers.Never; now = s.Executor.Now() {
		if err := s.admit(now); err != nil {
			return nil, err
		}
		s.started = now
		switch {
		case len(s.prompting) > 0 && s.prompting[0].loading.Arrived():
			return &s.pass, s.prefill(s.prompting[0], now)
		case len(s.decoding) > 0:
			return &s.pass, s.decode()
		case s.next == nil && len(s.prompting) == 0 && s.mover.written():
			return nil, io.EOF
		case s.next != nil && s.arrival(s.next) > now:
			s.Executor.Wait(s.arrival(s.next))
		default:
			s.Executor.Wait(tiers.Never)
		}
	}
	return nil, executor.ErrEndless
}

func (s *Scheduler) arrival(request *requests.Request) units.Nanoseconds {
	if s.Rate == 1 {
		return request.Arrival
	}
	return units.Nanoseconds(min(math.Round(float64(request.Arrival)/s.Rate), float64(tiers.Never)))
}

func (s *Scheduler) admit(now units.Nanoseconds) (err error) {
	for err == nil && s.next != nil && s.arrival(s.next) <= now && s.mover.keepsUp() {
		request, underWay := s.next, len(s.prompting)+len(s.decoding)
		end := request.Input + decodeTokens(request)
		own := s.memory.KVOf(end)
		if s.Cache.Pins {
			own = max(0, own-s.memory.BlockBytes*units.Bytes(len(request.Blocks)))
		}
		// One that is too large for the room runs alone, and spills.
		if underWay == s.Batch || underWay > 0 && s.own+own+s.memory.BlockBytes*units.Bytes(s.Cache.PinnedWith(request.Blocks)) > s.memory.Room {
			return nil
		}
		// Loads and writes belong to no pass, so all that happens from the first scored request on is metered.
		s.Executor.Meter(s.admitted >= s.Cache.Warmup)
		s.hold(own)
		record, blocks, tallies := s.Cache.use(s.admitted, request)
		j := &job{Record: record, place: s.admitted, end: end, own: own, admitted: now, writes: writesOf(tallies)}
		if s.Cache.Pins {
			j.names = slices.Clone(request.Blocks)
		}
		// The last token of a prompt is always computed, for its logits.
		j.Arrival, j.Reused = s.arrival(request), min(s.mover.load(&j.loading, blocks), request.Input-1)
		j.position, s.prompting, s.admitted = j.Reused, append(s.prompting, j), s.admitted+1
		s.next, err = s.feed.next()
	}
	return err
}

// hold takes room for a request's own KV, or gives it back. A top pool that shares the room has the rest.
func (s *Scheduler) hold(bytes units.Bytes) {
	if s.own += bytes; s.topSlots > 0 {
		s.Cache.Levels[0].Slots = min(int64(max(0, s.memory.Room-s.own)/max(1, s.memory.BlockBytes)), s.topSlots)
	}
}

func (s *Scheduler) prefill(j *job, now units.Nanoseconds) (err error) {
	if !j.begun {
		j.Load = max(0, j.loading.Ended-j.admitted)
		j.Queue, j.begun, s.warm = now-j.Arrival-j.Load, true, j.place >= s.Cache.Warmup
	}
	count := min(s.Chunk, j.Input-j.position)
	s.pass.Phase = traces.Prefill
	if s.addSpan(j, count); s.standIns != nil {
		s.pass.Tokens, err = s.standIns.prefill(s.pass.Tokens, count)
	}
	s.spill(j)
	return err
}

func (s *Scheduler) decode() (err error) {
	for _, j := range s.decoding {
		s.addSpan(j, 1)
	}
	if s.spill(s.decoding[0]); s.standIns != nil {
		s.pass.Tokens, err = s.standIns.decode(s.pass.Tokens, s.decoding)
	}
	return err
}

func (s *Scheduler) addSpan(j *job, tokens int) {
	s.pass.Spans = append(s.pass.Spans, schedule.Span{Seq: int(j.place), Position: j.position, Tokens: tokens, Committed: tokens})
	j.position += tokens
}

// spill tells the pass how much of a request's KV is beyond the room. Only one that runs alone has any.
func (s *Scheduler) spill(j *job) {
	if kv := s.memory.KVOf(j.position); kv > s.memory.Room {
		s.pass.Spilled = 1 - float64(s.memory.Room)/float64(kv)
	}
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
	s.hold(-j.own)
	tallies := s.Cache.Release(j.names, j.Input)
	s.Cache.count(j.place, tallies)
	if s.mover.write(writesOf(tallies)); j.standIn != nil {
		s.standIns.free = append(s.standIns.free, j.standIn)
	}
	if j.place < s.Cache.Warmup {
		return nil
	}
	if s.memory.KVOf(j.end) > s.memory.Room {
		s.Spills++
	}
	j.Decode = now - j.Arrival - j.FirstToken()
	return s.Done(&j.Record)
}
