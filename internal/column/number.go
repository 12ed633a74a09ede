package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"

	"github.com/alluvia-dev/alluvia/schema"
)

// number is a decimal numeral, taken apart without passing through a float.
type number struct {
	text     []byte
	negative bool
	// The value is the numeral's digits, read as an integer, times 10^exponent.
	mantissa             uint64 // those digits, if there are at most 19
	digits               int    // how many, without leading zeros
	exponent             int
	integer              bool // written with no point and no exponent
	pointed, hasExponent bool
	// plain is false for numerals that are more likely codes: 00501, +49151, 12E3.
	plain bool
}

// maxDigits is the most that surely fit in 64 bits.
const maxDigits = 19

// maxExponent is far beyond any type's range, and keeps the arithmetic in range.
const maxExponent = 100_000

// parse reports whether text is a numeral.
func (n *number) parse(text []byte) bool {
	*n = number{}
	n.text, n.integer, n.plain = text, true, true
	i := 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.negative, n.plain, i = text[0] == '-', text[0] == '-', 1
	}
	start := i
	i = n.takeDigits(text, i)
	count := i - start
	if count > 1 && text[start] == '0' {
		n.plain = false
	}
	if i < len(text) && text[i] == '.' {
		point := i + 1
		i = n.takeDigits(text, point)
		n.integer, n.exponent, n.plain = false, point-i, n.plain && i > point
		count, n.pointed = count+i-point, true
	}
	if i == len(text) || count == 0 {
		return count > 0
	}
	return text[i]|0x20 == 'e' && n.parseExponent(text[i+1:])
}

// mayBeGrouped reports whether the point of a numeral could set apart thousands, as in 1.234.
func (n *number) mayBeGrouped() bool {
	return n.exponent == -3 && n.digits >= 4 && n.digits <= 6 && n.plain && n.text[len(n.text)-4] == '.'
}

func (n *number) takeDigits(text []byte, i int) int {
	for n.digits == 0 && i < len(text) && text[i] == '0' {
		i++
	}
	start, mantissa := i, n.mantissa
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(text[i]-'0')
	}
	n.mantissa, n.digits = mantissa, n.digits+i-start
	return i
}

