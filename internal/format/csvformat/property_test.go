package csvformat_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	tables    = flag.Int("tables", 2000, "how many random tables TestRandomTables writes")
	firstSeed = flag.Int("firstSeed", 0, "the seed of the first of them")
)

// TestRandomTables writes random tables in random dialects. Each must load as it is, or be quarantined with
// advice of which the first loads the file and some gives the table.
func TestRandomTables(t *testing.T) {
	counts := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*tables; seed++ {
		counts[tryTable(t, seed)]++
	}
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%s: %d", outcome, counts[outcome])
	}
	if 100*counts["loaded"] < 97**tables {
		t.Errorf("only %d of %d tables loaded", counts["loaded"], *tables)
	}
}

func TestRareTables(t *testing.T) {
	for _, seed := range []int{7005078, 7018748, 9013533, 12013064, 12058522, 12083171, 12084620} {
		tryTable(t, seed)
	}
}

func tryTable(t *testing.T, seed int) (outcome string) {
	r := chance{rand.New(rand.NewPCG(uint64(seed), 1))}
	want := r.table()
	style := r.style(want)
	text := style.write(want)
	outcome, fault := outcomeOf(t, style, text, want)
	if fault != "" {
		t.Errorf("seed %d, %s: %s %.400q\n%.900s", seed, outcome, style.name, text, fault)
	}
	return outcome
}

func outcomeOf(t *testing.T, s style, text string, want table) (outcome, fault string) {
	got, err := read(t, s.name, text)
	switch {
	case err == nil && got.equals(want):
		return "loaded", ""
	case err == nil && s.isPlainlyWritten(text, got.table):
		return "loaded as another table that is written with the same bytes", ""
	case err == nil && s.hasTitleLikeRows(want) && got.equals(slices.Concat(s.title, want)):
		return "loaded with a title that looks like the name of its one column", ""
	case err == nil && len(got.malformed) > 0:
		advice := slices.Concat(adviceIn(errors.New(got.report.Malformations[0].Cause))...)
		again, err := read(t, s.name, text, advice...)
		if err == nil && again.equals(want) && hasOnlyRowsOf(got.table, want) {
			return "loaded with malformed records, whose advice gives the table", ""
		}
		fallthrough
	case err == nil:
		return "misread", fmt.Sprintf("%s, malformed %.60q %v", firstDifference(got.table, want), got.malformed, got.report.Malformations)
	}
	offers := adviceIn(err)
	if len(offers) == 0 {
		return "quarantined without advice", err.Error()
	}
	for i, offer := range offers {
		got, again := read(t, s.name, text, offer...)
		switch {
		case again == nil && got.equals(want) && i == 0:
			return "quarantined, and the first advice gives the table", ""
		case again == nil && got.equals(want):
			return "quarantined, and later advice gives the table", ""
		case again != nil && i == 0:
			return "quarantined, and the first advice fails", fmt.Sprintf("%v\n%v", again, err)
		}
	}
	return "quarantined, and no advice gives the table", err.Error()
}

// hasOnlyRowsOf reports whether all that was loaded beside the malformed records is right.
func hasOnlyRowsOf(got, want table) bool {
	isStray := func(row []string) bool {
		return !slices.ContainsFunc(want, func(wanted []string) bool { return slices.Equal(row, wanted) })
	}
	return !slices.ContainsFunc(got, isStray)
}

func firstDifference(got, want table) string {
	for i := range min(len(got), len(want)) {
		if !slices.Equal(got[i], want[i]) {
			return fmt.Sprintf("row %d is %q, not %q", i, got[i], want[i])
		}
	}
	return fmt.Sprintf("%d rows, not %d", len(got), len(want))
}

type chance struct{ *rand.Rand }

func (r chance) oneIn(n int) bool { return r.IntN(n) == 0 }

func pick[T any](r chance, choices ...T) T { return choices[r.IntN(len(choices))] }

