package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/policies"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study/memo"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A resolver loads what the runs of one scenario name, sharing it between them.
type resolver struct {
	registry  *settings.Registry
	library   settings.Library
	traces    *workload.TraceCache
	profiles  workload.Profiles
	bindings  memo.Map[bindingKey, *workload.Binding]
	retyped   memo.Map[retypedKey, *model.Model]
	traffic   map[trafficKey]replay.Traffic
	digests   memo.Map[*model.Model, uint64]
	namesakes memo.Map[sharedName, *namesakes]
	spelt     memo.Map[*config.Node, string]
	assumed   memo.Map[string, *config.Node]
}

type bindingKey struct {
	trace     *workload.Trace
	model     *model.Model
	only      string
	timed     bool
	tileBytes units.Bytes
}

type retypedKey struct {
	model        *model.Model
	keys, values string
}

func newResolver(registry *settings.Registry, log io.Writer) *resolver {
	cache := &workload.TraceCache{Builtin: registry.Traces, Log: log}
	return &resolver{registry: registry, traces: cache, profiles: workload.Profiles{TraceCache: cache}, traffic: map[trafficKey]replay.Traffic{}}
}

// forget empties the caches that could grow with the number of runs.
func (r *resolver) forget() {
	r.library.Forget()
	r.traces.ForgetSynthetic()
	r.profiles = workload.Profiles{TraceCache: r.traces}
	clear(r.bindings)
	clear(r.retyped)
	clear(r.digests)
	clear(r.spelt)
	clear(r.traffic)
}

// runOf returns the run of one point of a scenario.
func (r *resolver) runOf(ctx context.Context, point *scenario.Point) (*Run, error) {
	in, err := r.load(ctx, point.Keys)
	if err != nil {
		return nil, err
	}
	run, err := r.resolve(ctx, in)
	if err != nil {
		return nil, err
	}
	run.Point, point.Keys = point, nil
	return run, nil
}

// memberOf returns the run of a point that the study will make, which must be told from the others by name.
func (r *resolver) memberOf(ctx context.Context, point *scenario.Point) (*Run, error) {
	run, err := r.runOf(ctx, point)
	if err != nil {
		return nil, err
	}
	return run, r.noteNames(run)
}

// resolve returns an error for a mistake, and a run with a Refusal for what only this combination
// of inputs rules out. It goes on after a refusal, since any mistake in the rest must still be found.
func (r *resolver) resolve(ctx context.Context, in Inputs) (*Run, error) {
	keys := in.Settings
	followEngine(&keys, in.Engine, in.Machine, in.Trace != nil && in.Trace.Requests != nil)
	run := &Run{Spec: &Spec{Settings: &keys, HasMachine: in.Machine != nil, Engine: in.Engine, ambiguous: in.ambiguous}, Point: &scenario.Point{}, ModelGiven: in.Model != nil}
	run.modelAssumed = in.modelAssumed
	if err := r.choosePolicies(run.Spec); err != nil {
		return nil, err
	}
	run.refuse(checkPolicies(run.Spec))
	if err := r.bindWorkload(run, &in); err != nil {
		return nil, errors.Join(run.Refusal, err)
	}
	run.refuse(checkOperators(run.Spec))
	if run.Refusal == nil {
		run.refuse(run.place(in.Machine))
	}
	if run.Refusal != nil {
		run.leaveUnplaced(in.Machine)
	}
	if len(run.Layers) == 0 && run.Refusal != nil {
		// The trace does not fit the model, so no profile could.
		return run, nil
	}
	if err := r.loadProfiles(ctx, run); err != nil {
		return nil, errors.Join(run.Refusal, err)
	}
	return run, nil
}

// refuse keeps the first reason why a run is infeasible.
func (run *Run) refuse(reason error) { run.Refusal = cmp.Or(run.Refusal, reason) }

// leaveUnplaced gives an infeasible run a plan with nothing in it.
func (run *Run) leaveUnplaced(machine *tiers.Machine) {
	machine = cmp.Or(machine, &tiers.Machine{Tiers: []tiers.Tier{{Name: "cache"}}})
	run.Plan = &placement.Plan{Machine: machine, Host: placement.NoHost, Main: placement.Main{Kind: run.MainKind(), Tier: -1}}
}

