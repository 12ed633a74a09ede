package column

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file takes many rows of a table at once, a column at a time. It handles only values that fit,
// and leaves any other row to Row.

// Grid is some rows of untyped text.
type Grid struct {
	// Record has only the bytes that the cells lie in.
	Record
	// Cells has Stride cells for each row, of which the first belong to the Header's keys. An empty one is NULL.
	Cells  []Span
	Stride int
	// Size is the length of the rows' text.
	Size int
}

// Grid adds the rows before the first that needs more than its columns, and returns how many those are.
// An error is about the next row.
func (b *Builder) Grid(g *Grid) (rows int, err error) {
	if !b.takesGrids() {
		return 0, nil
	}
	first := b.batch.Rows
	rows = len(g.Cells) / g.Stride
	for i, n := range b.header {
		switch {
		case rows == 0:
		case n.isSurelyText() && n.maxLength == 0:
			n.appendCells(g, i, int32(first), rows)
		case n.memo.numbers != nil && n.memo.kind == Text:
			rows = b.takeNumerals(n, g, i, int32(first), rows)
		default:
			rows = b.takeCells(n, g, i, int32(first), rows)
		}
		if b.err != nil {
			return rows, b.err
		}
	}
	b.truncate(first + rows)
	lacksValue := func(must *node) bool { return len(must.owners) != first+rows }
	if rows == 0 || slices.ContainsFunc(b.root.musts, lacksValue) {
		b.truncate(first)
		return 0, nil
	}
	b.batch.Rows = first
	b.addOwnRows(first, rows)
	return rows, b.count(rows, g.Size*rows*g.Stride/len(g.Cells))
}

// takesGrids reports whether each of the Header's keys has a column that nothing else fills.
func (b *Builder) takesGrids() bool {
	b.objects++
	for _, f := range b.file.folders {
		f.node.visit = b.objects
	}
	for _, n := range b.header {
		if n.typ.Kind == schema.None || n.visit == b.objects || n == b.corrupt {
			return false
		}
		n.visit = b.objects
	}
	return b.message == nil && b.census == nil && b.outliers == nil && b.err == nil
}

// takeCells converts one column of a grid's first rows, and returns how many it got through.
func (b *Builder) takeCells(n *node, g *Grid, column int, first int32, rows int) int {
	for row := range rows {
		if !b.takeCell(n, g.Bytes(g.Cells[row*g.Stride+column]), first+int32(row)) {
			return row
		}
	}
	return rows
}

func (b *Builder) takeCell(n *node, text []byte, row int32) bool {
	if len(text) == 0 {
		return true
	}
	if !b.recall(n, Text, text) && (!b.take(n, Text, text) || b.err != nil) {
		return false
	}
	n.owners = append(n.owners, row)
	return true
}

// takeNumerals is takeCells for a column that has precedents of numbers.
func (b *Builder) takeNumerals(n *node, g *Grid, column int, first int32, rows int) int {
	b.matches = slices.Grow(b.matches[:0], rows)[:rows]
	n.memo.numbers.matchAll(g.Data, g.Cells[column:], g.Stride, b.matches)
	for row := 0; row < rows; row++ {
		taken := b.appendMatches(n, b.matches[row:])
		n.owners = appendRun(n.owners, first+int32(row), taken)
		row += taken
		if row < rows && !b.takeCell(n, g.Bytes(g.Cells[row*g.Stride+column]), first+int32(row)) {
			return row
		}
	}
	return rows
}

// counting has each number at its own place.
var counting = appendSteps[int32](nil, 0, 1, 2*batchRows)

// appendRun is appendSteps by one, which copies small numbers in the place of counting them.
func appendRun(numbers []int32, first int32, count int) []int32 {
	if int(first)+count <= len(counting) {
		return append(numbers, counting[first:int(first)+count]...)
	}
	return appendSteps(numbers, first, 1, count)
}

// appendCells copies one column of a grid's first rows into a column of strings.
func (n *node) appendCells(g *Grid, column int, first int32, rows int) {
	const chunk = 32 // So many bytes are copied with no call, and no branch on the length.
	count := len(n.owners)
	owners := slices.Grow(n.owners, rows+1)[:count+rows+1]
	ends := slices.Grow(n.ends, rows+1)[:count+rows+1]
	size := len(n.bytes)
	bytes := n.bytes[:cap(n.bytes)]
	for row := range rows {
		text := g.Bytes(g.Cells[row*g.Stride+column])
		if size+len(text)+chunk > len(bytes) {
			bytes = slices.Grow(bytes[:size], len(text)+chunk)
			bytes = bytes[:cap(bytes)]
		}
		if len(text) <= chunk && cap(text) >= chunk {
			from, to := text[:chunk], bytes[size:size+chunk]
			*(*[chunk / 2]byte)(to) = [chunk / 2]byte(from)
			*(*[chunk / 2]byte)(to[chunk/2:]) = [chunk / 2]byte(from[chunk/2:])
		} else {
			copy(bytes[size:], text)
		}
		size += len(text)
		// A NULL's entries are written too, and the next value's take their place.
		owners[count] = first + int32(row)
		ends[count] = uint32(size)
		count += min(len(text), 1)
	}
	n.owners = owners[:count]
	n.ends = ends[:count]
	n.bytes = bytes[:size]
}
