package stage_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/column"
)

func TestKeysThatAreDataDoNotFloodTheSchema(t *testing.T) {
	w := apptest.NewWorld(t)
	var nested, top strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&nested, "{\"id\":%d,\"m\":{\"k%d\":1}}\n", i, i)
		fmt.Fprintf(&top, "{\"id\":%d,\"extra\":true,\"k%d\":1}\n", i, i)
	}
	w.Put("a.json", nested.String())
	if w.Run(); !w.Noted("the keys are data: m") {
		t.Errorf("notes: %q", w.Notes)
	}
	w.Put("b.json", top.String())
	w.Equal("rescued", w.Run().RowsRescued, 5000)
	w.Equal("schema", w.DDL(), "id BIGINT, m STRING, extra BOOLEAN")
	w.Equal("last row", w.Rows()[9999], `[4999,null,true] {"k4999":1}`)
}

func TestBadRecordsAreWrittenOnce(t *testing.T) {
	w := apptest.NewWorld(t)
	// The second file outgrows the first guess, and the third spoils an attempt.
	w.Put("a.json", apptest.IDs(1, 9000)+"oops\n"+`{"id":9001,"new":1}`, "b.json", `{"id":0}`+"\nlost\n"+`{"id`)
	s := w.Run("badRecordsPath=in/bad")
	w.Equal("counts", []int64{s.RowsWritten, s.RecordsDropped, s.FilesQuarantined, w.Files()["a.json"].DroppedRecords}, []int64{9001, 1, 1, 1})
	files := w.List("in/bad")
	w.Equal("files", len(files), 1)
	w.Equal("content", w.Read(files[0]), `{"path":"memory:///in/a.json","reason":"the record is malformed","record":"oops"}`+"\n")
	w.Equal("loaded from there", w.Run("badRecordsPath=in/bad").FilesLoaded, 0)
}

func TestMisfitsAreCounted(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.json", apptest.IDs(1, 1))
	w.Run()
	w.Put("b.json", apptest.IDs(1, 99)+`{"id":"n/a"}`)
	s := w.Run()
	w.Equal("1%", []any{s.RowsRescued, s.Misfits, s.NeedsLook()}, []any{1, []column.Misfit{{Column: "id", Type: "BIGINT", Count: 1, Example: "n/a"}}, false})
	w.Put("c.json", apptest.IDs(1, 98)+"oops\n")
	w.Equal("over 1%", w.Run().NeedsLook(), true)
	w.Put("d.json", `{"id":1,"extra":1}`)
	s = w.Run("schema=id BIGINT")
	w.Equal("an extra field is no misfit", []any{s.RowsRescued, s.NeedsLook()}, []any{1, false})
	w.Run("unset=schema")
	w.Put("e.json", apptest.IDs(1, 1))
	w.Refuses("column id is BIGINT in the table", "schemaHints=id STRING")
}

func TestRowsLeftOutAreCounted(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.csv", "a,b\n1,2\n,\n\n\"\",\"\"\na,b\n", "b.csv", "a\n3\n\n4\n")
	s := w.Run()
	w.Equal("written, left out, of a.csv", []int64{s.RowsWritten, s.RowsLeftOut, w.Files()["a.csv"].LeftOutRows}, []int{3, 4, 3})
}

// A guess from the start of a file that turns out bad must leave no trace.
func TestBadFileDoesNotDecideAType(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.json", `{"o":{"k":1}}`, "b.json", strings.Repeat(`{"o":"text"}`, 10_000)+`{"o":`)
	w.Run()
	w.Equal("schema", w.DDL(), "o STRUCT<k: BIGINT>")
}

func TestKeysThatAreDataBecomeText(t *testing.T) {
	w := apptest.NewWorld(t)
	var b strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&b, `{"m":{"key-%d":1}}`+"\n", i)
	}
	w.Put("first.json", "{}")
	w.Run()
	w.Put("a.json", b.String(), "deep.json", `{"d":`+strings.Repeat("[", 100)+"1"+strings.Repeat("]", 100)+"}")
	w.Equal("rescued", w.Run().RowsRescued, 0)
	w.Equal("schema", w.DDL(), "m STRING, d "+strings.Repeat("ARRAY<", 32)+"STRING"+strings.Repeat(">", 32))
	w.Equal("row", w.Rows()[5000], `["{\"key-4999\":1}",null]`)
}