var (
	columnNames = []string{
		"id", "name", "city", "qty", "price", "day", "note", "code", "status", "email", "Amount", "Customer", "SKU", "order_id", "createdAt", "Größe",
		"Unit price", "First name", "Order No.", "Price (EUR, net)", "lat/lon", "Q1", "% done", "Total", "Source",
	}
	plainTexts = []string{"ann", "bob", "Ulm", "Köln", "open", "closed", "red", "Lisbon", "日本", "widget", "New York", "Ann Lee", "on hold", "A-17", "x"}
	hardTexts  = []string{
		"Smith, John", "a,b", "x;y", "red; green", "p|q", "a|b|c", "tab\tbed", `5" disk`, `say "hi"`, `"Boss" Lee`, "O'Neil", "'til then", "rock 'n' roll", "two\nlines",
		"1 Main St,\nSalem, OR", `C:\temp`, `{"a":1,"b":"c"}`, "2^8", "~5", "#1", "Total", "Page one", "12", "n/a", "at 10:30", "It came late, so we sent it back.",
	}
)

// table returns a header and its rows. It has no row that is all empty or the same as the header, since those are no rows in any file.
func (r chance) table() table {
	width := pick(r, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 8, 12)
	length := pick(r, 1, 2, 3, 5, 8, 12, 20, 30, 60, 150)
	isAllText := r.oneIn(7)
	all := make(table, 1+length)
	for _, i := range r.Perm(len(columnNames))[:width] {
		all[0] = append(all[0], columnNames[i])
		value := r.column(isAllText)
		hasGaps := r.oneIn(5) && len(all[0]) > 1
		for row := 1; row <= length; row++ {
			cell := value(row)
			if hasGaps && r.oneIn(3) {
				cell = ""
			}
			all[row] = append(all[row], cell)
		}
	}
	return all
}

func (r chance) column(isText bool) func(row int) string {
	plain := func(int) string { return pick(r, plainTexts...) }
	rarity := pick(r, 2, 5, 30)
	hard := func(row int) string {
		if r.oneIn(rarity) {
			return pick(r, hardTexts...)
		}
		return plain(row)
	}
	if isText || r.oneIn(3) {
		return pick(r, plain, hard)
	}
	mark := pick(r, ".", ".", ",")
	layout := pick(r, time.DateOnly, time.DateOnly, time.DateTime, time.RFC3339, "02.01.2006", "1/2/2006", "Jan 2, 2006")
	return pick(r,
		func(row int) string { return fmt.Sprint(row) },
		func(int) string { return fmt.Sprint(r.IntN(5000) - 100) },
		func(int) string { return fmt.Sprintf("%d%s%02d", r.IntN(900), mark, r.IntN(100)) },
		func(int) string { return fmt.Sprintf("%d,%03d.50", 1+r.IntN(90), r.IntN(1000)) },
		func(int) string { return time.Unix(1.7e9+r.Int64N(1e8), 0).UTC().Format(layout) },
		func(int) string { return time.Unix(1.7e9+r.Int64N(1e8), 0).UTC().Format(layout) },
		func(int) string { return pick(r, "true", "false") },
		func(int) string { return fmt.Sprintf("%05d", r.IntN(99999)) },
		func(int) string { return pick(r, "ann", "bob.lee") + "@example.com" },
	)
}

// style is one way to write a table.
type style struct {
	name, sep, quote, lineEnd, mark string
	// backslash escapes as Spark does, and otherwise quotes are doubled.
	backslash, quoteAll bool
	// trailing ends the rows in a separator, and trailingHeader the header too.
	trailing, trailingHeader, unended bool
	// title and footer have the cells of each line. padded writes them as a spreadsheet does.
	title, footer table
	padded        bool
}

