package column

import (
	"fmt"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file counts slots. Parquet gives a column a slot for each value and each
// null, so an array of structs takes one for every field of every element,
// however few of those fields the record's text names.

// OversizeError says that one of a record's arrays takes more than Config.MaxSlots.
type OversizeError struct {
	elements, columns, limit int
}

func (e OversizeError) Error() string {
	return fmt.Sprintf(
		"the record has an array or map of %d elements with %d fields each, which is more than %d values with their NULLs",
		e.elements, e.columns, e.limit,
	)
}

// checkSlots refuses a row's elements at one array or map, if they take too many slots.
func (b *Builder) checkSlots(elements, columns int) error {
	if b.MaxSlots > 0 && elements*columns > b.MaxSlots {
		return options.MaxRecordBytes.Exceeded(OversizeError{elements, columns, b.MaxSlots})
	}
	return nil
}

// addedSlots returns what an array adds to a batch. Its first element takes the slots that a null would.
func (n *node) addedSlots(elements int) int { return max(elements-1, 0) * n.leaves }

// countElements notes that the record at hand has so many more elements at n.
func (b *Builder) countElements(n *node, elements int) {
	if inRow := b.addElements(n, elements); inRow > n.mostElements {
		b.noteLongest(n, inRow)
	}
}

// addElements returns how many the record has at n, with so many more.
func (b *Builder) addElements(n *node, elements int) int {
	if n.countedRow != b.rowSerial {
		n.countedRow = b.rowSerial
		n.rowElements = 0
	}
	n.rowElements += elements
	return n.rowElements
}

// noteLongest takes the most elements that a row of the file has had at n.
func (b *Builder) noteLongest(n *node, elements int) {
	if n.mostElements == 0 {
		b.file.arrays = append(b.file.arrays, n)
	}
	n.mostElements = elements
	if err := b.checkSlots(elements, n.leaves); err != nil {
		b.oversize = err
	}
}

// takeOversize returns the refusal that the latest rows have earned, if any, and forgets it.
func (b *Builder) takeOversize() error {
	err := b.oversize
	if err != nil {
		b.oversize = nil
		b.forgetLongest()
	}
	return err
}

func (b *Builder) forgetLongest() {
	for _, n := range b.file.arrays {
		n.mostElements = 0
	}
	b.file.arrays = b.file.arrays[:0]
}

// countDeclared counts the arrays in a value whose type has been declared, and has no column yet.
func (b *Builder) countDeclared(n *node, v []Value) {
	parts := 0
	for part := range Children(v) {
		parts++
		if part[0].Nested == 0 {
			continue
		}
		inner := n.elem
		if inner == nil {
			inner = n.knownField(string(b.record.Bytes(part[0].Key)))
		}
		if inner != nil {
			b.countDeclared(inner, part)
		}
	}
	if n.elem != nil {
		b.countElements(n, parts)
	}
}

// knownField returns the node of a field that has been met, or nil.
func (n *node) knownField(name string) *node { return n.byKey[schema.Key{Name: name}.Fold()] }

// countColumns counts the arrays in some rows that came as whole columns.
func (b *Builder) countColumns(v *Vector, rows int) {
	if !slices.ContainsFunc(v.Fields, (*Vector).hasArray) {
		return
	}
	v.bounds = appendRun(v.bounds[:0], 0, rows+1)
	for _, f := range v.Fields {
		if f.hasArray() {
			b.countVector(b.root.knownField(f.Name), f, v.bounds)
		}
	}
}

func (v *Vector) hasArray() bool {
	return len(v.Owners) > 0 && (v.Elem != nil || slices.ContainsFunc(v.Fields, (*Vector).hasArray))
}

// countVector counts the arrays in v, which is for n. bounds has the first of v's
// owners in each row, and then the end of the last.
func (b *Builder) countVector(n *node, v *Vector, bounds []int32) {
	if n == nil || !v.hasArray() {
		return
	}
	v.bounds = v.bounds[:0]
	value := 0
	for _, bound := range bounds {
		for value < len(v.Owners) && v.Owners[value] < bound {
			value++
		}
		if v.Elem != nil && value > 0 {
			v.bounds = append(v.bounds, int32(v.Ends[value-1]))
		} else {
			v.bounds = append(v.bounds, int32(value))
		}
	}
	for _, f := range v.Fields {
		if f.hasArray() {
			b.countVector(n.knownField(f.Name), f, v.bounds)
		}
	}
	if v.Elem == nil {
		return
	}
	most := 0
	for row, end := range v.bounds[1:] {
		most = max(most, int(end-v.bounds[row]))
	}
	b.batch.Slots += n.addedSlots(int(v.bounds[len(v.bounds)-1]))
	if most > n.mostElements {
		b.noteLongest(n, most)
	}
	b.countVector(n.elem, v.Elem, v.bounds)
}

// End finishes a file. It refuses one whose arrays will take too many slots once the
// fields seen so far have columns. Refused only then, the file would take its evidence
// away with it, pass under the narrower schema, and bring that evidence back.
func (b *Builder) End() error {
	for _, n := range b.file.arrays {
		mostColumns := n.leaves + b.strays
		if b.checkSlots(n.mostElements, mostColumns) == nil || n.isInsideText() {
			continue
		}
		if err := b.checkSlots(n.mostElements, n.comingLeaves()); err != nil {
			return err
		}
	}
	return nil
}

// becomesText reports whether the evidence for n makes it a column of JSON text.
func (n *node) becomesText() bool {
	if !n.open || n.shape == nil || n.shape.Seen&schema.IsStated != 0 {
		return false
	}
	isElement := n.shape.ValueTag != "" // XML's forms merge, and do not clash
	isContainer := n.shape.Seen == schema.IsObject || n.shape.Seen == schema.IsArray
	return !isContainer && !isElement || n.shape.Keyed()
}

func (n *node) isInsideText() bool {
	for at := n; at != nil; at = at.parent {
		if at.becomesText() {
			return true
		}
	}
	return false
}

// comingLeaves returns how many leaf columns n will have once its evidence is in the schema.
func (n *node) comingLeaves() int {
	if n.shape == nil || n.shape.Seen == 0 && n.typ.Kind == schema.None {
		return n.leaves
	}
	if n.becomesText() {
		return 1
	}
	leaves := 0
	for _, child := range n.children {
		leaves += child.comingLeaves()
	}
	for _, child := range n.byKey {
		if child.typ.Kind == schema.None && child.open {
			leaves += child.comingLeaves()
		}
	}
	if n.key != nil {
		leaves += n.key.leaves
	}
	if n.elem != nil {
		leaves += n.elem.comingLeaves()
	}
	return max(leaves, 1)
}
