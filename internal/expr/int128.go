package expr

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// int128 is a decimal's unscaled value, in two's complement.
type int128 struct {
	hi int64
	lo uint64
}

var powersOfTen = func() (powers [schema.MaxPrecision + 1]int128) {
	powers[0] = wide(1)
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].times(wide(10))
	}
	return powers
}()

func wide(x int64) int128 { return int128{x >> 63, uint64(x)} }

func int128FromBytes(b []byte) int128 {
	return int128{int64(binary.BigEndian.Uint64(b)), binary.BigEndian.Uint64(b[8:])}
}

func (x int128) putBytes(b []byte) {
	binary.BigEndian.PutUint64(b, uint64(x.hi))
	binary.BigEndian.PutUint64(b[8:], x.lo)
}

func (x int128) narrow() (value int64, fits bool) { return int64(x.lo), x.hi == int64(x.lo)>>63 }

func (x int128) isZero() bool { return x == int128{} }

func (x int128) isNegative() bool { return x.hi < 0 }

func (x int128) compare(y int128) int {
	if x.hi != y.hi {
		return int(2*bit(x.hi > y.hi) - 1)
	}
	return int(bit(x.lo > y.lo) - bit(x.lo < y.lo))
}

func (x int128) negated() int128 {
	lo, borrowed := bits.Sub64(0, x.lo, 0)
	return int128{-x.hi - int64(borrowed), lo}
}

func (x int128) negatedIf(condition bool) int128 {
	if condition {
		return x.negated()
	}
	return x
}

func (x int128) abs() int128 { return x.negatedIf(x.hi < 0) }

// hasDigits reports whether x has at most so many digits.
func (x int128) hasDigits(precision int) bool {
	size, limit := x.abs(), powersOfTen[precision]
	return uint64(size.hi) < uint64(limit.hi) || size.hi == limit.hi && size.lo < limit.lo
}

func (x int128) plus(y int128) (sum int128, fits bool) {
	lo, carry := bits.Add64(x.lo, y.lo, 0)
	hi := x.hi + y.hi + int64(carry)
	return int128{hi, lo}, (x.hi^hi)&(y.hi^hi) >= 0
}

func (x int128) times(y int128) (product int128, fits bool) {
	large, small := x.abs(), y.abs()
	if small.hi != 0 {
		large, small = small, large
	}
	hi, lo := bits.Mul64(large.lo, small.lo)
	excess, middle := bits.Mul64(uint64(large.hi), small.lo)
	hi, carry := bits.Add64(hi, middle, 0)
	fits = small.hi == 0 && excess == 0 && carry == 0 && int64(hi) >= 0
	return int128{int64(hi), lo}.negatedIf(x.hi^y.hi < 0), fits
}

// rounding is what becomes of a remainder.
type rounding uint8

const (
	halfUp rounding = iota
	halfEven
	towardZero
	floor
	ceiling
)

// goesAway reports whether an inexact quotient moves away from zero. half compares the remainder with half the divisor.
func (r rounding) goesAway(half int, isNegative, isOdd bool) bool {
	switch r {
	case halfUp:
		return half >= 0
	case halfEven:
		return half > 0 || half == 0 && isOdd
	case floor:
		return isNegative
	case ceiling:
		return !isNegative
	}
	return false
}

// over divides by a number that is not zero.
func (x int128) over(y int128, mode rounding) int128 {
	dividend, divisor := x.abs(), y.abs()
	if divisor.hi != 0 {
		quotient, _ := int128FromBig(divideBig(x.big(), y.big(), mode)) // It is no larger than x.
		return quotient
	}
	var quotient int128
	rest := uint64(dividend.hi)
	if rest >= divisor.lo {
		quotient.hi = int64(rest / divisor.lo)
		rest %= divisor.lo
	}
	quotient.lo, rest = bits.Div64(rest, dividend.lo, divisor.lo)
	isNegative := x.hi^y.hi < 0
	half := int(bit(rest > divisor.lo-rest) - bit(rest < divisor.lo-rest))
	if rest != 0 && mode.goesAway(half, isNegative, quotient.lo&1 == 1) {
		quotient, _ = quotient.plus(wide(1))
	}
	return quotient.negatedIf(isNegative)
}

// shifted multiplies by a power of ten, which may be negative.
func (x int128) shifted(digits int, mode rounding) (result int128, fits bool) {
	switch {
	case digits == 0 || x.isZero():
		return x, true
	case digits > schema.MaxPrecision:
		return x, false
	case digits > 0:
		return x.times(powersOfTen[digits])
	case digits >= -schema.MaxPrecision:
		return x.over(powersOfTen[-digits], mode), true
	}
	return wide(bit(mode.goesAway(-1, x.isNegative(), false))).negatedIf(x.isNegative()), true
}

func (x int128) appendDecimal(dst []byte, scale int) []byte {
	var unscaled [column.DecimalSize]byte
	x.putBytes(unscaled[:])
	return column.AppendDecimal(dst, unscaled[:], scale)
}

// The rest is for the rare results that pass through more than 128 bits.

func (x int128) big() *big.Int {
	value := big.NewInt(x.hi)
	value.Lsh(value, 64)
	return value.Add(value, new(big.Int).SetUint64(x.lo))
}

// bigShifted multiplies by a power of ten that is not negative.
func bigShifted(x *big.Int, digits int) *big.Int {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
	return power.Mul(power, x)
}

func int128FromBig(x *big.Int) (value int128, fits bool) {
	if x.BitLen() > 127 {
		return value, false
	}
	var size [column.DecimalSize]byte
	return int128FromBytes(x.FillBytes(size[:])).negatedIf(x.Sign() < 0), true
}

func divideBig(x, y *big.Int, mode rounding) *big.Int {
	quotient, rest := new(big.Int).QuoRem(x, y, new(big.Int))
	sign := x.Sign() * y.Sign()
	half := rest.Lsh(rest, 1).CmpAbs(y)
	if rest.Sign() != 0 && mode.goesAway(half, sign < 0, quotient.Bit(0) == 1) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}