// TestSettingsDoNotChangeTheTable varies the workers, and so the tasks and the
// ranges, over files in which a range's guess is often wrong and types turn up late.
func TestSettingsDoNotChangeTheTable(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		csv, tricky := seed%2 == 0, seed%3 == 0
		var files []string
		for f := range 3 {
			var b strings.Builder
			if csv {
				b.WriteString("id,text,late\r\n")
			}
			for i := range []int{10, 9000, 2000}[f] {
				text, late := strings.Repeat("é", r.IntN(30)), "1"
				if i > 8500 && r.IntN(100) == 0 {
					late = "2.5"
				}
				switch {
				case csv && tricky:
					fmt.Fprintf(&b, "%d,\"%s\n1,2,3\n\",%s\r\n", i, text, late)
				case csv:
					fmt.Fprintf(&b, "%d,x%s,%s\r\n", i, text, late)
				case tricky:
					fmt.Fprintf(&b, "{\"id\":%d,\"o\":\n{\"text\":%q},\"late\":%s}\n", i, text, late)
				case late != "1":
					fmt.Fprintf(&b, "{\"id\":%d,\"new\":[{\"k\":1}]}\nbroken\n", i)
				default:
					fmt.Fprintf(&b, "{\"id\":%d,\"text\":%q,\"new\":[]}\n", i, text)
				}
			}
			files = append(files, fmt.Sprintf("%d.%s", f, map[bool]string{true: "csv", false: "json"}[csv]), b.String())
		}
		var want []string
		for _, workers := range []int{1, 3, 7} {
			w := apptest.NewWorld(t)
			w.Tune = func(s *app.Config) { s.Limits.Workers, s.Limits.Sizes.MinTask = workers, 1 }
			w.Put(files...)
			w.Run()
			if got := append(w.Rows(), w.DDL()); want == nil {
				want = got
			} else if !slices.Equal(got, want) {
				t.Fatalf("seed %d: %d workers give another table", seed, workers)
			}
			report := w.Verify()
			if !report.OK || !tricky && report.DataFiles < int64(workers-1) {
				t.Fatalf("seed %d, %d workers: %+v", seed, workers, report)
			}
			w.Put(files...)
			w.Equal("the checksum of ranges is the file's: changed", w.Run().FilesChanged, 0)
		}
	}
}

func TestSmallOutputsAreJoined(t *testing.T) {
	stats := regexp.MustCompile(`"stats":.*`)
	var want []string
	start := time.Now()
	for _, workers := range []int{1, 8} {
		w := apptest.NewWorld(t)
		w.Tune = func(s *app.Config) {
			s.Limits.Workers, s.Limits.Sizes.MinTask, s.Limits.Sizes.MinFile, s.Now = workers, 1, 35_000, func() time.Time { return start }
		}
		for f := range 8 {
			var b strings.Builder
			for i := range 1000 {
				fmt.Fprintf(&b, `{"id":%d,"o":{"f":%d.5,"s":"%c%d"},"l":[[%d],null],"n":%s}`+"\n", 1<<60+i*(f-4), i*f, 'h'-f, i%(1+f*f*20), i%3, []string{"null", "1"}[f%2])
			}
			w.Put(fmt.Sprintf("%d.json", f), b.String())
		}
		w.Run()
		got := append(w.Rows(), stats.FindAllString(w.Read(apptest.Version(0)), -1)...)
		if want == nil {
			want = got
		}
		w.Equal("statistics", got[8000:], want[8000:])
		w.Equal("the same rows, objects, verified", []any{slices.Equal(got, want), len(w.List("table")), w.Verify().OK}, []any{true, 4, true})
	}
}
