package expr

import (
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// input is the rows that a program is evaluating.
type input struct {
	rows *column.Vector
	// columns names those that are read.
	columns []string
}

// column returns the node that reads a column or a field.
func (b *binder) column(at place) *node {
	for _, known := range b.columns {
		if known.place.contains(at) && at.contains(*known.place) {
			return known
		}
	}
	n := b.reader(at, at.typ)
	n.place = &at
	n.origin = at.path
	b.columns = append(b.columns, n)
	return n
}

// presence returns a node that is NULL where a struct is, and reads none of its fields.
func (b *binder) presence(at place) *node { return b.reader(at, schema.StructOf()) }

func (b *binder) reader(at place, t schema.Type) *node {
	in := b.input
	in.columns = append(in.columns, at.path[0])
	loader := newLoader(t)
	var rows []int32
	run := func(out *vec, count int) {
		from := in.rows.Fields[at.indexes[0]]
		slots := from.Owners
		for _, index := range at.indexes[1:] {
			from = from.Fields[index]
			rows = slotsOf(rows, from.Owners, slots)
			slots = rows
		}
		hasOddTimes := loader.load(out, from, slots, count)
		if hasOddTimes {
			for i := range count {
				out.states[i] = out.failureWithin(i)
			}
		}
	}
	return &node{vec: *newVec(t), typ: t, at: b.at, run: run}
}

// slotsOf returns the slot of each of a field's values, given those of its struct's. It may overwrite the latter.
func slotsOf(buffer, owners, ownerSlots []int32) []int32 {
	buffer = sized(buffer, len(owners))
	for i, owner := range owners {
		buffer[i] = ownerSlots[owner]
	}
	return buffer
}

// loader turns a column.Vector into a vec.
type loader struct {
	fields     []loader
	keys, elem *loader
	slots      []int32
}

func newLoader(t schema.Type) *loader {
	l := &loader{}
	for _, field := range t.Fields {
		l.fields = append(l.fields, *newLoader(field.Type))
	}
	if t.Key != nil {
		l.keys = newLoader(*t.Key)
	}
	if t.Elem != nil {
		l.elem = newLoader(*t.Elem)
	}
	return l
}

// load puts each value in its slot, and makes the other slots NULL. It reports whether a time, at any depth, has failed.
func (l *loader) load(out *vec, from *column.Vector, slots []int32, count int) (hasOddTimes bool) {
	out.resize(count)
	isFull := len(slots) == count
	if isFull {
		clear(out.states)
	} else {
		column.AppendRun(unsafecast.Slice[byte](out.states)[:0], byte(null), count)
		for _, slot := range slots {
			out.states[slot] = present
		}
	}
	if len(slots) == 0 {
		return false
	}
	switch out.layout {
	case intLayout:
		scatter(out.ints, from.Ints, slots)
		for _, odd := range from.Odd {
			out.states[slots[odd]] = outsideCalendar
		}
		return len(from.Odd) > 0
	case floatLayout:
		scatter(unsafecast.Slice[int64](out.floats), from.Ints, slots)
	case decimalLayout:
		for i, slot := range slots {
			out.decimals[slot] = int128FromBytes(from.Bytes[i*column.DecimalSize:])
		}
	case textLayout:
		all := borrow(from.Bytes)
		start := uint32(0)
		for i, end := range from.Ends[:len(slots)] {
			out.texts[slots[i]] = all[start:end]
			start = end
		}
	case structLayout:
		for k := range l.fields {
			l.slots = slotsOf(l.slots, from.Fields[k].Owners, slots)
			isOdd := l.fields[k].load(out.fields[k], from.Fields[k], l.slots, count)
			hasOddTimes = hasOddTimes || isOdd
		}
	case listLayout:
		return l.loadEntries(out, from, slots)
	}
	return hasOddTimes
}

func scatter(dst, values []int64, slots []int32) {
	if len(slots) == len(dst) {
		copy(dst, values)
		return
	}
	for i, slot := range slots {
		dst[slot] = values[i]
	}
}

func (l *loader) loadEntries(out *vec, from *column.Vector, slots []int32) (hasOddTimes bool) {
	entries := 0
	for i, slot := range slots {
		out.spans[slot] = span{entries, int(from.Ends[i])}
		entries = int(from.Ends[i])
	}
	hasOddKeys := l.keys != nil && l.keys.load(out.keys, from.Key, from.Key.Owners, entries)
	hasOddValues := l.elem.load(out.elem, from.Elem, from.Elem.Owners, entries)
	return hasOddKeys || hasOddValues
}
