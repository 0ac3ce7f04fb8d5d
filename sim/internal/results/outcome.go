package results

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/planner"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/core/serving"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A rowMaker makes the rows of a study's runs.
type rowMaker struct {
	// layout is that of the table of runs.
	layout     *table.Layout
	parameters []parameter
}

func newRowMaker(s *study.Study) rowMaker {
	columns, parameters := columnsOf(s)
	return rowMaker{table.NewLayout(reflect.TypeFor[RunRow](), columns), parameters}
}

// A finished run is what its figures are made from.
type finished struct {
	*study.Run
	*study.Outcome
}

// addRun adds a run's rows, except for its passes and requests. The outcome is nil if the run is infeasible.
func (m rowMaker) addRun(t *Tables, run *study.Run, outcome *study.Outcome) {
	row := RunRow{Settings: settingsOf(run), Parameters: m.parametersOf(run)}
	if run.Traffic != nil {
		addRequestSettings(&row, run)
	}
	if outcome == nil {
		row.Error = run.Refusal.Error()
		t.Runs = append(t.Runs, row)
		return
	}
	r := finished{run, outcome}
	if row.Figures = figuresOf(r); !r.HitsOnly {
		addTimes(&row.Figures, r)
		t.Operators = append(t.Operators, operatorRows(r)...)
	}
	t.Layers, t.Pools = append(t.Layers, layerRows(r)...), append(t.Pools, poolRows(r)...)
	if run.Traffic != nil {
		addRequestFigures(&row, r)
		t.Replicas = append(t.Replicas, replicaRows(r)...)
	}
	for _, resource := range r.Resources {
		t.Resources = append(t.Resources, ResourceRow{
			RunID: r.ID, Resource: resource.Name, Kind: resource.Kind, Bytes: int64(resource.Bytes),
			BusySeconds: resource.Busy.Seconds(), WaitingSeconds: resource.Waiting.Seconds(), LimitingSeconds: resource.Limiting.Seconds(),
		})
	}
	for _, warning := range r.Warnings {
		row.Warnings = append(row.Warnings, warning.Code)
		t.Warnings = append(t.Warnings, WarningRow{RunID: r.ID, Code: warning.Code, Detail: warning.Detail})
	}
	t.Runs = append(t.Runs, row)
}

// parametersOf returns nil if the run has none.
func (m rowMaker) parametersOf(run *study.Run) (cells map[string]any) {
	for _, p := range m.parameters {
		if cell := p.cell(run); cell != nil && cells == nil {
			cells = map[string]any{p.Name: cell}
		} else if cell != nil {
			cells[p.Name] = cell
		}
	}
	return cells
}

// observers add a run's passes and requests as they end, and call added after each.
func (t *Tables) observers(run *study.Run, added func() error) replay.Observers {
	return replay.Observers{
		Pass: func(pass replay.PassRecord) error {
			t.Tokens = append(t.Tokens, tokenRow(run, pass))
			return added()
		},
		Request: func(request *serving.Record) error {
			t.Requests = append(t.Requests, requestRow(run, request))
			return added()
		},
	}
}

// when returns nil, which is null, unless a value applies.
func when[T any](applies bool, value T) *T {
	if applies {
		return new(value)
	}
	return nil
}

func ratio[A, B ~int64 | ~float64](a A, b B) *float64 { return when(b != 0, float64(a)/float64(b)) }

