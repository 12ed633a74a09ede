package transform

import (
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/expr"
)

// frame is a batch on its way through the step. A row that is dropped stays in its vectors until the end, unless the frame is compacted.
type frame struct {
	count int
	// source is in the plan's source scope, and table has the table's columns.
	source, table *column.Vector
	gaps          []column.Gap
	dropped       []bool
	remarks       []remark
	// refusals are the rows that the table cannot hold.
	refusals []reject

	// origins has each row's place in the builder's batch. It is empty while they are the same.
	origins []int32
	runs    []column.Run
	// The first sieve compacts the source, and the second gives the result.
	sieves [2]column.Sieve
}

func (f *frame) reset(source *column.Vector, b *column.Batch) {
	f.source = source
	f.gaps = append(f.gaps[:0], b.Gaps...)
	f.remarks = f.remarks[:0]
	f.refusals = f.refusals[:0]
	f.origins = f.origins[:0]
	f.setCount(b.Rows)
}

func (f *frame) setCount(count int) {
	f.count = count
	f.dropped = slices.Grow(f.dropped[:0], count)[:count]
	clear(f.dropped)
}

func (f *frame) origin(row int32) int32 {
	if len(f.origins) == 0 {
		return row
	}
	return f.origins[row]
}

// forgetDropped takes out the gaps of the rows that are dropped.
func (f *frame) forgetDropped() {
	f.gaps = slices.DeleteFunc(f.gaps, func(gap column.Gap) bool {
		if f.dropped[gap.Row] {
			gap.Forgive()
		}
		return f.dropped[gap.Row]
	})
}

// compact takes the dropped rows out of the source, and renumbers the gaps and some failures. It comes before any remark.
func (f *frame) compact(failures []expr.Failure) {
	f.forgetDropped()
	var kept int
	f.runs, kept = column.AppendRuns(f.runs[:0], f.dropped)
	f.source = f.sieves[0].KeepRows(f.source, f.runs)
	for _, run := range f.runs {
		for row := run.From; row < run.To; row++ {
			f.origins = append(f.origins, row)
		}
	}
	renumber := func(row *int32) {
		place, _ := slices.BinarySearch(f.origins, *row)
		*row = int32(place)
	}
	for i := range f.gaps {
		renumber(&f.gaps[i].Row)
	}
	for i := range failures {
		renumber(&failures[i].Row)
	}
	f.setCount(kept)
}

// result returns the table's rows that are not dropped.
func (f *frame) result() (rows *column.Vector, count int) {
	if !slices.Contains(f.dropped, true) {
		return f.table, f.count
	}
	f.runs, count = column.AppendRuns(f.runs[:0], f.dropped)
	return f.sieves[1].KeepRows(f.table, f.runs), count
}

// jsonWriter gives single rows as JSON objects.
type jsonWriter struct {
	sieve    column.Sieve
	composer column.Composer
}

func (w *jsonWriter) row(rows *column.Vector, row int32) ([]byte, error) {
	one := w.sieve.KeepRows(rows, []column.Run{{From: row, To: row + 1}})
	err := one.Records(1, &w.composer, func(*column.Record) error { return nil })
	return column.AppendStrict(nil, w.composer.Data), err
}
