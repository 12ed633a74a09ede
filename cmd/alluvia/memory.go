package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// coreMemory is about what a core's task takes at most.
	coreMemory = 200 << 20
	// programMemory is what the collector does not count: the program's own pages, and some room to overshoot.
	programMemory = 72 << 20
)

// fitMemory keeps the process within GOMEMLIMIT or a container's limit, with fewer cores if need be. The runtime heeds the limit on CPU.
func fitMemory() {
	budget := debug.SetMemoryLimit(-1)
	isGiven := os.Getenv("GOMEMLIMIT") != ""
	if limit, err := memlimit.FromCgroup(); err == nil && !isGiven {
		budget = int64(min(limit, math.MaxInt64))
	}
	heap, cores := shareMemory(budget, runtime.GOMAXPROCS(0))
	if !isGiven {
		// The collector lets garbage grow as large as what is live. Near this soft limit it works harder instead.
		heap = min(heap, int64(max(cores, 2))*coreMemory)
	}
	debug.SetMemoryLimit(heap)
	if cores < runtime.GOMAXPROCS(0) && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(cores)
	}
}

// shareMemory returns how much of a budget is the heap's, and how many of some cores that has room for.
func shareMemory(budget int64, cores int) (heap int64, used int) {
	heap = max(budget-max(budget/5, programMemory), budget/2)
	return heap, int(min(max(heap/coreMemory, 1), int64(cores)))
}
