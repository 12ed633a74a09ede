package expr

import (
	"math"
	"math/big"
	"strconv"

	"github.com/alluvia-dev/alluvia/schema"
)

func numberFunctions() []function {
	return []function{
		{"abs", "number", "The number without its sign.", "abs(-1.5)", "1.5", bindAbs},
		{"sign signum", "number DOUBLE", "-1.0, 0.0 or 1.0.", "sign(-7)", "-1.0", bindSign},
		{"sqrt", "number DOUBLE", "The square root.", "sqrt(16)", "4.0", bindSqrt},
		{"round", "number, [digits INT]", "Rounds to a constant number of digits, with halves away from zero.", "round(2.345, 2)", "2.35", bindRound},
		{"bround", "number, [digits INT]", "Rounds with halves to the even digit.", "bround(2.345, 2)", "2.34", bindRound},
		{"floor", "number", "The whole number at or below.", "floor(-1.5)", "-2", bindFloorOrCeiling},
		{"ceil ceiling", "number", "The whole number at or above.", "ceil(1.2)", "2", bindFloorOrCeiling},
		{"mod", "a, b", "The same as `a % b`.", "mod(-7, 3)", "-1", bindOperator("%")},
		{"pmod", "a, b", "The remainder that is not negative.", "pmod(-7, 3)", "2", bindOperator("pmod")},
		{"try_add", "a, b", "`a + b`, or NULL on overflow.", "try_add(2147483647, 1)", "NULL", bindOperator("+")},
		{"try_subtract", "a, b", "`a - b`, or NULL on overflow.", "try_subtract(3, 1)", "2", bindOperator("-")},
		{"try_multiply", "a, b", "`a * b`, or NULL on overflow.", "try_multiply(3, 2)", "6", bindOperator("*")},
		{"try_divide", "a, b", "`a / b`, or NULL on overflow or division by zero.", "try_divide(1, 0)", "NULL", bindOperator("/")},
		{"try_mod", "a, b", "`a % b`, or NULL on division by zero.", "try_mod(1, 0)", "NULL", bindOperator("%")},
	}
}

func bindOperator(symbol string) func(*call) *node {
	return func(c *call) *node {
		x, y := c.args[0], c.args[1]
		result := c.arithmetic(symbol, x, y)
		switch {
		case !c.isTry():
			return result
		case !isNumeric(x.kind()) || !isNumeric(y.kind()):
			return c.try(result)
		case isDivision(symbol): // Spark does not look at the dividend then.
			isZero := c.compare("=", y, c.cast(c.integer(intType, 0), y.typ))
			return c.ifElse(isZero, c.null(result.typ), c.try(result, x, y))
		}
		return c.try(result, x, y)
	}
}

func bindAbs(c *call) *node {
	x := c.numeric(c.args[0])
	if x.layout == floatLayout {
		return c.eachFloat(x.typ, []*node{x}, func(i int) (float64, state) { return math.Abs(x.floats[i]), present })
	}
	isNegative := c.compare("<", x, c.cast(c.integer(intType, 0), x.typ))
	return c.ifElse(isNegative, c.negate(x), x)
}

func bindSign(c *call) *node {
	x := c.args[0]
	return c.eachFloat(doubleType, c.args, func(i int) (float64, state) {
		if x.floats[i] == 0 || math.IsNaN(x.floats[i]) {
			return x.floats[i], present
		}
		return math.Copysign(1, x.floats[i]), present
	})
}

func bindSqrt(c *call) *node {
	x := c.args[0]
	return c.eachFloat(doubleType, c.args, func(i int) (float64, state) { return math.Sqrt(x.floats[i]), present })
}

func bindRound(c *call) *node {
	x := c.numeric(c.args[0])
	mode := halfUp
	if c.name == "bround" {
		mode = halfEven
	}
	digits := 0
	if len(c.args) > 1 {
		given, hasValue := c.constant(1)
		digits = int(given.ints[0])
		if !hasValue || digits < -schema.MaxPrecision || digits > schema.MaxPrecision {
			refuse(given.at, "rounding to these digits", "give a number from -38 to 38")
		}
	}
	switch x.layout {
	case decimalLayout:
		return c.roundDecimal(x, digits, mode)
	case floatLayout:
		return c.eachFloat(x.typ, []*node{x}, func(i int) (float64, state) {
			return roundFloating(x.floats[i], x.kind(), digits, mode), present
		})
	}
	return c.cast(c.roundDecimal(c.cast(x, asDecimal(x.typ)), digits, mode), x.typ)
}

func (b *binder) roundDecimal(x *node, digits int, mode rounding) *node {
	digits = min(digits, x.typ.Scale)
	scale := max(digits, 0)
	whole := max(x.typ.Precision-x.typ.Scale, -digits) + 1
	t := decimalType(min(whole+scale, schema.MaxPrecision), scale)
	return b.eachDecimal(t, []*node{x}, func(i int) (int128, state) {
		rounded, _ := x.decimals[i].shifted(digits-x.typ.Scale, mode) // It only drops digits.
		rounded, fits := rounded.shifted(scale-digits, mode)
		return rounded, overflow.unless(fits && rounded.hasDigits(t.Precision))
	})
}

// roundFloating rounds the number that a double prints as.
func roundFloating(value float64, k schema.Kind, digits int, mode rounding) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return value
	}
	if scaled, isSure := roundScaled(value, digits); isSure && digits >= 0 {
		return wide(scaled).floating(digits, k)
	}
	printed, _ := splitNumeral(strconv.FormatFloat(value, 'e', -1, 64))
	dropped := max(len(printed.fraction)-printed.exponent-digits, 0)
	mantissa := wide(digitsValue(printed.whole + printed.fraction)).negatedIf(printed.isNegative)
	kept := divideBig(mantissa.big(), bigShifted(big.NewInt(1), dropped), mode)
	rounded, _ := parseFloating(kept.String()+"e"+strconv.Itoa(printed.exponent-len(printed.fraction)+dropped), k)
	return rounded
}

func bindFloorOrCeiling(c *call) *node {
	x := c.numeric(c.args[0])
	mode, toWhole := ceiling, math.Ceil
	if c.name == "floor" {
		mode, toWhole = floor, math.Floor
	}
	switch {
	case x.layout == intLayout:
		return c.relabel(x, longType)
	case x.layout == floatLayout:
		return c.eachInt(longType, []*node{x}, func(i int) (int64, state) { return saturate(toWhole(x.floats[i])), present })
	case x.typ.Scale == 0:
		return c.relabel(x, x.typ)
	}
	return c.roundDecimal(x, 0, mode)
}
