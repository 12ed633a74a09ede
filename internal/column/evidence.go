package column

import (
	"math"
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// read classifies a simple value, and notes it if n's type is still open.
func (b *Builder) read(n *node, kind Kind, text []byte) {
	s := &b.scalar
	s.read(n, kind, text)
	if n.takesAmounts && !s.numeric {
		b.readAmount(n, kind, text)
	}
	var numerals schema.Numerals
	if s.numeric && kind == Text {
		numerals = b.readNumeral(n)
	}
	if s.shown&^n.shown != 0 || s.doubt&^n.doubts != 0 || numerals&^n.numerals != 0 {
		b.sign(n, s.shown, s.doubt, numerals)
		b.checkDispute(n, text)
	}
	if !n.open {
		return
	}
	class := s.class
	switch {
	case s.doubt > schema.DoubtOrder: // the shape adds what the notation makes of it
		class = schema.IsInteger
		b.measure(n, 6, 0)
	case s.numeric && class != schema.IsText:
		b.measure(n, s.number.digits+s.number.exponent, -s.number.exponent)
	case class == schema.IsText && b.isBlank(n, kind, text):
		class = schema.IsBlank
		if n.shape.Blanks.Lacks(borrow(text)) {
			n.shape.Blanks = n.shape.Blanks.With(string(text))
			b.file.lasting = true
		}
	case class&schema.IsTimestamp != 0 && s.moment.skipped:
		s.class, class = schema.IsText, schema.IsText
	case s.patterns != nil && kind == Text && class&(schema.IsDate|schema.IsTimestamp) != 0 && s.number.parse(text) && s.number.plain && s.number.class() == schema.IsInteger:
		if class = class&schema.IsZoneless | schema.IsTimeOrInteger; s.class == schema.IsDate {
			class = schema.IsDateOrInteger
		}
		if b.measure(n, s.number.digits, 0); !n.temporal {
			s.class, s.numeric = schema.IsInteger, true
		}
	}
	b.observe(n, class)
}

// readNumeral returns what the untyped number at hand shows, and offers it to n's sample.
// Neither depends on how a value in doubt was read, since that is only a guess while the type is open.
func (b *Builder) readNumeral(n *node) schema.Numerals {
	s := &b.scalar
	decimals := -s.number.exponent
	var more schema.Numerals
	switch {
	case s.number.hasExponent:
		return 0
	case s.doubt&(schema.DoubtPoint|schema.DoubtComma) != 0:
		decimals = 3
		if s.number.mantissa%10 != 0 {
			more = schema.Unround
		}
	case decimals == 0 && s.number.digits > 3:
		more = schema.LongWhole
	}
	// A locale says that the values are numbers.
	if n.open && s.given&schema.Marks == 0 && s.number.digits <= maxDigits {
		s.sample = fractionForm{decimals: uint8(min(decimals, math.MaxUint8)), negative: s.number.negative}
		s.sample.comma = s.doubt == schema.DoubtComma || s.shown&schema.DecimalComma != 0
		if s.number.mantissa < shortLimit {
			b.sample(n, s.number.mantissa, s.sample)
		}
	}
	return schema.WithDecimals(decimals) | more
}

// fractionForm is what a schema.Fraction has beside its digits. With no decimals it is none.
type fractionForm struct {
	decimals        uint8
	negative, comma bool
}

// sample offers a number to n's sample of fractions.
func (b *Builder) sample(n *node, digits uint64, form fractionForm) {
	f := schema.NewFraction(digits, int(form.decimals), form.negative, form.comma)
	if n.shape.Fractions.Excludes(f) {
		return
	}
	// A column of few values, such as a discount, would otherwise search the sample for each.
	if n.sampled == nil {
		n.sampled = new([256]schema.Fraction)
	}
	slot := &n.sampled[uint32(f)*0x9e3779b1>>24]
	if *slot != f && n.shape.Fractions.Lacks(f) {
		n.shape.Fractions = n.shape.Fractions.With(f)
		b.file.lasting = true
	}
	*slot = f
}

func (b *Builder) measure(n *node, whole, scale int) {
	if whole > n.shape.Whole || scale > n.shape.Scale {
		n.shape.Whole, n.shape.Scale = max(n.shape.Whole, whole), max(n.shape.Scale, scale)
		b.file.lasting = true
	}
}

func (b *Builder) observe(n *node, class schema.Class) {
	if n.open && n.shape.Seen&class != class {
		if n.shape.Seen == 0 {
			n.shape.File = b.file.location
		}
		n.shape.Seen |= class
		b.file.lasting = true
	}
}

// explore notes an object or array at a node whose type is open and is not the
// value's own.
func (b *Builder) explore(n *node, v []Value) {
	element := v[0].Form == Element // its forms merge, so all of them count
	if !n.open {
		return
	}
	class := schema.IsObject
	if v[0].Kind == Array {
		class = schema.IsArray
	}
	if n.shape.Seen&schema.IsText != 0 && !element {
		if b.message != nil { // The text may be an outlier's, which only a mix of classes gives away.
			b.observe(n, class)
		}
		return
	}
	if n.depth > schema.MaxDepth || b.Strings {
		class = schema.IsText
	}
	b.observe(n, class)
	switch seen := n.shape.Seen; {
	case element && class != schema.IsText:
	case seen != class: // it will be a string
		if n.typ.Kind == schema.None {
			b.outgrow(n)
		}
		return
	case n.typ.Kind != schema.None && n.typ.Kind != schema.String: // the guess was wrong, and it comes round again
		return
	}
	if class == schema.IsObject {
		b.objects++
		b.members(n, 0, v[1:], b.objects)
		return
	}
	elem := b.element(n)
	count := 0
	for element := range Children(v) {
		if element[0].Kind != Null {
			b.place(elem, 0, element)
		}
		count++
	}
	b.countElements(n, count)
}

// outgrows notes a number or a time that n's type is too narrow for. b.scalar
// has read it. It reports whether that is all to be done with the value: a table that
// has nowhere to rescue it is first given the chance to widen.
func (b *Builder) outgrows(n *node) bool {
	const numbers = schema.IsInteger | schema.IsLong | schema.IsFraction | schema.IsDecimal
	s, kind := &b.scalar, n.typ.Kind
	seen := schema.Shape{Seen: s.class, Shown: s.shown, File: b.file.location}
	if s.numeric {
		seen.Whole, seen.Scale = max(s.number.digits+s.number.exponent, 0), max(-s.number.exponent, 0)
	}
	timeInDate := kind == schema.Date && s.class&schema.IsTimestamp != 0 && !s.moment.skipped
	number := kind >= schema.Byte && kind <= schema.Decimal && s.class&numbers != 0
	if n.open || s.unread || !timeInDate && !number {
		return false
	}
	// A topic's records are not read twice, so a list is told by itself alone.
	mayBeList := b.message != nil && b.Commas && s.shown == schema.DecimalComma && s.given&schema.Marks == 0
	if mayBeList && n.inferred && kind.IsInteger() {
		s.unread = true
		return false
	}
	n.misfits.TooWide++
	beyondAll := s.class == schema.IsDecimal && seen.Whole+seen.Scale > schema.MaxPrecision
	if kind == schema.Double || beyondAll {
		return false
	}
	if n.wider.Kind == schema.None {
		n.wider = n.typ.Wider(seen, schema.Shape{})
	}
	if !n.inferred || !n.settled || b.Frozen {
		return false
	}
	if !slices.Contains(b.file.outgrew, n.path) {
		b.file.outgrew = append(b.file.outgrew, n.path)
	}
	if n.shape.Misfits == nil {
		n.shape.Misfits = &schema.Shape{}
	}
	n.shape.Misfits.Merge(&seen)
	b.file.lasting, b.outgrown = true, b.outgrown || b.rescued == nil
	return b.rescued == nil
}
