package parquetwrite

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// Arrow reads a dictionary that has a value twice wrongly, so one that may be written must not.
func TestValuesThatComeRoundAgainGetOneEntry(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		period := 1 + random.IntN(20_000)
		isText := seed%2 == 0
		var d dictionary
		var indexes []int32
		for len(indexes) < 3*period+5000 {
			var in column.Column
			for i := range 1 + random.IntN(4096) {
				value := (len(indexes) + i) % period
				if isText {
					in.Bytes = fmt.Appendf(in.Bytes, "%0*d", 4*(value%6), value)
					in.Ends = append(in.Ends, uint32(len(in.Bytes)))
				} else {
					in.Ints = append(in.Ints, int64(value))
				}
			}
			indexes = d.appendIndexes(indexes, &in)
		}
		if d.count() != period {
			t.Fatalf("seed %d: %d values have %d entries", seed, period, d.count())
		}
		for i, index := range indexes {
			if int(index) != i%period {
				t.Fatalf("seed %d: value %d of %d has entry %d", seed, i, period, index)
			}
		}
	}
}
