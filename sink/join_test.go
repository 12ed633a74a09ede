package sink

import (
	"fmt"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
)

func TestFilesAreJoinedWhereThatSavesMoreThanOne(t *testing.T) {
	for _, c := range []struct {
		sizes  []int64
		left   int
		groups string
	}{
		{[]int64{60, 60}, 2, "[]"},
		{[]int64{60, 100, 60}, 3, "[]"},
		{[]int64{30, 30, 30}, 3, "[]"},
		{[]int64{60, 100, 60, 5}, 1, "[3]"},
		{[]int64{60, 60, 60, 60}, 0, "[2 2]"},
	} {
		var files []delta.DataFile
		for _, size := range c.sizes {
			files = append(files, delta.DataFile{Size: size})
		}
		left, groups := Groups(files, 100)
		var counts []int
		for _, group := range groups {
			counts = append(counts, len(group))
		}
		if len(left) != c.left || fmt.Sprint(counts) != c.groups {
			t.Errorf("%v: %d files are left, and the groups have %v", c.sizes, len(left), counts)
		}
	}
}

func TestAJoinedFileHasTheStatisticsOfAllItsRows(t *testing.T) {
	const ddl = "x DOUBLE"
	table, _ := schema.ParseDDL(ddl)
	records := []string{`{"x":1.5}`, `{"x":Infinity}`, `{"x":-Infinity}`, `{"x":NaN}`, `{"x":null}`}
	for _, first := range records {
		for _, second := range records {
			store := storage.NewMemory()
			parts := write(t, store, ddl, first, delta.Settings{}, nil)
			parts = append(parts, write(t, store, ddl, second, delta.Settings{}, nil)...)
			w := NewWriter(store, table, delta.Settings{})
			if err := w.Join(ctx, parts); err != nil {
				t.Fatal(err)
			}
			joined, err := w.Close(ctx)
			if err != nil {
				t.Fatal(err)
			}
			want := write(t, store, ddl, first+second, delta.Settings{}, nil)[0].Stats
			if joined[0].Stats != want {
				t.Errorf("%s and %s:\n got %s\nwant %s", first, second, joined[0].Stats, want)
			}
		}
	}
}
