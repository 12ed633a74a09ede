package sink

import (
	"encoding/json"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"
	"github.com/alluvia-dev/alluvia/schema"
)

// statistics gathers a data file's entry in the log. Engines skip files by it,
// so a bound is right or it is left out.
type statistics struct {
	columns []*indexedColumn // for each leaf; nil for one that is not indexed
}

type indexedColumn struct {
	bounds parquetwrite.Bounds
	path   []string
	count  int64
}

// newStatistics takes the indexed columns in the order of the leaves.
func newStatistics(leaves []parquetwrite.Leaf, indexed []delta.IndexedColumn) *statistics {
	s := &statistics{make([]*indexedColumn, len(leaves))}
	for i, l := range leaves {
		if len(indexed) > 0 && slices.Equal(l.Path, indexed[0].Path) {
			s.columns[i] = &indexedColumn{bounds: parquetwrite.Bounds{Type: l.Type}, path: l.Path}
			indexed = indexed[1:]
		}
	}
	return s
}

// add is a parquetwrite.ChunkObserver.
func (s *statistics) add(leaf int, bounds *parquetwrite.Bounds, values int64) {
	if c := s.columns[leaf]; c != nil {
		c.bounds.Merge(bounds)
		c.count += values
	}
}

// prefixLength is how many characters of a string a bound keeps, as in Spark.
const prefixLength = parquetwrite.ExactCharacters

// logBounds returns a column's bounds as JSON values. ok is false if it has values
// that no bounds describe to every engine.
func logBounds(b *parquetwrite.Bounds) (low, high any, ok bool) {
	switch b.Type.Kind {
	case schema.Float, schema.Double:
		// Engines disagree on where NaN sorts.
		return realBound(b.MinReal), realBound(b.MaxReal), !math.IsNaN(b.MinReal)
	case schema.String:
		low, _ := cutText(b.MinText)
		high, next := cutText(b.MaxText)
		switch {
		case next < 0:
		case next < 0x7f:
			high += "\x7f"
		default:
			high += string(utf8.MaxRune)
		}
		return low, high, next != utf8.MaxRune
	case schema.Decimal:
		return json.Number(column.FormatDecimal(b.MinText, b.Type.Scale)), json.Number(column.FormatDecimal(b.MaxText, b.Type.Scale)), true
	case schema.Date:
		day := func(n int64) string { return time.Unix(n*86400, 0).UTC().Format(time.DateOnly) }
		return day(b.MinInt), day(b.MaxInt), true
	case schema.Timestamp, schema.TimestampNTZ:
		low, high := timeBounds(b)
		return low, high, true
	}
	return b.MinInt, b.MaxInt, true
}

// realBound spells the infinities, which JSON lacks, as Spark does.
func realBound(f float64) any {
	switch {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return f
}

// timeBounds have milliseconds. Not every reader widens the maximum, so it is rounded up.
func timeBounds(b *parquetwrite.Bounds) (low, high string) {
	const millis = "2006-01-02T15:04:05.000"
	var zone string
	if b.Type.Kind == schema.Timestamp {
		zone = "Z"
	}
	low = time.UnixMicro(b.MinInt).UTC().Format(millis) + zone
	roundedUp := time.UnixMicro(b.MaxInt + 999).UTC()
	// Readers take no later year. One text for all that reach its last millisecond keeps the bounds in order as text.
	if roundedUp.Add(time.Millisecond).Year() > 9999 {
		return low, "9999-12-31T23:59:59.999999" + zone
	}
	return low, roundedUp.Format(millis) + zone
}

// cutText returns the start of a string, and the character after it or -1.
func cutText(text []byte) (string, rune) {
	n := 0
	for i, r := range string(text) {
		if n++; n > prefixLength {
			return string(text[:i]), r
		}
	}
	return string(text), -1
}

// tree is JSON that nests as the schema does.
type tree = map[string]any

func set(t tree, path []string, value any) {
	for _, name := range path[:len(path)-1] {
		if t[name] == nil {
			t[name] = tree{}
		}
		t = t[name].(tree)
	}
	t[path[len(path)-1]] = value
}

func (s *statistics) json(rows int64) string {
	lows, highs, nulls := tree{}, tree{}, tree{}
	all := tree{"numRecords": rows, "minValues": lows, "maxValues": highs, "nullCount": nulls}
	for _, b := range s.columns {
		if b == nil {
			continue
		}
		set(nulls, b.path, rows-b.count)
		if b.count == 0 || !delta.HasBounds(b.bounds.Type) {
			continue
		}
		if low, high, ok := logBounds(&b.bounds); ok {
			set(lows, b.path, low)
			set(highs, b.path, high)
		} else {
			// delta-rs drops rows when one column lacks the bounds that others have.
			delete(all, "minValues")
			delete(all, "maxValues")
		}
	}
	text, _ := json.Marshal(all) // numbers that are finite, and strings
	return string(text)
}
