package expr

import (
	"math"
	"math/bits"

	"github.com/alluvia-dev/alluvia/schema"
)

func isDivision(symbol string) bool { return symbol != "+" && symbol != "-" && symbol != "*" }

// arithmetic binds + - * / % DIV and pmod.
func (b *binder) arithmetic(symbol string, x, y *node) *node {
	if x.kind().IsTime() || y.kind().IsTime() {
		return b.dateArithmetic(symbol, x, y)
	}
	x, y = b.operands(symbol, x, y)
	switch {
	case symbol == "DIV" && isFloating(x.kind()):
		fail(b.at, "DIV takes whole numbers and decimals, and not %s", x.typ)
	case symbol == "DIV" && x.kind() == schema.Decimal:
		return b.castToInteger(b.decimalArithmetic(symbol, x, y), longType, wrapsAround)
	case symbol == "DIV":
		return b.integerDivision(symbol, b.cast(x, longType), b.cast(y, longType))
	case x.kind() == schema.Decimal:
		return b.decimalArithmetic(symbol, x, y)
	case symbol == "/":
		return b.floatDivision(symbol, b.cast(x, doubleType), b.cast(y, doubleType))
	case isFloating(x.kind()) && isDivision(symbol):
		return b.floatDivision(symbol, x, y)
	case isFloating(x.kind()):
		return b.strict(x.typ, []*node{x, y}, func(out *vec, _ int) { floatArithmetic(symbol[0], out, x, y) })
	case isDivision(symbol):
		return b.integerDivision(symbol, x, y)
	}
	return b.strict(x.typ, []*node{x, y}, func(out *vec, _ int) { integerArithmetic(symbol[0], out, x, y) })
}

// operands casts two operands to one numeric kind. Decimals each keep their own digits.
func (b *binder) operands(symbol string, x, y *node) (left, right *node) {
	common, ok := widerType(x.typ, y.typ)
	switch {
	case common.Kind == schema.None && symbol == "DIV":
		common = longType
	case common.Kind == schema.None, x.kind() == schema.None && symbol == "/" && isNumeric(common.Kind):
		common = doubleType
	case !ok || !isNumeric(common.Kind):
		fail(b.at, "%s takes numbers, and not %s and %s; CAST them", symbol, x.typ, y.typ)
	}
	if common.Kind != schema.Decimal || x.kind() == schema.None || y.kind() == schema.None {
		return b.cast(x, common), b.cast(y, common)
	}
	left, right = b.literalAsDecimal(x, y), b.literalAsDecimal(y, x)
	return b.cast(left, asDecimal(left.typ)), b.cast(right, asDecimal(right.typ))
}

func integerArithmetic(symbol byte, out *vec, x, y *node) {
	spare := (64 - integerBits[x.kind()]) & 63
	for i := range out.ints {
		left, right := x.ints[i], y.ints[i]
		var result int64
		var fits bool
		switch symbol {
		case '+':
			result = left + right
			fits = (left^result)&(right^result) >= 0
		case '-':
			result = left - right
			fits = (left^right)&(left^result) >= 0
		default:
			result, fits = multiply(left, right)
		}
		out.ints[i] = result
		fits = fits && result<<spare>>spare == result
		if !fits && out.states[i] == present {
			out.states[i] = overflow
		}
	}
}

func multiply(x, y int64) (product int64, fits bool) {
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	signedHi := int64(hi) - x>>63&y - y>>63&x
	return int64(lo), signedHi == int64(lo)>>63
}

func (b *binder) integerDivision(symbol string, x, y *node) *node {
	wantsQuotient, wantsPositive := symbol == "DIV", symbol == "pmod"
	spare := 64 - integerBits[max(x.kind(), schema.Int)]
	return b.eachInt(x.typ, []*node{y, x}, func(i int) (int64, state) {
		dividend, divisor := x.ints[i], y.ints[i]
		switch {
		case divisor == 0:
			return 0, divisionByZero
		case wantsQuotient:
			return dividend / divisor, overflow.unless(dividend != math.MinInt64 || divisor != -1)
		}
		rest := dividend % divisor
		if wantsPositive && rest < 0 {
			rest = (rest + divisor) << spare >> spare % divisor // The sum wraps around in Spark.
		}
		return rest, present
	})
}

func floatArithmetic(symbol byte, out *vec, x, y *node) {
	for i := range out.floats {
		switch symbol {
		case '+':
			out.floats[i] = x.floats[i] + y.floats[i]
		case '-':
			out.floats[i] = x.floats[i] - y.floats[i]
		default:
			out.floats[i] = x.floats[i] * y.floats[i]
		}
	}
	if x.kind() == schema.Float {
		for i, value := range out.floats {
			out.floats[i] = float64(float32(value))
		}
	}
}

// nearestOfKind rounds a double to a FLOAT, if that is the kind.
func nearestOfKind(value float64, k schema.Kind) float64 {
	if k == schema.Float {
		return float64(float32(value))
	}
	return value
}

func (b *binder) floatDivision(symbol string, x, y *node) *node {
	wantsQuotient, wantsPositive := symbol == "/", symbol == "pmod"
	return b.eachFloat(x.typ, []*node{y, x}, func(i int) (float64, state) {
		dividend, divisor := x.floats[i], y.floats[i]
		switch {
		case divisor == 0:
			return 0, divisionByZero
		case wantsQuotient:
			return dividend / divisor, present
		}
		rest := math.Mod(dividend, divisor)
		if wantsPositive && rest < 0 {
			rest = math.Mod(nearestOfKind(rest+divisor, x.kind()), divisor)
		}
		return rest, present
	})
}

func (b *binder) negate(x *node) *node {
	args := []*node{x}
	switch x.layout {
	case floatLayout:
		return b.eachFloat(x.typ, args, func(i int) (float64, state) { return -x.floats[i], present })
	case decimalLayout:
		return b.eachDecimal(x.typ, args, func(i int) (int128, state) { return x.decimals[i].negated(), present })
	}
	return b.arithmetic("-", b.integer(x.typ, 0), x)
}

func (b *binder) bitwise(symbol string, x, y *node) *node {
	if x.kind() == schema.None && y.kind() == schema.None {
		return b.null(intType)
	}
	x, y = b.operands(symbol, x, y)
	if !x.kind().IsInteger() {
		fail(b.at, "operators on bits take whole numbers, and not %s", x.typ)
	}
	return b.eachInt(x.typ, []*node{x, y}, func(i int) (int64, state) {
		switch symbol[0] {
		case '&':
			return x.ints[i] & y.ints[i], present
		case '|':
			return x.ints[i] | y.ints[i], present
		}
		return x.ints[i] ^ y.ints[i], present
	})
}
