package parts

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"tiersim/internal/suggest"
	"tiersim/tiers/units"
)

// The engines that fit the parts.
const (
	cuda    = "llama.cpp-cuda"
	metal   = "llama.cpp-metal"
	vulkan  = "llama.cpp-vulkan"
	cpuOnly = "llama.cpp-cpu"
)

// What a FLOP rate counts: the arithmetic that the matrix kernels of a prefill use, without sparsity.
const (
	tensor = "dense FP16 on tensor cores, summed in FP32"
	matrix = "dense FP16 on matrix units"
	shader = "FP16 or FP32 on shader cores"
	fp32   = "FP32; it has no tensor cores"
)

// A GPU is a card with its own memory, or a chip that shares the CPU's. Its figures are its maker's.
type GPU struct {
	Name string
	// gib, gbps and tflops are its memory, the bandwidth of that, and its FLOP rate.
	gib, gbps, tflops float64
	arithmetic        string
	engine            string

	// bus leads to a card from the host, and nvlink is its GB/s each way to other cards.
	bus    string
	nvlink float64

	// cores is the number of a chip's fast CPU cores.
	cores int
}

func card(name string, gib, gbps, tflops float64, arithmetic, bus, engine string) GPU {
	return GPU{Name: name, gib: gib, gbps: gbps, tflops: tflops, arithmetic: arithmetic, bus: bus, engine: engine}
}

func sxm(name string, gib, gbps, tflops float64, bus string, nvlink float64) GPU {
	return GPU{Name: name, gib: gib, gbps: gbps, tflops: tflops, arithmetic: tensor, bus: bus, engine: cuda, nvlink: nvlink}
}

func chip(name string, gib, gbps, tflops float64, arithmetic string, cores int, engine string) GPU {
	return GPU{Name: name, gib: gib, gbps: gbps, tflops: tflops, arithmetic: arithmetic, cores: cores, engine: engine}
}

