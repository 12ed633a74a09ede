package cores

import (
	"runtime"
	"testing"
)

func TestWaitingAddsThreadsAndNoCores(t *testing.T) {
	before := Count()
	first, second := AllowWaiting(), AllowWaiting()
	first()
	if Count() != before || runtime.GOMAXPROCS(0) != before+extra {
		t.Errorf("%d cores and %d threads while waiting, from %d", Count(), runtime.GOMAXPROCS(0), before)
	}
	second()
	if runtime.GOMAXPROCS(0) != before {
		t.Errorf("%d threads afterwards, from %d", runtime.GOMAXPROCS(0), before)
	}
}
