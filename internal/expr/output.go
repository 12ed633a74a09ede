package expr

import (
	"math"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// output turns a vec into a column.Vector.
type output struct {
	vector     *column.Vector
	fields     []output
	keys, elem *output
	// rows counts up from 0. The others are the slots that have values, and the slots of their entries.
	rows, kept, entries []int32
}

func newOutput(name string, t schema.Type) output {
	o := output{vector: &column.Vector{Name: name, Type: t}}
	for _, field := range t.Fields {
		child := newOutput(field.Name, field.Type)
		o.fields = append(o.fields, child)
		o.vector.Fields = append(o.vector.Fields, child.vector)
	}
	if t.Key != nil {
		o.keys = new(newOutput("key", *t.Key))
		o.vector.Key = o.keys.vector
	}
	if t.Elem != nil {
		o.elem = new(newOutput("element", *t.Elem))
		o.vector.Elem = o.elem.vector
	}
	return o
}

func (o *output) storeRows(from *vec, count int) {
	for len(o.rows) < count {
		o.rows = append(o.rows, int32(len(o.rows)))
	}
	rows := o.rows[:count]
	if !allPresent(from.states[:count]) {
		o.store(from, rows)
		return
	}
	o.vector.Owners = append(o.vector.Owners[:0], rows...)
	o.storeValues(from, rows)
}

// store takes the values of some slots. A value's owner is its slot's position in that list.
func (o *output) store(from *vec, slots []int32) {
	owners, kept := sized(o.vector.Owners, len(slots)), sized(o.kept, len(slots))
	count := 0
	for owner, slot := range slots {
		owners[count] = int32(owner)
		kept[count] = slot
		count += int(bit(from.states[slot] == present))
	}
	o.vector.Owners = owners[:count]
	o.kept = kept
	o.storeValues(from, kept[:count])
}

func (o *output) storeValues(from *vec, slots []int32) {
	v := o.vector
	switch from.layout {
	case intLayout:
		v.Ints = sized(v.Ints, len(slots))
		for i, slot := range slots {
			v.Ints[i] = from.ints[slot]
		}
	case floatLayout:
		v.Ints = sized(v.Ints, len(slots))
		for i, slot := range slots {
			v.Ints[i] = int64(math.Float64bits(from.floats[slot]))
		}
	case decimalLayout:
		v.Bytes = sized(v.Bytes, len(slots)*column.DecimalSize)
		v.Ends = sized(v.Ends, len(slots))
		for i, slot := range slots {
			from.decimals[slot].putBytes(v.Bytes[i*column.DecimalSize:])
			v.Ends[i] = uint32((i + 1) * column.DecimalSize)
		}
	case textLayout:
		all, ends := v.Bytes[:0], sized(v.Ends, len(slots))
		for i, slot := range slots {
			all = append(all, from.texts[slot]...)
			ends[i] = uint32(len(all))
		}
		v.Bytes, v.Ends = all, ends
	case structLayout:
		for k := range o.fields {
			o.fields[k].store(from.fields[k], slots)
		}
	case listLayout:
		o.storeEntries(from, slots)
	}
}

func (o *output) storeEntries(from *vec, slots []int32) {
	o.entries = o.entries[:0]
	o.vector.Ends = sized(o.vector.Ends, len(slots))
	for i, slot := range slots {
		for entry := from.spans[slot].from; entry < from.spans[slot].to; entry++ {
			o.entries = append(o.entries, int32(entry))
		}
		o.vector.Ends[i] = uint32(len(o.entries))
	}
	if o.keys != nil {
		o.keys.store(from.keys, o.entries)
	}
	o.elem.store(from.elem, o.entries)
}
