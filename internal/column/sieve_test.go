package column

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alluvia-dev/alluvia/schema"
)

// addRandom gives an owner a value, or leaves it null.
func addRandom(random *rand.Rand, v *Vector, owner int32) {
	if random.IntN(4) == 0 {
		return
	}
	v.Owners = append(v.Owners, owner)
	switch v.Type.Kind {
	case schema.Struct:
		for _, f := range v.Fields {
			addRandom(random, f, int32(len(v.Owners)-1))
		}
	case schema.Array:
		var end uint32
		if len(v.Ends) > 0 {
			end = v.Ends[len(v.Ends)-1]
		}
		for range random.IntN(3) {
			addRandom(random, v.Elem, int32(end))
			end++
		}
		v.Ends = append(v.Ends, end)
	case schema.Timestamp:
		v.AddTime(time.Unix(random.Int64N(1000), random.Int64N(2)))
	default:
		v.Bytes = append(v.Bytes, strings.Repeat("x", random.IntN(5))...)
		v.EndBytes()
	}
}

func TestSelectKeepsTheChosenRowsAsTheyAre(t *testing.T) {
	columns, _ := schema.ParseDDL("s STRING, t TIMESTAMP, a ARRAY<STRUCT<t: TIMESTAMP, a: ARRAY<STRING>>>")
	texts := func(v *Vector, rows int) (all []string) {
		_ = v.Records(rows, new(Composer), func(r *Record) error {
			all = append(all, string(r.Data))
			return nil
		})
		return all
	}
	var sieve Sieve
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		v := NewVector("", columns)
		dropped := make([]bool, 30)
		for row := range dropped {
			for _, f := range v.Fields {
				addRandom(random, f, int32(row))
			}
		}
		var want []string
		for row, text := range texts(v, len(dropped)) {
			dropped[row] = random.Uint64N(4) > seed%4
			if !dropped[row] {
				want = append(want, text)
			}
		}
		runs, kept := AppendRuns(nil, dropped)
		if got := texts(sieve.KeepRows(v, runs), kept); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}