func (run *Run) place(machine *tiers.Machine) (err error) {
	if err := followMainKind(run.Spec); err != nil {
		return err
	}
	if err := checkWorkload(run.Spec); err != nil {
		return err
	}
	if machine == nil {
		if machine, err = standInMachine(run.Spec); err != nil {
			return err
		}
	}
	chooseAutomatic(run.Spec)
	run.dropOptionalPools(machine)
	if run.Plan, err = placement.Place(machine, run.placementRequest(run.trace.FirstPosition)); err != nil {
		return err
	}
	chooseMainPolicy(run.Spec)
	return cmp.Or(checkPolicies(run.Spec), checkPlan(run.Spec), run.checkSize())
}

// dropOptionalPools takes out those that would have nothing to keep, as their objects are at home on their tier or above it without them.
func (run *Run) dropOptionalPools(machine *tiers.Machine) {
	for i, pool := range slices.Backward(run.Pools) {
		if !pool.Optional {
			continue
		}
		keys, without := *run.Settings, *run.Spec
		keys.Pools, without.Settings = slices.Delete(slices.Clone(keys.Pools), i, i+1), &keys
		without.Policies, without.Prefetchers = slices.Delete(slices.Clone(run.Policies), i, i+1), slices.Delete(slices.Clone(run.Prefetchers), i, i+1)
		tier, noTier := machine.TierIndex(pool.Tier)
		plan, err := placement.Place(machine, without.placementRequest(run.trace.FirstPosition))
		if noTier != nil || err == nil && !slices.ContainsFunc(plan.Stores, func(store *placement.Store) bool {
			return store.Kind == run.kindOf(pool) && store.Home[0] > tier && store.TierAt(0) < tier
		}) {
			*run.Spec = without
		}
	}
}

// choosePolicies gives the spec the policies of its settings, and the defaults for those that they leave out.
func (r *resolver) choosePolicies(spec *Spec) (err error) {
	keys := spec.Settings
	for _, pool := range keys.AllPools() {
		choice, err := pool.Policy.Or("policy", settings.DefaultPolicy, r.registry.Policies)
		if err != nil {
			return err
		}
		if keys.HitRate != nil && pool.Name == settings.MainPool {
			choice = givenHitRate(*keys.HitRate)
		}
		prefetcher, err := pool.Prefetch.Or("prefetcher", settings.None, r.registry.AllPrefetchers())
		if err != nil {
			return err
		}
		if pool.Name == settings.MainPool {
			spec.Prefetcher = prefetcher
		}
		spec.Policies, spec.Prefetchers = append(spec.Policies, Policy{Choice: choice}), append(spec.Prefetchers, prefetcher)
	}
	if spec.Router, err = keys.Route.Or("routing rule", settings.None, r.registry.AllRouters()); err != nil {
		return err
	}
	if spec.Allot, err = keys.Allot.Or("way to allot", settings.None, settings.Allotments); err != nil {
		return err
	}
	spec.Miss, err = keys.Miss.Or("miss action", settings.DefaultMiss, r.registry.AllMisses())
	return err
}

// bindWorkload gives a run its trace, and fits that to its model.
func (r *resolver) bindWorkload(run *Run, in *Inputs) error {
	keys := run.Settings
	m, err := r.withKVTypes(in.Model, keys.KV)
	if err != nil {
		return err
	}
	if run.OnlyLayers, err = settings.ParseRanges(keys.OnlyLayers); err != nil {
		return err
	}
	if run.trace = in.Trace; run.trace == nil {
		if run.trace, err = r.synthetic(run.Spec, m, in); err != nil {
			return err
		}
	}
	if run.trace.Requests != nil {
		return r.loadRequests(run, m, in)
	}
	if err := refuseRequestKeys(keys); err != nil {
		return err
	}
	run.Info = run.trace.Info
	options := workload.BindOptions{Only: run.OnlyLayers, Timed: !keys.HitsOnly, TileBytes: keys.TileBytes}
	if in.Trace != nil {
		if options.Extent, err = run.trace.Extent(); err != nil {
			return err
		}
	}
	key := bindingKey{run.trace, m, run.OnlyLayers.String(), options.Timed, keys.TileBytes}
	if run.Binding, err = r.bindings.Get(key, func() (*workload.Binding, error) { return workload.Bind(run.Info, m, options) }); err != nil {
		run.refuse(err)
		run.Binding = &workload.Binding{Model: cmp.Or(m, &model.Model{Name: run.Info.Name})}
	}
	return nil
}

