package jsonformat_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// objectsOnly hides that a builder takes runs.
type objectsOnly struct{ format.Builder }

// countsObjects counts the records that come alone.
type countsObjects struct {
	*column.Builder
	alone *int
}

func (c countsObjects) Object(r *column.Record) error {
	*c.alone++
	return c.Builder.Object(r)
}

func infer(t *schema.Type) {
	for i := range t.Fields {
		t.Fields[i].Inferred = true
		infer(&t.Fields[i].Type)
	}
	if t.Elem != nil {
		infer(t.Elem)
	}
}

func dump(to *strings.Builder, v *column.Vector) {
	fmt.Fprintf(to, "%v %v %q %v\n", v.Owners, v.Ints, v.Bytes, v.Ends)
	for _, f := range v.Fields {
		dump(to, f)
	}
	if v.Elem != nil {
		dump(to, v.Elem)
	}
}

// build returns all that reading a file gives, as text.
func build(t *testing.T, in format.Input, text string, set options.Set, ddl string, wrap func(*column.Builder) format.Builder) string {
	t.Helper()
	ddl, isInferred := strings.CutPrefix(ddl, "inferred ")
	table, err := schema.ParseDDL(ddl + ", day INT, _rescued_data STRING, _source_file STRING")
	if err != nil {
		t.Fatal(err)
	}
	if isInferred {
		infer(&schema.Type{Fields: table.Fields[:len(table.Fields)-3]})
	}
	config, err := column.NewConfig(column.Layout{Schema: table, Evolve: isInferred}, set)
	if err != nil {
		t.Fatal(err)
	}
	config.Hold = true
	b := column.NewBuilder(config)
	if err := b.Begin(column.File{Location: "a.json", Folders: []schema.Folder{{Key: "day", Value: "7"}}}); err != nil {
		t.Fatal(err)
	}
	in.Body = strings.NewReader(text[in.Start:])
	in.Head = strings.NewReader(text)
	report, err := format.NewReader(set, nil).Read(in, wrap(b))
	if err != nil {
		return err.Error()
	}
	var all strings.Builder
	for _, v := range b.Vectors(func(int) string { return "" }) {
		dump(&all, v)
	}
	if err := json.NewEncoder(&all).Encode([]any{report, b.Counts(), b.Shape(), b.Misfits(), b.Signs(report.Commas), b.Outgrown(), b.LoneArray()}); err != nil {
		t.Fatal(err)
	}
	return all.String()
}

const orders = "id BIGINT, name STRING, price DOUBLE, at TIMESTAMP, ok BOOLEAN, the_buyer_of_the_order STRUCT<n: BIGINT, city: STRING>, " +
	"items ARRAY<STRUCT<qty: BIGINT, tags: ARRAY<STRING>>>"

func TestRunsGiveWhatRecordsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	oddValues := []string{
		"null", `""`, `"7"`, "1.50", "-0", "01", "1e3", "12345678901234567890", "true", "tru", "NaN", "-Infinity", `"a\"b"`, `"\u0031"`, `"\ud800"`,
		"{}", "[]", "[1,]", "[null]", `[[1]]`, `{"n":"x"}`, `{"N":1}`, `{"n":1,"n":2}`, `{"new":null}`, `[{"qty":1},{"qty":"x"},{}]`, `"2026-02-30"`, "'a'",
		`1,"id":2`, `null,"id":2`, `1,"day":7`, `1,"day":8`, `1,"new":1`, `1,"Name":"x"`, `1,"n\u0061me":"x"`, `1,"the_buyer_of_the_ordex":{}`,
		`1,"_source_file":"x"`, "1,", " 1 ", "1\n", `1}{"id":2`, "1} x {", `"` + strings.Repeat("long ", 90) + `"`,
	}
	oddRecords := []string{"{}", "", "7", `{"items":[]}`, `[{"id":1}]`, `{"id":1`, `{"name":"x","id":1}`, `{"id" : 1}`}
	alone, inAll := 0, 0
	for seed := range 800 {
		rarity := []int{20, 300, 300, 9000}[random.IntN(4)]
		odd := []string{pick(oddValues...), pick(oddValues...)}
		value := func(usual string) string {
			if random.IntN(rarity) == 0 {
				return pick(odd...)
			}
			return usual
		}
		records := make([]string, 200)
		for row := range records {
			items := make([]string, random.IntN(4))
			for i := range items {
				items[i] = value(fmt.Sprintf(`{"qty":%s,"tags":%s}`, value(pick("1", "20")), value(pick(`[]`, `["a"]`, `["b", null]`))))
			}
			records[row] = fmt.Sprintf(`{"id":%s,"name":%s, "price": %s,"at":%s%s,"the_buyer_of_the_order":%s,"items":[%s]}`,
				value(fmt.Sprint(row)), value(pick(`"Ann"`, `"Bo\n"`, "null")), value(fmt.Sprintf("%d.%02d", random.IntN(50), random.IntN(100))),
				value(fmt.Sprintf(`"2026-01-%02dT10:00:%02dZ"`, 1+row%3, row%60)), pick("", `,"ok":true`, `,"ok":false`),
				value(fmt.Sprintf(`{"n":%s,"city":"Ulm"}`, value("5"))), strings.Join(items, ","))
			if random.IntN(3*rarity) == 0 {
				records[row] = pick(oddRecords...)
			}
		}
		pairs := []string{"format=json", pick("format=json", "format=json", "maxNestingDepth=3", "readerCaseSensitive=true", "maxRecordBytes=400")}
		text := strings.Join(records, pick("\n", "\n", "\r\n", ",\n"))
		in := format.Input{Name: "a.json"}
		switch random.IntN(6) {
		case 0:
			text = "[" + strings.Join(records, ",\n ") + "]"
		case 1:
			text = `{"page":1,"data":[` + strings.Join(records, ",") + `],"more":false}`
			pairs = append(pairs, "recordsPath=data")
		case 2:
			in.Start = int64(random.IntN(3000))
			in.End = in.Start + 15_000
		}
		in.Size = int64(len(text))
		set, _, err := options.Parse(pairs)
		if err != nil {
			t.Fatal(err)
		}
		ddl := pick(orders, "inferred "+orders, "inferred "+orders,
			strings.NewReplacer("price DOUBLE", "price DECIMAL(4,2)", "id BIGINT", "id INT NOT NULL", "name STRING", "name VARCHAR(3)").Replace(orders))
		want := build(t, in, text, set, ddl, func(b *column.Builder) format.Builder { return objectsOnly{b} })
		got := build(t, in, text, set, ddl, func(b *column.Builder) format.Builder { return countsObjects{b, &alone} })
		if got != want {
			t.Fatalf("seed %d, with %v, %s and %q: runs gave\n…%s\nand records\n…%s", seed, set, ddl, odd, got[max(len(got)-2500, 0):], want[max(len(want)-2500, 0):])
		}
		inAll += len(records)
	}
	if alone > inAll/2 {
		t.Fatalf("%d of %d records came alone", alone, inAll)
	}
}

// FuzzRuns puts any text among plain records.
func FuzzRuns(f *testing.F) {
	const record = `{"id":7,"name":"Ann","price":1.25,"at":"2026-01-02T10:00:00Z","ok":true,"items":[{"qty":1,"tags":["a","b"]},{"qty":2}]}` + "\n"
	f.Add(record)
	f.Fuzz(func(t *testing.T, middle string) {
		text := strings.Repeat(record, 4) + middle + "\n" + strings.Repeat(record, 20)
		in := format.Input{Name: "a.json", Size: int64(len(text))}
		set := options.Set{options.Format.Name: format.JSON}
		want := build(t, in, text, set, "inferred "+orders, func(b *column.Builder) format.Builder { return objectsOnly{b} })
		got := build(t, in, text, set, "inferred "+orders, func(b *column.Builder) format.Builder { return b })
		if got != want {
			t.Fatalf("runs gave\n%s\nand records\n%s", got, want)
		}
	})
}
