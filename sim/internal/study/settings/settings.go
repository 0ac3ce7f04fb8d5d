// Package settings holds the keys of a scenario, with their defaults and their limits.
package settings

import (
	"cmp"
	"slices"

	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/policies"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/model"
	"tiersim/tiers/units"
)

// Settings are the keys of one run. Those of type *config.Node name something
// that is loaded later. A pointer is nil if its key was not given.
type Settings struct {
	Output `yaml:",inline"`

	Trace          *config.Node      `yaml:"trace"`
	Workload       *config.Node      `yaml:"workload" json:"-"`
	Columns        map[string]string `yaml:"columns"`
	Axes           string            `yaml:"axes"`
	Order          Order             `yaml:"order" json:",omitempty"`
	SequenceTokens int               `yaml:"sequence_tokens"`
	Generator      *config.Node      `yaml:"generator"`
	Tokens         int               `yaml:"tokens"`
	Prompt         int               `yaml:"prompt"`
	Context        int               `yaml:"context"`
	OnlyLayers     *config.Node      `yaml:"only_layers"`
	Warmup         *number.Portion   `yaml:"warmup"`
	Seed           int64             `yaml:"seed"`
	// Limit, unless 0, ends the trace after so many decode tokens, or requests.
	Limit int `yaml:"limit" json:",omitempty"`

	Model *config.Node `yaml:"model"`
	Quant string       `yaml:"quant"`
	// AsOperators makes the model a list of operators. Context and Prompt then give its shapes, and the trace has no prompt.
	AsOperators bool        `yaml:"operators" json:",omitempty"`
	Prune       model.Prune `yaml:"prune" json:",omitzero"`
	// Ops changes the model's operators. The model's digest covers it.
	Ops     *config.Node `yaml:"ops" json:"-"`
	Machine *config.Node `yaml:"machine"`
	Engine  *config.Node `yaml:"engine"`

	// System is the name of the one whose keys were laid over the scenario's.
	System string `yaml:"system" json:",omitempty"`

	Cache      *Size  `yaml:"cache"`
	CacheTier  string `yaml:"cache_tier"`
	CacheHolds Holds  `yaml:"cache_holds"`

	// HitRate stands in for a trace and a policy.
	HitRate *float64 `yaml:"hit_rate" json:",omitempty"`

	Policy   *Choice[policies.Policy]     `yaml:"policy"`
	Route    *Choice[policies.Router]     `yaml:"route"`
	Prefetch *Choice[policies.Prefetcher] `yaml:"prefetch"`
	Miss     *Choice[policies.MissPolicy] `yaml:"miss"`
	Allot    *Choice[Allotment]           `yaml:"allot" json:"-"`

	Pools   []Pool `yaml:"pools"`
	Lookup  Lookup `yaml:"lookup"`
	NCPUMoE int    `yaml:"n_cpu_moe"`
	// NGL is AllLayers, or counts the head and the last blocks on the first processor.
	NGL int `yaml:"ngl"`
	// DenseShare is the part of each layer's dense work that the host does, on unified memory.
	DenseShare float64 `yaml:"dense_share"`

	PageTokens int         `yaml:"page_tokens"`
	TileBytes  units.Bytes `yaml:"tile_bytes"`
	KV         KV          `yaml:"kv"`
	// TilePredictor is the size of what chooses a layer's tiles, as a share of them.
	TilePredictor float64 `yaml:"tile_predictor" json:",omitempty"`
	// Gather is empty to gather small pages and tiles wherever that is sooner.
	Gather Switch `yaml:"gather" json:",omitempty"`

	// Read is empty, and Pinned too, if they are left to the engine.
	Read         Read        `yaml:"read"`
	Pinned       Switch      `yaml:"pinned"`
	ReadAhead    units.Bytes `yaml:"read_ahead"`
	RequestBytes units.Bytes `yaml:"request_bytes"`

	HitsOnly       bool           `yaml:"hits_only"`
	Overlap        bool           `yaml:"overlap"`
	Batch          int            `yaml:"batch"`
	Prefill        Prefill        `yaml:"prefill"`
	Speculate      Speculate      `yaml:"speculate"`
	Parallel       Parallel       `yaml:"parallel"`
	ExpertParallel ExpertParallel `yaml:"expert_parallel"`
	// Threads is 0 for one on each core.
	Threads        int      `yaml:"threads"`
	FlashAttention Switch   `yaml:"flash_attention"`
	Requests       Requests `yaml:"requests"`
	Fleet          Fleet    `yaml:"fleet"`
	SLO            SLO      `yaml:"slo"`

	// RunMemory is the most of the simulator's own memory that a run may need. It changes no figure, and so no run's id.
	RunMemory units.Bytes `yaml:"run_memory" json:"-"`
}

