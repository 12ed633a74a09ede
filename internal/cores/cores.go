// Package cores counts this process's cores and the tasks that it is running, so that one can tell when a second core is free for it.
package cores

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var tasks atomic.Int64

// Take counts a task until Release.
func Take() { tasks.Add(1) }

// Release ends what Take began.
func Release() { tasks.Add(-1) }

// Spare reports whether some core has no task.
func Spare() bool { return tasks.Load() < int64(Count()) }

// extra is how many threads beyond the cores may run Go code while AllowWaiting is in force.
const extra = 4

var waiting struct {
	sync.Mutex
	// cores is what Count gives while there are callers.
	callers, cores int
}

// Count returns how many cores the process may use.
func Count() int {
	waiting.Lock()
	defer waiting.Unlock()
	if waiting.callers > 0 {
		return waiting.cores
	}
	return runtime.GOMAXPROCS(0)
}

// AllowWaiting keeps the cores busy while many goroutines sync small files, until done is called.
// The runtime leaves a core idle for most of a system call that lasts only a fraction of a millisecond.
func AllowWaiting() (done func()) {
	waiting.Lock()
	defer waiting.Unlock()
	if waiting.callers == 0 {
		waiting.cores = runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + extra)
	}
	waiting.callers++
	return func() {
		waiting.Lock()
		defer waiting.Unlock()
		waiting.callers--
		if waiting.callers == 0 {
			runtime.GOMAXPROCS(waiting.cores)
		}
	}
}
