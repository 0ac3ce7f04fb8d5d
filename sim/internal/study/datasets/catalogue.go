package datasets

var (
	cacheableByDesign = Source{
		Repository: "Shriniwas410/cacheable-by-design", Commit: "03366ef1cb986a7ac6067c840f8ac58d8e5c8595",
		Licence: "MIT", Credit: "Shriniwas Ramesh Suram, \"Cacheable by Design?\", arXiv 2608.18261",
	}
	bigMoeOnEdge = Source{
		Repository: "Helldez/BigMoeOnEdge", Commit: "2d4f2b11db128cbe32da738ce114c0479542f458",
		Licence: "Apache-2.0", Credit: "The BigMoeOnEdge project",
	}
	strataMoE = Source{
		Repository: "Labeeb2339/stratamoe-lab", Commit: "08bfd806911082841cc531c4367f424595ddc228",
		Licence: "Apache-2.0", Credit: "The StrataMoE Lab project",
	}
	waste = Source{
		Repository: "sqliteai/waste", Commit: "d9b919a791148b571e643d0af666bf19b4d733ab",
		Licence: "Apache-2.0", Credit: "SQLite Cloud, Inc., the WASTE project",
	}
	mooncake = Source{
		Repository: "kvcache-ai/Mooncake", Commit: "3b5a594133958449a1feaf1c9e0fc1b553e34a28",
		Licence: "Apache-2.0", Credit: "The Mooncake project, FAST 2025",
	}
	azure = Source{
		Repository: "Azure/AzurePublicDataset", Commit: "b469a113cedca53ddc3bdea71a143dc4b7d8700c",
		Licence: "CC-BY-4.0", Credit: "Microsoft, the Azure Public Dataset",
	}
)

