package excelformat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
)

var (
	summary = formattest.Sheet("city,amount", "Ulm,90", "Hof,80", "Aue,70")
	cover   = formattest.Sheet("Monthly report", "Made for the board")
)

// orders has a row for each id.
func orders(ids ...int) string {
	rows := formattest.Sheet("id,item,amount")
	for _, id := range ids {
		rows += formattest.Sheet(fmt.Sprintf("%d,pen,5", id))
	}
	return rows
}

func TestAStreamsWorkbooksLoadTheirSheet(t *testing.T) {
	for name, c := range map[string]struct {
		days [][]string
		// together says that the result is the same if all days come in one batch.
		together bool
		ids      string
		reason   string
	}{
		"a summary comes in front": {days: [][]string{{"Orders", orders(1)}, {"Summary", summary, "Orders", orders(2)}}, together: true, ids: "[1] [2]"},
		"it has the same columns":  {days: [][]string{{"Orders", orders(1)}, {"Top", orders(8, 9), "orders", orders(2)}}, together: true, ids: "[1] [2]"},
		"a cover comes first":      {days: [][]string{{"Cover", cover, "Orders", orders(1)}}, ids: "[1]"},
		"notes come last":          {days: [][]string{{"Orders", orders(1), "Notes", strings.Repeat(cover, 30)}}, ids: "[1]"},
		"a small table comes last": {days: [][]string{{"Orders", orders(1, 2, 3, 4, 5), "Rate", formattest.Sheet("EUR,1", "USD,2")}}, ids: "[1] [2] [3] [4] [5]"},
		"a hidden one comes first": {days: [][]string{{".Lists", summary, "Orders", orders(1)}}, ids: "[1]"},
		"a new name each month":    {days: [][]string{{"Jan", orders(1)}, {"Feb", orders(2)}, {"Mar", orders(3)}}, together: true, ids: "[1] [2] [3]"},
		"a new name and a summary": {days: [][]string{{"Jan", orders(1)}, {"Summary", summary, "Feb", orders(2)}}, ids: "[1] [2]"},
		"a sheet more each month": {
			days: [][]string{{"Jan", orders(1)}, {"Jan", orders(1), "Feb", orders(2)}}, together: true, ids: "[1]",
			reason: `it is not clear which of the sheets ["Jan" "Feb"] to load: name one or several, as in -o 'dataAddress[1.xlsx]=Feb'`,
		},
		"only the summary": {days: [][]string{{"Orders", orders(1)}, {"Summary", summary}}, ids: "[1]", reason: "only 1 of the table's 3 columns"},
		"the sheet is empty": {
			days: [][]string{{"Orders", orders(1)}, {"Summary", summary, "Orders", ""}}, together: true, ids: "[1]",
			reason: `"Orders" is empty here`,
		},
	} {
		for _, together := range []bool{false, true} {
			if together && !c.together {
				continue
			}
			t.Run(fmt.Sprint(name, ", together ", together), func(t *testing.T) {
				w := apptest.NewWorld(t)
				var file string
				for day, sheets := range c.days {
					file = fmt.Sprint(day, ".xlsx")
					w.Put(file, formattest.Sheets(t, sheets...))
					if !together || day == len(c.days)-1 {
						w.Run()
					}
				}
				w.HoldsIDs(strings.Fields(c.ids))
				if c.reason != "" {
					w.ReasonHas(file, c.reason)
					w.ReasonHas(file, "-o 'dataAddress["+file+"]=")
				}
			})
		}
	}
}

func TestAdviceLoadsTheWorkbook(t *testing.T) {
	two := formattest.Sheets(t, "Summary", summary, "Orders", orders(1, 2, 3, 4))
	formattest.CheckAdvice(t, format.Excel, map[string]formattest.Advised{
		"two tables":      {Content: two, Advice: "dataAddress=Orders", Records: 4},
		"with cells":      {Options: "dataAddress=A1:B3", Content: two, Advice: "dataAddress=Orders!A1:B3", Records: 2},
		"a missing sheet": {Options: "dataAddress=Sales!A1", Content: two, Advice: "dataAddress=Orders!A1", Records: 4},
		"one of a list":   {Options: "dataAddress=Sales,Orders", Content: two, Advice: "ignoreMissingSheet=true", Records: 4},
		"a comma":         {Content: formattest.Sheets(t, "S", summary, "a,b", orders(1, 2, 3)), Advice: "dataAddress='a,b'", Records: 3},
	})
}

func TestAnAddressTakesSeveralSheets(t *testing.T) {
	book := formattest.Sheets(t, "Sales 1", orders(1), "Sales 2", orders(2), ".Sales", orders(3), "a,b", orders(4), "Bob's", cover+orders(5), "Q1", orders(6))
	for address, want := range map[string]string{
		"sales*":               `[1,"Sales 1",0] [2,"Sales 2",1]`,
		"Q1, Sales ?":          `[6,"Q1",0] [1,"Sales 1",1] [2,"Sales 2",2]`,
		"*Sales*,Sales 1":      `[1,"Sales 1",0] [2,"Sales 2",1]`,
		"a,b":                  `[4,"a,b",0]`,
		"'a,b','Bob''s'!A3":    `[4,"a,b",0] [5,"Bob's",1]`,
		"Bob's!A3:C4,.Sales":   `[5,"Bob's",0] [3,".Sales",1]`,
		"Sales [2-9]!A1:C2,Q1": `[2,"Sales 2",0] [6,"Q1",1]`,
	} {
		w := apptest.NewWorld(t)
		w.Put("a.xlsx", book)
		w.Run("dataAddress="+address, "column=sheet=_metadata.sheet_name\nn=_metadata.row_index")
		w.Equal(address, strings.Join(w.Columns("id", "sheet", "n"), " "), want)
		w.ReasonHas("a.xlsx", "sheets with data were not loaded")
	}
}
