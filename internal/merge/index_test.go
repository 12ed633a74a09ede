package merge

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// SpillAfter has spools go to disk early, for the length of a test.
func SpillAfter(t *testing.T, size int) {
	was := spoolMemory
	spoolMemory = size
	t.Cleanup(func() { spoolMemory = was })
}

func TestAnIndexFindsKeysThatSpanBlocks(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, indexBlockRows, 5*indexBlockRows + 1} {
		want := map[key][]int64{}
		var rows []indexRow
		for row := range count {
			k := key{high: 2 * r.Uint64N(4), low: r.Uint32N(3)}
			rows = append(rows, indexRow{k.high, k.low, uint32(row)})
			want[k] = append(want[k], int64(row))
		}
		x := indexOf(t, rows, bound{[]byte("sequence"), -5})
		if x.latest.compare(bound{[]byte("sequence"), -5}) != 0 {
			t.Errorf("the latest is %v", x.latest)
		}
		for i := range uint64(8 * 4) {
			k := key{high: i / 4, low: uint32(i % 4)}
			var got []int64
			err := x.find(k, func(row int64) { got = append(got, row) })
			if slices.Sort(got); err != nil || !slices.Equal(got, want[k]) {
				t.Fatalf("%v of %d rows: got %v and %v, want %v", k, count, got, err, want[k])
			}
		}
	}
}

func indexOf(t *testing.T, rows []indexRow, latest bound) *index {
	path := filepath.Join(t.TempDir(), "index")
	if err := writeIndex(path, rows, latest); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	x, err := openIndex(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// Stored tombstones have these hashes.
func TestHashesNeverChange(t *testing.T) {
	if got := hasher(1).hash([]byte("key")); got != (key{0x4412ba79804eb8a0, 0xf42105f2}) {
		t.Errorf("got %#v", got)
	}
}