// withKVTypes returns the model, which may be nil, with its KV in the types that the settings give.
func (r *resolver) withKVTypes(m *model.Model, kv settings.KV) (*model.Model, error) {
	if usual := settings.Defaults().KV; m == nil || kv.KeyType == usual.KeyType && kv.ValueType == usual.ValueType {
		return m, nil
	}
	return r.retyped.Get(retypedKey{m, kv.KeyType, kv.ValueType}, func() (*model.Model, error) { return m.WithKVTypes(kv.KeyType, kv.ValueType) })
}

// synthetic returns a trace for the model, with the router's scores if a policy needs them.
func (r *resolver) synthetic(spec *Spec, m *model.Model, in *Inputs) (*workload.Trace, error) {
	if m == nil {
		return nil, errors.New("there is nothing to replay: give --trace or --workload, or --model for a synthetic trace")
	}
	needs := spec.Router.Needs
	for i, policy := range spec.Policies {
		needs |= policy.Needs | spec.Prefetchers[i].Needs
	}
	// A miss policy's price is in weights, and an oracle errs towards the runners-up.
	scores := needs&(policies.Scores|policies.Weights) != 0 || spec.Miss.New != nil || spec.Prefetcher.Args["errors"] == "near"
	trace, err := r.traces.Synthetic(m, spec.Settings, in.Generator, scores)
	return trace, in.generatorKeys.Locate(err)
}

func (r *resolver) loadProfiles(ctx context.Context, run *Run) (err error) {
	spec := run.Spec
	for i := range spec.Policies {
		if policy := &spec.Policies[i]; policy.Choice.Profile != nil && spec.AllPools()[i].Policy != nil {
			if policy.Profile, err = r.profiles.Open(ctx, policy.Choice.Profile, spec.Settings, spec.Binding); err != nil {
				return err
			}
		}
	}
	if spec.Allot.Profile != nil {
		if spec.AllotProfile, err = r.profiles.Open(ctx, spec.Allot.Profile, spec.Settings, spec.Binding); err != nil {
			return err
		}
	}
	isFile := func(profile *workload.Profile) bool { return profile != nil && profile.Portion == nil }
	for _, pool := range spec.Plan.Pools {
		if pool.Kind != traces.Expert && (isFile(spec.PolicyOf(pool).Profile) || spec.IsMain(pool) && isFile(spec.AllotProfile)) {
			run.refuse(fmt.Errorf("pool %s holds no experts, so its profile must be the start of the trace, such as profile=20%%", pool.Name))
		}
	}
	if spec.ExpertParallel.Replicas > 0 {
		spec.Replicas = &workload.Profile{Portion: &spec.ExpertParallel.Profile}
	}
	return nil
}

// standInMachine is for a run that names none. It has an unlimited tier for each that the pools name, and a last one named "home".
func standInMachine(spec *Spec) (*tiers.Machine, error) {
	machine := &tiers.Machine{Name: "a run with no --machine"}
	add := func(name string) {
		if !slices.ContainsFunc(machine.Tiers, func(tier tiers.Tier) bool { return strings.EqualFold(tier.Name, name) }) {
			machine.Tiers = append(machine.Tiers, tiers.Tier{Name: name, Kind: tiers.DRAM, Capacity: units.Unlimited, Bandwidth: 1})
		}
	}
	for _, pool := range spec.AllPools() {
		if spec.Traffic == nil && (pool.Size == nil || pool.Size.Auto) {
			return nil, fmt.Errorf("with no --machine, pool %s has no room to take its size from: give --cache, such as 25%%/layer", pool.Name)
		}
		add(cmp.Or(pool.Tier, "cache"))
	}
	if len(spec.ExpertLayers) > 0 && spec.NCPUMoE > spec.ExpertLayers[len(spec.ExpertLayers)-1] {
		return nil, errors.New("--n-cpu-moe leaves main no layer: lower it, or give --machine")
	}
	add("home")
	machine.Processors = []tiers.Processor{{Name: "processor", Memory: machine.Tiers[0].Name}}
	if len(machine.Tiers) > 1 {
		machine.Processors = append(machine.Processors, tiers.Processor{Name: "host", Memory: machine.Tiers[1].Name})
	}
	return machine, nil
}
