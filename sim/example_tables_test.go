package sim_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"tiersim/sim"
)

// bandwidthSweep is a dense model that reads 2 GB for each of three tokens, from memory of three speeds.
func bandwidthSweep() *sim.Scenario {
	var scenario sim.Scenario
	err := errors.Join(
		scenario.Set("model", "{layers: 2, dense_bytes: 1GB}"),
		scenario.Set("machine", "{tiers: [{name: dram, kind: dram, capacity: 16GiB, bandwidth: 50GB/s}], processors: [{name: cpu, memory: dram}]}"),
		scenario.Set("machine.tiers.dram.bandwidth", "50GB/s", "100GB/s", "200GB/s"),
		scenario.Set("tokens", "3"),
		scenario.Set("warmup", "0"),
	)
	if err != nil {
		log.Fatal(err)
	}
	return &scenario
}

// This joins the table of layers to that of runs. A field that can be null is a pointer.
func ExampleRunTables() {
	tables, err := sim.RunTables(context.Background(), bandwidthSweep(), nil)
	if err != nil {
		log.Fatalf("%v, after %d runs", err, len(tables.Runs))
	}
	run := tables.Runs[0]
	fmt.Printf("%.0f tokens/s at %g bytes/s\n", *run.TokensPerSecond, run.Parameters["machine_tiers_dram_bandwidth_bytes_per_s"])
	for _, layer := range tables.Layers {
		if layer.RunID == run.RunID {
			fmt.Printf("layer %d computes for %.2f s\n", layer.Layer, *layer.ComputeSeconds)
		}
	}
	// Output:
	// 25 tokens/s at 5e+10 bytes/s
	// layer 0 computes for 0.06 s
	// layer 1 computes for 0.06 s
}

// This looks at each run as it finishes, and stops the sweep at the first that is fast enough.
func ExampleRunEach() {
	fastEnough := errors.New("fast enough")
	err := sim.RunEach(context.Background(), bandwidthSweep(), nil, func(one *sim.Tables) error {
		speed := *one.Runs[0].TokensPerSecond
		fmt.Printf("%d passes at %.0f tokens/s\n", len(one.Tokens), speed)
		if speed > 40 {
			return fastEnough
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// 3 passes at 25 tokens/s
	// 3 passes at 50 tokens/s
	// fast enough
}

// This writes a folder of results, as "tiersim run" does, and reads it back.
func ExampleReadTables() {
	dir, err := os.MkdirTemp("", "results")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	scenario := bandwidthSweep()
	if err := errors.Join(scenario.Set("out", dir), scenario.Set("plots", "false")); err != nil {
		log.Fatal(err)
	}
	if _, err := sim.Run(context.Background(), scenario, nil); err != nil {
		log.Fatal(err)
	}

	tables, err := sim.ReadTables(dir)
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range tables.Runs {
		fmt.Printf("%.2f s, limited by %s\n", *run.DecodeSeconds, run.Bottleneck)
	}
	// Output:
	// 0.12 s, limited by dram
	// 0.06 s, limited by dram
	// 0.03 s, limited by dram
}