// Output holds the keys that change no figure. They are the same for all runs of a scenario.
type Output struct {
	Name  string       `yaml:"name"`
	Out   *config.Node `yaml:"out"`
	Force bool         `yaml:"force"`
	Plots bool         `yaml:"plots"`
	JSON  bool         `yaml:"json"`
	// Jobs is 0 for one on each core.
	Jobs     int          `yaml:"jobs"`
	Timeline *config.Node `yaml:"timeline"`
	Pins     bool         `yaml:"pins"`
	DryRun   bool         `yaml:"dry_run"`
	Shard    Shard        `yaml:"shard"`
	// TraceMemory is the budget for traces that are decoded once, for several runs.
	TraceMemory units.Bytes `yaml:"trace_memory"`
}

// OutputKeys lists the keys of Output.
var OutputKeys = []string{"name", "out", "force", "plots", "json", "jobs", "timeline", "pins", "dry_run", "shard", "trace_memory"}

// A Pool is an item of the key "pools".
type Pool struct {
	Name      string                       `yaml:"name" config:"required"`
	Tier      string                       `yaml:"tier"`
	Holds     Holds                        `yaml:"holds"`
	Size      *Size                        `yaml:"size"`
	Policy    *Choice[policies.Policy]     `yaml:"policy"`
	Prefetch  *Choice[policies.Prefetcher] `yaml:"prefetch" json:",omitempty"`
	Exclusive bool                         `yaml:"exclusive"`
	// An Optional pool is left out if its objects fit on its tier, or the machine has no such tier.
	Optional bool `yaml:"optional" json:",omitempty"`
}

// MainPool is the name of the pool under study.
const MainPool = placement.MainPool

// A Size is the size of a pool.
type Size = placement.Size

// MostGPUs is the most that can split a model. Their all-reduce is a transfer between each pair.
const MostGPUs = 32

// AllLayers is the NGL that leaves no block to the host.
const AllLayers = -1

// KV says how keys and values are stored, and what becomes of a page that the top pool lacks.
type KV struct {
	KeyType   string     `yaml:"key_type"`
	ValueType string     `yaml:"value_type"`
	Miss      MissAction `yaml:"miss"`
	// SummaryKeys is the size of the summary by which a page is selected, in keys.
	SummaryKeys *float64 `yaml:"summary_keys" json:",omitempty"`
}

// Prefill says how a prompt is read.
type Prefill struct {
	// Chunk is the number of tokens in a pass, or 0 for the engine's.
	Chunk int `yaml:"chunk"`
	// Admit is false if a prefill bypasses the pools.
	Admit bool `yaml:"admit"`
	// Stream sends the host's weights to the first processor for a prefill.
	Stream Switch `yaml:"stream"`
}

// Speculate describes speculative decoding.
type Speculate struct {
	// Tokens is the number of drafts verified in a pass.
	Tokens     int               `yaml:"tokens"`
	Acceptance float64           `yaml:"acceptance"`
	DraftTime  units.Nanoseconds `yaml:"draft_time"`
}