func (n *number) parseExponent(text []byte) bool {
	signed := len(text) > 0 && (text[0] == '-' || text[0] == '+')
	n.plain = n.plain && (signed || !n.integer)
	n.integer = false
	n.hasExponent = true
	sign, exponent := 1, 0
	if signed {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	for _, c := range text {
		if c-'0' > 9 {
			return false
		}
		exponent = min(exponent*10+int(c-'0'), maxExponent)
	}
	n.exponent += sign * exponent
	return len(text) > 0
}

func (n *number) class() schema.Class {
	if !n.integer {
		if n.survivesDouble() {
			return schema.IsFraction
		}
		return schema.IsDecimal
	}
	if n.digits <= 19 && n.mantissa <= 1<<53 {
		return schema.IsInteger
	}
	if _, ok := n.int64(); ok {
		return schema.IsLong
	}
	return schema.IsDecimal
}

// survivesDouble reports whether the nearest double prints as the same number.
func (n *number) survivesDouble() bool {
	if n.digits == 0 || n.digits <= 15 && n.exponent > -290 && n.exponent < 290 {
		return true
	}
	if _, printsAlike, sure := n.nearestDouble(); sure {
		return printsAlike
	}
	f, ok := n.float(64)
	if !ok {
		return false
	}
	var buf [32]byte
	shortest := strconv.AppendFloat(buf[:0], math.Abs(f), 'e', -1, 64)
	mantissa, digits := uint64(0), 0
	for _, c := range shortest[:bytes.IndexByte(shortest, 'e')] {
		if c != '.' {
			mantissa, digits = mantissa*10+uint64(c-'0'), digits+1
		}
	}
	// The two are too close to have the same digits and differ in size.
	hi, lo, ok := n.scaled(digits - n.digits - n.exponent)
	return ok && hi == 0 && lo == mantissa
}

// nearestDouble is that function for n without its sign.
func (n *number) nearestDouble() (f float64, printsAlike, sure bool) {
	if n.digits > maxDigits {
		return 0, false, false
	}
	return nearestDouble(n.mantissa, -n.exponent)
}

// survivesFloat reports whether f, the nearest 32-bit float, prints as the same number.
func (n *number) survivesFloat(f float64) bool {
	var buf [32]byte
	printed, _ := strconv.ParseFloat(borrow(strconv.AppendFloat(buf[:0], f, 'e', -1, 32)), 64)
	exact, _ := n.float(64)
	return printed == exact
}

// float returns the nearest float of a size, unless n is outside its range.
func (n *number) float(size int) (float64, bool) {
	if f, _, sure := n.nearestDouble(); sure && size == 64 {
		if n.negative {
			f = -f
		}
		return f, true
	}
	f, err := strconv.ParseFloat(borrow(n.text), size)
	return f, err == nil && (f != 0 || n.digits == 0)
}

// int64 returns n if it is a whole number that fits.
func (n *number) int64() (int64, bool) {
	magnitude := n.mantissa
	if n.exponent != 0 || n.digits > 19 {
		hi, lo, ok := n.scaled(0)
		if magnitude = lo; !ok || hi != 0 {
			return 0, false
		}
	}
	if n.negative {
		return -int64(magnitude), magnitude <= 1<<63
	}
	return int64(magnitude), magnitude <= math.MaxInt64
}

// scaled returns |n| times 10^scale, if that is whole and has at most 38 digits.
func (n *number) scaled(scale int) (hi, lo uint64, ok bool) {
	if n.digits == 0 {
		return 0, 0, true
	}
	want := n.digits + n.exponent + scale // digits of the result
	if want > schema.MaxPrecision || want < 1 {
		return 0, 0, false
	}
	push := func(digit byte) {
		carry, low := bits.Mul64(lo, 10)
		var c uint64
		lo, c = bits.Add64(low, uint64(digit), 0)
		hi = hi*10 + carry + c
		want--
	}
	for _, c := range bytes.TrimLeft(n.text, "+-0.") {
		if c|0x20 == 'e' {
			break
		}
		switch {
		case c == '.':
		case want > 0:
			push(c - '0')
		case c != '0':
			return 0, 0, false
		}
	}
	for want > 0 {
		push(0)
	}
	return hi, lo, true
}

// DecimalSize is the bytes of a decimal in a Column: its unscaled value,
// big-endian, in two's complement.
const DecimalSize = 16

// appendDecimal appends n if a decimal type holds it exactly.
func (n *number) appendDecimal(dst []byte, t *schema.Type) ([]byte, bool) {
	hi, lo, ok := n.scaled(t.Scale)
	if !ok || n.digits > 0 && n.digits+n.exponent+t.Scale > t.Precision {
		return dst, false
	}
	if n.negative {
		hi, lo = negate(hi, lo)
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, hi), lo), true
}

// FormatDecimal writes out an unscaled decimal, big-endian in two's complement.
func FormatDecimal(unscaled []byte, scale int) string {
	return string(AppendDecimal(nil, unscaled, scale))
}

// AppendDecimal appends what FormatDecimal returns.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	for len(unscaled) > 8 && unscaled[0] == byte(int8(unscaled[1])>>7) {
		unscaled = unscaled[1:]
	}
	first, negative := len(dst), len(unscaled) > 0 && unscaled[0]&0x80 != 0
	var small int64
	if negative {
		first, small = first+1, -1
	}
	if len(unscaled) <= 8 {
		for _, c := range unscaled {
			small = small<<8 | int64(c)
		}
		dst = strconv.AppendInt(dst, small, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		dst = n.Add(n, new(big.Int).Lsh(big.NewInt(small), uint(8*len(unscaled)))).Append(dst, 10)
	}
	if scale == 0 {
		return dst
	}
	for len(dst)-first <= scale {
		dst = slices.Insert(dst, first, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}
