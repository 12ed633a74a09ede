package column

import (
	"bytes"
	"encoding/base64"
	"math"
	"time"

	"github.com/alluvia-dev/alluvia/schema"
)

// scalar is what a value's text turned out to be.
type scalar struct {
	class schema.Class
	// numeric says that number is set. Its class may still be IsText: a code such
	// as 00501 is a number only in a column that a user declared as one.
	numeric bool
	number  number
	moment  moment
	truth   bool
	special float64 // of class IsNonFinite
}

// read classifies a value. Inference and conversion both go by the result, so
// an inferred type always holds the values that it was inferred from.
func (s *scalar) read(kind Kind, text []byte, zone *time.Location) {
	s.class, s.numeric = schema.IsText, false
	switch {
	case len(text) == 0:
	case len(text) >= 10 && text[4] == '-' && text[7] == '-':
		if class := s.moment.parse(text, zone); class != 0 {
			s.class = class
		}
	case kind == String:
	case text[0] <= '9' && s.number.parse(text):
		if s.numeric = true; s.number.plain || kind == Number {
			s.class = s.number.class()
		}
	default:
		s.readWord(kind, text)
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
	}
	if s.class == schema.IsNonFinite && kind == Number {
		s.class |= schema.IsFraction // unlike a word, it shows that the field is numeric
	}
}

// convert appends a scalar value to n's column, and reports whether it fits.
// b.scalar has read it.
func (b *Builder) convert(n *node, kind Kind, text []byte) bool {
	s := &b.scalar
	numeric := s.numeric && (s.class != schema.IsText || !n.inferred)
	var v int64
	ok := false
	switch n.typ.Kind {
	case schema.Long, schema.Int, schema.Short, schema.Byte:
		if numeric {
			v, ok = s.number.int64()
			ok = ok && v<<n.spareBits>>n.spareBits == v
		}
	case schema.Double, schema.Float:
		var f float64
		f, ok = s.float(n, kind, text, numeric)
		v = int64(math.Float64bits(f))
	case schema.Boolean:
		if ok = s.class == schema.IsBoolean; s.truth {
			v = 1
		}
	case schema.Date:
		v, ok = s.moment.wall/microsPerDay, s.class == schema.IsDate
	case schema.Timestamp:
		v, ok = s.moment.instant, s.class&(schema.IsDate|schema.IsTimestamp) != 0 && !s.moment.skipped
		if kind == Number && s.class == schema.IsInteger && !n.inferred { // seconds since 1970, as in Spark
			v, _ = s.number.int64()
			v, ok = v*microsPerSecond, v >= firstSecond && v <= lastSecond
		}
	case schema.TimestampNTZ:
		v, ok = s.moment.wall, s.class&(schema.IsDate|schema.IsZoneless) != 0
	case schema.Decimal:
		// JSON often quotes decimals, to keep them from being read as doubles.
		if numeric || kind == String && !n.inferred && s.number.parse(text) {
			n.bytes, ok = s.number.appendDecimal(n.bytes, n.typ)
		}
		return ok && n.endBytes()
	case schema.Binary:
		return n.appendBinary(kind, text)
	}
	if ok {
		n.ints = append(n.ints, v)
	}
	return ok
}

// float returns the value for a floating-point column. One that a user declared
// rounds fractions, as that type is meant to; none rounds a whole number.
func (s *scalar) float(n *node, kind Kind, text []byte, numeric bool) (float64, bool) {
	if kind == String && !n.inferred {
		s.readWord(kind, text)
	}
	if s.class&schema.IsNonFinite != 0 || !numeric {
		return s.special, s.class&schema.IsNonFinite != 0
	}
	size := 64
	if n.typ.Kind == schema.Float {
		size = 32
	}
	f, ok := s.number.float(size)
	switch {
	case n.inferred:
		return f, ok && s.class&(schema.IsInteger|schema.IsFraction) != 0
	case s.number.integer:
		whole, fits := s.number.int64()
		return f, ok && (fits && f < math.MaxInt64 && int64(f) == whole || size == 64 && s.number.survivesDouble())
	}
	return f, ok
}

// appendBinary takes a string as base64, and untyped text as its own bytes.
func (n *node) appendBinary(kind Kind, text []byte) bool {
	switch kind {
	case Text:
		return n.appendText(text)
	case String:
		if all, err := base64.StdEncoding.AppendDecode(n.bytes, bytes.TrimSpace(text)); err == nil {
			n.bytes = all
			return n.endBytes()
		}
	}
	return false
}

// Classify returns the class of untyped text, or 0 for none.
func Classify(text string) schema.Class {
	if text == "" {
		return 0
	}
	var s scalar
	s.read(Text, []byte(text), time.UTC)
	return s.class
}
