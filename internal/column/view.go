package column

import "github.com/alluvia-dev/alluvia/schema"

// This file turns batches into vectors and back. Neither way copies a value.

// View has a vector that NewVector made for the batch's schema show its columns, for as long as the batch is valid.
func (b *Batch) View(rows *Vector) {
	for i, child := range b.root.children {
		child.view(rows.Fields[i])
	}
}

func (n *node) view(v *Vector) {
	v.Owners = n.owners
	v.Ints = n.ints
	v.Bytes = n.bytes
	v.Ends = n.ends
	for i, child := range n.children {
		child.view(v.Fields[i])
	}
	if v.Key != nil {
		n.key.view(v.Key)
	}
	if v.Elem != nil {
		n.elem.view(v.Elem)
	}
}

// NewBatch returns a Batch with a schema and no rows, for Set to fill.
func NewBatch(t schema.Type) *Batch {
	return &Batch{root: newNode(nil, "", schema.Field{Type: t}, t)}
}

// Set has the batch show so many rows of a vector that is of its schema.
func (b *Batch) Set(rows *Vector, count int) {
	b.Rows = count
	b.Slots = 0
	for i, child := range b.root.children {
		b.Slots += child.show(rows.Fields[i], b.Rows)
	}
}

// show returns about how many values and nulls n's columns then have, where its parent has so many.
func (n *node) show(v *Vector, outer int) (slots int) {
	n.owners = v.Owners
	n.ints = v.Ints
	n.bytes = v.Bytes
	n.ends = v.Ends
	switch {
	case n.typ.Kind == schema.Struct:
		for i, child := range n.children {
			slots += child.show(v.Fields[i], outer)
		}
		return slots
	case n.key != nil:
		slots = n.key.show(v.Key, outer+int(v.Entries()))
		fallthrough
	case n.elem != nil:
		return slots + n.elem.show(v.Elem, outer+int(v.Entries()))
	}
	return outer
}
