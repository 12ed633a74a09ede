package datafile

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/jsonscan"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
	"github.com/alluvia-dev/alluvia/sink"
)

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// samples has values for each simple type, as JSON. The rarer ones come last.
var samples = map[string][]string{
	"BOOLEAN":       {"true", "false"},
	"INT":           {"1", "-7", "300", "2147483647"},
	"BIGINT":        {"0", "-5", "20260101", "9007199254740993"},
	"FLOAT":         {"0.5", "-2", "0.1", "NaN"},
	"DOUBLE":        {"1.5", "0", "-0.0", "3", "-Infinity", "NaN"},
	"DECIMAL(6,2)":  {"1.25", "-3", "9999.99"},
	"DECIMAL(15,3)": {"1.125", "-123456789012"},
	"DECIMAL(30,1)": {"2.5", "-12345678901234567890123.5"},
	"DATE":          {`"2026-01-02"`, `"1969-12-31"`, `"1000-01-01"`},
	"TIMESTAMP":     {`"2026-01-02T00:00:00Z"`, `"2026-01-02T03:04:05.678901Z"`},
	"TIMESTAMP_NTZ": {`"2026-01-02T00:00:00"`, `"1960-01-02T03:04:05.5"`},
	"BINARY":        {`"AAE="`, `""`, `"` + strings.Repeat("////", 60) + `"`},
	"STRING": {
		`"12"`, `""`, `"4,25"`, `"2026-01-02"`, `"[1]"`, `"` + strings.Repeat("é", 90) + `"`, `"` + strings.Repeat("\\t", 200) + `"`,
		`"` + strings.Repeat("\U0010ffff", 50) + `"`,
	},
}

var simpleTypes = []string{
	"BOOLEAN", "INT", "BIGINT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(6,2)", "DECIMAL(15,3)", "DECIMAL(30,1)",
	"DATE", "TIMESTAMP", "TIMESTAMP_NTZ", "BINARY", "STRING", "STRING", "STRING",
}

// sample is a random table in a store of its own.
type sample struct {
	*rand.Rand
	store    *storage.Memory
	schema   schema.Type
	settings delta.Settings
	// misfits is how many values in a hundred are of another type.
	misfits int
}

func newSample(seed uint64) *sample {
	s := &sample{Rand: rand.New(rand.NewPCG(seed, 0)), store: storage.NewMemory()}
	var fields []string
	for i := range 1 + s.IntN(4) {
		fields = append(fields, fmt.Sprintf("c%d %s", i, s.ddl(2)))
	}
	s.schema = must(schema.ParseDDL(strings.Join(fields, ", ") + ", p INT, _rescued_data STRING, _source_file STRING"))
	s.misfits = pick(s, 0, 0, 1, 20)
	s.settings.Properties = map[string]string{"delta.columnMapping.mode": pick(s, "name", "id")}
	s.settings.Mapped = s.IntN(3) == 0
	if s.IntN(3) == 0 {
		s.settings.PartitionColumns = []string{"p"}
		s.settings.Materialized = s.IntN(2) == 0
	}
	s.schema = s.settings.MapColumns(s.schema, uuid.Nil)
	return s
}

func pick[T any](s *sample, among ...T) T { return among[s.IntN(len(among))] }

func (s *sample) ddl(depth int) string {
	switch kind := s.IntN(8); {
	case depth == 0 || kind > 3:
		return pick(s, simpleTypes...)
	case kind == 0:
		return "ARRAY<" + s.ddl(depth-1) + ">"
	case kind == 1:
		return "MAP<" + pick(s, "STRING", "STRING", "INT") + ", " + s.ddl(depth-1) + ">"
	}
	return "STRUCT<a: " + s.ddl(depth-1) + ", b: " + s.ddl(depth-1) + ">"
}

