package column

import (
	"math/bits"

	"github.com/alluvia-dev/alluvia/internal/swar"
)

// This file finds the precedents of numerals. match_amd64.s does the same in a few instructions for each.

// patternSize is more than the length of any text that has a pattern.
const patternSize = 32

// numberPattern is a text with exclusive or '0' in each byte, zeros for its digits, and all ones after its end.
type numberPattern [patternSize]byte

// numberPrecedent is what became of a numeral. The assembly knows its layout.
type numberPrecedent struct {
	pattern numberPattern
	// fixed has all ones for the digits that belong to the pattern: an exponent's, and the zeros before a long number.
	fixed [patternSize]byte
	// These say where each digit is, for the last of 32 places: in the same half of the text, or in the other.
	sameHalf, otherHalf [patternSize]byte
	// It holds for the numerals whose digits, as a number, are from least to least+span.
	least, span uint64

	// The number is those digits times 10^-scale. sign is -1 if it is negative, and else 0.
	sign   int64
	scale  uint8
	sample fractionForm
	// places has a bit for each of the other digits.
	places uint32
	// bareLength is that of a text which has only digits, and else 0.
	bareLength uint8
}

// numberMemo has a column's.
type numberMemo struct {
	// slots holds their numbers plus one, by open addressing.
	slots      [256]uint8
	precedents []numberPrecedent
	// hasFractions says that the numerals of some precedent are to be sampled.
	hasFractions bool
}

// mostNumberPrecedents keeps the slots sparse, since a second try is a mispredicted branch.
const mostNumberPrecedents = 128

// match is a numeral's digits as a number, and the number of its precedent plus one, or 0.
type match struct{ digits, precedent uint64 }

// splitText is a text taken apart.
type splitText struct {
	// bytes is like a pattern, but has the digits' values.
	bytes [patternSize]byte
	// places has a bit for each digit. zeroInFront has the first of them if that digit is 0.
	places, zeroInFront uint32
}

// split takes a text that is shorter than a pattern.
func (s *splitText) split(text []byte) {
	*s = splitText{}
	for i := range s.bytes {
		s.bytes[i] = 0xff
	}
	for i, c := range text {
		s.bytes[i] = c ^ '0'
		if c-'0' > 9 {
			continue
		}
		if s.places == 0 && c == '0' {
			s.zeroInFront = 1 << i
		}
		s.places |= 1 << i
	}
}

// take returns the digits at some places as a number, and the pattern that is left.
func (s *splitText) take(places uint32) (digits uint64, pattern numberPattern) {
	pattern = s.bytes
	for ; places != 0; places &= places - 1 {
		i := bits.TrailingZeros32(places)
		digits = 10*digits + uint64(pattern[i])
		pattern[i] = 0
	}
	return digits, pattern
}

// slotOf returns where the search for a text's precedent starts.
func slotOf(places, zeroInFront uint32) uint8 {
	return uint8((places + zeroInFront<<24) * 0x2c1b3c6d >> 24)
}

// find returns the match of a text.
func (m *numberMemo) find(s *splitText) match {
	for at := slotOf(s.places, s.zeroInFront); m.slots[at] != 0; at++ {
		p := &m.precedents[m.slots[at]-1]
		digits, pattern := s.take(p.places & s.places)
		if p.pattern == pattern && digits-p.least <= p.span {
			return match{digits, uint64(m.slots[at])}
		}
	}
	return match{}
}

// findBare is find for a text of up to eight digits and nothing else. One at a time, that is quicker than matchAll.
func (m *numberMemo) findBare(text []byte) (found match, isBare bool) {
	if len(text) == 0 || len(text) > 8 {
		return found, false
	}
	word := (wordOf(text) ^ zeros) << (64 - 8*len(text))
	if swar.OverNine(word) != 0 {
		return found, false
	}
	var zeroInFront uint32
	if text[0] == '0' {
		zeroInFront = 1
	}
	digits := numberOf(word)
	for at := slotOf(1<<len(text)-1, zeroInFront); m.slots[at] != 0; at++ {
		p := &m.precedents[m.slots[at]-1]
		if int(p.bareLength) == len(text) && digits-p.least <= p.span {
			return match{digits, uint64(m.slots[at])}, true
		}
	}
	return found, true
}

// add takes the precedent of a text, and fills in what follows from its places.
func (m *numberMemo) add(s *splitText, p numberPrecedent) {
	const half, nowhere = patternSize / 2, 0x80
	_, p.pattern = s.take(p.places)
	for fixed := s.places &^ p.places; fixed != 0; fixed &= fixed - 1 {
		p.fixed[bits.TrailingZeros32(fixed)] = 0xff
	}
	from := patternSize - 1
	for to := patternSize - 1; to >= 0; to-- {
		for from >= 0 && p.places>>from&1 == 0 {
			from--
		}
		p.sameHalf[to], p.otherHalf[to] = nowhere, nowhere
		switch {
		case from < 0:
		case from/half == to/half:
			p.sameHalf[to] = byte(from % half)
		default:
			p.otherHalf[to] = byte(from % half)
		}
		from--
	}
	m.precedents = append(m.precedents, p)
	m.hasFractions = m.hasFractions || p.sample.decimals > 0
	at := slotOf(s.places, s.zeroInFront)
	for m.slots[at] != 0 {
		at++
	}
	m.slots[at] = uint8(len(m.precedents))
}

// matchBytes is matchAll without vector instructions.
func (m *numberMemo) matchBytes(text []byte, cells []Span, stride int, matches []match) {
	var s splitText
	for i := range matches {
		cell := cells[i*stride]
		matches[i] = match{}
		if cell.To-cell.From < patternSize && int(cell.From)+patternSize <= len(text) {
			s.split(text[cell.From:cell.To])
			matches[i] = m.find(&s)
		}
	}
}