func settingsOf(r *study.Run) Settings {
	main, policy := r.Main()
	synthesised, speculates := r.Trace == nil && r.Traffic == nil, r.Speculate.Tokens > 0
	s := Settings{
		RunID: r.ID, Variant: r.Point.Variant, Trace: r.Info.Name, Synthetic: r.Info.Synthetic, Quant: r.Binding.Model.Quant,
		Cache: sizeText(main.Size), CacheHolds: r.Plan.Main.Kind.String(), Pools: listedPools(r),
		Policy: policy.String(), Route: r.Router.String(), Prefetch: r.Prefetcher.String(), Miss: r.Miss.String(),
		Lookup: string(r.Lookup), Order: string(r.Order), Overlap: r.Overlap, Batch: new(int64(r.Batch)),
		NCPUMoE: int64(r.NCPUMoE), NGL: when(r.NGL != settings.AllLayers, int64(r.NGL)), DenseShare: r.DenseShare,
		PageTokens: int64(r.PageTokens), TileBytes: int64(r.TileBytes),
		KVKeyType: strings.ToLower(r.KV.KeyType), KVValueType: strings.ToLower(r.KV.ValueType), KVMiss: r.MissActions()[traces.KV].String(),
		Ops: textOf(r.Ops), OnlyLayers: r.OnlyLayers.String(), Warmup: r.WarmupTokens, HitsOnly: r.HitsOnly, Seed: r.Seed,
		Tokens: when(synthesised, int64(r.Tokens)), Prompt: when(synthesised, int64(r.Prompt)),
		Context: int64(r.Context), SequenceTokens: int64(r.SequenceTokens),
		PrefillChunk: int64(r.Prefill.Chunk), PrefillAdmit: r.Prefill.Admit, PrefillStream: r.Streams(),
		SpeculateTokens: int64(r.Speculate.Tokens), SpeculateAcceptance: when(speculates, r.Speculate.Acceptance),
		SpeculateDraftTimeSeconds: when(speculates, r.Speculate.DraftTime.Seconds()),
		ExpertParallelGPUs:        int64(r.ExpertParallel.GPUs), ExpertParallelReplicas: int64(r.ExpertParallel.Replicas),
		Read: string(r.Read), ReadAheadBytes: int64(r.ReadAhead), RequestBytes: when(r.RequestBytes > 0, int64(r.RequestBytes)),
		ParallelGPUs: new(int64(r.Parallel.GPUs)), ParallelSplit: string(r.Parallel.Split),
		Threads: when(r.Threads > 0, int64(r.Threads)), FlashAttention: when(!r.HitsOnly, r.FlashAttention == settings.On),
		Pinned: when(!r.HitsOnly, r.Pinned == settings.On),
		System: r.SystemName(), Clairvoyant: new(r.IsClairvoyant()), Limit: when(r.Limit > 0, int64(r.Limit)), Gather: string(r.Gather),
		AsOperators: new(r.AsOperators), PruneLayers: new(r.Prune.Layers), PruneHeads: new(r.Prune.Heads),
		PruneWidth: new(r.Prune.Width), PruneHidden: new(r.Prune.Hidden), PruneTokens: new(r.Prune.Tokens),
		KVSummaryKeys: when(r.Listed[traces.KV], r.SummaryKeys()), TilePredictor: when(r.Listed[traces.Tile], r.TilePredictor),
	}
	if s.PrefetchErrors, _ = r.Prefetcher.Args["errors"].(string); r.Allot.Name != settings.None {
		s.Allot = r.Allot.String()
	}
	if r.ModelGiven {
		s.Model = r.ModelName()
	}
	if r.HasMachine {
		s.Machine = r.MachineName()
	}
	if !r.HitsOnly {
		s.Engine = r.EngineName()
	}
	if r.Refusal != nil {
		s.CacheTier = main.Tier
	} else if r.Plan.Main.Tier >= 0 {
		s.CacheTier = r.Plan.Machine.Tiers[r.Plan.Main.Tier].Name
	}
	return s
}

func sizeText(size *settings.Size) string { return cmp.Or(size, &settings.Size{Auto: true}).String() }

func listedPools(run *study.Run) string {
	if len(run.Pools) == 0 {
		return ""
	}
	var pools []string
	for i, pool := range run.AllPools() {
		tier := cmp.Or(pool.Tier, run.Plan.Machine.Tiers[max(0, run.Plan.Main.Tier)].Name)
		description := fmt.Sprintf("%s on %s: %s %s", pool.Name, tier, sizeText(pool.Size), run.Policies[i])
		if pool.Holds != "" && pool.Holds.Kind() != run.Plan.Main.Kind {
			description += " of " + string(pool.Holds)
		}
		if prefetcher := run.Prefetchers[i]; prefetcher.New != nil && pool.Name != settings.MainPool {
			description += " with " + prefetcher.String()
		}
		if pool.Exclusive {
			description += " exclusive"
		}
		pools = append(pools, description)
	}
	return strings.Join(pools, "; ")
}

