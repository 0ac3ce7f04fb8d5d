package engine

// Work counts all that an engine charges for. It does not depend on the
// engine's parameters, so a fit can price it many times for one simulation.
type Work struct {
	Passes, Layers, RoutedLayers, BatchedLayers, Handoffs float64
	// Readings has an entry for each processor.
	Readings []Reading
}

// A Reading is bytes, and the arithmetic done on them.
type Reading struct {
	Weights, KV                 float64
	WeightFLOPs, AttentionFLOPs float64
}

func (r *Reading) add(other *Reading) {
	r.Weights += other.Weights
	r.KV += other.KV
	r.WeightFLOPs += other.WeightFLOPs
	r.AttentionFLOPs += other.AttentionFLOPs
}

// seconds rounds each product, so that processors which would fuse it with the sum give the same result.
func (r *Reading) seconds(each *Reading) float64 {
	return float64(r.Weights*each.Weights) + float64(r.KV*each.KV) +
		float64(r.WeightFLOPs*each.WeightFLOPs) + float64(r.AttentionFLOPs*each.AttentionFLOPs)
}

// Add adds other work, done on the same machine.
func (w *Work) Add(other *Work) {
	w.Passes += other.Passes
	w.Layers += other.Layers
	w.RoutedLayers += other.RoutedLayers
	w.BatchedLayers += other.BatchedLayers
	w.Handoffs += other.Handoffs
	if w.Readings == nil {
		w.Readings = make([]Reading, len(other.Readings))
	}
	for i := range other.Readings {
		w.Readings[i].add(&other.Readings[i])
	}
}

// Seconds returns the time that work takes if none of it overlaps, waits for a transfer or meets a processor's FLOP rate.
func (c *Costs) Seconds(w *Work) float64 {
	e := c.engine
	seconds := w.Passes*e.TokenOverhead.Seconds() + w.Layers*e.LayerOverhead.Seconds() + w.RoutedLayers*e.RoutingOverhead.Seconds() +
		w.BatchedLayers*e.BatchOverhead.Seconds() + w.Handoffs*e.Handoff.Seconds()
	for i := range w.Readings {
		seconds += w.Readings[i].seconds(&c.prices[i].each)
	}
	return seconds
}
