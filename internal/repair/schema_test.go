package repair_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
)

// A file that another stream adds meanwhile is copied too, and the others are copied once.
func TestRetypeBesideAnotherStream(t *testing.T) {
	w := apptest.LoadThree(t)
	other := &apptest.World{TB: t, Mem: w.Mem, Cache: t.TempDir(), Name: "other"}
	other.Run("includeExistingFiles=false")
	view := w.Before("create", "_alluvia", func() {
		w.Put("3.json", apptest.IDs(3, 3))
		other.Run()
	})
	done, err := w.AlterThrough(view, "retype", "id", "STRING")
	w.Check(err)
	w.Equal("rewritten", done.DataFilesRewritten, 4)
	w.Holds(`["0"]`, `["1"]`, `["2"]`, `["3"]`)
	w.Equal("data files", len(slices.DeleteFunc(w.List("table"), func(path string) bool { return !delta.IsOurs(path) })), 8)
}

func TestABatchFromBeforeARollbackBringsNoColumnBack(t *testing.T) {
	w := apptest.LoadThree(t)
	other := &apptest.World{TB: t, Mem: w.Mem, Cache: t.TempDir(), Name: "other"}
	other.Run("includeExistingFiles=false")
	w.Put("3.json", `{"id":3,"x":1}`)
	_, err := w.TryWith(w.Before("create", "_alluvia/default", func() {
		other.Run()
		apptest.Must(other.Alter("rollback", "2", "3.json"))
	}))
	w.Check(err)
	w.Holds("[0]", "[1]", "[2]", `[3] {"x":1}`)
}

func TestStatedTypesWiden(t *testing.T) {
	for want, files := range map[string][]string{
		`id BIGINT [[1] [1099511627776]]`:                {apptest.ParquetOf([]withID[int32]{{1}}), apptest.ParquetOf([]withID[int64]{{1 << 40}})},
		`id DOUBLE [[0.5] [0.1]]`:                        {apptest.ParquetOf([]withID[float32]{{0.5}}), apptest.ParquetOf([]withID[float64]{{0.1}})},
		`id DECIMAL(38,0) [[-1] [18446744073709551615]]`: {apptest.ParquetOf([]withID[int64]{{-1}}), apptest.ParquetOf([]withID[uint64]{{1<<64 - 1}})},
	} {
		w := apptest.NewWorld(t)
		for i, file := range files {
			w.Put(fmt.Sprint(i, ".parquet"), file)
			w.Run()
		}
		w.Equal("table", fmt.Sprint(w.DDL(), " ", w.Rows()), want)
	}
}

func TestKafkaWidensAndKeepsItsStart(t *testing.T) {
	c := apptest.NewCluster(t, 1)
	c.SendValues(`{"id":1}`, `{"id":2}`)
	c.Run("format=json")
	c.SendValues(`{"id":2.5}`)
	c.Name = "second"
	c.Equal("widened", len(c.Run("format=json", `startingOffsets={"t":{"0":2}}`).WidenedColumns), 1)
	c.Equal("rows", c.Columns("id"), "[[1] [2] [2.5]]")
}

// Whatever is done to the schema, rolling it all back gives the first rows.
func TestNoValueIsLost(t *testing.T) {
	values := []string{`1`, `-7`, `0.5`, `"x"`, `true`, `null`, `[1,2]`, `{"k":1}`, `9007199254740993`, `"2026-01-02"`}
	types := []string{"STRING", "INT", "BOOLEAN", "DOUBLE", "FLOAT", "DATE", "DECIMAL(38,1)", "STRUCT<k:INT>", "MAP<STRING,INT>"}
	for seed := range apptest.Seeds(40) {
		w, random := apptest.NewWorld(t), rand.New(rand.NewPCG(seed, 2))
		pick := func(from []string) string { return from[random.IntN(len(from))] }
		w.Put("0.json", `{"id":0,"a":1,"o":{"a":1},"l":[{"a":1}]}`)
		w.Run()
		for i := 1; i < 4; i++ {
			w.Put(fmt.Sprint(i, ".json"), fmt.Sprintf(`{"id":%d,"a":%s,"b":%s,"o":{"a":%s},"l":[{"a":%s},{"a":%s}]}`, i, pick(values), pick(values), pick(values), pick(values), pick(values)))
			w.Run("schemaEvolutionMode=rescue")
		}
		before := leaves(w)
		apptest.Must(w.Alter("promote", "b", pick(types)))
		for range 4 {
			apptest.Must(w.Alter("retype", pick([]string{"a", "b", "o.a", "l.element.a"}), pick(types)))
		}
		apptest.Must(w.Alter("rollback", "3", ""))
		w.Equal(fmt.Sprint("seed ", seed), leaves(w), before)
	}
}

