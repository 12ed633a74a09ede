package files

import (
	"slices"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/stage"
)

func TestFilesAreCutWhereSharesEnd(t *testing.T) {
	sizing := stage.Sizing{Sizes: stage.Sizes{MinTask: 16}, Split: true}
	for name, c := range map[string]struct {
		weight, before, share int64
		want                  []int64
	}{
		"one file for four cores":         {4000, 0, 1001, []int64{1001, 2002, 3003}},
		"the second of three, for two":    {1000, 1000, 1501, []int64{501}},
		"one that nearly ends its share":  {1000, 600, 1501, nil},
		"one that is too small to pay":    {60, 60, 91, nil},
		"one that only starts in a share": {3000, 950, 1000, []int64{1050, 2050}},
	} {
		if got := cutsOf(c.weight, c.before, c.share, sizing); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
