package merge_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/merge"
)

type event struct {
	id, seq, value int
	deletes        bool
}

type eventFile struct {
	name   string
	minute int
	events []event
}

// model replays the events in their true order.
func model(files []eventFile, hasSequence bool) (rows []string) {
	var all []event
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b eventFile) int { return cmp.Or(a.minute-b.minute, cmp.Compare(a.name, b.name)) }) {
		all = append(all, f.events...)
	}
	if hasSequence {
		slices.SortStableFunc(all, func(a, b event) int { return a.seq - b.seq })
	}
	latest := map[int]event{}
	for _, e := range all {
		latest[e.id] = e
	}
	for _, e := range latest {
		if !e.deletes {
			rows = append(rows, fmt.Sprintf("[%d,%d]", e.id, e.value))
		}
	}
	return rows
}

// randomFiles makes a large one and many small ones. Times and sequences mostly grow, and often tie.
func randomFiles(r *rand.Rand) (files []eventFile) {
	keys := []int{4, 30, 300}[r.IntN(3)]
	for i := range 14 {
		f := eventFile{name: fmt.Sprintf("%02d-%d.json", r.IntN(100), i), minute: i - r.IntN(3)}
		count := 1 + r.IntN(4)
		if i == 0 {
			count = 2 * keys
		}
		for range count {
			f.events = append(f.events, event{id: r.IntN(keys), seq: i - r.IntN(3), value: r.IntN(1e6), deletes: r.IntN(4) == 0})
		}
		files = append(files, f)
	}
	return files
}

func (f eventFile) put(w *apptest.World) {
	var lines []string
	for _, e := range f.events {
		op := map[bool]string{true: "D", false: "U"}[e.deletes]
		lines = append(lines, fmt.Sprintf(`{"id":%d,"seq":%d,"v":%d,"p":%d,"op":%q}`, e.id, e.seq, e.value, e.value%2, op))
	}
	putAt(w, f.minute, f.name, lines...)
}

func TestAnyOrderAndAnyBatchesGiveTheModelsTable(t *testing.T) {
	merge.SpillAfter(t, 2<<10)
	var indexes int
	for seed := range apptest.Seeds(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		w := apptest.NewWorld(t)
		w.Tune = func(c *app.Config) { c.Limits.Workers, c.Limits.CompactFiles, c.Limits.FoldEvery = 2, 4, 3 }
		if seed%10 == 0 {
			w.Tune = new(apptest.Wire).Connect
		}
		hasSequence := r.IntN(3) > 0
		pairs := map[bool][]string{true: bySeq, false: byArrival}[hasSequence]
		for _, option := range []string{withVectors, withFeed, "partitionBy=p", "delta.columnMapping.mode=name", "delta.checkpointInterval=3", "maxFilesPerTrigger=2"} {
			if r.IntN(2) == 0 {
				pairs = with(pairs, option)
			}
		}
		files := randomFiles(r)
		for range []int{0, 2, 20}[r.IntN(3)] {
			a, b := r.IntN(len(files)), r.IntN(len(files))
			files[a], files[b] = files[b], files[a]
		}
		for i, f := range files {
			f.put(w)
			if i+1 < len(files) && r.IntN(3) == 0 {
				continue
			}
			w.Run(pairs...)
			rows := slices.Sorted(slices.Values(w.Columns("id", "v")))
			w.Equal(fmt.Sprint("seed ", seed), rows, slices.Sorted(slices.Values(model(files[:i+1], hasSequence))))
			indexes += spoilSomeIndexes(w, r)
		}
		w.Equal(fmt.Sprint("faults of seed ", seed), w.Verify().Faults, []string{})
	}
	if indexes == 0 {
		t.Error("no batch had an index to go by")
	}
}

// spoilSomeIndexes returns how many there are.
func spoilSomeIndexes(w *apptest.World, r *rand.Rand) int {
	paths := apptest.Must(filepath.Glob(filepath.Join(w.Cache, "keys-*", "*")))
	for _, path := range paths {
		if data := apptest.Must(os.ReadFile(path)); r.IntN(5) == 0 {
			data[r.IntN(len(data))] ^= 1 << r.IntN(8)
			w.Check(os.WriteFile(path, data, 0o600))
		}
	}
	return len(paths)
}
