package synth

import (
	"fmt"

	"tiersim/traces"
)

// KV says which pages sparse attention reads in decode. Its lengths are in
// tokens, so that they hold for any page size, and are rounded up to whole pages.
type KV struct {
	// SinkTokens at the start of the context and WindowTokens at its end are always read.
	SinkTokens   int `yaml:"sink_tokens"`
	WindowTokens int `yaml:"window_tokens"`
	// TopTokens are selected from the pages between them.
	TopTokens int `yaml:"top_tokens"`
	// Overlap is the share of the selected pages that the next token selects too.
	Overlap float64 `yaml:"overlap"`
	// DenseLayers is the number of first layers that read all their KV, and so have no rows.
	DenseLayers int `yaml:"dense_layers"`
}

// SetDefaults gives every setting its default: two dense layers and, at a
// context of 32K, over 90% sparsity, as reported of Quest.
func (k *KV) SetDefaults() {
	*k = KV{SinkTokens: 16, WindowTokens: 256, TopTokens: 2048, Overlap: 0.67, DenseLayers: 2}
}

// String lists the settings, so that a printed [Settings] shows them and not an address.
func (k KV) String() string {
	return fmt.Sprint("kv ", k.SinkTokens, k.WindowTokens, k.TopTokens, k.Overlap, k.DenseLayers)
}

// sparseLayers checks a shape's pages, and returns the layers that get rows.
func (k *KV) sparseLayers(s *Shape) ([]int, error) {
	if len(s.KVLayers) <= k.DenseLayers {
		return nil, fmt.Errorf("cannot generate sparse attention: %d layers attend to the whole context, and the first %d are dense: "+
			"lower kv.dense_layers, or choose a model with more such layers", len(s.KVLayers), k.DenseLayers)
	}
	if s.PageTokens < 1 {
		return nil, fmt.Errorf("cannot generate pages of %d tokens: ask for at least 1", s.PageTokens)
	}
	layers, pages := s.KVLayers[k.DenseLayers:], pagesOf(s.Offset+s.Context+s.Prompt+s.Tokens, s.PageTokens)
	listed := min(pages, pagesOf(k.SinkTokens, s.PageTokens)+pagesOf(k.TopTokens, s.PageTokens)+pagesOf(k.WindowTokens, s.PageTokens)+1)
	switch {
	case pages > traces.MaxExperts:
		return nil, fmt.Errorf("cannot generate a context of %d pages, only of %d: make the pages larger", pages, traces.MaxExperts)
	case listed > mostPerToken/len(layers):
		return nil, fmt.Errorf("cannot generate %d layers of %d pages a token: ask for at most %d in all", len(layers), listed, mostPerToken)
	}
	return layers, checkLayers(s.KVLayers)
}

func pagesOf(tokens, pageTokens int) int { return (tokens + pageTokens - 1) / pageTokens }

// A pager selects the pages of one replay.
type pager struct {
	pageTokens, windowTokens int
	sink, top                int
	// renewed is the share of the selection that changes with each token, of one.
	renewed uint64
	// selected holds, for each sparse layer, the last token's pages between sink and window.
	selected [][]int32
	// taken is a set of pages. It is empty between layers.
	taken []uint64
}

func newPager(k *KV, s *Shape, layers int) *pager {
	return &pager{
		pageTokens: s.PageTokens, windowTokens: k.WindowTokens,
		sink: pagesOf(k.SinkTokens, s.PageTokens), top: pagesOf(k.TopTokens, s.PageTokens),
		renewed: uint64((1 - k.Overlap) * one), selected: make([][]int32, layers),
		taken: make([]uint64, (s.Offset+s.Context+s.Prompt+s.Tokens)/s.PageTokens/64+1),
	}
}

// pages appends what the token at a position reads in the ith sparse layer: sink, selection, window.
func (p *pager) pages(ids []int32, i, position int, first bool, random stream) []int32 {
	window := max(0, position+1-p.windowTokens) / p.pageTokens
	sink := min(p.sink, window)
	if first {
		p.selected[i] = p.selected[i][:0]
	}
	p.selected[i] = p.reselect(p.selected[i], sink, window, random)
	ids = append(appendRange(ids, 0, sink), p.selected[i]...)
	return appendRange(ids, window, position/p.pageTokens+1)
}

// reselect turns the last token's selection among the pages from first to end into the next's.
func (p *pager) reselect(selected []int32, first, end int, random stream) []int32 {
	among := end - first
	if among <= p.top {
		return appendRange(selected[:0], first, end)
	}
	for _, page := range selected {
		p.taken[page/64] |= 1 << (page % 64)
	}
	// The pages that leave stay taken, so that none is drawn again at once and the overlap is as set.
	leaving := min(random.share(len(selected), p.renewed), among-p.top)
	random.sample(selected, leaving)
	for len(selected) < p.top+leaving {
		page := first + below(random.next(), among)
		if bit := uint64(1) << (page % 64); p.taken[page/64]&bit == 0 {
			p.taken[page/64] |= bit
			selected = append(selected, int32(page))
		}
	}
	for _, page := range selected {
		p.taken[page/64] = 0
	}
	return selected[:copy(selected, selected[leaving:])]
}

func appendRange(ids []int32, first, end int) []int32 {
	for id := first; id < end; id++ {
		ids = append(ids, int32(id))
	}
	return ids
}
