package expr

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// field binds x.name: a struct's field, a map's value, or that field of each struct in an array.
func (b *binder) field(x *node, name string) *node {
	switch {
	case x.kind() == schema.None:
		return b.relabel(x, nullType)
	case x.kind() == schema.Map:
		return b.mapValue(x, b.text(name))
	case x.kind() == schema.Array && x.typ.Elem.Kind == schema.Struct:
		return b.fieldOfEach(x, name)
	case x.kind() == schema.Array && x.typ.Elem.Kind == schema.None:
		return b.relabel(x, x.typ)
	case x.kind() != schema.Struct:
		fail(b.at, "%s has no fields", x.typ)
	}
	index := b.findField(x, x.typ, name)
	switch {
	case index < 0:
		return b.null(nullType)
	case x.place != nil:
		return b.column(x.place.field(index))
	}
	value := b.each(x.typ.Fields[index].Type, []*node{x}, func(out *vec, i int) state { return out.set(i, x.fields[index], i) })
	return value.within(x, name)
}

// within notes that n lies in another node, by some further steps.
func (n *node) within(outer *node, steps ...string) *node {
	if outer.origin != nil {
		n.origin = slices.Concat(outer.origin, steps)
	}
	return n
}

// findField returns the position of a field in x or in its elements. That is -1 for one that a column may yet gain.
func (b *binder) findField(x *node, t schema.Type, name string) int {
	index := b.fieldIndex(t, name)
	if index >= 0 {
		return index
	}
	fault := b.missing(t, name, append(slices.Clip(x.origin), name))
	if x.origin == nil {
		panic(fault)
	}
	b.unknown = append(b.unknown, fault)
	return index
}

func (b *binder) fieldOfEach(x *node, name string) *node {
	index := b.findField(x, *x.typ.Elem, name)
	if index < 0 {
		return b.null(nullType)
	}
	return b.eachList(x.typ.Elem.Fields[index].Type, []*node{x}, func(elem *vec, i int) state {
		for entry := x.spans[i].from; entry < x.spans[i].to; entry++ {
			if x.elem.states[entry] == present {
				elem.pushCopy(x.elem.fields[index], entry)
			} else {
				elem.push(null)
			}
		}
		return present
	}).within(x, name)
}

// eachList is each for an array, whose elements the row pushes.
func (b *binder) eachList(elem schema.Type, args []*node, row rowFunc) *node {
	return b.each(arrayOf(elem), args, row.setList)
}

// maxEntries is how many elements one node may make in one evaluation.
const maxEntries = 1 << 24

func (row rowFunc) setList(out *vec, i int) state {
	first := len(out.elem.states)
	if first > maxEntries {
		return tooLong
	}
	s := row(out.elem, i)
	out.endList(i, first)
	return s
}

// subscript binds x[key]. An array's elements count from 0.
func (b *binder) subscript(x, key *node) *node {
	switch x.kind() {
	case schema.None:
		return b.relabel(x, nullType)
	case schema.Map:
		return b.mapValue(x, key)
	case schema.Array, schema.Struct:
	default:
		fail(b.at, "%s has no elements", x.typ)
	}
	hasFields := x.kind() == schema.Struct || x.typ.Elem.Kind == schema.Struct
	if hasFields && key.kind() == schema.String && key.isConstant && key.states[0] == present {
		return b.field(x, key.texts[0])
	}
	if x.kind() == schema.Struct {
		fail(b.at, "a struct's field is named by a constant string")
	}
	if !key.kind().IsInteger() && key.kind() != schema.None {
		fail(b.at, "an index must be a whole number, and this is %s", key.typ)
	}
	return b.element(x, b.cast(key, intType), badIndex)
}

// element returns an array's element by its position from 0. A row whose array has none gets the state outside.
func (b *binder) element(x, index *node, outside state) *node {
	return b.each(*x.typ.Elem, []*node{x, index}, func(out *vec, i int) state {
		position := int(index.ints[i])
		if position < 0 || position >= x.spans[i].length() {
			return outside
		}
		return out.set(i, x.elem, x.spans[i].from+position)
	}).within(x)
}

func (b *binder) mapValue(x, key *node) *node {
	key = b.coerce(key, *x.typ.Key)
	return b.each(*x.typ.Elem, []*node{x, key}, func(out *vec, i int) state {
		entry := findEntry(x.keys, x.spans[i], &key.vec, i)
		if entry < 0 {
			return null
		}
		return out.set(i, x.elem, entry)
	}).within(x)
}

// findEntry returns the first of some entries that equals a slot of another vec, or -1.
func findEntry(entries *vec, within span, wanted *vec, i int) int {
	for entry := within.from; entry < within.to; entry++ {
		if order(entries, entry, wanted, i) == 0 {
			return entry
		}
	}
	return -1
}

func (b *binder) makeStruct(names []string, values []*node) *node {
	fields := make([]schema.Field, len(names))
	for i, name := range names {
		fields[i].Name = name
	}
	return b.structOf(fields, values)
}

// structLike makes a struct that is NULL where another value is.
func (b *binder) structLike(other *node, fields []schema.Field, values []*node) *node {
	made := b.structOf(fields, values)
	return b.ifElse(b.isNull(other), b.null(made.typ), made)
}

// structOf gives the fields the types of their values.
func (b *binder) structOf(fields []schema.Field, values []*node) *node {
	fields = slices.Clone(fields)
	for i, value := range values {
		fields[i].Type = value.typ
	}
	return b.node(schema.StructOf(fields...), values, func(out *vec, count int) {
		out.states = sized(out.states, count)
		mergeFailures(out.states, values)
		for i, value := range values {
			out.fields[i] = &value.vec
		}
	})
}
