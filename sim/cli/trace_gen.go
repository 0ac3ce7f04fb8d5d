package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tiersim/internal/atomicfile"
	"tiersim/internal/config"
	"tiersim/sim/internal/study/hub"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
	"tiersim/sim/model"
	"tiersim/tiers/units"
	"tiersim/traces"
	"tiersim/traces/synth"
	"tiersim/traces/traffic"
)

type traceGen struct {
	generator, model string
	workload         string
	layers           int
	shape            synth.Shape
	locality         float64
	seed             uint64
	force            bool
	tileBytes        units.Bytes
}

func newTraceGenCommand() *cobra.Command {
	g := traceGen{tileBytes: 4 * units.MiB}
	cmd := &cobra.Command{
		Use:   "gen OUT",
		Short: "Write a synthetic trace of any length and shape",
		Long: `Write a synthetic trace as tiersim's Parquet.

Its shape is that of --model, or of --layers, --experts and --top-k, or else of
the trace that the settings were fitted to: by default, Qwen3-30B-A3B's. Its
settings are those that suit the shape, under any that --generator gives. The
same flags give the same file.

A "kv:" section in the settings adds the pages that sparse attention reads, and a
"tiles:" section the tiles that sparse activations read.

With --workload it writes requests instead, as JSON Lines.`,
		Example: `  tiersim trace gen big.parquet --model qwen3-235b-a22b --tokens 10000
  tiersim trace gen twin.parquet --generator twin.yaml --locality 1
  tiersim trace gen agents.jsonl --workload agent --requests 1000 --rate 2`,
		Args: takes(1, 1, "trace gen takes one path, OUT, not %d: settings from trace fit go after --generator"),
		RunE: func(cmd *cobra.Command, args []string) error { return g.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&g.generator, "generator", "", "a `file` of settings, as trace fit writes (default: those that suit the model or shape)")
	flags.StringVar(&g.model, "model", "", "take the shape of this model: a preset, config.json, GGUF or YAML")
	flags.IntVar(&g.layers, "layers", 0, "layers with experts (default: the fitted trace's)")
	flags.IntVar(&g.shape.Experts, "experts", 0, "experts in a layer (default: the fitted trace's)")
	flags.IntVar(&g.shape.TopK, "top-k", 0, "experts that a token uses in a layer (default: the model's, or the fitted trace's)")
	flags.IntVar(&g.shape.Sequences, "sequences", 1, "sequences, which share the experts' popularity and nothing else")
	flags.IntVar(&g.shape.Tokens, "tokens", 2000, "decode tokens in each sequence")
	flags.IntVar(&g.shape.Prompt, "prompt", 0, "prefill tokens before them")
	flags.IntVar(&g.shape.Context, "context", 0, "position of each sequence's first token")
	flags.IntVar(&g.shape.PageTokens, "page-tokens", 256, "tokens in a KV page, for settings with a kv section")
	flags.Var(quantityFlag{&g.tileBytes}, "tile-bytes", "`size` of a tile, for settings with a tiles section")
	flags.BoolVar(&g.shape.Scores, "scores", true, "write weights, candidates and scores too; the ids are the same without")
	flags.Float64Var(&g.locality, "locality", 0, "0 is as fitted, 1 as if trained with a locality loss; from -3 to 3 (default: the generator's)")
	flags.StringVar(&g.workload, "workload", "", "write requests: chat, rag, agent, or a `file` of settings, as trace fit writes")
	flags.String("requests", "", "the `number` of requests (default: the workload's)")
	flags.String("rate", "", "`requests` a second (default: the workload's)")
	flags.Uint64Var(&g.seed, "seed", 1, "seed of the random streams")
	flags.BoolVar(&g.force, "force", false, "replace OUT if it exists")
	return cmd
}

func (g *traceGen) run(cmd *cobra.Command, out string) error {
	if given := cmd.Flags().Changed; given("workload") {
		return g.writeRequests(cmd, out)
	} else if given("requests") || given("rate") {
		return errors.New("--requests and --rate shape a trace of requests: add --workload, such as chat")
	}
	if err := checkTarget(out, g.generator, g.model, g.force); err != nil {
		return err
	}
	keys := config.NewMapping(config.Place{})
	if g.generator != "" {
		var err error
		if keys, err = config.ReadFile(g.generator); err != nil {
			return err
		}
	}
	// The keys are read twice: they have a say in the shape, and the shape in the settings that they leave out.
	settings := synth.Defaults()
	if err := cmp.Or(keys.Decode(&settings), keys.Locate(settings.Check()), g.checkSections(cmd.Flags().Changed, &settings)); err != nil {
		return err
	}
	shape, loaded, err := g.resolveShape(cmd.Context(), cmd.Flags().Changed, &settings)
	if err != nil {
		return err
	}
	settings, origin := synth.For(synth.Model{Layers: len(shape.Layers), Experts: shape.Experts, TopK: shape.TopK})
	if loaded != nil {
		settings, origin = workload.RoutingOf(loaded)
	}
	if err := keys.Decode(&settings); err != nil {
		return err
	}
	if cmd.Flags().Changed("locality") {
		settings.Locality = g.locality
	}
	source, err := synth.New(shape, settings, g.seed)
	if err != nil {
		return err
	}
	if len(shape.Layers) > 0 {
		sayTo(cmd)(workload.RoutingNote(origin, g.generator != ""))
	}
	if err := writeTrace(cmd, out, source); err != nil {
		return err
	}
	info, sizes := source.Info(), ""
	if settings.KV != nil {
		sizes += fmt.Sprintf(", page_tokens %d", shape.PageTokens)
	}
	if settings.Tiles != nil {
		sizes += ", tile_bytes " + g.tileBytes.String()
	}
	return printf(cmd,
		"wrote %s: synthetic, sequences %d, decode tokens %d, prefill tokens %d, layers %d, experts %d, top-k %d%s\n",
		out, info.Sequences, info.DecodeTokens, info.PrefillTokens, len(info.Layers), info.Experts, info.TopK, sizes)
}

// checkSections refuses a flag that the settings would ignore, and a section that the flags cannot shape.
func (g *traceGen) checkSections(given func(flag string) bool, settings *synth.Settings) error {
	switch {
	case given("page-tokens") && settings.KV == nil:
		return errors.New("--page-tokens is for rows of KV pages: give a --generator file with a kv section, such as \"kv: {}\"")
	case given("tile-bytes") && settings.Tiles == nil:
		return errors.New("--tile-bytes is for rows of tiles: give a --generator file with a tiles section, such as \"tiles: {}\"")
	case settings.Tiles != nil && g.model == "":
		return fmt.Errorf("%s has a tiles section, and only a model says how many tiles there are: add --model", g.generator)
	}
	return nil
}

// resolveShape takes each size from its flag, or else from the model, or else from the fitted trace.
// It returns the model too, which is nil without --model.
func (g *traceGen) resolveShape(ctx context.Context, given func(flag string) bool, settings *synth.Settings) (_ synth.Shape, loaded *model.Model, err error) {
	shape, fitted := g.shape, settings.Fitted
	shape.Layers, shape.Experts, shape.TopK = fitted.Layers, fitted.Experts, fitted.TopK
	if g.model != "" {
		if given("layers") || given("experts") {
			return shape, nil, errors.New("--model already gives the layers and experts: drop it, or drop --layers and --experts")
		}
		if loaded, err = hub.Load(ctx, g.model, ""); err != nil {
			return shape, nil, err
		}
		if g.tileBytes <= 0 {
			return shape, nil, errors.New("--tile-bytes is 0: give a size such as 4MiB")
		}
		workload.FitShape(&shape, loaded, settings, g.tileBytes)
		if len(shape.Layers) == 0 && settings.KV == nil && settings.Tiles == nil {
			return shape, nil, fmt.Errorf("--model %s has no routed experts, so there is nothing to trace: "+
				"name a mixture-of-experts model, or give a --generator file with a kv or tiles section", g.model)
		}
	}
	if given("layers") {
		if g.layers < 1 || g.layers > traces.MaxLayers {
			return shape, nil, fmt.Errorf("--layers is %d: give 1 to %d", g.layers, traces.MaxLayers)
		}
		shape.Layers = make([]int, g.layers)
		for i := range shape.Layers {
			shape.Layers[i] = i
		}
	}
	if given("experts") {
		shape.Experts = g.shape.Experts
	}
	if given("top-k") {
		shape.TopK = g.shape.TopK
	}
	if g.model != "" {
		return shape, loaded, nil
	}
	if shape.KVLayers = shape.Layers; len(shape.Layers) == 0 {
		return shape, nil, fmt.Errorf("%s lists no layers under \"fitted\": add --layers or --model", g.generator)
	}
	return shape, loaded, nil
}

// writeRequests is trace gen for a workload.
func (g *traceGen) writeRequests(cmd *cobra.Command, out string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"workload", "requests", "rate", "seed", "force"}, flag.Name) {
			err = fmt.Errorf("--%s is for a trace of tokens, and --workload makes one of requests: remove one of the two", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	if !strings.EqualFold(filepath.Ext(out), ".jsonl") {
		return fmt.Errorf("a workload is written as JSON Lines: give a name that ends in .jsonl, not %s", out)
	}
	if err := checkTarget(out, g.workload, "", g.force); err != nil {
		return err
	}
	keys, err := new(settings.Library).WorkloadKeys(config.NewScalar(g.workload, config.Place{Source: "--workload"}))
	if err != nil {
		return err
	}
	for _, name := range []string{"requests", "rate"} {
		if flag := cmd.Flag(name); flag.Changed {
			keys = keys.With(name, config.NewScalar(flag.Value.String(), config.Place{Source: "--" + name}))
		}
	}
	workload, err := traffic.Decode(keys)
	if err != nil {
		return err
	}
	script, err := traffic.New(cmd.Context(), workload, g.seed)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(out, script.Write); err != nil {
		return err
	}
	printNotes(cmd, script.Name, nil, script.Warnings)
	return printf(cmd, "wrote %s: synthetic, requests %d, rate %g/s\n", out, workload.Requests, workload.Rate)
}
