package expr

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file reads numbers and booleans as CAST does. The readers of files have other rules, since they must not round.

// trimControls removes spaces and control characters, as Spark does around whole numbers, booleans and times.
func trimControls(s string) string { return trimBytes(s, 0x7f) }

// trimAsJava is String.trim, which leaves DEL.
func trimAsJava(s string) string { return trimBytes(s, ' ') }

func trimBytes(s string, also byte) string {
	for s != "" && (s[0] <= ' ' || s[0] == also) {
		s = s[1:]
	}
	for s != "" && (s[len(s)-1] <= ' ' || s[len(s)-1] == also) {
		s = s[:len(s)-1]
	}
	return s
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutDigits(s string) (digits, rest string) {
	length := 0
	for length < len(s) && isDigit(s[length]) {
		length++
	}
	return s[:length], s[length:]
}

func cutSign(s string) (isNegative bool, rest string) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[0] == '-', s[1:]
	}
	return false, s
}

// digitsValue returns the value of at most 18 digits.
func digitsValue(digits string) (value int64) {
	for i := range len(digits) {
		value = value*10 + int64(digits[i]-'0')
	}
	return value
}

func parseBoolean(s string) (value, ok bool) {
	s = trimControls(s)
	for i, word := range [...]string{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"} {
		if len(s) == len(word) && strings.EqualFold(s, word) {
			return i%2 == 0, true
		}
	}
	return false, false
}

func parseInteger(s string) (value int64, ok bool) {
	s = trimControls(s)
	isNegative, unsigned := cutSign(s)
	digits, rest := cutDigits(unsigned)
	switch {
	case digits == "" || rest != "":
		return 0, false
	case len(digits) > 18:
		value, err := strconv.ParseInt(s, 10, 64)
		return value, err == nil
	case isNegative:
		return -digitsValue(digits), true
	}
	return digitsValue(digits), true
}

// numeral is a number in decimal notation.
type numeral struct {
	isNegative      bool
	whole, fraction string
	exponent        int
}

func splitNumeral(s string) (n numeral, ok bool) {
	n.isNegative, s = cutSign(s)
	n.whole, s = cutDigits(s)
	if s != "" && s[0] == '.' {
		n.fraction, s = cutDigits(s[1:])
	}
	if s != "" && s[0]|0x20 == 'e' {
		exponent, err := strconv.ParseInt(s[1:], 10, 32)
		if errors.Is(err, strconv.ErrSyntax) {
			return n, false
		}
		n.exponent = int(exponent)
		s = ""
	}
	return n, s == "" && len(n.whole)+len(n.fraction) > 0
}

// digit returns the digit at a position from the first, and 0 outside the numeral.
func (n *numeral) digit(position int) int64 {
	switch inFraction := position - len(n.whole); {
	case position < 0 || inFraction >= len(n.fraction):
		return 0
	case inFraction < 0:
		return int64(n.whole[position] - '0')
	default:
		return int64(n.fraction[inFraction] - '0')
	}
}

// scaled returns the numeral times 10^scale, rounded half up.
func (n *numeral) scaled(scale int) (value int128, fits bool) {
	if n.exponent-len(n.fraction) >= schema.MaxPrecision {
		return value, false
	}
	const smallDigits = 18
	kept := len(n.whole) + n.exponent + scale
	var small int64
	for position := range min(kept, smallDigits) {
		small = small*10 + n.digit(position)
	}
	value = wide(small)
	for position := smallDigits; position < kept; position++ {
		if !value.hasDigits(schema.MaxPrecision - 1) {
			return value, false
		}
		value, _ = value.times(wide(10))
		value, _ = value.plus(wide(n.digit(position)))
	}
	value, _ = value.plus(wide(bit(n.digit(kept) >= 5)))
	return value.negatedIf(n.isNegative), true
}

func parseDecimal(s string, scale int) (value int128, ok bool) {
	n, ok := splitNumeral(trimAsJava(s))
	if !ok {
		return value, false
	}
	return n.scaled(scale)
}

func floatBits(k schema.Kind) int {
	if k == schema.Float {
		return 32
	}
	return 64
}

// parseFloating takes what Java does, such as 1.5f and 0x1p3, and the names of the special values in any case.
func parseFloating(s string, k schema.Kind) (value float64, ok bool) {
	s = trimAsJava(s)
	if s == "+NaN" || s == "-NaN" {
		return math.NaN(), true
	}
	last := len(s) - 1
	hasSuffix := last > 0 && (s[last]|0x20 == 'd' || s[last]|0x20 == 'f') && (isDigit(s[last-1]) || s[last-1] == '.')
	if hasSuffix {
		s = s[:last]
	}
	value, err := strconv.ParseFloat(s, floatBits(k))
	isNumber := err == nil || errors.Is(err, strconv.ErrRange)
	return value, isNumber && !strings.Contains(s, "_")
}

// asciiDigit translates the digits of other scripts, which Java takes in a decimal. Each script has its ten in a row.
func asciiDigit(r rune) rune {
	for _, digits := range unicode.Digit.R16 {
		if r >= rune(digits.Lo) && r <= rune(digits.Hi) {
			return '0' + (r-rune(digits.Lo))%10
		}
	}
	return r
}
