package column

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file spares most values the work of read and convert, and knows none of their rules. Once those have taken
// a value, a later one of the same pattern can show nothing new, and converts by that precedent. The pattern of a
// number is all but its digits (numeral.go). That of a date, a time or a boolean is all but its clock (day.go).

// A memo holds at most mostInMemo precedents, and all of a Builder's together mostPrecedents.
const mostInMemo, mostPrecedents = 1 << 13, 1 << 16

// valuePattern is what two values must share for one to be the other's precedent.
type valuePattern struct {
	first, second, third uint64
	// traits has the value's kind and lengths, and whatever else decides.
	traits uint32
}

func (p *valuePattern) hash() uint64 {
	return (p.first ^ bits.RotateLeft64(p.second, 19) ^ bits.RotateLeft64(p.third, 38) + uint64(p.traits)*0x1000193) * 0x9e3779b97f4a7c15 >> 48
}

// precedent is what became of a value.
type precedent struct {
	valuePattern
	// base is the value of a date, a time or a boolean, less its clock.
	base int64
	// These are of a number: its digits times 10^-scale.
	scale    uint8
	negative bool
	sample   fractionForm
}

// memo holds one column's precedents.
type memo struct {
	precedents []precedent
	// slots holds their numbers plus one, by open addressing. It is at most a quarter full.
	slots []uint16
}

// find returns nil for a pattern that has no precedent.
func (m *memo) find(p *valuePattern) *precedent {
	mask := uint64(len(m.slots) - 1)
	for at := p.hash(); len(m.slots) > 0 && m.slots[at&mask] != 0; at++ {
		c := &m.precedents[m.slots[at&mask]-1]
		if (c.first^p.first)|(c.second^p.second)|(c.third^p.third)|uint64(c.traits^p.traits) == 0 {
			return c
		}
	}
	return nil
}

func (m *memo) add(p precedent) {
	m.precedents = append(m.precedents, p)
	from := len(m.precedents) - 1
	if 4*len(m.precedents) > len(m.slots) {
		size := max(2*len(m.slots), 64)
		m.slots = slices.Grow(m.slots[:0], size)[:size]
		clear(m.slots)
		from = 0
	}
	mask := uint64(len(m.slots) - 1)
	for i := from; i < len(m.precedents); i++ {
		at := m.precedents[i].hash()
		for m.slots[at&mask] != 0 {
			at++
		}
		m.slots[at&mask] = uint16(i + 1)
	}
}

// forget empties a memo, once what its precedents have shown no longer counts.
func (b *Builder) forget(n *node) {
	b.precedents -= len(n.memo.precedents)
	n.memo = memo{precedents: n.memo.precedents[:0], slots: n.memo.slots[:0]}
}

// recall appends a value to n's column by its precedent, and reports whether it has one.
func (b *Builder) recall(n *node, kind Kind, text []byte) bool {
	if n.typ.Kind.IsNumber() {
		return b.recallNumber(n, kind, text)
	}
	return n.recallDay(kind, text)
}

// remember makes a precedent of the value that read and convert have just taken, if it can be one.
func (b *Builder) remember(n *node, kind Kind, text []byte) {
	if len(n.memo.precedents) >= mostInMemo || b.precedents >= mostPrecedents || b.err != nil {
		return
	}
	var p precedent
	var ok bool
	switch {
	case n.typ.Kind.IsNumber():
		p, ok = b.scalar.numberPrecedent(n, kind, text)
	case n.temporal, n.typ.Kind == schema.Boolean:
		p, ok = b.scalar.dayPrecedent(n, kind, text)
	}
	if ok && n.memo.find(&p.valuePattern) == nil {
		n.memo.add(p)
		b.precedents++
	}
}

// wordOf returns up to the first eight bytes of text, with zeros after them.
func wordOf(text []byte) uint64 {
	if cap(text) < 8 {
		var padded [8]byte
		copy(padded[:], text)
		return binary.LittleEndian.Uint64(padded[:])
	}
	return binary.LittleEndian.Uint64(text[:8]) & (1<<(8*uint(len(text))) - 1)
}
