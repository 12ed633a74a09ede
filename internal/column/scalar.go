package column

import (
	"bytes"
	"math"
	"time"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// scalar is what a value's text turned out to be.
type scalar struct {
	*Spelling
	finding
	exact   bool // as in Config
	number  number
	moment  moment
	truth   bool
	special float64 // of class IsNonFinite

	// horizon is the latest date that a year of two digits gives with no pivot year.
	horizon time.Time

	civil           civil
	buffer, numeral []byte
	spare           [patternSize]byte
}

type finding struct {
	class schema.Class
	// numeric says that number is set. Its class may still be IsText: a code such
	// as 00501 is a number only in a column that a user declared as one.
	numeric bool
	// shown is the notation that the text needs. Text that has a doubt is read in
	// the preferred notation, or is unread if that does not settle it.
	shown  schema.Notation
	doubt  schema.Doubt
	unread bool
	// sample is the form in which the number was offered to its column's sample of fractions.
	sample fractionForm
	// tooFarAhead says that it is unread for lying past the horizon.
	tooFarAhead bool
	// unitDoubt is the option for a number that did not fit a date or a time. likelyUnit, if set, is its value.
	unitDoubt  *options.Spec
	likelyUnit *epochUnit
}

// read classifies a value for a node. Inference and conversion both go by the
// result, so an inferred type always holds the values that it was inferred from.
func (s *scalar) read(n *node, kind Kind, text []byte) {
	s.finding = finding{class: schema.IsText}
	switch {
	case len(text) == 0:
	case s.patterns != nil && (n.temporal || n.open && kind != Number) && s.readTime(s.patterns, text):
	case len(text) >= 10 && text[4] == '-' && text[7] == '-' && !s.yearDayMonth:
		if class := s.moment.parse(text, s.zone); class != 0 {
			s.class = class
		} else {
			s.readOther(n, kind, text)
		}
	case n.temporal && !n.inferred && kind != Number && !mayBeSeconds(text) && s.readTime(compact, text):
	case kind == String:
		s.readOther(n, kind, text)
	case text[0] <= '9' && s.number.parse(text):
		if kind == Text && s.number.pointed && (s.given&schema.DecimalComma != 0 || s.number.mayBeGrouped()) {
			s.readMarked(text, n.notation)
			return
		}
		if s.numeric = true; s.number.plain || kind == Number {
			s.class = s.number.class()
		}
		if kind == Text && s.number.pointed {
			s.shown = schema.DecimalPoint
		}
	default:
		if s.readWord(kind, text); s.class == schema.IsText {
			s.readOther(n, kind, text)
		}
	}
}

// readOther tries the spellings that clean files do not have.
func (s *scalar) readOther(n *node, kind Kind, text []byte) {
	switch bare := bytes.Trim(text, " \t"); {
	case kind == Text && len(bare) < len(text):
		s.read(n, kind, bare)
	case kind == Text && s.readMarked(text, n.notation):
	case len(text) < len("1/2/2025"), s.readEitherOrder(text, n.notation):
	case !s.yearDayMonth && s.readTime(yearFirst, text):
	default:
		s.readTime(monthNamed, text)
	}
}

func (s *scalar) readWord(kind Kind, text []byte) {
	switch string(text) {
	case "true", "True", "TRUE":
		s.class, s.truth = schema.IsBoolean, true
	case "false", "False", "FALSE":
		s.class, s.truth = schema.IsBoolean, false
	case "NaN":
		s.class, s.special = schema.IsNonFinite, math.NaN()
	case "Infinity", "Inf", "inf":
		s.class, s.special = schema.IsNonFinite, math.Inf(1)
	case "-Infinity", "-Inf", "-inf":
		s.class, s.special = schema.IsNonFinite, math.Inf(-1)
	default:
		if special, ok := s.specials[string(text)]; ok {
			s.class, s.special = schema.IsNonFinite, special
		}
	}
	if s.class == schema.IsNonFinite && kind == Number {
		s.class |= schema.IsFraction // unlike a word, it shows that the field is numeric
	}
}

var noOptions = Spelling{zone: time.UTC}

// Classify returns the class of untyped text, or 0 for none.
func Classify(text string) schema.Class {
	if text == "" {
		return 0
	}
	s := scalar{Spelling: &noOptions}
	s.read(&node{}, Text, []byte(text))
	return s.class
}

// Fits reports whether a column that a user declared takes some text.
func Fits(t schema.Type, text string) bool {
	b, n := Builder{scalar: scalar{Spelling: &noOptions}}, newNode(nil, "", schema.Field{Type: t}, t)
	b.scalar.read(n, Text, []byte(text))
	return t.Kind == schema.String || b.convert(n, Text, []byte(text))
}
