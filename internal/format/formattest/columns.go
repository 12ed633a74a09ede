package formattest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/message"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// Source is some input of a format that can offer columns.
type Source struct {
	Options options.Set
	// IsMessages says that its rows come from Kafka.
	IsMessages bool
	// Push gives all of it to a builder, and returns what else came of that, such as errors.
	Push func(b reader.Builder) (outcome string)
}

// Messages returns the Source for some messages.
func Messages(c message.Config, all [][]byte) Source {
	return Source{Options: c.Options, IsMessages: true, Push: func(b reader.Builder) (outcome string) {
		c.Rows = b
		d, err := format.NewMessageDecoder(c)
		if err != nil {
			return err.Error()
		}
		for _, data := range all {
			err := d.Add(data, nil)
			outcome += fmt.Sprint(err, "; ")
			if column.IsRefusal(err) {
				break
			}
		}
		return outcome
	}}
}

// CompareWithRecords requires a source to give the same whether or not the builder takes columns: under no schema,
// under the one that it declares, and under that one changed at random. It returns how many rows went as columns.
func CompareWithRecords(t *testing.T, source Source, random *rand.Rand) (taken int) {
	t.Helper()
	compare := func(layout column.Layout) *schema.Shape {
		t.Helper()
		rescued := schema.Field{Name: schema.RescuedData, Type: schema.Type{Kind: schema.String}}
		layout.Schema.Fields = append(slices.Clone(layout.Schema.Fields), rescued)
		records := newBuilder(t, source, layout)
		want := describe(records, source.Push(struct{ reader.Builder }{records}))
		columns := &offerCounter{Builder: newBuilder(t, source, layout)}
		got := describe(columns.Builder, source.Push(columns))
		if got != want {
			t.Fatalf("under %s:\nas columns %s\nas records %s", layout.Schema, got, want)
		}
		taken += columns.taken
		return records.Shape()
	}
	shape := compare(column.Layout{Evolve: true})
	inferred, _, err := schema.Evolve(schema.StructOf(), shape, schema.Rules{MaxFields: 1000})
	if err != nil {
		t.Fatal(err)
	}
	compare(column.Layout{Schema: inferred, Evolve: true})
	compare(column.Layout{Schema: inferred, Settled: inferred, Evolve: true})
	compare(column.Layout{Schema: changed(inferred, random), Frozen: true})
	return taken
}

type offerCounter struct {
	*column.Builder
	taken int
}

func (c *offerCounter) Offer(v *column.Vector, rows int) (bool, error) {
	taken, err := c.Builder.Offer(v, rows)
	if taken {
		c.taken += rows
	}
	return taken, err
}

func newBuilder(t *testing.T, source Source, layout column.Layout) *column.Builder {
	config, err := column.NewConfig(layout, source.Options)
	if err != nil {
		t.Fatal(err)
	}
	config.Hold = true
	config.MaxSlots = int(options.MaxRecordBytes.Get(source.Options))
	b := column.NewBuilder(config)
	if source.IsMessages {
		b.Enclose(&column.Message{}, false, false)
	}
	if err := b.Begin(column.File{Location: "file"}); err != nil {
		t.Fatal(err)
	}
	return b
}

// describe returns all that a builder has, as text. The rows of one that is outgrown are of no use.
func describe(b *column.Builder, outcome string) string {
	var text strings.Builder
	shape, _ := json.Marshal(b.Shape())
	fmt.Fprintf(&text, "%s\n%+v %+v %v %v\n%s\n", outcome, b.Counts(), b.Misfits(), b.Outgrew(), b.Outgrown(), shape)
	if b.Outgrown() {
		return text.String()
	}
	rows := &column.Vector{Type: schema.StructOf(), Fields: b.Vectors(strconv.Itoa)}
	err := rows.Records(int(b.Counts().Rows), &column.Composer{}, func(r *column.Record) error {
		_, err := fmt.Fprintf(&text, "%s\n", r.Data)
		return err
	})
	return fmt.Sprint(text.String(), err)
}

// changed returns a type of which a few parts are missing, have another type, or are NOT NULL.
func changed(t schema.Type, random *rand.Rand) schema.Type {
	kinds := []schema.Kind{
		schema.String, schema.Binary, schema.Byte, schema.Long, schema.Float, schema.Double, schema.Date, schema.Timestamp,
	}
	inner := func(t schema.Type) schema.Type {
		if random.IntN(6) == 0 {
			return schema.Type{Kind: kinds[random.IntN(len(kinds))]}
		}
		return changed(t, random)
	}
	t.Fields = slices.Clone(t.Fields)
	if len(t.Fields) > 1 && random.IntN(3) == 0 {
		t.Fields = slices.Delete(t.Fields, 1, 2)
	}
	for i := range t.Fields {
		f := &t.Fields[i]
		f.Type = inner(f.Type)
		f.Inferred = random.IntN(2) == 0
		f.Required = random.IntN(20) == 0
	}
	if t.Elem != nil {
		t.Elem = new(inner(*t.Elem))
	}
	return t
}
