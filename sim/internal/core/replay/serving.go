package replay

import (
	"cmp"
	"context"
	"slices"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/prefix"
	"tiersim/sim/internal/core/serving"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// Traffic is the requests of a run that replays a request trace.
type Traffic struct {
	serving.Workload
	serving.Survey
	Ceiling prefix.Ceiling
	// Warmup is the number of requests that are left out of every figure.
	Warmup int64
	// MostBatch is 0 for as many as fit.
	MostBatch int
	// StandIns is nil unless experts are to be made up.
	StandIns *serving.StandIns
}

// Service is what became of the scored requests.
type Service struct {
	Requests                                int64
	InputTokens, OutputTokens, ReusedTokens int64
	// Pools has an entry for each pool of prefixes.
	Pools []PrefixOutcome
	// Lookups and Hits are those of any pool.
	Lookups, Hits prefix.Amount

	// Span runs from the first arrival to the end of the last request.
	Span                     units.Nanoseconds
	Queue, FirstToken, Token Spread
}

// PrefixOutcome is what one pool of prefixes counted.
type PrefixOutcome struct {
	prefix.Tally
	PeakSlots int64
}

// A Spread sums up one time of each of Count requests.
type Spread struct {
	Count       int64
	MeanSeconds float64
	P50, P99    units.Nanoseconds
	histogram   histogram
}

func (s *Spread) add(time units.Nanoseconds) {
	s.Count++
	s.MeanSeconds += (time.Seconds() - s.MeanSeconds) / float64(s.Count)
	s.histogram.add(time, 1)
}

func (s *Spread) close() {
	s.P50, s.P99, s.histogram = s.histogram.quantile(0.5, s.Count), s.histogram.quantile(0.99, s.Count), histogram{}
}

// A server follows the requests of a run.
type server struct {
	Service
	cache *serving.Cache
	// scheduler is nil if the run has no clock.
	scheduler *serving.Scheduler
	// first and last are the scored requests that arrived so, and end is when the last of all ended.
	first, last serving.Record
	end         units.Nanoseconds
	// servingSeconds adds up the time that the requests spent outside the queue.
	servingSeconds float64
}

// PrefixPolicy returns the name of a pool's policy.
func (s *Spec) PrefixPolicy(pool *placement.PrefixPool) string {
	if pool.Listed == placement.Automatic {
		return settings.DefaultPolicy
	}
	return s.Policies[pool.Listed].Name
}

func newCache(spec *Spec) (*serving.Cache, error) {
	memory := spec.Plan.Serving
	config := prefix.Config{BlockTokens: spec.Traffic.Trace.Info().BlockTokens, Sequential: spec.Lookup == settings.SequentialLookup}
	for _, pool := range memory.Pools {
		level := prefix.Level{Slots: pool.Slots, Exclusive: pool.Exclusive}
		if err := level.Follow(spec.PrefixPolicy(pool)); err != nil {
			return nil, err
		}
		config.Levels = append(config.Levels, level)
	}
	config.Pins = !spec.HitsOnly && memory.Shared && memory.KeepsAll() && config.Levels[0].Slots > 0 && !config.Levels[0].FIFO
	return serving.NewCache(config, spec.Traffic.Warmup), nil
}

// startServing makes the run's scheduler, unless it has no clock and needs none.
func (r *run) startServing() error {
	spec := r.spec
	r.ledger.byRequest = true
	cache, err := newCache(spec)
	if r.server = (&server{cache: cache}); err != nil || r.executor == nil {
		return err
	}
	r.server.scheduler, err = serving.NewScheduler(serving.Config{
		Workload: spec.Traffic.Workload, Cache: cache, Plan: spec.Plan, Executor: r.executor,
		Rate: spec.Requests.Rate, Batch: cmp.Or(spec.Traffic.MostBatch, settings.MostBatch), Chunk: spec.Prefill.Chunk,
		OnHit: spec.Requests.OnHit, Work: prefillWork(spec), StandIns: spec.Traffic.StandIns, Done: r.noteRequest,
	})
	if err == nil {
		r.scheduler = r.server.scheduler
	}
	return err
}

// prefillWork returns about how many FLOPs the first tokens of a prompt take.
func prefillWork(spec *Spec) func(tokens int) float64 {
	m := spec.Binding.Model
	return func(tokens int) float64 {
		// One for each token keeps the measure from vanishing in a model that gives no FLOPs.
		perToken := 1.0
		for _, number := range spec.Layers {
			layer := &m.Layers[number]
			attended := float64(layer.Attended((tokens + 1) / 2))
			perToken += layer.Dense.FLOPs + float64(layer.Expert.FLOPs*float64(m.TopK)) + float64(layer.AttentionFLOPs*attended)
		}
		return float64(perToken * float64(tokens))
	}
}

func (r *run) replayHits(ctx context.Context) error {
	return r.server.cache.Replay(ctx, r.spec.Traffic.Workload, r.noteRequest)
}

func (r *run) noteRequest(record *serving.Record) error {
	s := r.server
	if s.Requests++; s.Requests == 1 || record.Arrival < s.first.Arrival {
		s.first = *record
	}
	s.InputTokens, s.OutputTokens = s.InputTokens+int64(record.Input), s.OutputTokens+int64(record.Output)
	s.ReusedTokens += int64(record.Reused)
	s.Lookups.Add(record.Blocks)
	s.Hits.Add(record.Hits)
	if r.executor != nil {
		if record.Arrival+record.Queue >= s.last.Arrival+s.last.Queue {
			s.last = *record
		}
		s.end, s.servingSeconds = r.now(), s.servingSeconds+(record.Load+record.Prefill+record.Decode).Seconds()
		s.Queue.add(record.Queue)
		if s.FirstToken.add(record.FirstToken()); record.Output > 1 {
			s.Token.add(record.Decode / units.Nanoseconds(record.Output-1))
		}
	} else {
		// No pass is run, so none counts them.
		decoded := max(0, record.Output-1)
		if r.ledger.DecodeTokens += int64(decoded); r.observers.Tokens != nil {
			r.observers.Tokens(record.Input + decoded)
		}
	}
	if r.observers.Request == nil {
		return nil
	}
	return r.observers.Request(record)
}

// addService completes the outcome of a request trace. The lookups of a main that holds prefixes are blocks.
func (r *run) addService(outcome *Outcome) {
	s, memory := r.server, r.spec.Plan.Serving
	s.Span = s.end - s.first.Arrival
	for _, spread := range []*Spread{&s.Queue, &s.FirstToken, &s.Token} {
		spread.close()
	}
	main := slices.IndexFunc(memory.Pools, func(pool *placement.PrefixPool) bool { return pool.Name == settings.MainPool })
	for level, tally := range s.cache.Tallies {
		s.Pools = append(s.Pools, PrefixOutcome{tally, s.cache.Peak(level)})
		if main >= 0 && level >= main {
			outcome.Served[memory.Pools[level].Tier] += tally.Hits.Blocks
		}
		if level == main {
			outcome.Lookups, outcome.LookupBytes = tally.Lookups.Blocks, memory.BytesOf(tally.Lookups.Blocks, tally.Lookups.Tokens)
			outcome.Hits, outcome.HitBytes = tally.Hits.Blocks, memory.BytesOf(tally.Hits.Blocks, tally.Hits.Tokens)
		}
	}
	service := s.Service
	outcome.Service = &service
}

func (w *warnings) aboutService(spec *Spec, s *server) {
	asked := spec.HitsOnly || spec.Cache != nil || spec.Policy != nil || len(spec.Pools) > 0
	if asked && spec.Plan.Main.Kind == traces.Prefix && spec.Traffic.Blocks == 0 {
		w.add("no-hashes", "%s has no block hashes, so no prefix can hit and main holds nothing; "+
			"to study a cache of experts on it, time it with cache_holds set to expert", spec.Info.Name)
	}
	if s.scheduler == nil {
		return
	}
	// A queue that is still long at the end has been growing; one that came of a burst has not.
	if wait := s.last.Queue; 10*wait > s.last.Arrival-s.first.Arrival && wait.Seconds() >= s.servingSeconds/float64(s.Requests) && wait > 0 {
		w.add("overloaded", "requests arrive faster than they are served: the last waited %.3f s, so queueing and time to first token grow "+
			"with the trace's length; lower requests.rate, or raise requests.replicas", wait.Seconds())
	}
	if !spec.Engine.IsIdeal() {
		w.add("unvalidated", "the engine %s was fitted to decoding, and no measurement stands behind its prefill or its serving of requests", spec.Engine.Name)
	}
	if spills := s.scheduler.Spills; spills > 0 {
		w.add("kv-spill", "the KV of %d of %d requests outgrew the %s that there is for it on %s; each ran alone, and fetched the rest in every pass",
			spills, s.Requests, spec.Plan.Serving.Room.Rounded(), spec.Plan.Machine.Tiers[0].Name)
	}
	if slices.ContainsFunc(spec.Plan.Pools, func(pool *placement.Pool) bool { return pool.Kind == traces.Expert }) {
		w.add("synthetic-experts", "a request trace does not say which experts are read, so their hits and transfers rest on made-up routing")
	}
}