// value returns JSON. Of each type's samples it takes the first few.
func (s *sample) value(t schema.Type, few int) string {
	var parts []string
	switch {
	case s.IntN(5) == 0:
		return "null"
	case s.IntN(100) < s.misfits:
		return pick(s, `"n/a"`, "1.5", `{"a":1,"z":2}`, `[2,"x"]`, `"7"`)
	case t.Kind == schema.Struct:
		for _, f := range t.Fields {
			parts = append(parts, fmt.Sprintf("%q:%s", f.Name, s.value(f.Type, few)))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case t.Kind == schema.Array:
		for range s.IntN(3) {
			parts = append(parts, s.value(*t.Elem, few))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case t.Kind == schema.Map:
		for i := range s.IntN(3) {
			parts = append(parts, fmt.Sprintf(`"%d":%s`, i, s.value(*t.Elem, few)))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case t.Kind.IsInteger() && s.IntN(2) == 0:
		return fmt.Sprint(s.IntN(2000) - 500)
	}
	values := samples[t.String()]
	return pick(s, values[:min(few, len(values))]...)
}

// write returns a data file with row groups of so many rows. Each has those of one or two source files.
func (s *sample) write(t *testing.T, as schema.Type, groups ...int) *delta.Add {
	t.Helper()
	w := sink.NewWriter(s.store, as, s.settings)
	var partition delta.Partition
	if len(s.settings.PartitionColumns) > 0 {
		name, _ := as.Fields[as.Column("p")].Physical(s.settings.Mapped)
		partition = delta.Partition{name: new("1")}
	}
	w.Confine(partition)
	config := must(column.NewConfig(column.Layout{Schema: as, Frozen: true}, nil))
	config.Write = func(b *column.Batch) error { return w.Write(ctx, b) }
	b := column.NewBuilder(config)
	var record column.Record
	for _, rows := range groups {
		check(t, w.BeginGroup(ctx, make([]bool, len(w.Leaves()))))
		few := 1 + s.IntN(8)
		second := s.IntN(3 * rows)
		for row := range rows {
			if row == 0 || row == second {
				check(t, b.Begin(column.File{Location: pick(s, "a.json", "b.json", "comma.json")}))
			}
			members := `{"p":1`
			for _, f := range as.Fields {
				if f.Name[0] == 'c' {
					members += fmt.Sprintf(",%q:%s", f.Name, s.value(f.Type, few))
				}
			}
			if !jsonscan.Scan([]byte(members+"}"), &record) {
				t.Fatal(members)
			}
			check(t, b.Object(&record))
		}
		check(t, b.Flush())
		check(t, w.EndGroup(int64(rows), nil))
	}
	return added(must(w.Close(ctx))[0])
}

func added(f delta.DataFile) *delta.Add {
	return &delta.Add{File: delta.File{Path: f.Path}, Size: f.Size, PartitionValues: f.Partition}
}

// recast returns a random change to the first columns.
func (s *sample) recast() *Recast {
	r := &Recast{Schema: s.schema, Restores: s.IntN(3) > 0, Options: options.Set{}}
	r.OwnOptions = func(origin string) (options.Set, error) {
		if origin == "comma.json" {
			return options.Set{options.Locale.Name: "de"}, nil
		}
		return nil, nil
	}
	for range pick(s, 1, 1, 1, 2) {
		r.Schema.Fields = s.changeOne(r.Schema.Fields, len(r.Schema.Fields)-3)
	}
	r.Schema = s.settings.MapColumns(r.Schema, uuid.Max)
	return r
}

// changeOne retypes one of the first fields, or something in it, or puts a new field in its place.
func (s *sample) changeOne(fields []schema.Field, among int) []schema.Field {
	fields = append([]schema.Field{}, fields...)
	f := &fields[s.IntN(among)]
	f.Type = s.change(f.Type)
	if s.IntN(8) == 0 {
		*f = schema.Field{Name: f.Name + "z", Type: f.Type}
	}
	return fields
}

func (s *sample) change(t schema.Type) schema.Type {
	switch {
	case t.Kind < schema.Struct || s.IntN(6) == 0:
		return must(schema.ParseDDL("c " + pick(s, "STRING", "DOUBLE", s.ddl(0), s.ddl(1)))).Fields[0].Type
	case t.Kind == schema.Struct:
		t.Fields = s.changeOne(t.Fields, len(t.Fields))
	default:
		t.Elem = new(s.change(*t.Elem))
	}
	return t
}

// rows returns those of some files, as JSON.
func (s *sample) rows(t *testing.T, as schema.Type, files []delta.DataFile) (rows []string) {
	t.Helper()
	scanner := newScanner(s.store, as, s.settings)
	scanner.checksTypes = true
	var composer column.Composer
	for _, f := range files {
		check(t, scanner.scan(ctx, added(f), nil, func(at chunk) error {
			return at.Records(at.rows, &composer, func(r *column.Record) error {
				rows = append(rows, string(must(json.Marshal(valueOf(r, r.Values, as)))))
				return nil
			})
		}))
	}
	return rows
}
