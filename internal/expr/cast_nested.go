package expr

import "github.com/alluvia-dev/alluvia/schema"

// conversion gives a value another type.
type conversion func(x *node, to schema.Type) *node

// convertParts converts each part of a struct, an array or a map.
func (b *binder) convertParts(x *node, to schema.Type, convert conversion) *node {
	var fields []partCast
	for i, field := range to.Fields {
		fields = append(fields, convert.ofPart(x.typ.Fields[i].Type, field.Type))
	}
	var keys, elem partCast
	if to.Key != nil {
		if !sameType(*x.typ.Key, *to.Key) && x.typ.Key.Kind != schema.None {
			refuse(b.at, "a cast of a map's keys", "")
		}
		keys = convert.ofPart(*x.typ.Key, *to.Key)
	}
	if to.Elem != nil {
		elem = convert.ofPart(*x.typ.Elem, *to.Elem)
	}
	return b.node(to, []*node{x}, func(out *vec, count int) {
		out.states = append(out.states[:0], x.states[:count]...)
		out.spans = x.spans
		for i, field := range fields {
			out.fields[i] = field(x.fields[i], out.states)
		}
		if keys != nil {
			out.keys = keys(x.keys, x.keys.states)
		}
		if elem != nil {
			out.elem = elem(x.elem, x.elem.states)
		}
		for i := range count {
			out.states[i] = out.failureWithin(i)
		}
	})
}

// partCast casts a vec inside another. It skips the slots whose owners have no value, since those hold anything.
type partCast func(values *vec, owners []state) *vec

func (convert conversion) ofPart(from, to schema.Type) partCast {
	part := &node{vec: *newVec(from), typ: from, run: func(*vec, int) {}}
	result := convert(part, to)
	steps := schedule(nil, result, map[*node]bool{})
	var states []state
	return func(values *vec, owners []state) *vec {
		states = append(states[:0], values.states[:len(owners)]...)
		for i, owner := range owners {
			if owner != present {
				states[i] = null
			}
		}
		part.vec = *values
		part.states = states
		for _, step := range steps {
			step.run(&step.vec, len(owners))
		}
		return &result.vec
	}
}
