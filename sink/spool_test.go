package sink

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

const mixedTable = "p INT, q STRING, id BIGINT, n BIGINT, d DECIMAL(30,2), s STRING, run STRING, never INT, " +
	"l ARRAY<STRUCT<a: ARRAY<STRING>, b: DOUBLE>>, m MAP<STRING, BOOLEAN>"

func mixedRecord(r *rand.Rand, id, partition int) string {
	text := func() string { return strings.Repeat(string(rune('a'+r.IntN(2))), r.IntN(1<<r.IntN(9))) }
	var list []any
	for range r.IntN(3) {
		list = append(list, []any{nil, tree{"b": r.Float64()}, tree{"a": []any{text(), nil}}}[r.IntN(3)])
	}
	record := tree{
		"n": []int64{math.MinInt64, math.MaxInt64, -1, r.Int64N(1 << r.IntN(63))}[r.IntN(4)],
		"d": float64(r.IntN(1000)) / 4,
		"s": text(),
		"l": list,
		"m": tree{text(): id%2 == 0},
	}
	for _, name := range []string{"n", "d", "s", "l", "m"} {
		if id/5000%2 == 1 && r.IntN(3) == 0 {
			delete(record, name)
		}
	}
	record["id"] = id
	record["run"] = strings.Repeat(fmt.Sprint(id/3000), 40)
	if partition%2 == 1 {
		record["q"] = "odd"
	}
	if partition > 1 {
		record["p"] = partition / 2
	}
	line, _ := json.Marshal(record)
	return string(line)
}

// rowsOf returns a file's rows by their ids, with their levels.
func rowsOf(t *testing.T, store storage.Store, data delta.DataFile) map[int64]parquet.Row {
	t.Helper()
	file, err := parquetfile.Open(ctx, store, data.Path, data.Size)
	if err != nil {
		t.Fatal(err)
	}
	reader := parquet.NewReader(file.File)
	found := map[int64]parquet.Row{}
	for buffer := make([]parquet.Row, 100); ; {
		n, err := reader.ReadRows(buffer)
		for _, row := range buffer[:n] {
			found[row[2].Int64()] = row.Clone()
		}
		if errors.Is(err, io.EOF) && int64(len(found)) == data.Rows {
			return found
		} else if err != nil {
			t.Fatal(err, len(found), data.Rows)
		}
	}
}

func TestRowsThatWaitAreAsThoseThatDoNot(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			partitions := []int{2, 9, 300}[seed%3]
			limit := []int{20_000, 150_000, 1 << 20, spoolMemory}[seed%4]
			var records strings.Builder
			var partitionOf []int
			for id := range 16_000 {
				partition := r.IntN(partitions)
				if isSorted := seed >= 4 && id < 10_000; isSorted {
					partition = id / 4500
				}
				partitionOf = append(partitionOf, partition)
				records.WriteString(mixedRecord(r, id, partition))
			}
			store := storage.NewMemory()
			want := rowsOf(t, store, write(t, store, mixedTable, records.String(), delta.Settings{}, nil)[0])

			settings := delta.Settings{PartitionColumns: []string{"p", "q"}, Materialized: true}
			files := write(t, store, mixedTable, records.String(), settings, func(w *Writer) { w.waiting.limit = limit })
			for _, file := range files {
				for id, row := range rowsOf(t, store, file) {
					if !row.Equal(want[id]) || !strings.HasPrefix(file.Path, mixedFolder(partitionOf[id])) {
						t.Fatalf("%s has %+v, want %+v", file.Path, row, want[id])
					}
					delete(want, id)
				}
			}
			slices.Sort(partitionOf)
			if len(want) > 0 || len(files) != len(slices.Compact(partitionOf)) {
				t.Errorf("%d rows are missing from %d files", len(want), len(files))
			}
		})
	}
}

func mixedFolder(partition int) string {
	p, q := "__HIVE_DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__"
	if partition > 1 {
		p = fmt.Sprint(partition / 2)
	}
	if partition%2 == 1 {
		q = "odd"
	}
	return "p=" + p + "/q=" + q + "/"
}
