package csvformat_test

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

// rowsOnly hides that a builder takes grids.
type rowsOnly struct{ format.Builder }

// countsGrids counts the rows that come in them.
type countsGrids struct {
	*column.Builder
	rows *int
}

func (c countsGrids) Grid(g *column.Grid) (int, error) {
	rows, err := c.Builder.Grid(g)
	*c.rows += rows
	return rows, err
}

// build returns all that reading a file gives, as text.
func build(t *testing.T, in format.Input, text string, set options.Set, ddl string, wrap func(*column.Builder) format.Builder) string {
	t.Helper()
	table, err := schema.ParseDDL(ddl + ", day INT, _rescued_data STRING, _source_file STRING")
	if err != nil {
		t.Fatal(err)
	}
	for i := range 2 {
		table.Fields[i].Inferred = true
	}
	config, err := column.NewConfig(column.Layout{Schema: table, Evolve: true}, set)
	if err != nil {
		t.Fatal(err)
	}
	config.Hold = true
	b := column.NewBuilder(config)
	if err := b.Begin(column.File{Location: "a.csv", Folders: []schema.Folder{{Key: "day", Value: "7"}}}); err != nil {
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
		fmt.Fprintf(&all, "%v %v %q %v\n", v.Owners, v.Ints, v.Bytes, v.Ends)
	}
	if err := json.NewEncoder(&all).Encode([]any{report, b.Counts(), b.Shape(), b.Misfits(), b.Signs(report.Commas), b.Outgrown()}); err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func TestGridsGiveWhatRowsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	oddCells := []string{
		"", `""`, "NA", `"NA"`, `"a,b"`, `"a ""b"""`, "\"two\nlines\"", "\"a\r\nb\"", `12"`, `"a"b`, `"a" `, "it's", "'a'", "'a,b'",
		`"a\"b"`, `a\b`, "1.5", " 7", "x", "\x00", "é", strings.Repeat("long ", 30), `"1"`, "a\rb",
	}
	oddLines := []string{"", ",,,", `"","","",""`, "id,name,price,at", "name,id,price,at", "\ufeffid,name,price,at", "#1,a,2,", "1,a", "1,a,2,,", "1,a,2,,x", "Total,,3,"}
	inGrids, inAll := 0, 0
	for seed := range 600 {
		eol, trailing, quotesAll := pick("\n", "\n", "\r\n"), pick("", "", "", ","), random.IntN(4) == 0
		rarity := []int{8, 100, 100, 3000}[random.IntN(4)]
		odd := []string{pick(oddCells...), pick(oddCells...), pick(oddCells...)}
		var text strings.Builder
		text.WriteString("id,name,price,at" + eol)
		for row := range 500 {
			cells := []string{fmt.Sprint(row), pick("Ann", "Bo", "Cleo Lee"), fmt.Sprintf("%d.%02d", random.IntN(50), random.IntN(100)), fmt.Sprintf("2026-01-%02d", 1+row%28)}
			for i := range cells {
				switch {
				case row > 40 && random.IntN(rarity) == 0:
					cells[i] = pick(odd...)
				case quotesAll:
					cells[i] = `"` + cells[i] + `"`
				}
			}
			line := strings.Join(cells, ",") + trailing
			if row > 40 && random.IntN(3*rarity) == 0 {
				line = pick(oddLines...)
			}
			text.WriteString(line + eol)
		}
		set, _, err := options.Parse([]string{"format=csv", pick("header=true", "header=true", "nullValue=NA", "comment=#", "quote=", `escape=\`, "emptyValue=-")})
		if err != nil {
			t.Fatal(err)
		}
		in := format.Input{Name: "a.csv", Size: int64(text.Len())}
		if random.IntN(4) == 0 {
			in.Start = int64(random.IntN(3000))
			in.End = in.Start + 4000
		}
		ddl := pick("id BIGINT, name STRING, price DOUBLE, at DATE", "id BIGINT, name STRING, price DECIMAL(4,2), at STRING", "id DOUBLE, name STRING, price STRING NOT NULL, at DATE")
		want := build(t, in, text.String(), set, ddl, func(b *column.Builder) format.Builder { return rowsOnly{b} })
		got := build(t, in, text.String(), set, ddl, func(b *column.Builder) format.Builder { return countsGrids{b, &inGrids} })
		if got != want {
			t.Fatalf("seed %d, with %v, %s and %q: grids gave\n…%s\nand rows\n…%s", seed, set, ddl, odd, got[max(len(got)-1500, 0):], want[max(len(want)-1500, 0):])
		}
		inAll += 500
	}
	if inGrids < inAll/4 {
		t.Fatalf("only %d of %d rows came in grids", inGrids, inAll)
	}
}

// FuzzGrids puts any text among plain rows, far enough from both ends of a file for grids to meet it.
func FuzzGrids(f *testing.F) {
	f.Add("1,\"a \"\"b\"\"\",2.50,2026-01-02\r\n2,'x',\"1,5\",02.01.2026\n3,\"a\nb\",-0.5,\n")
	const row = "7,Ann,1.25,2026-01-02\n"
	before := "id,name,price,at\n" + strings.Repeat(row, 25)
	after := strings.Repeat(strings.Replace(row, "Ann", strings.Repeat("n", 400), 1), 11)
	f.Fuzz(func(t *testing.T, middle string) {
		const ddl = "id BIGINT, name STRING, price DOUBLE, at TIMESTAMP"
		text := before + middle + "\n" + after
		in := format.Input{Name: "a.csv", Size: int64(len(text))}
		set := options.Set{options.Format.Name: format.CSV}
		want := build(t, in, text, set, ddl, func(b *column.Builder) format.Builder { return rowsOnly{b} })
		got := build(t, in, text, set, ddl, func(b *column.Builder) format.Builder { return b })
		if got != want {
			t.Fatalf("grids gave\n%s\nand rows\n%s", got, want)
		}
	})
}