// figuresOf returns the figures that need no clock.
func figuresOf(r finished) Figures {
	main, hasMain := r.Plan.Main, r.Plan.Main.Tier >= 0
	spillContext := func(kind traces.Kind) *int64 {
		return when(r.Traffic == nil && r.Plan.SpillContexts[kind] != placement.NeverSpills, int64(r.Plan.SpillContexts[kind]))
	}
	var guesses planner.GuessCounts
	if first := slices.IndexFunc(r.Plan.Pools, r.IsMain); first >= 0 {
		guesses = r.Outcome.Pools[first].GuessCounts
	}
	// A price is unknown if the trace lacks the weights of what was spoilt.
	price := func(uses int64, mass float64) *float64 {
		return when(uses == 0 || !r.Unweighed, mass/float64(max(1, r.Choices)))
	}
	f := Figures{
		CacheBytes: when(r.Sized && hasMain, int64(main.Bytes)), CacheSlots: when(hasMain, main.Slots), CacheFraction: when(hasMain, main.Fraction),
		Lookups: new(r.Lookups), Hits: new(r.Hits), Misses: new(r.Lookups - r.Hits), HitRate: ratio(r.Hits, r.Lookups),
		HitDisagreements: when(r.Info.HasHits, r.Disagreements), FirstDisagreement: r.Disagreement,
		DecodeTokens: new(r.DecodeTokens), DecodePasses: new(r.DecodePasses),
		PrefillTokens: new(r.PrefillTokens), PrefillLookups: new(r.PrefillLookups), PrefillHits: new(r.PrefillHits),
		PrefetchIssued: new(guesses.Issued), PrefetchUseful: new(guesses.Useful), PrefetchLate: new(guesses.Late), PrefetchWasted: new(guesses.Wasted),
		RouteSwaps: new(r.Swaps), RouteDrops: new(r.Drops), RouteMassLost: price(r.Drops, r.MassLost),
		LowPrecisionUses: new(r.LowPrecision.Uses), LowPrecisionMass: price(r.LowPrecision.Uses, r.LowPrecision.Mass),
		DeferredUses: new(r.Deferred.Uses), DeferredMass: price(r.Deferred.Uses, r.Deferred.Mass),
		ModelBytes:          when(r.ModelGiven, int64(r.Binding.Model.Bytes())),
		KVBytes:             when(r.ModelGiven && r.Traffic == nil, int64(r.Plan.Objects[traces.KV].Size())),
		PeakActivationBytes: when(len(r.Binding.Model.Operators) > 0, int64(r.Binding.Model.PeakActivationBytes)*int64(r.Batch)),
		HostLayers:          new(int64(min(r.Plan.HostLayers, len(r.Binding.Model.Layers)))), HostExpertLayers: new(int64(r.Plan.HostExpertLayers)),
		TileSpillContext: spillContext(traces.Tile), KVSpillContext: spillContext(traces.KV), ExpertSpillContext: spillContext(traces.Expert),
	}
	for tier, lookups := range r.Served {
		f.Served = append(f.Served, table.Count{Name: r.Plan.Machine.Tiers[tier].Name, Value: lookups})
	}
	if r.Sized {
		f.ByteHitRate, f.FetchedBytesPerToken = ratio(r.HitBytes, r.LookupBytes), ratio(r.FetchedBytes, r.DecodeTokens)
	}
	if r.HasMachine {
		f.GPUImbalance = ratio(r.BusiestGPU, r.MeanGPU)
	}
	return f
}

// addTimes adds the figures that need a clock.
func addTimes(f *Figures, r finished) {
	f.TileMovedBytesPerToken = ratio(r.MovedBytes[traces.Tile], r.DecodeTokens)
	f.KVMovedBytesPerToken = ratio(r.MovedBytes[traces.KV], r.DecodeTokens)
	f.ExpertMovedBytesPerToken = ratio(r.MovedBytes[traces.Expert], r.DecodeTokens)
	f.KVWrittenBytesPerToken = ratio(r.WrittenBytes, r.DecodeTokens)
	if r.Traffic == nil {
		f.DriveBytesPerToken = ratio(r.DriveBytes, r.DecodeTokens)
	}
	f.DecodeSeconds, f.TokensPerSecond = new(r.Times.Total().Seconds()), ratio(float64(r.DecodeTokens)*1e9, r.Times.Total())
	f.ComputeSeconds, f.StallSeconds, f.OverheadSeconds = new(r.Times.Compute.Seconds()), new(r.Times.Stall.Seconds()), new(r.Times.Overhead.Seconds())
	f.MemorySeconds, f.ArithmeticSeconds, f.TransferSeconds = new(r.Price.Memory), new(r.Price.Arithmetic), new(r.Price.Transfer)
	f.TokenP50Seconds, f.TokenP99Seconds = when(r.DecodeTokens > 0, r.TokenP50.Seconds()), when(r.DecodeTokens > 0, r.TokenP99.Seconds())
	f.PrefillSeconds, f.TTFTSeconds = new(r.PrefillTime.Seconds()), ratio(r.PrefillTime.Seconds(), r.Prompts)
	if factors := r.Range; factors != nil && f.TokensPerSecond != nil {
		f.TokensPerSecondLow, f.TokensPerSecondHigh = new(*f.TokensPerSecond*factors[0]), new(*f.TokensPerSecond*factors[1])
	}
	if factors := r.PrefillRange(); factors != nil && r.PrefillTokens > 0 && r.Traffic == nil {
		f.PrefillSecondsLow, f.PrefillSecondsHigh = new(*f.PrefillSeconds/factors[1]), new(*f.PrefillSeconds/factors[0])
	}
	f.UpperBound, f.Regime, f.ExpectedError, f.Bottleneck = new(r.Engine.IsIdeal()), string(r.Regime), when(r.Validated, r.ExpectedError), r.Bottleneck
}

