package transform_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
)

// splitFiles has a large file read in ranges.
func splitFiles(c *app.Config) {
	c.Limits.Workers = 4
	c.Limits.Sizes.MinTask = 1
}

// TestEachRecordIsAccountedFor holds the rows and the counts against a model, however the records are cut into files, ranges and batches.
func TestEachRecordIsAccountedFor(t *testing.T) {
	for seed := range apptest.Seeds(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := apptest.NewWorld(t)
		w.Tune = splitFiles
		least := random.IntN(100)
		var want []string
		var filtered, dropped int64
		for file := range 1 + random.IntN(5) {
			var text strings.Builder
			for line := range 1 + random.IntN([]int{5, 12_000}[random.IntN(2)]) {
				n, tags := random.IntN(100), []string{`[]`, `null`, `["a",null]`}[random.IntN(3)]
				switch kind := random.IntN(500); {
				case kind == 0 && line > 0:
					text.WriteString("oops\n")
					want = append(want, fmt.Sprintf(`[null,null,null,["odd"]] {"_corrupt_record":"withheld: line %d"}`, line+1))
					continue
				case n < least:
					filtered++
				case kind == 1:
					fmt.Fprintf(&text, `{"n":%d,"s":"x","tags":%s}`+"\n", n, tags)
					want = append(want, fmt.Sprintf(`[%d,%s,null,["odd"]] {"_errors":{"m":"the value is no INT"},"_record":%d}`, n, tags, line+1))
					continue
				case n%2 == 0:
					dropped++
				default:
					want = append(want, fmt.Sprintf(`[%d,%s,%[1]d,null]`, n, tags))
				}
				fmt.Fprintf(&text, `{"n":%d,"s":"%[1]d","tags":%s}`+"\n", n, tags)
			}
			w.Put(fmt.Sprint(file, ".json"), text.String())
		}
		summary := w.Run(
			fmt.Sprint("where=n >= ", least), "select=n, tags, CAST(s AS INT) AS m", "expect=odd: m % 2 = 1 ON VIOLATION DROP ROW",
			"schema=n INT, s STRING, tags ARRAY<STRING>", fmt.Sprint("maxFilesPerTrigger=", 1+random.IntN(5)),
		)
		got := w.Rows()
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: %d rows for %d, and the first that is not wanted is %d", seed, len(got), len(want),
				slices.IndexFunc(got, func(row string) bool { return !slices.Contains(want, row) }))
		}
		var inLedger [2]int64
		for _, f := range w.Files() {
			inLedger[0] += f.FilteredRows
			inLedger[1] += f.DroppedRows
		}
		w.Equal("summary", [2]int64{summary.RowsFiltered, summary.RowsDropped}, [2]int64{filtered, dropped})
		w.Equal("ledger", inLedger, [2]int64{filtered, dropped})
		w.Equal("faults", w.Verify().Faults, []string{})
	}
}

func TestAViolationInALaterRangeHasItsPlaceInTheFile(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Tune = splitFiles
	w.Put("a.json", apptest.IDs(1, 50_000))
	w.Run("expect=other: id <> 43210 ON VIOLATION FAIL UPDATE")
	w.ReasonHas("a.json", "record 43210 breaks")
	w.Equal("data files", w.DataFiles(), 0)
}

func TestADroppedRowGoesToTheBadRecords(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.json", `{"id":1,"ssn":"x"}`+"\n"+`{"id":-2,"ssn":"y"}`)
	w.Run("select=id", "expect=positive: id > 0 ON VIOLATION DROP ROW", "badRecordsPath=memory:///bad", "metadataColumns=")
	w.Equal("bad records", w.Read(w.List("bad")[0]), `{"path":"memory:///in/a.json","reason":"the record breaks the expectation positive",`+
		`"record":"{\"id\":-2,\"_failed_expectations\":[\"positive\"]}"}`+"\n")
}

func TestAReloadAppliesChangedExpressions(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.json", apptest.IDs(1, 3), "b.json", apptest.IDs(4, 5))
	w.Run("where=id < 3")
	w.Holds("[1]", "[2]")
	w.Refuses(`last ran with where="id < 3"`)
	w.Reload("a.json", "where=id > 3")
	w.Reload("b.json", "where=id > 3", "select=id, -id AS minus")
	w.Holds("[4,-4]", "[5,-5]")
}

func TestANewVersionWhoseRowsAreAllFilteredReplacesTheOld(t *testing.T) {
	w := apptest.NewWorld(t)
	for _, text := range []string{apptest.IDs(1, 2), apptest.IDs(7, 9)} {
		w.Put("a.json", text)
		w.Run("where=id < 3", "onChange=replace")
	}
	w.Holds()
}