func (r chance) style(of table) style {
	s := style{
		sep:       pick(r, ",", ",", ",", ",", ",", ",", ",", ";", ";", ";", "\t", "\t", "\t", "|", "|", " ", "^", "~|~"),
		quote:     pick(r, `"`, `"`, `"`, `"`, `"`, `"`, `"`, `"`, `"`, `'`),
		lineEnd:   pick(r, "\n", "\n", "\n", "\r\n", "\r\n", "\r"),
		mark:      pick(r, "", "", "", "\ufeff"),
		backslash: r.oneIn(10),
		quoteAll:  r.oneIn(5),
		trailing:  r.oneIn(10) && len(of[0]) > 1,
		unended:   r.oneIn(4),
		padded:    r.oneIn(3),
	}
	s.trailingHeader = s.trailing && r.oneIn(2)
	s.name = pick(r, "a.csv", "a.csv", "a.csv", "a")
	if len(of[0]) > 1 && r.oneIn(2) {
		s.name = map[string]string{",": "a.csv", ";": "a.csv", "\t": "a.tsv", "|": "a.psv", " ": "a.txt", "^": "a.txt", "~|~": "a.dat"}[s.sep]
	}
	if r.oneIn(4) {
		s.title = table{{pick(r, "Sales report", "Orders", "Stock, by day", "Export of 2026-03-01", "# made by hand")}}
		if r.oneIn(3) && len(of[0]) > 2 {
			s.title = append(s.title, pick(r, []string{"Region:", "North"}, []string{"Account", "1234"}, []string{"All prices in EUR"}))
		}
		if !r.oneIn(3) {
			s.title = append(s.title, nil)
		}
	}
	if r.oneIn(4) {
		s.footer = table{nil, {pick(r, fmt.Sprint(len(of)-1, " rows"), "End of report", "Generated on 2026-03-01", "Source: our own count")}}
		if total := totalOf(of); total != nil {
			s.footer = pick(r, s.footer, table{total}, table{total}, append(table{total}, s.footer...))
		}
	}
	return s
}

// totalOf returns a row with the sum of the first column of whole numbers that has room for a label before it.
func totalOf(of table) []string {
	for column := 1; column < len(of[0]); column++ {
		sum, isNumeric := 0, true
		for _, row := range of[1:] {
			n := 0
			_, _ = fmt.Sscan(row[column], &n)
			isNumeric = isNumeric && (row[column] == "" || fmt.Sprint(n) == row[column])
			sum += n
		}
		if isNumeric && sum != 0 {
			total := make([]string, len(of[0]))
			total[0] = "Total"
			total[column] = fmt.Sprint(sum)
			return total
		}
	}
	return nil
}

func (s style) write(of table) string {
	var lines []string
	addMargin := func(margin table) {
		for _, cells := range margin {
			switch {
			case s.padded:
				lines = append(lines, s.line(append(slices.Clone(cells), make([]string, max(len(of[0])-len(cells), 0))...), s.trailingHeader))
			case len(cells) == len(of[0]) && len(cells) > 1:
				lines = append(lines, s.line(cells, s.trailing))
			default:
				lines = append(lines, strings.Join(cells, s.sep))
			}
		}
	}
	addMargin(s.title)
	lines = append(lines, s.line(of[0], s.trailingHeader))
	for _, row := range of[1:] {
		lines = append(lines, s.line(row, s.trailing))
	}
	addMargin(s.footer)
	if !s.unended {
		lines = append(lines, "")
	}
	return s.mark + strings.Join(lines, s.lineEnd)
}

func (s style) line(cells []string, trailing bool) string {
	escaper := strings.NewReplacer(s.quote, s.quote+s.quote)
	if s.backslash {
		escaper = strings.NewReplacer(s.quote, `\`+s.quote, `\`, `\\`)
	}
	var fields []string
	for _, cell := range cells {
		if cell != "" && (s.quoteAll || strings.ContainsAny(cell, s.sep+s.quote+"\n")) {
			cell = s.quote + escaper.Replace(cell) + s.quote
		}
		fields = append(fields, cell)
	}
	if trailing {
		fields = append(fields, "")
	}
	return strings.Join(fields, s.sep)
}

// isPlainlyWritten reports whether a file is just how another table is written with commas or doubled quotes, with its own margins or with no title.
// No reader can then know that another table was meant.
func (s style) isPlainlyWritten(text string, of table) bool {
	plain := s
	plain.backslash = false
	for _, plain.sep = range []string{s.sep, ","} {
		for _, plain.quote = range []string{s.quote, `"`} {
			for _, plain.title = range []table{s.title, nil} {
				if len(of) > 0 && plain.write(of) == text {
					return true
				}
			}
		}
	}
	return false
}

// hasTitleLikeRows reports whether a table of one column has a title with no empty line below it.
// The same bytes are a table with one more row, from a writer that quotes values and not names.
func (s style) hasTitleLikeRows(of table) bool { return len(of[0]) == 1 && len(s.title) == 1 }