// GPUs is the one table of them. A chip comes in its largest form, with a usual amount of memory.
var GPUs = []GPU{
	card("gtx1080ti", 11, 484, 11.3, fp32, "3.0x16", cuda),
	card("rtx2060", 6, 336, 25.8, tensor, "3.0x16", cuda),
	card("rtx2080ti", 11, 616, 53.8, tensor, "3.0x16", cuda),
	card("rtx3050", 8, 224, 18.2, tensor, "4.0x8", cuda),
	card("rtx3060", 12, 360, 25.5, tensor, "4.0x16", cuda),
	card("rtx3060ti", 8, 448, 32.4, tensor, "4.0x16", cuda),
	card("rtx3070", 8, 448, 40.6, tensor, "4.0x16", cuda),
	card("rtx3070ti", 8, 608, 43.5, tensor, "4.0x16", cuda),
	card("rtx3080", 10, 760, 59.5, tensor, "4.0x16", cuda),
	card("rtx3080ti", 12, 912, 68.2, tensor, "4.0x16", cuda),
	card("rtx3090", 24, 936, 71.2, tensor, "4.0x16", cuda),
	card("rtx3090ti", 24, 1008, 80, tensor, "4.0x16", cuda),
	card("rtx4060", 8, 272, 30.2, tensor, "4.0x8", cuda),
	card("rtx4060ti", 8, 288, 44.1, tensor, "4.0x8", cuda),
	card("rtx4070", 12, 504, 58.3, tensor, "4.0x16", cuda),
	card("rtx4070super", 12, 504, 71, tensor, "4.0x16", cuda),
	card("rtx4070ti", 12, 504, 80.2, tensor, "4.0x16", cuda),
	card("rtx4070tisuper", 16, 672, 88.2, tensor, "4.0x16", cuda),
	card("rtx4080", 16, 717, 97.5, tensor, "4.0x16", cuda),
	card("rtx4080super", 16, 736, 104.4, tensor, "4.0x16", cuda),
	card("rtx4090", 24, 1008, 165.2, tensor, "4.0x16", cuda),
	card("rtx5060", 8, 448, 38.4, tensor, "5.0x8", cuda),
	card("rtx5060ti", 16, 448, 47.4, tensor, "5.0x8", cuda),
	card("rtx5070", 12, 672, 61.7, tensor, "5.0x16", cuda),
	card("rtx5070ti", 16, 896, 87.9, tensor, "5.0x16", cuda),
	card("rtx5080", 16, 960, 112.6, tensor, "5.0x16", cuda),
	card("rtx5090", 32, 1792, 209.5, tensor, "5.0x16", cuda),

	card("rtx-a4000", 16, 448, 76.7, tensor, "4.0x16", cuda),
	card("rtx-a6000", 48, 768, 154.8, tensor, "4.0x16", cuda),
	card("rtx4000-ada", 20, 360, 106.9, tensor, "4.0x16", cuda),
	card("rtx6000-ada", 48, 960, 364, tensor, "4.0x16", cuda),
	card("rtx-pro-6000", 96, 1792, 503.8, tensor, "5.0x16", cuda),

	card("p40", 24, 346, 11.8, fp32, "3.0x16", cuda),
	card("t4", 16, 320, 65, tensor, "3.0x16", cuda),
	card("v100", 32, 900, 112, tensor, "3.0x16", cuda),
	card("a10", 24, 600, 125, tensor, "4.0x16", cuda),
	card("a40", 48, 696, 149.7, tensor, "4.0x16", cuda),
	card("l4", 24, 300, 121, tensor, "4.0x16", cuda),
	card("l40s", 48, 864, 362, tensor, "4.0x16", cuda),
	card("a100-40gb", 40, 1555, 312, tensor, "4.0x16", cuda),
	card("a100-pcie", 80, 1935, 312, tensor, "4.0x16", cuda),
	card("h100-pcie", 80, 2000, 756, tensor, "5.0x16", cuda),
	sxm("a100", 80, 2039, 312, "4.0x16", 300),
	sxm("h100", 80, 3350, 989, "5.0x16", 450),
	sxm("h200", 140, 4800, 989, "5.0x16", 450),
	sxm("b200", 179, 8000, 2250, "5.0x16", 900),
	sxm("gh200", 96, 4000, 989, "450GB/s", 450),

	card("rx6800", 16, 512, 32.3, shader, "4.0x16", vulkan),
	card("rx7800xt", 16, 624, 74.6, matrix, "4.0x16", vulkan),
	card("rx7900xt", 20, 800, 103, matrix, "4.0x16", vulkan),
	card("rx7900xtx", 24, 960, 122.8, matrix, "4.0x16", vulkan),
	card("rx9070xt", 16, 640, 195, matrix, "5.0x16", vulkan),
	card("mi300x", 192, 5300, 1307, matrix, "5.0x16", ""),
	card("arc-b580", 12, 456, 117, matrix, "4.0x8", vulkan),

	chip("m1", 16, 68, 2.6, shader, 4, metal),
	chip("m1-pro", 16, 200, 5.3, shader, 8, metal),
	chip("m1-max", 64, 400, 10.6, shader, 8, metal),
	chip("m1-ultra", 128, 800, 21.2, shader, 16, metal),
	chip("m2", 16, 100, 3.6, shader, 4, metal),
	chip("m2-pro", 16, 200, 6.8, shader, 8, metal),
	chip("m2-max", 64, 400, 13.6, shader, 8, metal),
	chip("m2-ultra", 192, 800, 27.2, shader, 16, metal),
	chip("m3", 16, 100, 3.5, shader, 4, metal),
	chip("m3-pro", 36, 150, 6.4, shader, 6, metal),
	chip("m3-max", 64, 400, 14.1, shader, 12, metal),
	chip("m3-ultra", 256, 819, 28.3, shader, 24, metal),
	chip("m4", 16, 120, 4, shader, 4, metal),
	chip("m4-pro", 48, 273, 8.1, shader, 10, metal),
	chip("m4-max", 128, 546, 16.2, shader, 12, metal),
	chip("jetson-orin-nano", 8, 68, 10, tensor, 6, cuda),
	chip("jetson-orin-nano-super", 8, 102, 17, tensor, 6, cuda),
	chip("jetson-agx-orin", 64, 204.8, 42.5, tensor, 12, cuda),
	chip("dgx-spark", 128, 273, 125, tensor, 10, cuda),
	chip("strix-halo", 128, 256, 59.4, matrix, 16, vulkan),
}

func (g *GPU) unified() bool { return g.bus == "" }

func (g *GPU) capacity() units.Bytes { return units.Bytes(g.gib) * units.GiB }

// Row returns the name, the memory, its bandwidth, the FLOP rate and the bus.
func (g *GPU) Row() []string {
	return []string{g.Name, g.capacity().String(), fmt.Sprint(g.gbps, "GB/s"), fmt.Sprint(g.tflops, "TFLOP/s"), cmp.Or(g.bus, "unified")}
}

var noise = regexp.MustCompile(`nvidia|geforce|tesla|amd|radeon|instinct|intel|apple|sxm\d?|[^a-z0-9]`)

// plain reduces "NVIDIA GeForce RTX 3060 Ti" and "3060ti" to one spelling.
func plain(name string) string {
	return strings.TrimPrefix(noise.ReplaceAllString(strings.ToLower(name), ""), "rtx")
}

func findGPU(name string) (*GPU, error) {
	var names []string
	for i := range GPUs {
		if plain(GPUs[i].Name) == plain(name) {
			return &GPUs[i], nil
		}
		names = append(names, GPUs[i].Name)
	}
	hint := ""
	if near := suggest.Nearest(name, names); near != "" {
		hint = fmt.Sprintf("did you mean %q? ", near)
	}
	return nil, fmt.Errorf("unknown GPU %q: %s\"tiersim machine --list\" has them all; for another, start from the nearest and edit the file", name, hint)
}
