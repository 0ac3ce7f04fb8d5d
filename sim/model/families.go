package model

import "tiersim/traces"

// families completes a shape for each model_type. Where a key is left out, the
// default is that of transformers; a dimension has none, since it would be a guess.
var families = map[string]func(*hfConfig, *shape){
	"llama":         llama,
	"granite":       llama,
	"mistral":       mistral,
	"mixtral":       mixtral,
	"granitemoe":    graniteMoE,
	"olmoe":         olmoe,
	"gpt_oss":       gptOSSFamily,
	"llama4":        llama4,
	"qwen2":         qwen2,
	"qwen2_moe":     qwen2MoE,
	"qwen3":         qwen3,
	"qwen3_moe":     qwen3MoE,
	"qwen3_next":    qwen3Next,
	"qwen3_5":       qwen35,
	"qwen3_5_moe":   qwen35MoE,
	"deepseek":      deepSeek,
	"deepseek_v2":   deepSeek,
	"deepseek_v3":   deepSeekV3,
	"kimi_k2":       deepSeekV3,
	"glm4_moe_lite": glmLite,
	"glm4_moe":      glm,
}

var expertCountKeys = []string{"num_experts", "num_local_experts", "n_routed_experts"}

func (c *hfConfig) common() *shape {
	s := &shape{
		layers:     c.need(traces.MaxLayers, "num_hidden_layers"),
		hidden:     c.need(mostWidth, "hidden_size"),
		vocabulary: c.need(mostVocabulary, "vocab_size"),
		heads:      c.need(mostHeads, "num_attention_heads"),
		tied:       c.flag("tie_word_embeddings", false),
	}
	s.kvHeads = c.needOr(s.heads, "num_key_value_heads", s.heads)
	s.headDim = s.hidden / s.heads
	// DeepSeek's files may give 0 here, or the rotary part alone.
	if !c.has("kv_lora_rank") {
		s.headDim = c.needOr(mostHeadDim, "head_dim", s.headDim)
	}
	return s
}

// finish reads what depends on the family's choices, and refuses what the family left unread.
func (c *hfConfig) finish(s *shape) {
	if s.width == 0 && s.expertLayers() < s.layers {
		s.width = c.need(mostWidth, "intermediate_size")
	}
	if s.expertLayers() == 0 {
		if s.experts.count == 0 {
			c.refuse(expertCountKeys...)
		}
		s.experts = expertShape{}
	}
	if s.experts.sharedWidth == 0 {
		c.refuse("n_shared_experts", "shared_intermediate_size", "shared_expert_intermediate_size")
	}
	if s.latent.rank == 0 {
		c.refuse("kv_lora_rank")
		if s.headDim < 1 || s.headDim > mostHeadDim {
			s.headDim = c.need(mostHeadDim, "head_dim")
		}
	}
	if s.windowed == nil && s.linear.in == nil {
		c.layersMarked("layer_types", s.layers, "", "full_attention", nil)
	}
	c.refuse("index_topk", "cross_attention_layers", "num_kv_shared_layers", "draft_vocab_size")
}

func (c *hfConfig) routedExperts(s *shape, countKey, widthKey string) {
	s.experts.count = c.need(traces.MaxExperts, countKey, expertCountKeys...)
	s.experts.topK = c.need(s.experts.count, "num_experts_per_tok", "experts_per_token")
	s.experts.width = c.need(mostWidth, widthKey)
}

func (c *hfConfig) attentionBias(s *shape, otherwise bool) {
	s.qkvBias = c.flag("attention_bias", otherwise)
	s.outputBias = s.qkvBias
}

// slidingWindow applies the window to the layers that layer_types marks, or else to those given.
func (c *hfConfig) slidingWindow(s *shape, otherwise layerSet) {
	s.window = c.optional(mostWindow, "sliding_window")
	s.windowed = c.layersMarked("layer_types", s.layers, "sliding_attention", "full_attention", otherwise)
}

