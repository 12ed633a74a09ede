package column

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file serves the columns that have defaults. There a NULL that a record states differs from one that it leaves out.

func (b *Builder) findDefaulted() {
	for i, f := range b.Schema.Fields {
		if b.ListsGaps && f.Default() != "" {
			b.defaulted = append(b.defaulted, b.root.children[i])
		}
	}
}

// noteKeys notes those of them that an object has a key for.
func (b *Builder) noteKeys(r *Record, row int32) {
	for member := range Children(r.Values) {
		key := schema.Key{Name: string(r.Bytes(member[0].Key))}
		if i, ok := b.root.index.Find(key); ok && slices.Contains(b.defaulted, b.root.children[i]) {
			b.root.children[i].markNamed(row, 1)
		}
	}
}

// noteListed notes those that a header or a file's schema names, for rows that are ending. A topic's records have no one schema.
func (b *Builder) noteListed(rows int) {
	for _, n := range b.defaulted {
		if n.listed && b.message == nil || b.message != nil && slices.Contains(b.header, n) {
			n.markNamed(int32(b.batch.Rows), rows)
		}
	}
}

func (n *node) markNamed(first int32, rows int) {
	if last := len(n.namedIn) - 1; last < 0 || n.namedIn[last] < first {
		n.namedIn = appendRun(n.namedIn, first, rows)
	}
}

// truncateNamed forgets the batch's rows from one on.
func (b *Builder) truncateNamed(row int32) {
	for _, n := range b.defaulted {
		keep, _ := slices.BinarySearch(n.namedIn, row)
		n.namedIn = n.namedIn[:keep]
	}
}

// RowsThatName returns, for a column that has a default, the rows whose records have it, if only as NULL.
func (b *Batch) RowsThatName(column int) []int32 { return b.root.children[column].namedIn }
