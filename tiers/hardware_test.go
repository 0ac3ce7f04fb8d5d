package tiers_test

import (
	"maps"
	"slices"
	"testing"

	"tiersim/tiers"
	"tiersim/tiers/units"
)

const (
	vram = iota
	dram
	ssd

	us = units.Microsecond
)

// desktop has round figures: 1 MB takes 10 us in vram, 25 in dram, 50 on the link and 500 from the drive.
func desktop() *tiers.Machine {
	return &tiers.Machine{
		Tiers: []tiers.Tier{
			{Name: "vram", Kind: tiers.VRAM, Capacity: 8 * units.GiB, Bandwidth: 100e9},
			{Name: "dram", Kind: tiers.DRAM, Capacity: 32 * units.GiB, Bandwidth: 40e9},
			{Name: "ssd", Kind: tiers.SSD, Capacity: units.TB, Bandwidth: 2e9, Latency: 100 * us, QueueDepth: 2},
		},
		Links:      []tiers.Link{{From: "dram", To: "vram", Bandwidth: 20e9, Latency: 10 * us}},
		Processors: []tiers.Processor{{Name: "gpu", Memory: "vram", FLOPs: 1e12}, {Name: "cpu", Memory: "dram"}},
	}
}

var (
	read      = tiers.Transfer{From: ssd, To: dram, Bytes: units.MB}
	readAhead = tiers.Transfer{From: ssd, To: dram, Bytes: units.MB, Background: true}
	upload    = tiers.Transfer{From: dram, To: vram, Bytes: units.MB}
)

func start(h *tiers.Hardware, jobs ...any) {
	for tag, job := range jobs {
		if task, isTask := job.(tiers.Task); isTask {
			h.Run(task, tag)
		} else {
			h.Send(job.(tiers.Transfer), tag)
		}
	}
}

func drain(h *tiers.Hardware) (order []int, ends map[int]units.Nanoseconds) {
	ends = map[int]units.Nanoseconds{}
	for !h.Idle() {
		tag, _ := h.Next(tiers.Never)
		order, ends[tag] = append(order, tag), h.Now()
	}
	return order, ends
}