func llama(c *hfConfig, s *shape) {
	c.attentionBias(s, false)
	s.feedForwardBias = c.flag("mlp_bias", false)
}

func mistral(c *hfConfig, s *shape) {
	c.stated("num_key_value_heads")
	c.slidingWindow(s, below(s.layers))
}

func mixtral(c *hfConfig, s *shape) {
	mistral(c, s)
	c.routedExperts(s, "num_local_experts", "intermediate_size")
}

func graniteMoE(c *hfConfig, s *shape) {
	c.attentionBias(s, false)
	c.routedExperts(s, "num_local_experts", "intermediate_size")
}

func olmoe(c *hfConfig, s *shape) {
	c.attentionBias(s, false)
	s.norms = normOfAllHeads
	c.routedExperts(s, "num_experts", "intermediate_size")
}

func gptOSSFamily(c *hfConfig, s *shape) {
	c.stated("num_key_value_heads")
	s.headDim, s.sinks = c.need(mostHeadDim, "head_dim"), true
	c.attentionBias(s, true)
	c.slidingWindow(s, allButEvery(2))
	s.window = c.need(mostWindow, "sliding_window")
	c.routedExperts(s, "num_local_experts", "intermediate_size")
	s.experts.biases, s.experts.keepMXFP4 = true, true
}

func llama4(c *hfConfig, s *shape) {
	c.stated("num_key_value_heads")
	s.headDim = c.need(mostHeadDim, "head_dim")
	c.attentionBias(s, false)
	// Attention within a chunk reads at most what a window of that size does.
	c.stated("attention_chunk_size")
	s.window = c.optional(mostWindow, "attention_chunk_size")
	rotary := allButEvery(c.needOr(traces.MaxLayers, "no_rope_layer_interval", 4))
	rotary = c.layersMarked("no_rope_layers", s.layers, "1", "0", rotary)
	s.windowed = c.layersMarked("layer_types", s.layers, "chunked_attention", "full_attention", rotary)

	c.routedExperts(s, "num_local_experts", "intermediate_size")
	s.experts.sharedWidth = s.experts.width
	s.experts.without = allButEvery(c.needOr(traces.MaxLayers, "interleave_moe_layer_step", 1))
	if c.has("moe_layers") {
		with := c.layerNumbers("moe_layers")
		s.experts.without = func(layer int) bool { return !with(layer) }
	}
	if s.expertLayers() < s.layers {
		s.width = c.need(mostWidth, "intermediate_size_mlp")
	}
}

func qwen2(c *hfConfig, s *shape) {
	s.qkvBias = true
	qwenWindow(c, s)
}

func qwen3(c *hfConfig, s *shape) {
	s.headDim, s.norms = c.need(mostHeadDim, "head_dim"), normOfHead
	c.attentionBias(s, false)
	qwenWindow(c, s)
}

// qwenWindow reads a window that dense Qwen models give even when it is switched off.
func qwenWindow(c *hfConfig, s *shape) {
	c.stated("num_key_value_heads")
	if c.flag("use_sliding_window", false) {
		c.stated("max_window_layers")
		full := c.optional(traces.MaxLayers, "max_window_layers")
		c.slidingWindow(s, func(layer int) bool { return layer >= full })
	}
}

func qwen2MoE(c *hfConfig, s *shape) {
	c.stated("num_key_value_heads")
	c.refuse("use_sliding_window")
	s.qkvBias = c.flag("qkv_bias", true)
	qwenExperts(c, s)
	qwenSharedExpert(c, s)
}

func qwen3MoE(c *hfConfig, s *shape) {
	c.stated("num_key_value_heads")
	s.norms = normOfHead
	c.attentionBias(s, false)
	if c.flag("use_sliding_window", false) {
		c.slidingWindow(s, below(s.layers))
	}
	qwenExperts(c, s)
}

