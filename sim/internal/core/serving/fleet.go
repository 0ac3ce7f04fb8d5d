package serving

import (
	"errors"
	"io"
	"math"
	"slices"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/sim/internal/core/schedule"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces/requests"
)

// Config is what a fleet works with.
type Config struct {
	Workload Workload
	Plan     *placement.Plan
	// Router deals the requests to the replicas that read prompts, and knows their caches.
	Router *Router
	// If Network has Senders, so many first replicas only read prompts, and the others only decode.
	Network *Network
	// Meter is told to measure all the hardware's use, from the first scored request on.
	Meter func(on bool)
	// Warmup is the number of requests that are not scored.
	Warmup int64
	// Rate multiplies the rate of arrival, and Delay passes before a server knows of a request.
	Rate  float64
	Delay units.Nanoseconds

	Discipline Discipline
	// Batch is the most requests under way on a server, and Chunk the most tokens in a pass that has a prompt's.
	Batch, Chunk int
	OnHit        OnHit
	// Layerwise lets a pass start while the prefixes of its prompts load, through the model's Layers.
	Layerwise   bool
	Layers      int
	Speculation schedule.Speculation
	// Work returns what it takes, in any unit, to compute the first tokens of a prompt.
	Work func(tokens int) float64
	// StandIns is nil unless experts are to be made up.
	StandIns *StandIns
	// Done gets each scored request as it ends.
	Done func(*Record) error
}

// A Fleet serves a workload with one replica or more. It takes their passes, the arrivals and the transfers of KV in the order of time.
type Fleet struct {
	Config
	replicas []*replica
	feed     *feed
	drafter  *schedule.Drafter
	// next is the first request that has not been routed, and routed counts the others.
	next   *requests.Request
	routed int64
	// handovers are those under way.
	handovers     []*handover
	warm, metered bool
	// prefills is nil unless experts are made up.
	prefills *prefillStandIns
}

// ErrEndless is the error of a run whose clock reaches tiers.Never.
var ErrEndless = errors.New("the simulated time passed 146 years: check the units of the bandwidths and sizes")

// NewFleet returns a fleet that has had no request.
func NewFleet(config Config) (f *Fleet, err error) {
	f = &Fleet{Config: config, feed: config.Workload.open(), drafter: schedule.NewDrafter(config.Speculation)}
	memory, unwritten := config.Plan.Serving, map[*pools.Pool]map[int32]*write{}
	if config.StandIns != nil {
		f.prefills = newPrefillStandIns(config.StandIns)
	}
	for number := range config.Network.Replicas {
		r := &replica{wake: tiers.Never}
		if config.StandIns != nil {
			r.standIns, r.prefills = &standIns{StandIns: config.StandIns}, f.prefills
		}
		for rank := range memory.Ranks {
			s := &server{Config: &f.Config, fleet: f, memory: memory, rank: rank, kvBytes: memory.KVBytes / units.Bytes(memory.Ranks), answerShare: firstAnswerShare}
			if number < len(config.Router.Caches) {
				s.cache = config.Router.Caches[number][rank]
			}
			for lane := range memory.Lanes {
				s.lanes = append(s.lanes, memory.Lanes-1-lane)
			}
			s.mover = newMover(s, number, unwritten)
			r.servers = append(r.servers, s)
		}
		f.replicas = append(f.replicas, r)
	}
	f.next, err = f.feed.next()
	return f, err
}

// Warm reports whether the warm-up is over: it ends when the first scored prompt begins.
func (f *Fleet) Warm() bool { return f.warm }

// Close ends the made-up routing.
func (f *Fleet) Close() (err error) {
	for _, r := range f.replicas {
		if r.standIns != nil {
			err = errors.Join(err, r.standIns.close())
		}
	}
	return errors.Join(err, f.prefills.close())
}

// Next returns the next pass of any replica, and when it starts; or io.EOF after the last. Ran must be told when its work is done.
func (f *Fleet) Next() (number int, pass *schedule.Pass, start units.Nanoseconds, err error) {
	for pass == nil && err == nil {
		for i, r := range f.replicas {
			if r.wake < f.replicas[number].wake {
				number = i
			}
		}
		arrival, wake := f.nextArrival(), f.replicas[number].wake
		switch {
		case f.next == nil && wake == tiers.Never && f.isDone():
			err = io.EOF
		case f.Network.Wait(min(arrival, wake)):
			f.noteTransfer()
		case f.Network.Now() == tiers.Never:
			err = ErrEndless
		case arrival <= max(wake, f.Network.Now()):
			err = f.route()
		default:
			pass, err = f.replicas[number].next(f.Network.Now())
		}
	}
	return number, pass, f.Network.Now(), err
}

// Ran notes when the work of a replica's pass is done.
func (f *Fleet) Ran(number int, end units.Nanoseconds) {
	f.replicas[number].worked, f.replicas[number].wake = end, end
}

func (f *Fleet) isDone() bool {
	return !slices.ContainsFunc(f.replicas, func(r *replica) bool {
		return r.hasJobs() || slices.ContainsFunc(r.servers, func(s *server) bool { return !s.mover.written() })
	})
}

// nextArrival returns when the next request is routed. A lone server's long queue is left in the trace, where it takes no memory.
func (f *Fleet) nextArrival() units.Nanoseconds {
	const longQueue = 1024
	if servers := f.replicas[0].servers; f.next == nil || len(f.replicas)*len(servers) == 1 && len(servers[0].waiting) >= longQueue {
		return tiers.Never
	}
	if f.Rate == 1 {
		return f.next.Arrival
	}
	return units.Nanoseconds(min(math.Round(float64(f.next.Arrival)/f.Rate), float64(tiers.Never)))
}

func (f *Fleet) route() (err error) {
	request := f.next
	j := &job{Record: recordOf(request), place: f.routed, blocks: slices.Clone(request.Blocks), prompt: request.Input, end: request.Input}
	if j.Arrival = f.nextArrival(); f.Network.Senders == 0 {
		j.end, j.answer = j.end+j.decodeTokens(), slices.Clone(request.Answer)
	}
	for i := range f.Router.replicas {
		f.replicas[i].describe(&f.Router.replicas[i])
	}
	if j.Replica, err = f.Router.pick(request, j.Arrival); err != nil {
		return err
	}
	j.Decoder, f.routed = j.Replica, f.routed+1
	f.replicas[j.Replica].take(j, f.Network.Now())
	f.next, err = f.feed.next()
	return err
}

// noteTransfer follows the end of any transfer, for which a replica may have waited.
func (f *Fleet) noteTransfer() {
	f.handovers = slices.DeleteFunc(f.handovers, (*handover).settle)
	for _, r := range f.replicas {
		r.nudge(f.Network.Now())
	}
}

// meter measures from the first scored request on, as loads and writes belong to no pass.
func (f *Fleet) meter(scored bool) {
	if scored && !f.metered {
		f.metered = true
		f.Meter(true)
	}
}

func (f *Fleet) finish(j *job, now units.Nanoseconds) error {
	if j.standIn != nil {
		standIns := f.replicas[j.Decoder].standIns
		standIns.free = append(standIns.free, j.standIn)
	}
	if j.place < f.Warmup {
		return nil
	}
	j.Decode = now - j.Arrival - j.FirstToken()
	return f.Done(&j.Record)
}
