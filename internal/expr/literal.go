package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

func (b *binder) null(t schema.Type) *node {
	return b.each(t, nil, func(*vec, int) state { return null })
}

func (b *binder) integer(t schema.Type, value int64) *node {
	return b.eachInt(t, nil, func(int) (int64, state) { return value, present })
}

func (b *binder) text(value string) *node {
	return b.eachPart(stringType, nil, func(int) (string, state) { return value, present })
}

// literal binds NULL, TRUE, FALSE, or a string that may have a type before it.
func (b *binder) literal(t schema.Type, text string) *node {
	var value *node
	switch t.Kind {
	case schema.None:
		return b.null(t)
	case schema.Binary:
		value = b.unhex(b.text(text))
	default:
		value = b.cast(b.text(text), t)
	}
	if value.states[0] != present {
		fail(b.at, "this is no %s", t)
	}
	return value
}

var numberSuffixes = map[string]schema.Type{"Y": byteType, "S": shortType, "L": longType, "F": floatType, "D": doubleType}

func (b *binder) number(text string) *node {
	text = strings.ToUpper(text)
	numeral := strings.TrimRight(text, "YSLFBD")
	t, hasSuffix := numberSuffixes[text[len(numeral):]]
	whole, err := strconv.ParseInt(text, 10, 64)
	switch {
	case hasSuffix:
	case err == nil && fitsInteger(whole, schema.Int):
		t = intType
	case err == nil:
		t = longType
	case strings.Contains(text, "E") && numeral == text:
		t = doubleType
	default:
		t = b.decimalLiteralType(numeral)
	}
	value := b.cast(b.text(numeral), t)
	isInfinite := value.layout == floatLayout && math.IsInf(value.floats[0], 0)
	if value.states[0] != present || isInfinite {
		fail(b.at, "this number is out of the range of %s", t)
	}
	value.isLiteral = true
	return value
}

// decimalLiteralType returns the narrowest type that has all of a numeral's digits.
func (b *binder) decimalLiteralType(text string) schema.Type {
	n, isNumeral := splitNumeral(text)
	digits := max(len(strings.TrimLeft(n.whole+n.fraction, "0")), 1)
	scale := len(n.fraction) - n.exponent
	precision := max(digits, scale, digits-scale)
	if !isNumeral || precision > schema.MaxPrecision {
		fail(b.at, "a decimal has at most %d digits", schema.MaxPrecision)
	}
	return decimalType(precision, max(scale, 0))
}
