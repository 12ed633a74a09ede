package schema

import (
	"slices"
	"strings"
)

// Notation is a set of ways to write dates and numbers that give some text,
// such as 01/02/2025 or 1.234, different values.
type Notation uint8

// The notations.
const (
	DayFirst Notation = 1 << iota
	MonthFirst
	DecimalPoint
	DecimalComma
	Grouped // thousands are set apart

	Orders = DayFirst | MonthFirst
	Marks  = DecimalPoint | DecimalComma
)

var notationNames = [...]string{"dayFirst", "monthFirst", "decimalPoint", "decimalComma", "grouped"}

// MarshalText gives the names, with commas between.
func (n Notation) MarshalText() ([]byte, error) {
	var names []string
	for i, name := range notationNames {
		if n&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return []byte(strings.Join(names, ",")), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Notation) UnmarshalText(text []byte) error {
	*n = 0
	for i, name := range notationNames {
		if strings.Contains(string(text), name) {
			*n |= 1 << i
		}
	}
	return nil
}

// Doubt is a set of sorts of text that only a notation gives a value.
type Doubt uint8

// The doubts.
const (
	DoubtOrder  Doubt = 1 << iota // 01/02/2025
	DoubtPoint                    // 1.234
	DoubtComma                    // 1,234
	DoubtSpaces                   // 123 456, which may be a telephone number
)

// Resolve returns the one order or mark by which n reads a doubt, or 0.
func (n Notation) Resolve(d Doubt) Notation {
	order, mark := n&Orders, n&Marks
	switch {
	case d == DoubtOrder && order != Orders:
		return order
	case d == DoubtOrder, mark == Marks:
		return 0
	case n&Grouped != 0, d == DoubtPoint && mark == DecimalPoint, d != DoubtPoint && mark == DecimalComma:
		return mark
	}
	return 0
}

// Option names the option that settles a doubt.
func (d Doubt) Option() string {
	if d&DoubtOrder != 0 {
		return "dateFormat"
	}
	return "locale"
}

// notation returns the notation that the values have shown, and whether that
// leaves none in doubt. A point that nothing contradicts is a decimal point.
func (s *Shape) notation() (n Notation, settled bool) {
	order, mark, numbers := s.Shown&Orders, s.Shown&Marks, s.Doubts&^DoubtOrder
	if order != Orders {
		n = order
	}
	switch {
	case mark == DecimalComma && numbers&DoubtPoint != 0, mark == DecimalPoint && numbers&^DoubtPoint != 0:
		n |= mark | Grouped
	case mark == DecimalComma, mark == DecimalPoint && s.Shown&Grouped != 0:
		n |= mark | s.Shown&Grouped
	}
	return n, (s.Doubts&DoubtOrder == 0 || n&Orders != 0) && (numbers == 0 || n&Marks != 0 || numbers == DoubtPoint && mark != Marks)
}

// InDoubt reports whether the values would be dates or numbers under some notation,
// and the column is text all the same.
func (s *Shape) InDoubt(t Type) bool {
	sure := *s
	sure.Doubts = 0
	return t.Kind == String && s.Doubts != 0 && sure.kind().Kind != String
}

// leaf returns the shape of the values inside any arrays.
func (s *Shape) leaf() *Shape {
	for s.Elem != nil {
		s = s.Elem
	}
	return s
}

// hasDecimalCommas reports whether any field of a struct has them, or is about to.
func hasDecimalCommas(t Type, shape Shape) bool {
	return slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Notation&DecimalComma != 0 }) ||
		slices.ContainsFunc(shape.Members, func(m *Member) bool { return m.Shown&DecimalComma != 0 && m.kind().Kind != String })
}
