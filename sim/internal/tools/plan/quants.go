package plan

import (
	"context"
	"fmt"
	"io"
	"slices"

	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// withSmallerQuant adds to an error the widest quant in which the model would fit, if there is one.
func (q *question) withSmallerQuant(ctx context.Context, infeasible error) error {
	if quant := q.widestQuant(ctx, q.model.Bytes(), func(*search) bool { return true }); quant != "" {
		return fmt.Errorf("%w; it fits with --quant %s", infeasible, quant)
	}
	return infeasible
}

// quantThatEndsPaging returns the widest in which the program could run the model without a drive, or "".
func (q *question) quantThatEndsPaging(ctx context.Context) string {
	var memory units.Bytes
	for _, tier := range q.inputs.Machine.Tiers {
		if tier.Kind != tiers.SSD {
			memory += min(tier.Capacity, q.model.Bytes())
		}
	}
	runnable := *q
	runnable.onlyRunnable = true
	return runnable.widestQuant(ctx, min(memory, q.model.Bytes()), func(s *search) bool {
		return slices.ContainsFunc(s.families, func(f *family) bool { return !readsDrive(s.probe(f.layout(nil)).Plan) })
	})
}

// widestQuant returns the first of the program's quants in which the model is under a size, fits, and passes a test. It may be "".
func (q *question) widestQuant(ctx context.Context, under units.Bytes, passes func(*search) bool) string {
	quants := model.GGUFQuants()
	if q.program.server != nil {
		quants = []string{"fp8", "nvfp4"}
	} else if q.program.name == mlx {
		quants = []string{"mlx-8bit", "mlx-6bit", "mlx-5bit", "mlx-4bit", "mlx-3bit"}
	}
	for _, quant := range quants {
		// A model that is given by its sizes has no other quant.
		in, err := Load(ctx, append(without(q.given, "trace"), Setting{"quant", quant}), q.registry, io.Discard)
		if err != nil || in.Model.Bytes() >= under {
			continue
		}
		smaller := *q
		smaller.model, smaller.inputs.Model = in.Model, in.Model
		if s := smaller.newSearch(ctx, nil); s.findFamilies() == nil && s.infeasible == nil && passes(s) {
			return quant
		}
	}
	return ""
}