// leaves lists the simple values of each row with their paths, wherever they are kept, and whether or not they have become text.
func leaves(w *apptest.World) (all []string) {
	var walk func(path string, v any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case nil:
		case map[string]any:
			for key, part := range v {
				if key == schema.RescuedData {
					walk(path, part)
				} else if key[0] != '_' {
					walk(path+"."+key, part)
				}
			}
		case []any:
			for i, part := range v {
				walk(fmt.Sprint(path, ".", i), part)
			}
		case string:
			decoder, inner := json.NewDecoder(strings.NewReader(v)), any(nil)
			if decoder.UseNumber(); json.Valid([]byte(v)) && decoder.Decode(&inner) == nil {
				walk(path, inner)
			} else {
				all = append(all, path+"="+v)
			}
		default:
			all = append(all, strings.TrimSuffix(fmt.Sprint(path, "=", v), ".0"))
		}
	}
	w.Check(w.Table().Rows(ctx, 1<<30, func(row datafile.Object) error {
		walk(fmt.Sprint(row.Get("id")), string(apptest.Must(row.MarshalJSON())))
		return nil
	}))
	slices.Sort(all)
	return all
}

func TestReloadAmongAThousandDataFiles(t *testing.T) {
	w, random := apptest.NewWorld(t), rand.New(rand.NewPCG(1, 3))
	for i := range 1000 {
		noise := make([]byte, 20_000)
		for k := range noise {
			noise[k] = byte('a' + random.IntN(26))
		}
		w.Put(fmt.Sprint(i, ".json"), fmt.Sprintf(`{"id":%d,"noise":"%s"}`, i, noise))
	}
	w.Run("partitionBy=id")
	// Any reader of this column would fail, but for the one file that is to be copied.
	for _, add := range w.Adds() {
		path := "table/" + delta.StorePath(add.Path)
		if data := []byte(w.Read(path)); *add.PartitionValues["id"] != "7" {
			clear(data[4:10_000])
			w.Write(path, string(data))
		}
	}
	w.Put("7.json", `{"id":7,"noise":"x"}`)
	s := w.Reload("7.json")
	w.Equal("counts", []int64{int64(len(w.Adds())), s.DataFilesRewritten, s.RowsRemoved, s.RowsWritten}, "[1000 1 1 1]")
	w.Equal("damaged files", len(slices.DeleteFunc(w.Verify().Faults, func(f string) bool { return !strings.Contains(f, "damaged") })), 999)
}

// withID is a row of a Parquet file.
type withID[T any] struct {
	ID T `parquet:"id"`
}

func TestAWideningKeepsItsCopiesAcrossConflicts(t *testing.T) {
	const conflicts = 6
	w := apptest.LoadThree(t)
	other := &apptest.World{TB: t, Mem: w.Mem, Cache: t.TempDir(), Name: "other"}
	other.Run("pathGlobFilter=other*")
	w.Put("wide.json", `{"id":1.5}`)
	rivals := 0
	var written atomic.Int64
	view := w.Mem.WithFaults(func(op, path string) storage.Fault {
		switch {
		case op != "create":
		case delta.IsOurs(path):
			written.Add(1)
		case strings.HasPrefix(path, apptest.LedgerFolder) && rivals < conflicts:
			rivals++
			w.Put(fmt.Sprint("other", rivals, ".json"), apptest.IDs(10+rivals, 10+rivals))
			other.Run("pathGlobFilter=other*", "autoCompact=false")
		}
		return storage.None
	})
	summary, err := w.TryWith(view, "exclude=other*", "autoCompact=false")
	w.Check(err)
	w.Equal("widened", summary.WidenedColumns, "[{id BIGINT DOUBLE}]")
	// Each data file is copied once, and the batch is written under each type.
	w.Equal("data files written", written.Load(), 3+conflicts+2)
	w.Holds(slices.Concat(apptest.IDRows(0, 2), apptest.IDRows(11, 10+conflicts), []string{"[1.5]"})...)
}

func TestAWideningTakesInAValueThatComesMeanwhile(t *testing.T) {
	w := apptest.LoadThree(t)
	other := &apptest.World{TB: t, Mem: w.Mem, Cache: t.TempDir(), Name: "other"}
	w.Put("wide.json", `{"id":1.5}`)
	_, err := w.TryWith(w.Before("create", apptest.LedgerFolder, func() {
		w.Put("other.json", `{"id":9007199254740993}`)
		other.Run("pathGlobFilter=other*")
	}), "exclude=other*")
	w.Check(err)
	w.Equal("type", strings.HasPrefix(w.DDL(), "id DECIMAL"), true)
	w.Equal("rescued", slices.Compact(w.Column("_rescued_data")), "[[null]]")
}
