// Command redraw runs the scenarios in docs/studies, and redraws their figures and tables.
//
//	go run ./sim/internal/tools/redraw [NAME...]
//
// Run it from the root of the checkout.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"tiersim/internal/atomicfile"
	"tiersim/internal/suggest"
	"tiersim/sim/internal/present/chart"
)

const (
	folder  = "docs/studies"
	command = "go run ./sim/internal/tools/redraw"
)

// A label says how much a study, or one of its results, can claim.
type label string

const (
	reproduced    label = "reproduced"
	calibrated    label = "calibrated"
	directionOnly label = "direction only"
)

var studies = []study{
	{name: "wall", label: predicted, read: wall},
	{name: "cache-size", label: reproduced, read: cacheSize, statsOf: "data:qwen3-30b-code"},
	{name: "locality", label: reproduced, read: locality},
	{name: "rerouting", label: directionOnly, read: rerouting},
	{name: "batching", label: predicted, read: batching},
	{name: "phone", label: reproduced, read: phone},
	{name: "c2075", label: calibrated, read: c2075},
	{name: "edge", label: calibrated, read: edge},
	{name: "fusionml", label: calibrated, read: fusionML},
	{name: "tempo", label: directionOnly, read: tempo},
	{name: "herald", label: directionOnly, read: herald},
	{name: "partitioned-kv", label: directionOnly, read: partitionedKV},
	{name: "multi-tier-kv", label: directionOnly, read: multiTierKV},
	{name: "kv-restore", label: predicted, read: kvRestore},
	{name: "futransformer", label: calibrated, read: fuTransformer},
	{name: "leech", label: calibrated, read: leech},
	{name: "upcast", label: directionOnly, read: upcast},
	{name: "sparse-tensors", label: directionOnly, read: sparseTensors},
	{name: "kv-widths", label: directionOnly, read: kvWidths},
	{name: "tme", label: calibrated, read: tme},
	{name: "pruning", label: directionOnly, read: pruning},
	{name: "ptx", label: directionOnly, read: ptx},
	{name: "cuda-tile", label: directionOnly, read: cudaTile},
	{name: "int8-diffusion", label: directionOnly, read: int8Diffusion, byOp: true},
	{name: "generated-kernels", label: directionOnly, read: generatedKernels, byOp: true},
	{name: "compactinst", label: directionOnly, read: compactInst, byOp: true},
	{name: "in-place", label: directionOnly, read: inPlace},
	{name: "systems", label: directionOnly, read: systems},
}

func main() {
	if err := redraw(context.Background(), folder, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "redraw:", err)
		os.Exit(1)
	}
}

func redraw(ctx context.Context, dir string, names []string) error {
	if _, err := os.Stat(filepath.Join(dir, indexFile)); err != nil {
		return fmt.Errorf("%w: run this from the root of the checkout", err)
	}
	chosen, err := named(names)
	if err != nil {
		return err
	}
	for _, s := range chosen {
		r, err := s.run(ctx, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if err := chart.Save(r.figure, s.path(dir, ".png"), chart.UsualWidth); err != nil {
			return err
		}
		if err := shrink(s.path(dir, ".png")); err != nil {
			return err
		}
		if err := atomicfile.WriteBytes(s.path(dir, ".md"), []byte(r.page.with(r.section()))); err != nil {
			return err
		}
		fmt.Println(s.path(dir, ".md"))
	}
	return nil
}

// named returns the studies of some names, or all of them.
func named(names []string) ([]study, error) {
	if len(names) == 0 {
		return studies, nil
	}
	byName := map[string]study{}
	for _, s := range studies {
		byName[s.name] = s
	}
	var chosen []study
	for _, name := range names {
		s, known := byName[name]
		if !known {
			return nil, suggest.Unknown("study", name, slices.Sorted(maps.Keys(byName)))
		}
		chosen = append(chosen, s)
	}
	return chosen, nil
}
