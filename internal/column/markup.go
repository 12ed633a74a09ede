package column

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// markup places an XML element. A file does not say whether one may repeat or
// have attributes, so it takes the form that its column has.
func (b *Builder) markup(n *node, owner int32, v []Value) {
	kind, text := v[0].Kind, b.record.Bytes(v[0].Text)
	if n.open && !b.Strings {
		n.shape.ValueTag = b.ValueTag
	}
	switch {
	case kind != Array && n.typ.Kind == schema.Array:
		b.observe(n, schema.IsArray)
		b.elements(n, owner, v)
	case kind < Object && n.typ.Kind == schema.Struct && n.spelling != b.ValueTag:
		b.observe(n, schema.IsObject)
		own := int32(len(n.owners))
		n.owners = append(n.owners, owner)
		b.objects++
		b.member(b.field(n, schema.Key{Name: b.ValueTag}, b.Evolve), own, v, b.objects)
		b.checkRequired(n, own)
	case kind < Object:
		b.simple(n, owner, kind, text)
	case n.open || !n.inferred || n.typ.Kind == schema.None || n.covered || b.Strings || n.depth > schema.MaxDepth,
		kind == Array && n.typ.Kind == schema.Array, kind == Object && n.typ.Kind == schema.Struct:
		b.nested(n, owner, v)
	default: // even a string column, where JSON would pass for the element's text
		if b.misfit(n, kind, text); n.misfits.Count == 1 {
			n.misfits.Wider = b.wider(*n.typ, v).String()
		}
	}
}

// wider returns the type that holds both an element's values so far and v.
func (b *Builder) wider(t schema.Type, v []Value) schema.Type {
	if v[0].Kind == Array {
		return schema.Type{Kind: schema.Array, Elem: &t}
	}
	fields := []schema.Field{{Name: b.ValueTag, Type: t}}
	for member := range Children(v) {
		if name := string(b.record.Bytes(member[0].Key)); !schema.HasName(fields, name) {
			fields = append(fields, schema.Field{Name: name, Type: schema.Type{Kind: schema.String}})
		}
	}
	return schema.Type{Kind: schema.Struct, Fields: slices.Clip(fields)}
}