func qwenExperts(c *hfConfig, s *shape) {
	c.routedExperts(s, "num_experts", "moe_intermediate_size")
	named := c.layerNumbers("mlp_only_layers")
	between := allButEvery(c.needOr(traces.MaxLayers, "decoder_sparse_step", 1))
	s.experts.without = func(layer int) bool { return named(layer) || between(layer) }
}

func qwenSharedExpert(c *hfConfig, s *shape) {
	s.experts.sharedWidth = c.need(mostWidth, "shared_expert_intermediate_size")
	s.experts.sharedGate = true
}

func qwenHybrid(c *hfConfig, s *shape) {
	c.stated("num_key_value_heads")
	s.headDim, s.norms, s.gated = c.need(mostHeadDim, "head_dim"), normOfHead, c.flag("attn_output_gate", true)
	c.attentionBias(s, false)
	linear := allButEvery(c.needOr(traces.MaxLayers, "full_attention_interval", 4))
	s.linear = linearShape{
		in:       c.layersMarked("layer_types", s.layers, "linear_attention", "full_attention", linear),
		keyHeads: c.need(mostHeads, "linear_num_key_heads"), keyDim: c.need(mostHeadDim, "linear_key_head_dim"),
		valueHeads: c.need(mostHeads, "linear_num_value_heads"), valueDim: c.need(mostHeadDim, "linear_value_head_dim"),
		kernel: c.need(mostHeadDim, "linear_conv_kernel_dim"),
	}
}

func qwen3Next(c *hfConfig, s *shape) {
	qwenHybrid(c, s)
	qwenExperts(c, s)
	qwenSharedExpert(c, s)
}

func qwen35(c *hfConfig, s *shape) {
	qwenHybrid(c, s)
	s.linear.splitGates = true
}

func qwen35MoE(c *hfConfig, s *shape) {
	qwen3Next(c, s)
	s.linear.splitGates = true
}

func deepSeek(c *hfConfig, s *shape) {
	deepSeekExperts(c, s)
	if !c.has("kv_lora_rank") && (c.modelType == "deepseek" || c.text.Get("kv_lora_rank") != nil) {
		c.attentionBias(s, false)
		return
	}
	c.refuse("attention_bias")
	c.stated("q_lora_rank")
	s.latent = latentShape{
		rank: c.need(mostHeadDim, "kv_lora_rank"), queryRank: c.optional(mostHeadDim, "q_lora_rank"),
		ropeDim: c.need(mostHeadDim, "qk_rope_head_dim"), plainDim: c.need(mostHeadDim, "qk_nope_head_dim"),
		valueDim: c.need(mostHeadDim, "v_head_dim"),
	}
}

func deepSeekExperts(c *hfConfig, s *shape) {
	c.routedExperts(s, "n_routed_experts", "moe_intermediate_size")
	c.stated("n_shared_experts")
	c.stated(pick(c.has("mlp_layer_types"), "mlp_layer_types", "first_k_dense_replace"))
	s.experts.sharedWidth = c.optional(mostShared, "n_shared_experts") * s.experts.width
	leading, period := c.optional(traces.MaxLayers, "first_k_dense_replace"), c.needOr(traces.MaxLayers, "moe_layer_freq", 1)
	s.experts.without = func(layer int) bool { return layer < leading || layer%period != 0 }
}

func deepSeekV3(c *hfConfig, s *shape) {
	deepSeek(c, s)
	s.experts.selectionBias = true
}

func glmLite(c *hfConfig, s *shape) {
	deepSeekV3(c, s)
	s.experts.without = c.layersMarked("mlp_layer_types", s.layers, "dense", "sparse", s.experts.without)
}

func glm(c *hfConfig, s *shape) {
	c.stated("num_key_value_heads")
	s.qkvBias = c.flag("attention_bias", false)
	s.norms = pick(c.flag("use_qk_norm", false), normOfHead, noNorms)
	s.draftLayers = c.optional(traces.MaxLayers, "num_nextn_predict_layers")
	deepSeekExperts(c, s)
	s.experts.selectionBias = true
}
