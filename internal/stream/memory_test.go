package stream_test

import (
	"fmt"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
)

func TestBatchesShrinkToFitTheMemory(t *testing.T) {
	for pairs, batches := range map[string]int{"": 4, "includeExistingFiles=false": 4, "maxFilesPerTrigger=5": 2} {
		w := apptest.NewWorld(t)
		w.Tune = func(c *app.Config) { c.Limits.Memory = 12 << 10 }
		for id := range 10 {
			w.Put(fmt.Sprint(id, ".json"), apptest.IDs(id, id))
		}
		w.Equal(pairs, w.Run(apptest.SplitOptions(pairs)...).Batches, batches)
	}
}