func TestEndsWorkedOutByHand(t *testing.T) {
	type ends = []units.Nanoseconds
	for name, c := range map[string]struct {
		jobs []any
		want ends
	}{
		"latency, then bytes":          {[]any{read}, ends{600 * us}},
		"each request has its latency": {[]any{tiers.Transfer{From: ssd, To: dram, Bytes: units.MB, Requests: 4}}, ends{900 * us}},
		"two share, a third waits":     {[]any{read, read, read}, ends{1100 * us, 1100 * us, 1700 * us}},
		"demand passes the background": {[]any{read, read, readAhead, read, read}, ends{1100 * us, 1100 * us, 2800 * us, 2200 * us, 2200 * us}},
		"the link limits":              {[]any{upload}, ends{60 * us}},
		"a link is full duplex":        {[]any{upload, tiers.Transfer{From: vram, To: dram, Bytes: units.MB}}, ends{60 * us, 60 * us}},
		"a copy reads and writes":      {[]any{tiers.Transfer{From: dram, To: dram, Bytes: units.MB}}, ends{50 * us}},
		"an end is rounded up":         {[]any{tiers.Task{Bytes: 101, Efficiency: 1}}, ends{2}},
		"an exact end is not":          {[]any{tiers.Task{Bytes: 10 * units.MB, Efficiency: 1}}, ends{100 * us}},
		"efficiency and a fixed cost":  {[]any{tiers.Task{Bytes: units.MB, Efficiency: 0.5, Fixed: 7 * us}}, ends{27 * us}},
		"no efficiency means all":      {[]any{tiers.Task{Bytes: units.MB}}, ends{10 * us}},
		"FLOPs limit":                  {[]any{tiers.Task{Bytes: units.MB, FLOPs: 3e7, Efficiency: 1}}, ends{30 * us}},
		"FLOPs hide behind bytes":      {[]any{tiers.Task{Bytes: units.MB, FLOPs: 3e6, Efficiency: 1}}, ends{10 * us}},
		"FLOPs alone":                  {[]any{tiers.Task{FLOPs: 3e6, Efficiency: 1}}, ends{3 * us}},
		// The CPU has 40 GB/s, but only 20 for the 50 us in which the upload streams.
		"an upload slows the CPU": {[]any{upload, tiers.Task{Processor: 1, Bytes: 4 * units.MB, Efficiency: 1}}, ends{60 * us, 125 * us}},
		// The drive can use only 2 of its fair 20 GB/s, which leaves the CPU 38 for 500 us: 4 + 19 + 17 MB.
		"what one leaves, another gets": {[]any{read, tiers.Task{Processor: 1, Bytes: 40 * units.MB, Efficiency: 1}}, ends{600 * us, 1025 * us}},
		"an endless latency ends time":  {[]any{tiers.Transfer{From: ssd, To: dram, Requests: 1 << 47}}, ends{tiers.Never}},
	} {
		h := tiers.NewHardware(desktop())
		start(h, c.jobs...)
		if _, got := drain(h); !maps.Equal(got, maps.Collect(slices.All(c.want))) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestJobsThatEndTogetherAreReportedAsTheyWereMade(t *testing.T) {
	h := tiers.NewHardware(desktop())
	start(h, upload, tiers.Task{Bytes: units.MB, Efficiency: 0.5, Fixed: 40 * us}, tiers.Task{Processor: 1, Fixed: 60 * us})
	if order, ends := drain(h); !slices.Equal(order, []int{0, 1, 2}) || ends[0] != 60*us || ends[2] != 60*us {
		t.Errorf("got the order %v, at %v", order, ends)
	}
}

func TestNextStopsAtItsDeadline(t *testing.T) {
	h := tiers.NewHardware(desktop())
	h.Send(read, 7)
	if _, ended := h.Next(599 * us); ended || h.Now() != 599*us || h.Usage(ssd).Busy != 599*us {
		t.Errorf("ended %t at %s, with %+v", ended, h.Now(), h.Usage(ssd))
	}
	if tag, ended := h.Next(600 * us); !ended || tag != 7 {
		t.Errorf("got %d, %t at the read's very end", tag, ended)
	}
}

func TestUsageAndActivities(t *testing.T) {
	h := tiers.NewHardware(desktop())
	var seen []tiers.Activity
	h.Watch(func(a tiers.Activity) { seen = append(seen, a) })
	start(h, read, read, read, upload)
	drain(h)
	want := map[string]tiers.Usage{
		"ssd":        {Bytes: 3 * units.MB, Busy: 1700 * us, Waiting: 1100 * us, Limiting: 1700 * us, Sent: 3 * units.MB},
		"dram":       {Bytes: 4 * units.MB, Busy: 1700 * us, Sent: units.MB},
		"vram":       {Bytes: units.MB, Busy: 60 * us},
		"dram->vram": {Bytes: units.MB, Busy: 60 * us, Limiting: 60 * us},
	}
	for i, resource := range h.Resources() {
		if got := h.Usage(i); got != want[resource.Name] {
			t.Errorf("%s: got %+v, want %+v", resource.Name, got, want[resource.Name])
		}
	}
	first := tiers.Activity{Tag: 3, Resource: "dram->vram", Queue: "dram", Bytes: units.MB, Ended: 60 * us}
	last := tiers.Activity{Tag: 2, Resource: "ssd", Queue: "ssd", Bytes: units.MB, Began: 1100 * us, Ended: 1700 * us}
	if len(seen) != 4 || seen[0] != first || seen[3] != last {
		t.Errorf("got %+v", seen)
	}
}

func TestNothingIsAllocatedForAJob(t *testing.T) {
	h := tiers.NewHardware(desktop())
	round := func() {
		for range 8 {
			h.Send(read, 0)
			h.Send(upload, 0)
			h.Raise(h.Send(readAhead, 0))
			h.Withdraw(h.Send(readAhead, 0))
		}
		h.Run(tiers.Task{Bytes: units.MB, Efficiency: 1, Fixed: us}, 0)
		for !h.Idle() {
			h.Next(tiers.Never)
		}
	}
	// One measured run, so that no fraction of an allocation is rounded away.
	if allocations := testing.AllocsPerRun(1, func() {
		for range 200 {
			round()
		}
	}); allocations > 0 {
		t.Errorf("%g allocations", allocations)
	}
}

func TestAProcessorDrawsNoMoreThanItsOwnBandwidth(t *testing.T) {
	machine := desktop()
	machine.Processors[1].Bandwidth = 10e9
	h := tiers.NewHardware(machine)
	// The task takes 10 of the 40 GB/s, which leaves the link all of its 20.
	start(h, tiers.Task{Processor: 1, Bytes: units.MB}, upload)
	if _, ends := drain(h); ends[0] != 100*us || ends[1] != 60*us {
		t.Errorf("got %v, want 100us and 60us", ends)
	}
}

func TestATaskThatEndsWithAnEarlierJobIsReportedAfterIt(t *testing.T) {
	h := tiers.NewHardware(desktop())
	h.Send(upload, 0)
	h.Next(20 * us)
	// 2 MB at half of 100 GB/s end at 60 us, as the upload does.
	h.Run(tiers.Task{Bytes: 2 * units.MB, Efficiency: 0.5}, 1)
	if order, ends := drain(h); !slices.Equal(order, []int{0, 1}) || ends[0] != 60*us || ends[1] != 60*us {
		t.Errorf("got %v at %v, want both at 60us", order, ends)
	}
}

func TestEndsThatAreUnreportedComeBeforeANewTask(t *testing.T) {
	h := tiers.NewHardware(desktop())
	start(h, upload, upload)
	h.Next(tiers.Never)
	h.Run(tiers.Task{Bytes: units.MB}, 2)
	if order, ends := drain(h); !slices.Equal(order, []int{1, 2}) || ends[1] != 110*us || ends[2] != 120*us {
		t.Errorf("got %v at %v, want 1 at 110us and 2 at 120us", order, ends)
	}
}

func TestAWatcherMayStartTheNextTask(t *testing.T) {
	h := tiers.NewHardware(desktop())
	h.Watch(func(a tiers.Activity) {
		if a.Tag < 2 {
			h.Run(tiers.Task{Bytes: units.MB}, a.Tag+1)
		}
	})
	h.Run(tiers.Task{Bytes: units.MB}, 0)
	if order, ends := drain(h); !slices.Equal(order, []int{0, 1, 2}) || ends[2] != 30*us {
		t.Errorf("got %v at %v, want three in a row of 10us each", order, ends)
	}
}
