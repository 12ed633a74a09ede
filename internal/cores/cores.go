// Package cores counts the tasks that this process is running, so that one can tell when a second core is free for it.
package cores

import (
	"runtime"
	"sync/atomic"
)

var tasks atomic.Int64

// Take counts a task until Release.
func Take() { tasks.Add(1) }

// Release ends what Take began.
func Release() { tasks.Add(-1) }

// Spare reports whether some core has no task.
func Spare() bool { return tasks.Load() < int64(runtime.GOMAXPROCS(0)) }