// catalogue keeps the traces of one source together.
var catalogue = []Dataset{
	{
		Name: "qwen3-30b-code", About: "Qwen3-30B-A3B on code, 8,000 tokens", Model: "qwen3-30b-a3b", Source: cacheableByDesign,
		upstream: "routing-lab/traces/code.npz", local: "cacheable-by-design/qwen3-30b/code.npz",
		Bytes: 2519091, sha256: "3cb642c4bbe17085831e21cbfab5822369d28c0f671f7ea32e2123ea6ea9af17",
	},
	{
		Name: "qwen3-30b-general", About: "Qwen3-30B-A3B on general text, 8,000 tokens", Model: "qwen3-30b-a3b", Source: cacheableByDesign,
		upstream: "routing-lab/traces/general.npz", local: "cacheable-by-design/qwen3-30b/general.npz",
		Bytes: 2700380, sha256: "345240b70c7b4faaa997ec61e6dd3ae9dcd8bddef1201b2862f9ffda114a1c9f",
	},
	{
		Name: "137m-plain-code", About: "137M model trained plainly, on code", Source: cacheableByDesign,
		upstream: "runs/a-main-s1/trace_code.npz", local: "cacheable-by-design/137m/a-main-s1/trace_code.npz",
		Bytes: 2898504, sha256: "886ae3131c523723ae57b08464d0f15aafa9ae5fd05263e02d1de3893017a724",
	},
	{
		Name: "137m-plain-math", About: "137M model trained plainly, on math", Source: cacheableByDesign,
		upstream: "runs/a-main-s1/trace_math.npz", local: "cacheable-by-design/137m/a-main-s1/trace_math.npz",
		Bytes: 3592954, sha256: "19d2250c73e9e49acd36e9932369b578822f5f0922b42e1abdca6501ab464905",
	},
	{
		Name: "137m-plain-prose", About: "137M model trained plainly, on prose", Source: cacheableByDesign,
		upstream: "runs/a-main-s1/trace_prose.npz", local: "cacheable-by-design/137m/a-main-s1/trace_prose.npz",
		Bytes: 3872058, sha256: "66f97ab7e6768c5fd026809960ec8c86cde01cb18b921d6f046db564f2bfae0b",
	},
	{
		Name: "137m-locality-code", About: "137M model with a locality loss, on code", Source: cacheableByDesign,
		upstream: "runs/b-main-s1/trace_code.npz", local: "cacheable-by-design/137m/b-main-s1/trace_code.npz",
		Bytes: 1857480, sha256: "af4c658610872291c43b300ff16fb1265f86550c5fde7c3b5e1acc8a32644151",
	},
	{
		Name: "137m-locality-math", About: "137M model with a locality loss, on math", Source: cacheableByDesign,
		upstream: "runs/b-main-s1/trace_math.npz", local: "cacheable-by-design/137m/b-main-s1/trace_math.npz",
		Bytes: 2578159, sha256: "854bb0fd345ef448ea0968ce905bcc8af6f871e1506468cbadad4d2b5f887678",
	},
	{
		Name: "137m-locality-prose", About: "137M model with a locality loss, on prose", Source: cacheableByDesign,
		upstream: "runs/b-main-s1/trace_prose.npz", local: "cacheable-by-design/137m/b-main-s1/trace_prose.npz",
		Bytes: 2574484, sha256: "27d7c6f5dab4b527952e7f1f7749be34a74c4afe3ea03d63e509a59ae25e6e58",
	},
	{
		Name: "137m-domain-code", About: "137M model with a domain loss, on code", Source: cacheableByDesign,
		upstream: "runs/c-main-s1/trace_code.npz", local: "cacheable-by-design/137m/c-main-s1/trace_code.npz",
		Bytes: 2103770, sha256: "ba0e32d74177b385506779db766c9d6fa770a8f17c2627b65231f93cdfde48c6",
	},
	{
		Name: "137m-domain-math", About: "137M model with a domain loss, on math", Source: cacheableByDesign,
		upstream: "runs/c-main-s1/trace_math.npz", local: "cacheable-by-design/137m/c-main-s1/trace_math.npz",
		Bytes: 2885711, sha256: "b56e46adaf0d1fe73e424c4f66b5554db383a92d04bf36222ccdd9468508f008",
	},
	{
		Name: "137m-domain-prose", About: "137M model with a domain loss, on prose", Source: cacheableByDesign,
		upstream: "runs/c-main-s1/trace_prose.npz", local: "cacheable-by-design/137m/c-main-s1/trace_prose.npz",
		Bytes: 3067562, sha256: "d73cbde8da4ff3fb6bdd913bea5307a90ae917bd65e945c9a0e5f2eb15626594",
	},
	{
		Name: "phone-qwen3-30b", About: "Qwen3-30B-A3B at top 6 on a phone, with hit flags", Source: bigMoeOnEdge,
		upstream: "docs/bench-data/2026-07-15-route-trace/qwen.route.csv", local: "bigmoeonedge/qwen.route.csv",
		Bytes: 1326184, sha256: "38257865c1447b5659b19696392f63df3bfcc1763b8050cb5a463b0aa999ead9",
	},
	{
		Name: "phone-gpt-oss-120b", About: "gpt-oss-120b at top 2 on a phone, with hit flags", Source: bigMoeOnEdge,
		upstream: "docs/bench-data/2026-07-15-route-trace/gptoss.route.csv", local: "bigmoeonedge/gptoss.route.csv",
		Bytes: 328109, sha256: "e5446f184d0f5327506637f0ca8c4a5a053373ed45cddf73c2199f20ce706e5e",
	},
	{
		Name: "switch-base-8", About: "Switch-Base-8, 6 layers at top 1", Source: strataMoE,
		upstream: "evidence/switch-base-8/router-trace.v2.json", local: "stratamoe/router-trace.v2.json",
		Bytes: 38153, sha256: "63f4c131866f560999c95ec8cfcc8dcea4a0e7677553f2b02a35a0d709d4d175",
	},
	{
		Name: "olmoe", About: "OLMoE, 299 tokens; ids sorted, so no ranks", Model: "olmoe-1b-7b", Source: waste,
		upstream: "tests/trace_olmoe_299.jsonl", local: "waste/trace_olmoe_299.jsonl",
		Bytes: 163457, sha256: "7d8e7f63551aa24ddab98134b267b6bdf1b4f55d72a6fa7589042f54a4a4383b",
	},
	{
		Name: "mooncake-conversation", About: "12,031 requests with prefix block hashes", Source: mooncake,
		upstream: "FAST25-release/traces/conversation_trace.jsonl", local: "mooncake/conversation_trace.jsonl",
		Bytes: 3029533, sha256: "b8cbb061a85206d729d91cdc2981f43c9e0d99209dce588d3af5f7934408b9df",
	},
	{
		Name: "azure-code", About: "Requests: arrival times and token counts", Source: azure,
		upstream: "data/AzureLLMInferenceTrace_code.csv", local: "azure/AzureLLMInferenceTrace_code.csv",
		Bytes: 320117, sha256: "54e9a6d2a4bd06ba1e060304b900abbc74cbea53de96506e60fe5bb4f2277fb6",
	},
}
