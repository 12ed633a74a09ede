package format_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/task"
)

type sale struct {
	id    int
	name  string
	cents int
	day   time.Time
}

// randomSales ends with a row that settles every notation.
func randomSales(r *rand.Rand, count int) (sales []sale, rows []string) {
	words := []string{"Köln", "a,b", "x;y", `5" disk`, "two\nlines", "NULL", "p|q", "Total", "tab\tbed", "日本"}
	for i := range count {
		s := sale{i + 1, words[r.IntN(len(words))], r.IntN([]int{1e3, 1e6, 1e9}[r.IntN(3)]), time.Date(1+r.IntN(9999), 1, 1+r.IntN(365), 0, 0, 0, 0, time.UTC)}
		if r.IntN(3) == 0 {
			s.cents -= s.cents % 100
		}
		if i == count-1 {
			s.cents, s.day = 150, time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC)
		}
		row, _ := json.Marshal([]any{s.id, s.name, float64(s.cents) / 100, s.day.Format(time.DateOnly)})
		sales, rows = append(sales, s), append(rows, string(row))
	}
	return sales, rows
}

// writeSales writes a CSV file in a random dialect.
func writeSales(r *rand.Rand, sales []sale) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	sep, eol, end := pick(",", ";", "\t", "|"), pick("\n", "\r\n", "\r"), ""
	marks, layout := pick(".", ",", ".,", ",.", ", ", ".'"), pick(time.DateOnly, "02.01.2006", "1/2/2006", "02/01/2006", "2 Jan 2006", "January 2, 2006", "2006/01/02")
	order, quoteAll := append([]int{0}, r.Perm(3)...), r.IntN(4) == 0
	if r.IntN(5) == 0 {
		end = sep
	}
	var b strings.Builder
	write := func(cells ...string) {
		line := []string{cells[0]}
		for _, i := range order[1:] {
			cell := cells[i+1]
			if quoteAll || strings.ContainsAny(cell, sep+"\"\n") {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			line = append(line, cell)
		}
		b.WriteString(strings.Join(line, sep) + end + eol)
	}
	names := strings.Split(pick("id,name,price,day", "ID,Name,PRICE,Day", "id ,name , price,day"), ",")
	b.WriteString(pick("", "", "sep="+sep+"\r\n", "Sales report"+eol, "Sales, by day"+eol+eol, "Sales"+strings.Repeat(sep, 3)+eol, eol))
	write(names...)
	for i, s := range sales {
		price := fmt.Sprint(s.cents / 100)
		for at := len(price) - 3; at > 0; at -= 3 {
			price = price[:at] + marks[1:] + price[at:]
		}
		if s.cents%100 != 0 || sep == "," && marks[0] == ',' { // Among commas, 8,10 beside 9 may be a list.
			price += fmt.Sprintf("%s%02d", marks[:1], s.cents%100)
		}
		write(fmt.Sprint(s.id), s.name, price, s.day.Format(layout))
		if i < len(sales)-1 && r.IntN(20) == 0 {
			if b.WriteString(pick(eol, strings.Repeat(sep, 3)+eol, "")); r.IntN(3) == 0 {
				write(names...)
			}
		}
	}
	b.WriteString(pick("", "", eol, eol+"End", "Rows in all: 7"+eol, "Total"+sep+sep+"12"+sep+eol))
	if len(sales) < 100 && r.IntN(5) == 0 {
		text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(b.String())
		return text
	}
	return pick("", "\ufeff") + b.String()
}

func TestAnyDialectGivesTheSameRows(t *testing.T) {
	for seed := range apptest.Seeds(400) {
		r, w := rand.New(rand.NewPCG(seed, 5)), apptest.NewWorld(t)
		sales, rows := randomSales(r, 2+r.IntN(30))
		text := writeSales(r, sales)
		w.Cache = ""
		w.Put("a.csv", text)
		if s := w.Run(); s.RowsRescued > 0 || s.NeedsLook() {
			t.Fatalf("seed %d: %q\n%+v", seed, text, s)
		}
		w.Equal(fmt.Sprintf("seed %d: %q", seed, text), w.Column("id", "name", "price", "day"), rows)
	}
}

func TestValuesDoNotDependOnTheSplit(t *testing.T) {
	for seed := range apptest.Seeds(8) {
		r, base := rand.New(rand.NewPCG(seed, 6)), apptest.NewWorld(t)
		var rows []string
		for i, count := range []int{5, 9000, 40, 3000} {
			sales, some := randomSales(r, count)
			base.Put(fmt.Sprintf("%d.csv", i), writeSales(r, sales))
			rows = append(rows, some...)
		}
		for range 3 {
			base.Remove("table")
			workers, size := 1+r.IntN(6), int64(task.RangeUnit/2+r.IntN(2*task.RangeUnit))
			base.Tune = func(s *app.Config) { s.Limits.Workers, s.Limits.Sizes.MinTask = workers, size }
			base.Run("schema=id INT, name STRING, price DOUBLE, day DATE", fmt.Sprint("maxFilesPerTrigger=", 1+r.IntN(4)))
			base.Equal(fmt.Sprint("seed ", seed), slices.Sorted(slices.Values(base.Rows())), slices.Sorted(slices.Values(rows)))
		}
	}
}

func TestALogNeedsNoOption(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("u_ex260301.log", "#Version: 1.0\n#Fields: date sc-bytes cs(Host)\n2026-03-01 - a\n2026-03-02 5 -\n")
	w.Run()
	w.Equal("schema", w.DDL(), "date DATE, `sc-bytes` BIGINT, cs_Host STRING")
	w.Holds(`["2026-03-01",null,"a"]`, `["2026-03-02",5,null]`)
}

func TestTheEndOfASplitFileCounts(t *testing.T) {
	const rows = task.RangeUnit / 2
	table := "item,qty\n" + strings.Repeat("widget,3\n", rows)
	w := apptest.NewWorld(t)
	w.Tune = func(s *app.Config) { s.Limits.Workers, s.Limits.Sizes.MinTask = 4, task.RangeUnit }
	w.Put("total.csv", table+fmt.Sprint("Total,", 3*rows), "quotes.csv", table+"\"a,1\nb,2\nc,3\nd,4\ne\",5\n")
	w.Equal("rows", w.Run().RowsWritten, rows)
	w.ReasonHas("quotes.csv", "look like rows")
}
