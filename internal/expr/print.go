package expr

import (
	"bytes"
	"math"
	"strconv"

	"github.com/alluvia-dev/alluvia/schema"
)

// appendValue appends a slot as CAST to STRING gives it.
func appendValue(dst []byte, t *schema.Type, v *vec, i int, session *zone) []byte {
	if v.states[i] != present {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case schema.Boolean:
		return strconv.AppendBool(dst, v.ints[i] != 0)
	case schema.Float, schema.Double:
		return appendFloating(dst, v.floats[i], t.Kind)
	case schema.Decimal:
		return v.decimals[i].appendDecimal(dst, t.Scale)
	case schema.Date:
		return appendDate(dst, v.ints[i])
	case schema.Timestamp:
		return appendWallClock(dst, session.wallClock(v.ints[i]))
	case schema.TimestampNTZ:
		return appendWallClock(dst, v.ints[i])
	case schema.String, schema.Binary:
		return append(dst, v.texts[i]...)
	case schema.Struct:
		dst = append(dst, '{')
		for k, field := range v.fields {
			dst = appendValue(appendIf(dst, k > 0, ", "), &t.Fields[k].Type, field, i, session)
		}
		return append(dst, '}')
	case schema.Array:
		return append(appendEntries(append(dst, '['), t, v, i, session), ']')
	case schema.Map:
		return append(appendEntries(append(dst, '{'), t, v, i, session), '}')
	}
	return strconv.AppendInt(dst, v.ints[i], 10)
}

func appendEntries(dst []byte, t *schema.Type, v *vec, i int, session *zone) []byte {
	entries := v.spans[i]
	for entry := entries.from; entry < entries.to; entry++ {
		dst = appendIf(dst, entry > entries.from, ", ")
		if v.keys != nil {
			dst = appendValue(dst, t.Key, v.keys, entry, session)
			dst = append(dst, " -> "...)
		}
		dst = appendValue(dst, t.Elem, v.elem, entry, session)
	}
	return dst
}

func appendIf(dst []byte, condition bool, text string) []byte {
	if condition {
		return append(dst, text...)
	}
	return dst
}

// appendFloating prints as Java 19 and later do: the fewest digits that tell the value apart, and at least two.
func appendFloating(dst []byte, value float64, k schema.Kind) []byte {
	size := math.Abs(value)
	start := len(dst)
	switch {
	case math.IsNaN(value):
		return append(dst, "NaN"...)
	case math.IsInf(value, 0):
		return append(appendIf(dst, value < 0, "-"), "Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		dst = strconv.AppendFloat(dst, value, 'f', -1, floatBits(k))
		return appendIf(dst, bytes.IndexByte(dst[start:], '.') < 0, ".0")
	}
	dst = strconv.AppendFloat(dst, value, 'E', -1, floatBits(k))
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = strconv.AppendFloat(dst[:start], value, 'E', 1, floatBits(k))
	}
	mark := start + bytes.IndexByte(dst[start:], 'E') + 1
	exponent, _ := parseInteger(borrow(dst[mark:]))
	return strconv.AppendInt(dst[:mark], exponent, 10)
}

// appendPadded appends a number that is not negative, with zeros in front up to a width.
func appendPadded(dst []byte, value int64, width int) []byte {
	if width == 2 && value < 100 {
		return append(dst, byte('0'+value/10), byte('0'+value%10))
	}
	for digits := width - 1; digits > 0 && value < int64(powersOfTen[digits].lo); digits-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, value, 10)
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := civilDate(days)
	dst = appendPadded(appendIf(dst, year > 9999, "+"), year, 4)
	dst = appendPadded(append(dst, '-'), month, 2)
	return appendPadded(append(dst, '-'), day, 2)
}

func appendWallClock(dst []byte, wall int64) []byte {
	days, clock := splitDay(wall)
	dst = appendDate(dst, days)
	dst = appendPadded(append(dst, ' '), clock/microsPerHour, 2)
	dst = appendPadded(append(dst, ':'), clock/microsPerMinute%60, 2)
	dst = appendPadded(append(dst, ':'), clock/microsPerSecond%60, 2)
	if fraction := clock % microsPerSecond; fraction != 0 {
		dst = bytes.TrimRight(appendPadded(append(dst, '.'), fraction, 6), "0")
	}
	return dst
}
