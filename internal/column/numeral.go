package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/alluvia-dev/alluvia/internal/swar"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file converts numbers by their precedents. -1.234,50 has the pattern of -9.876,10, whatever those marks mean in its column.

// maxNumeral is the length of the longest text that has a pattern.
const maxNumeral = 24

// The traits of a numeral, beside its length and its kind. Each may change how it is read or what it shows.
const (
	zeroInFront = 1 << (8 + iota)
	isZero
	pastDouble // It is over 2^53.
)

var wholePowersOfTen = func() (powers [32]uint64) {
	powers[0] = 1
	for i := 1; i <= maxDigits; i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// splitWord takes eight bytes, less '0' in each. It returns those that are no digits where they stand,
// and the number and the count of the others.
func splitWord(word uint64) (marks, digits uint64, count int) {
	others := (word&^swar.HighBits + swar.LowBits*(0x80-10) | word) & swar.HighBits >> 7
	marks = word & (others * 0xff)
	count = 8 - bits.OnesCount64(others)
	for ; others != 0; others &= others - 1 {
		mark := others & -others
		word = word&(mark-1)<<8 | word&-(mark<<8)
	}
	// Neighbours are joined into pairs, those into fours, and those into one number.
	word = word * (1 + 10<<8) >> 8 & 0x00ff00ff00ff00ff
	word = word * (1 + 100<<16) >> 16 & 0x0000ffff0000ffff
	return marks, word * (1 + 10_000<<32) >> 32, count
}

// splitNumeral sets p to the pattern of a text, and returns its digits as a number, and their count.
// That is 0 if it has none or too many.
func splitNumeral(p *valuePattern, kind Kind, text []byte) (digits uint64, count int) {
	const zeros = swar.LowBits * '0'
	if len(text) == 0 || len(text) > maxNumeral {
		return 0, 0
	}
	// The first word is filled up with zeros in front, so that the others are whole.
	padding := -len(text) & 7
	p.first, digits, count = splitWord((wordOf(text) ^ zeros) << (8 * padding))
	count -= padding
	for rest := text[8-padding:]; len(rest) >= 8; rest = rest[8:] {
		marks, more, moreCount := splitWord(binary.LittleEndian.Uint64(rest) ^ zeros)
		p.second, p.third = marks, p.second
		digits = digits*wholePowersOfTen[moreCount&31] + more
		count += moreCount
	}
	if count > maxDigits {
		return 0, 0
	}
	p.traits = uint32(len(text)) | uint32(kind)<<5
	p.traits |= traitIf(digits < wholePowersOfTen[(count-1)&31], zeroInFront) | traitIf(digits == 0, isZero) | traitIf(digits > 1<<53, pastDouble)
	return digits, count
}

func traitIf(has bool, trait uint32) uint32 {
	if has {
		return trait
	}
	return 0
}

// numberPrecedent returns that of the number which s has read, unless other digits could have changed the reading.
func (s *scalar) numberPrecedent(n *node, kind Kind, text []byte) (p precedent, ok bool) {
	digits, count := splitNumeral(&p.valuePattern, kind, text)
	scale := -s.number.exponent
	switch {
	case count == 0, !s.numeric, s.number.hasExponent, s.number.mantissa != digits:
	case s.patterns != nil: // Other digits may be a date.
	case p.traits&zeroInFront != 0 && count-scale > 1: // More zeros in front would make it a shorter number.
	case bytes.Count(text, []byte(".")) >= 3: // Other digits may be an address.
	case s.doubt != 0 && n.numerals&schema.Unround == 0: // Another last digit would show more.
	default:
		p.scale = uint8(scale)
		p.negative = s.number.negative
		p.sample = s.sample
		return p, true
	}
	return p, false
}

// recallNumber is recall for a column of numbers. It leaves to convert those whose digits decide whether they fit.
func (b *Builder) recallNumber(n *node, kind Kind, text []byte) bool {
	var pattern valuePattern
	digits, count := splitNumeral(&pattern, kind, text)
	p := n.memo.find(&pattern)
	if p == nil || digits > math.MaxInt64 {
		return false
	}
	value := int64(digits)
	if p.negative {
		value = -value
	}
	switch n.typ.Kind {
	case schema.Long, schema.Int, schema.Short, schema.Byte:
		if p.scale > 0 || value<<n.spareBits>>n.spareBits != value {
			return false
		}
		n.ints = append(n.ints, value)
	case schema.Double:
		if !n.appendDouble(digits, p, !n.inferred && !b.Exact) {
			return false
		}
	case schema.Decimal:
		if !n.appendScaled(value, count, p) {
			return false
		}
	default:
		return false
	}
	b.sample(n, digits, p.sample)
	return true
}

func (n *node) appendDouble(digits uint64, p *precedent, mayRound bool) bool {
	f := float64(int64(digits)) / powersOfTen[p.scale]
	if digits >= shortLimit {
		nearest, printsAlike, sure := nearestDouble(digits, int(p.scale))
		if !sure || p.scale == 0 || !printsAlike && !mayRound {
			return false
		}
		f = nearest
	}
	sign := uint64(traitIf(p.negative, 1)) << 63
	n.ints = append(n.ints, int64(math.Float64bits(f)|sign))
	return true
}

// appendScaled takes a number that has so many digits for a decimal column.
func (n *node) appendScaled(value int64, count int, p *precedent) bool {
	zeros := n.typ.Scale - int(p.scale)
	// While the type is open, it is evidence whether a long number is a double too.
	mayShowMore := n.open && (value >= shortLimit || value <= -shortLimit)
	if zeros < 0 || count+zeros >= maxDigits || mayShowMore {
		return false
	}
	value *= int64(wholePowersOfTen[zeros])
	n.bytes = binary.BigEndian.AppendUint64(n.bytes, uint64(value>>63))
	n.bytes = binary.BigEndian.AppendUint64(n.bytes, uint64(value))
	return n.endBytes()
}
