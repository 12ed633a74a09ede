package column

import (
	"math"
	"strconv"

	"github.com/alluvia-dev/alluvia/schema"
)

// Feed gives a Builder the rows of a struct's vector, a few at a time. The
// result is that of Vector.Records with Builder.Object.
type Feed struct {
	builder *Builder
	vector  *Vector
	// Where only one simple field has values, they go to their node with no record around them.
	only *Vector
	node *node
	row  int
}

// Feed starts on a vector's rows. The Builder's schema must be frozen.
func (b *Builder) Feed(v *Vector) *Feed {
	f := &Feed{builder: b, vector: &Vector{Type: v.Type}}
	for _, field := range v.Fields {
		if len(field.Owners) > 0 {
			f.vector.Fields = append(f.vector.Fields, field)
		}
	}
	fillsRows := b.source != nil || b.ingested != nil || len(b.root.musts)+len(b.file.folders)+len(b.file.added) > 0
	fields := f.vector.Fields
	switch {
	case fillsRows || len(fields) > 1:
	case len(fields) == 0:
		f.only = &Vector{}
	case fields[0].Type.Kind < schema.Struct:
		f.only = fields[0]
		f.node = b.spelled(b.root, []byte(f.only.Name), b.Evolve)
		f.node.repeats = 0
	}
	_ = f.vector.Records(0, &b.composer, nil) // With no rows it only rewinds.
	return f
}

// Add adds the rows up to the one at end.
func (f *Feed) Add(end int) (err error) {
	if f.only != nil {
		return f.addValues(end)
	}
	for ; f.row < end && err == nil; f.row++ {
		err = f.addRecord()
	}
	return err
}

// Skip passes over the next row.
func (f *Feed) Skip() error {
	c := &f.builder.composer
	c.Start()
	f.row++
	return f.vector.compose(c, f.row-1)
}

func (f *Feed) addRecord() error {
	c := &f.builder.composer
	c.Start()
	if err := f.vector.compose(c, f.row); err != nil {
		return err
	}
	return f.builder.Object(&c.Record)
}

// addValues gives the rows up to end their values of the one field.
func (f *Feed) addValues(end int) error {
	b := f.builder
	v := f.only
	c := &b.composer
	shift := int32(b.batch.Rows - f.row)
	b.startRow(&c.Record)
	// A number converts as it did before, so the recent ones are remembered.
	var recent []conversion
	if len(v.Ints) > 0 && len(v.Odd) == 0 && end-f.row > recentNumbers {
		recent = make([]conversion, recentNumbers)
	}
	areIntegers := v.Type.Kind.IsInteger()
	for ; v.next < len(v.Owners) && int(v.Owners[v.next]) < end; v.next++ {
		row := v.Owners[v.next] + shift
		if areIntegers && f.node.appendInteger(v.Ints[v.next]) {
			f.node.owners = append(f.node.owners, row)
			continue
		}
		if recent == nil {
			f.convert(row)
			continue
		}
		number := v.Ints[v.next]
		last := &recent[uint64(number)*hashFactor>>(64-recentBits)]
		if last.known && last.number == number {
			f.node.repeat(last.index, row)
			continue
		}
		index := len(f.node.owners)
		f.convert(row)
		*last = conversion{number: number, index: int32(index), known: len(f.node.owners) > index}
	}
	rows := end - f.row
	f.row = end
	return b.count(rows, 0)
}

const (
	recentBits    = 8
	recentNumbers = 1 << recentBits
	hashFactor    = 0x9E3779B97F4A7C15
)

// conversion says which of a node's values a number has become.
type conversion struct {
	number int64
	index  int32
	known  bool
}

// convert gives the next value to its column, or rescues it.
func (f *Feed) convert(row int32) {
	b := f.builder
	c := &b.composer
	c.Start()
	_ = f.only.compose(c, f.only.next) // Only maps fail.
	b.place(f.node, row, c.Values)
	if b.rescue.used() {
		b.addOwn(row)
		b.rescue.reset()
	}
}

// appendInteger takes a whole number that surely fits as text or as a DOUBLE, and declines any other.
func (n *node) appendInteger(number int64) bool {
	const sixteenDigits = 1e15
	switch {
	case n.typ.Kind == schema.String && n.maxLength == 0:
		n.bytes = strconv.AppendInt(n.bytes, number, 10)
		return n.endBytes()
	case n.typ.Kind == schema.Double && -sixteenDigits < number && number < sixteenDigits:
		n.ints = append(n.ints, int64(math.Float64bits(float64(number))))
		return true
	}
	return false
}

// repeat gives a row a value that n has already.
func (n *node) repeat(index, row int32) {
	n.owners = append(n.owners, row)
	if len(n.ints) > 0 {
		n.ints = append(n.ints, n.ints[index])
		return
	}
	column := Column{Bytes: n.bytes, Ends: n.ends}
	n.bytes = append(n.bytes, column.Entry(index)...)
	n.endBytes()
}