// Parallel divides the dense part of the model among GPUs. A zero field is left to the engine.
type Parallel struct {
	GPUs  int      `yaml:"gpus"`
	Split GPUSplit `yaml:"split"`
}

// ExpertParallel spreads the experts over the first processor and those on the tiers beside its own.
type ExpertParallel struct {
	GPUs int `yaml:"gpus"`
	// Replicas is how many of each layer's most used experts are on every GPU.
	Replicas int `yaml:"replicas"`
	// Profile is the start of the trace that tells which those are.
	Profile number.Portion `yaml:"profile"`
}

// Defaults returns the settings of a scenario with no keys.
func Defaults() Settings {
	return Settings{
		Output:         Output{Plots: true, TraceMemory: 512 * units.MiB},
		RunMemory:      2 * units.GiB,
		SequenceTokens: 4096,
		Tokens:         2000,
		Seed:           1,
		Lookup:         SetLookup,
		NGL:            AllLayers,
		PageTokens:     256,
		TileBytes:      4 * units.MiB,
		KV:             KV{KeyType: "f16", ValueType: "f16"},
		ReadAhead:      128 * units.KiB,
		Overlap:        true,
		Batch:          1,
		Prefill:        Prefill{Admit: true},
		Speculate:      Speculate{Acceptance: 0.7},
		Requests:       DefaultRequests,
		Fleet:          DefaultFleet,
		ExpertParallel: ExpertParallel{GPUs: 1, Profile: number.Percent(20)},
	}
}

// Decode reads and checks the settings of one run, and looks their policies up in a registry.
func Decode(node *config.Node, registry *Registry) (*Settings, error) {
	s := Defaults()
	if err := node.Decode(&s); err != nil {
		return nil, err
	}
	if s.Order == FileOrder && s.Prefill.Chunk == Defaults().Prefill.Chunk {
		s.Prefill.Chunk = 1
	}
	if err := s.Check(); err != nil {
		return nil, node.Locate(err)
	}
	for _, pool := range s.AllPools() {
		if err := cmp.Or(pool.Policy.lookUp("policy", registry.Policies), pool.Prefetch.lookUp("prefetcher", registry.AllPrefetchers())); err != nil {
			return nil, err
		}
	}
	return &s, cmp.Or(
		s.Route.lookUp("routing rule", registry.AllRouters()),
		s.Miss.lookUp("miss action", registry.AllMisses()),
		s.Fleet.Router.lookUp("router of requests", registry.FleetRouters),
		s.Allot.lookUp("way to allot", Allotments))
}

// AllPools returns the listed pools, or else main alone, with the keys cache, cache_tier, cache_holds, policy and prefetch applied to main.
func (s *Settings) AllPools() []Pool {
	pools := slices.Clone(s.Pools)
	if len(pools) == 0 {
		pools = []Pool{{Name: MainPool}}
	}
	main := &pools[slices.IndexFunc(pools, func(pool Pool) bool { return pool.Name == MainPool })]
	main.Size, main.Tier = cmp.Or(s.Cache, main.Size), cmp.Or(s.CacheTier, main.Tier)
	main.Holds, main.Policy, main.Prefetch = cmp.Or(s.CacheHolds, main.Holds), cmp.Or(s.Policy, main.Policy), cmp.Or(s.Prefetch, main.Prefetch)
	if s.HitRate != nil && main.Size == nil && s.Machine == nil {
		main.Size = &Size{}
	}
	return pools
}

// AsksForPool reports whether any key needs a pool. An engine's own placement is used only if none does.
func (s *Settings) AsksForPool() bool {
	return len(s.Pools) > 0 || s.Cache != nil && !s.Cache.Auto || s.CacheTier != "" || s.CacheHolds != "" || s.KV.Miss != Fetch ||
		s.HitRate != nil || s.Policy != nil || s.Route != nil || s.Prefetch != nil || s.Miss != nil || s.Allot != nil || s.ExpertParallel.GPUs > 1
}
