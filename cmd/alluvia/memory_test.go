package main

import (
	"math"
	"testing"
)

func TestTheHeapAndTheCoresFollowTheBudget(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		budget, heap int64
		cores        int
	}{
		{100 * mib, 50 * mib, 1},
		{256 * mib, 184 * mib, 1},
		{500 * mib, 400 * mib, 2},
		{math.MaxInt64, math.MaxInt64 - math.MaxInt64/5, 8},
	} {
		if heap, cores := shareMemory(c.budget, 8); heap != c.heap || cores != c.cores {
			t.Errorf("%+v: got %d bytes and %d cores", c, heap, cores)
		}
	}
}
