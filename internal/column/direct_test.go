package column

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/alluvia-dev/alluvia/schema"
)

func TestColumnsOfWholeNumbersConvertAsRecordsDo(t *testing.T) {
	stored, _ := schema.ParseDDL("n BIGINT")
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		table, _ := schema.ParseDDL("n " + []string{"STRING", "DOUBLE", "FLOAT"}[seed%3] + ", _rescued_data STRING")
		table.Fields[0].Inferred = random.IntN(2) == 0
		layout := Layout{Schema: table, Frozen: random.IntN(2) == 0}
		if random.IntN(2) == 0 {
			layout.Settled = table
		}
		v := NewVector("", stored)
		numbers := v.Fields[0]
		const rows = 20
		unusedBits := random.IntN(20)
		for row := range int32(rows) {
			if random.IntN(4) > 0 {
				numbers.Owners = append(numbers.Owners, row)
				numbers.Ints = append(numbers.Ints, int64(random.Uint64())>>(unusedBits+random.IntN(40)))
			}
		}
		build := func(add func(b *Builder) error) string {
			config, _ := NewConfig(layout, nil)
			b := NewBuilder(config)
			text := fmt.Sprint(b.Begin(File{}), b.Declare(stored), add(b), b.Outgrown(), b.Outgrew(), b.Misfits())
			shape, _ := json.Marshal(b.Shape())
			text += string(shape)
			for _, built := range b.Vectors(func(int) string { return "" }) {
				text += fmt.Sprint(built.Owners, built.Ints, built.Ends, string(built.Bytes))
			}
			return text
		}
		got := build(func(b *Builder) error { return b.Columns(v, rows) })
		want := build(func(b *Builder) error { return v.Records(rows, new(Composer), b.Object) })
		if got != want {
			t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
		}
	}
}
