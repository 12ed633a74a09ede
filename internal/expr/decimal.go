package expr

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

// literalAsDecimal gives a whole number that is written beside a decimal only the digits that it has.
func (b *binder) literalAsDecimal(x, other *node) *node {
	countsDigits := x.isLiteral && x.kind().IsInteger() && x.kind() != schema.Byte
	if !countsDigits || other.kind() != schema.Decimal {
		return x
	}
	digits := strings.TrimPrefix(strconv.FormatInt(x.ints[0], 10), "-")
	return b.cast(x, decimalType(len(digits), 0))
}

// resultType returns the type of an operation on decimals. Past 38 digits it gives up the fraction's, down to six.
func resultType(symbol string, x, y schema.Type) schema.Type {
	const leastScale = 6
	xWhole, yWhole := x.Precision-x.Scale, y.Precision-y.Scale
	scale := max(x.Scale, y.Scale)
	var whole int
	switch symbol {
	case "+", "-":
		whole = max(xWhole, yWhole) + 1
	case "*":
		whole, scale = xWhole+yWhole+1, x.Scale+y.Scale
	case "/":
		whole, scale = xWhole+y.Scale, max(leastScale, x.Scale+y.Precision+1)
	default:
		whole = min(xWhole, yWhole)
	}
	if whole+scale <= schema.MaxPrecision {
		return decimalType(whole+scale, scale)
	}
	return decimalType(schema.MaxPrecision, max(schema.MaxPrecision-whole, min(scale, leastScale)))
}

func (b *binder) decimalArithmetic(symbol string, x, y *node) *node {
	t := resultType(symbol, x.typ, y.typ)
	op := decimalOperation{xScale: x.typ.Scale, yScale: y.typ.Scale, scale: t.Scale}
	args := []*node{y, x} // Spark evaluates a divisor first.
	var apply func(x, y int128) (int128, bool)
	switch symbol {
	case "+":
		args, apply = []*node{x, y}, op.add
	case "-":
		args, apply = []*node{x, y}, op.subtract
	case "*":
		args, apply = []*node{x, y}, op.multiply
	case "/":
		apply = op.divide
	case "%":
		apply = op.remainder
	case "pmod":
		apply = op.positiveRemainder
	case "DIV":
		t = decimalType(schema.MaxPrecision, 0)
		apply = op.wholeQuotient
	}
	divides := isDivision(symbol)
	return b.eachDecimal(t, args, func(i int) (int128, state) {
		if divides && y.decimals[i].isZero() {
			return int128{}, divisionByZero
		}
		result, fits := apply(x.decimals[i], y.decimals[i])
		return result, overflow.unless(fits && result.hasDigits(t.Precision))
	})
}

// decimalOperation has the scales of two operands and of their result. Its methods work in 128 bits while they can.
type decimalOperation struct{ xScale, yScale, scale int }

// rounded brings an exact result of some scale to that of the operation.
func (op decimalOperation) rounded(exact *big.Int, scale int) (int128, bool) {
	return int128FromBig(divideBig(exact, bigShifted(big.NewInt(1), scale-op.scale), halfUp))
}

func (op decimalOperation) commonScale() int { return max(op.xScale, op.yScale) }

func (op decimalOperation) align(x, y int128) (left, right int128, fits bool) {
	left, leftFits := x.shifted(op.commonScale()-op.xScale, halfUp)
	right, rightFits := y.shifted(op.commonScale()-op.yScale, halfUp)
	return left, right, leftFits && rightFits
}

func (op decimalOperation) alignBig(x, y int128) (left, right *big.Int) {
	return bigShifted(x.big(), op.commonScale()-op.xScale), bigShifted(y.big(), op.commonScale()-op.yScale)
}

func (op decimalOperation) add(x, y int128) (int128, bool) {
	left, right, aligned := op.align(x, y)
	if sum, fits := left.plus(right); aligned && fits {
		return sum.shifted(op.scale-op.commonScale(), halfUp)
	}
	bigLeft, bigRight := op.alignBig(x, y)
	return op.rounded(bigLeft.Add(bigLeft, bigRight), op.commonScale())
}

func (op decimalOperation) subtract(x, y int128) (int128, bool) { return op.add(x, y.negated()) }

func (op decimalOperation) multiply(x, y int128) (int128, bool) {
	scale := op.xScale + op.yScale
	if product, fits := x.times(y); fits {
		return product.shifted(op.scale-scale, halfUp)
	}
	return op.rounded(new(big.Int).Mul(x.big(), y.big()), scale)
}

func (op decimalOperation) divide(x, y int128) (int128, bool) {
	shift := op.scale + op.yScale - op.xScale
	if dividend, fits := x.shifted(shift, halfUp); fits && shift >= 0 {
		return dividend.over(y, halfUp), true
	}
	return int128FromBig(divideBig(bigShifted(x.big(), max(shift, 0)), bigShifted(y.big(), max(-shift, 0)), halfUp))
}

func (op decimalOperation) wholeQuotient(x, y int128) (int128, bool) {
	if left, right, fits := op.align(x, y); fits {
		return left.over(right, towardZero), true
	}
	left, right := op.alignBig(x, y)
	return int128FromBig(left.Quo(left, right))
}

func (op decimalOperation) remainder(x, y int128) (int128, bool) {
	if left, right, fits := op.align(x, y); fits {
		multiple, _ := left.over(right, towardZero).times(right) // It is no larger than left.
		return left.plus(multiple.negated())
	}
	left, right := op.alignBig(x, y)
	return int128FromBig(left.Rem(left, right))
}

func (op decimalOperation) positiveRemainder(x, y int128) (int128, bool) {
	rest, fits := op.remainder(x, y)
	if !rest.isNegative() || y.isNegative() {
		return rest, fits
	}
	op.xScale = op.scale
	return op.add(rest, y)
}