func layerRows(r finished) []LayerRow {
	rows, slots := make([]LayerRow, len(r.Counts.Layers)), map[int]int64{}
	for i, pool := range r.Plan.Pools {
		for at := 0; r.IsMain(pool) && pool.Kind != traces.Prefix && at < len(r.Pools[i].Slots); at++ {
			slots[pool.Layers[at]] += r.Pools[i].Slots[at]
		}
	}
	for i, layer := range r.Counts.Layers {
		rows[i] = LayerRow{
			RunID: r.ID, Layer: int64(layer.Layer), Lookups: layer.Lookups, Hits: layer.Hits,
			ComputeSeconds: seconds(r.Run, layer.Times.Compute), StallSeconds: seconds(r.Run, layer.Times.Stall), OverheadSeconds: seconds(r.Run, layer.Times.Overhead),
		}
		own, has := slots[layer.Layer]
		rows[i].CacheSlots = when(has, own)
	}
	return rows
}

func textOf(keys *config.Node) string {
	if keys == nil {
		return ""
	}
	return keys.String()
}

// seconds is null for a run that has no clock.
func seconds(r *study.Run, time units.Nanoseconds) *float64 { return when(!r.HitsOnly, time.Seconds()) }

func poolRows(r finished) (rows []PoolRow) {
	add := func(pool *placement.Pool, policy string, counted replay.PoolOutcome) {
		rows = append(rows, PoolRow{
			RunID: r.ID, Pool: pool.Name, Tier: r.Plan.Machine.Tiers[pool.Tier].Name, Kind: pool.Kind.String(), Policy: policy,
			CapacityBytes: when(r.Sized, int64(pool.Capacity)), CapacitySlots: pool.CapacitySlots, PeakBytes: when(r.Sized, int64(counted.Peak)),
			Lookups: counted.Lookups, Hits: counted.Hits, FirstMisses: counted.FirstMisses, Evictions: counted.Evictions,
			InBytes: when(r.Sized, int64(counted.BytesIn)), WrittenBytes: when(r.Sized, int64(counted.BytesWritten)),
		})
		if row := &rows[len(rows)-1]; pool.Listed != placement.Automatic && r.Prefetchers[pool.Listed].New != nil {
			row.Prefetch, row.PrefetchIssued, row.PrefetchUseful = r.Prefetchers[pool.Listed].String(), new(counted.Issued), new(counted.Useful)
			row.PrefetchLate, row.PrefetchWasted = new(counted.Late), new(counted.Wasted)
		}
	}
	if main := r.Plan.Main; main.AtHome {
		counted := replay.PoolOutcome{Peak: main.Bytes}
		counted.Lookups, counted.Hits = r.Lookups, r.Hits
		add(&placement.Pool{Name: settings.MainPool, Listed: placement.Automatic, Tier: main.Tier, Kind: main.Kind, Capacity: main.Bytes, CapacitySlots: main.Slots}, "", counted)
	}
	for i, pool := range r.Plan.Pools {
		add(pool, r.PolicyOf(pool).String(), r.Pools[i])
	}
	return rows
}

func tokenRow(r *study.Run, pass replay.PassRecord) TokenRow {
	return TokenRow{
		RunID: r.ID, Pass: pass.Pass, Phase: pass.Phase.String(), Tokens: int64(pass.Tokens), StartSeconds: pass.Start.Seconds(),
		ComputeSeconds: pass.Times.Compute.Seconds(), StallSeconds: pass.Times.Stall.Seconds(), OverheadSeconds: pass.Times.Overhead.Seconds(),
		Lookups: pass.Lookups, Hits: pass.Hits, FetchedBytes: int64(pass.FetchedBytes),
		Replica: when(r.Traffic != nil, int64(pass.Replica)), PrefillTokens: when(r.Traffic != nil, int64(pass.PrefillTokens)),
	}.withTotal()
}

// withTotal adds up the row's own times, so that the sum is the same as a reader's of a table that has none.
func (r TokenRow) withTotal() TokenRow {
	r.TotalSeconds = r.ComputeSeconds + r.StallSeconds + r.OverheadSeconds
	return r
}
