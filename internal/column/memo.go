package column

import "github.com/alluvia-dev/alluvia/schema"

// This file spares most values the work of read and convert, and knows none of their rules. Once those have taken
// a value, a later one of the same pattern can show nothing new, and converts by that precedent. The pattern of a
// number is all but its digits (numeral.go). That of a date, a time or a boolean is all but its clock (day.go).

// mostPrecedents bounds the memory of all of a Builder's memos.
const mostPrecedents = 1 << 16

// memo holds one column's precedents.
type memo struct {
	// kind is that of the values which they came from.
	kind    Kind
	count   int
	numbers *numberMemo
	days    dayMemo
}

// forget empties a memo, once what its precedents have shown no longer counts.
func (b *Builder) forget(n *node) {
	m := &n.memo
	if m.count == 0 {
		return
	}
	b.precedents -= m.count
	m.count = 0
	m.days = m.days[:0]
	if m.numbers != nil {
		*m.numbers = numberMemo{precedents: m.numbers.precedents[:0]}
	}
}

// recall appends a value to n's column by its precedent, and reports whether it has one.
func (b *Builder) recall(n *node, kind Kind, text []byte) bool {
	switch {
	case n.memo.count == 0 || n.memo.kind != kind || b.scalar.Spelling != b.Spelling:
		return false
	case n.memo.numbers != nil:
		return b.recallNumber(n, text)
	}
	return n.recallDay(text)
}

// remember makes a precedent of the value that read and convert have just taken, if it can be one.
func (b *Builder) remember(n *node, kind Kind, text []byte) {
	m := &n.memo
	if m.count > 0 && m.kind != kind || b.precedents >= mostPrecedents || b.err != nil {
		return
	}
	isNew := false
	switch {
	case n.typ.Kind.IsNumber():
		isNew = b.scalar.rememberNumber(n, text)
	case kind != Number && (n.temporal || n.typ.Kind == schema.Boolean):
		isNew = b.scalar.rememberDay(n, text)
	}
	if isNew {
		m.kind = kind
		m.count++
		b.precedents++
	}
}
