package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file converts numbers by their precedents. -1.234,50 has the pattern of -9.876,10, whatever those marks mean in its column.

var wholePowersOfTen = func() (powers [maxDigits + 1]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// rememberNumber makes a precedent of the number which s has read, unless other digits could have changed the reading.
func (s *scalar) rememberNumber(n *node, text []byte) (isNew bool) {
	switch {
	case len(text) >= patternSize, !s.numeric, n.mostDigits(-s.number.exponent) == 0:
		return false
	case s.number.hasExponent && (n.typ.Kind != schema.Double || s.number.exponent == 0):
		return false
	case s.patterns != nil: // Other digits may be a date.
		return false
	case bytes.Count(text, []byte(".")) >= 3: // Other digits may be an address.
		return false
	case s.doubt != 0 && n.numerals&schema.Unround == 0: // Another last digit would show more.
		return false
	}
	var split splitText
	split.split(text)
	places := s.varyingPlaces(text, split.places)
	digits, _ := split.take(places)
	least, most := s.likeDigits(n, digits, bits.OnesCount32(places), split.zeroInFront != 0)
	if digits != s.number.mantissa || s.number.digits > maxDigits || digits < least || digits > most {
		return false
	}
	if n.memo.numbers == nil {
		n.memo.numbers = &numberMemo{}
	}
	m := n.memo.numbers
	if len(m.precedents) == mostNumberPrecedents || m.find(&split).precedent != 0 {
		return false
	}
	p := numberPrecedent{places: places, least: least, span: most - least, scale: uint8(-s.number.exponent), sample: s.sample}
	if bits.OnesCount32(places) == len(text) {
		p.bareLength = uint8(len(text))
	}
	if s.number.negative {
		p.sign = -1
	}
	m.add(&split, p)
	return true
}

// varyingPlaces returns those of a text's digits that a precedent leaves open: the last that fit in a number, before any exponent.
func (s *scalar) varyingPlaces(text []byte, places uint32) uint32 {
	if e := bytes.LastIndexAny(text, "eE"); e >= 0 && s.number.hasExponent {
		places &= 1<<e - 1
	}
	for bits.OnesCount32(places) > maxDigits {
		places &= places - 1
	}
	return places
}

// likeDigits returns the range of so many digits that would show no more than those which s has read, and fit n as they do.
// It may be empty.
func (s *scalar) likeDigits(n *node, digits uint64, count int, hasZeroInFront bool) (least, most uint64) {
	scale := -s.number.exponent
	switch {
	case count == 0:
		return 1, 0
	case hasZeroInFront && (count-scale > 1 || s.number.hasExponent): // More zeros in front would make a shorter number.
		return 1, 0
	case digits == 0: // It does not show whether its marks make it negative.
		return 0, 0
	case hasZeroInFront && count > scale:
		most = wholePowersOfTen[count-1] - 1
	case hasZeroInFront:
		most = wholePowersOfTen[count] - 1
	default:
		least, most = wholePowersOfTen[count-1], wholePowersOfTen[count]-1
	}
	if s.number.negative {
		least = max(least, 1)
	}
	// Whole numbers that no double holds are evidence of their own.
	const lastExact = 1 << 53
	if scale == 0 && digits > lastExact {
		least = max(least, lastExact+1)
	} else if scale == 0 {
		most = min(most, lastExact)
	}
	return least, min(most, n.mostDigits(scale))
}

// mostDigits returns the largest digits that appendMatches can take for n at a scale, or 0 if it takes none.
func (n *node) mostDigits(scale int) uint64 {
	switch kind := n.typ.Kind; {
	case scale < 0 || scale >= len(powersOfTen):
		return 0
	case kind.IsInteger() && scale == 0:
		return math.MaxInt64 >> n.spareBits
	case kind == schema.Double && scale == 0:
		return shortLimit - 1
	case kind == schema.Double:
		return math.MaxInt64
	case kind != schema.Decimal || scale > n.typ.Scale || n.typ.Scale-scale >= maxDigits:
		return 0
	case n.open: // It is evidence whether a longer number is a double too.
		return min(shortLimit-1, math.MaxInt64/wholePowersOfTen[n.typ.Scale-scale])
	}
	return math.MaxInt64 / wholePowersOfTen[n.typ.Scale-scale]
}

// recallNumber is recall for a column of numbers.
func (b *Builder) recallNumber(n *node, text []byte) bool {
	m := n.memo.numbers
	found, isBare := m.findBare(text)
	if found.precedent != 0 && n.typ.Kind.IsInteger() {
		n.ints = append(n.ints, int64(found.digits))
		return true
	}
	matches := []match{found}
	if !isBare {
		if cap(text) < patternSize {
			text = append(b.scalar.spare[:0], text...)
		}
		m.matchAll(text[:cap(text)], []Span{SpanOf(0, len(text))}, 1, matches)
	}
	return b.appendMatches(n, matches) == 1
}

// appendMatches appends numbers to n's column, and returns how many. It stops at one that has no precedent, or
// whose digits decide whether it fits.
func (b *Builder) appendMatches(n *node, matches []match) (count int) {
	switch n.typ.Kind {
	case schema.Double:
		count = n.appendDoubles(matches, n.inferred || b.Exact)
	case schema.Decimal:
		count = n.appendDecimals(matches)
	default:
		count = n.appendWhole(matches)
	}
	if n.memo.numbers.hasFractions {
		b.sampleMatches(n, matches[:count])
	}
	return count
}

// signed returns a numeral's digits with its sign.
func (p *numberPrecedent) signed(digits uint64) int64 { return int64(digits) ^ p.sign - p.sign }

func (n *node) appendWhole(matches []match) int {
	precedents := n.memo.numbers.precedents
	values := slices.Grow(n.ints, len(matches))
	for _, m := range matches {
		if m.precedent == 0 {
			break
		}
		values = append(values, precedents[m.precedent-1].signed(m.digits))
	}
	count := len(values) - len(n.ints)
	n.ints = values
	return count
}

// appendDoubles can be told to take only numerals that their doubles print as.
func (n *node) appendDoubles(matches []match, mustPrintAlike bool) int {
	precedents := n.memo.numbers.precedents
	values := slices.Grow(n.ints, len(matches))
	for _, m := range matches {
		if m.precedent == 0 {
			break
		}
		p := &precedents[m.precedent-1]
		f := float64(int64(m.digits)) / powersOfTen[p.scale]
		if m.digits >= shortLimit {
			nearest, printsAlike, sure := nearestDouble(m.digits, int(p.scale))
			if !sure || !printsAlike && mustPrintAlike {
				break
			}
			f = nearest
		}
		values = append(values, int64(math.Float64bits(f))|p.sign<<63)
	}
	count := len(values) - len(n.ints)
	n.ints = values
	return count
}

func (n *node) appendDecimals(matches []match) int {
	for i, m := range matches {
		if m.precedent == 0 {
			return i
		}
		p := &n.memo.numbers.precedents[m.precedent-1]
		n.appendUnscaled(p.signed(m.digits) * int64(wholePowersOfTen[n.typ.Scale-int(p.scale)]))
	}
	return len(matches)
}

// sampleMatches offers numbers to n's sample of fractions.
func (b *Builder) sampleMatches(n *node, matches []match) {
	precedents := n.memo.numbers.precedents
	for _, m := range matches {
		form := precedents[m.precedent-1].sample
		if form.decimals > 0 && m.digits < shortLimit {
			b.sample(n, m.digits, form)
		}
	}
}

func (n *node) appendUnscaled(decimal int64) {
	n.bytes = binary.BigEndian.AppendUint64(n.bytes, uint64(decimal>>63))
	n.bytes = binary.BigEndian.AppendUint64(n.bytes, uint64(decimal))
	n.endBytes()
}
