package repair_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/repair"
)

func TestReloadCompactsOnlyIfTheStreamDoes(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Tune = func(s *app.Config) { s.Limits.CompactFiles = 2 }
	w.Load(1, 10, "autoCompact=false")
	w.Equal("packed", w.Reload("001.json").FilesCompacted, 0)
}

func TestReloadRewritesOnlyWhatHoldsTheFile(t *testing.T) {
	w := apptest.LoadThree(t)
	w.Put("1.json", apptest.IDs(10, 11))
	s := w.Reload("1.json")
	w.Equal("counts", []int64{s.RowsWritten, s.RowsRemoved, s.DataFilesRewritten, s.Batches}, "[2 1 1 1]")
	w.Holds("[0]", "[2]", "[10]", "[11]")
	w.Equal("committed", w.Run().Committed(), false)

	w.Put("1.json", `{"id":`)
	w.Equal("unreadable", w.Reload("1.json").FilesQuarantined, 1)
	w.Remove("in/1.json")
	w.Equal("gone", w.Reload("1.json").FilesMissing, 1)
	w.Holds("[0]", "[2]", "[10]", "[11]")
}

func TestReloadReplacesOnlyTheLastVersion(t *testing.T) {
	w := apptest.LoadThree(t)
	w.Put("1.json", apptest.IDs(5, 6))
	w.Run("allowOverwrites=true")
	w.Pack()
	w.Put("1.json", apptest.IDs(7, 7))
	w.Reload("1.json")
	w.Holds("[0]", "[1]", "[2]", "[7]")
}

func TestRepairRefusals(t *testing.T) {
	for words, pairs := range map[string][]string{
		"delta.appendOnly=true":           {"delta.appendOnly=true"},
		"delta.enableChangeDataFeed=true": {"delta.enableChangeDataFeed=true"},
		"rowTracking":                     {"delta.enableRowTracking=true"},
		"do not say where they came from": {"metadataColumns="},
		"deduplicates":                    {"dedupe=id", "watermark=_ingested_at 1h"},
	} {
		w := apptest.LoadThree(t, pairs...)
		files := w.List("table")
		for _, remove := range []bool{false, true} {
			if _, err := w.Repair(remove, "1.json"); err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("got %v, want %q", err, words)
			}
		}
		w.Equal("files", w.List("table"), files)
	}
}

func TestARestoreThatUndoesARepair(t *testing.T) {
	w := apptest.LoadThree(t)
	old := w.Adds()[1]
	w.Put("1.json", apptest.IDs(9, 9))
	w.Reload("1.json")
	w.Commit(apptest.RestoreTo(2), apptest.Removal(w.Adds()[2]), apptest.Addition(old))
	w.AfterRestore(repair.Reload)
	w.Run()
	w.Equal("changed", w.Files()["1.json"].Changed, true)
	w.Run("onChange=replace")
	w.Holds("[0]", "[2]", "[9]")
}

// TestRepairsAgainstAModel has each repair meet a rival, which loads or packs just before the repair commits.
func TestRepairsAgainstAModel(t *testing.T) {
	for seed := range apptest.Seeds(20) {
		w, random := apptest.NewWorld(t), rand.New(rand.NewPCG(seed, 1))
		source, table, removed, next := map[string][]string{}, map[string][]string{}, map[string]bool{}, 0
		run := func() {
			w.Run("onChange=replace")
			for name, rows := range source {
				if !removed[name] {
					table[name] = rows
				}
			}
		}
		for range 40 {
			name := fmt.Sprint(random.IntN(5), ".json")
			_, known := table[name]
			switch step := random.IntN(6); {
			case step < 2:
				first := next
				next += 1 + random.IntN(3)
				w.Put(name, apptest.IDs(first, next-1))
				source[name] = apptest.IDRows(first, next-1)
			case step == 2:
				run()
			case known:
				rival := []func(){run, w.Pack}[random.IntN(2)]
				_, err := w.RepairThrough(w.Before("create", "_alluvia", rival), step == 3, name)
				w.Check(err)
				if table[name], removed[name] = source[name], step == 3; step == 3 {
					table[name] = nil
				}
			}
			if len(table) > 0 {
				w.Holds(slices.Concat(slices.Collect(maps.Values(table))...)...)
			}
		}
	}
}
