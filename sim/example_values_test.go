package sim_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"tiersim/sim"
	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// This builds two machines in Go, and sweeps them under a dense model that reads 2 GB for each token.
func ExampleScenario_SetMachine() {
	laptop := tiers.Machine{
		Name:       "laptop",
		Tiers:      []tiers.Tier{{Name: "dram", Kind: tiers.DRAM, Capacity: 16 * units.GiB, Bandwidth: 50e9}},
		Processors: []tiers.Processor{{Name: "cpu", Memory: "dram"}},
	}
	server := laptop.Clone()
	server.Name, server.Tiers[0].Bandwidth = "server", 400e9

	var scenario sim.Scenario
	if err := scenario.SetMachine(laptop, *server); err != nil {
		log.Fatal(err)
	}
	if err := scenario.Set("model", "{layers: 20, dense_bytes: 100MB}"); err != nil {
		log.Fatal(err)
	}
	results, err := sim.Run(context.Background(), &scenario, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		fmt.Printf("%s: %.1f tokens/s\n", result.Columns["machine"], result.TokensPerSecond)
	}
	// Output:
	// laptop: 25.0 tokens/s
	// server: 200.0 tokens/s
}

// This builds a model of ten layers of 100 MB, and then changes their number by a key on top of it.
// model.Load gives a preset or a file to start from.
func ExampleScenario_SetModel() {
	layer := model.Layer{Dense: model.Weights{Bytes: 100 * units.MB}}
	small := model.Model{Name: "small", Layers: slices.Repeat([]model.Layer{layer}, 10)}

	var scenario sim.Scenario
	if err := scenario.SetModel(small); err != nil {
		log.Fatal(err)
	}
	for _, key := range [][]string{
		{"model.layers", "10", "40"},
		{"machine", "{tiers: [{name: dram, kind: dram, capacity: 16GiB, bandwidth: 100GB/s}], processors: [{name: cpu, memory: dram}]}"},
	} {
		if err := scenario.Set(key[0], key[1:]...); err != nil {
			log.Fatal(err)
		}
	}
	results, err := sim.Run(context.Background(), &scenario, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		fmt.Printf("%.1f tokens/s\n", result.TokensPerSecond)
	}
	// Output:
	// 100.0 tokens/s
	// 25.0 tokens/s
}
