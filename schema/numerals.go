package schema

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// This file tells numbers from text that only looks like them: lists, versions, and thousands with points.

// Numerals is a set of facts about the numbers that untyped text has at one position.
// Its low bits say how many decimals they have.
type Numerals uint32

// mostDecimals stands for any larger count too.
const mostDecimals = 20

// The facts beside the counts of decimals.
const (
	// LongWhole is a whole number of four or more digits whose thousands are not set apart.
	LongWhole Numerals = 1 << (mostDecimals + 1 + iota)
	// Unround is a number such as 1.234, which may have a thousands point and does not end in 0.
	Unround
	// CommaSeparated says that a decimal comma stood where commas also separate things.
	CommaSeparated
	// OtherwiseSeparated says that a point in doubt stood where fields have no commas between them.
	OtherwiseSeparated
	// InFolderName says that it stood in a path, about which a file's other fields say nothing.
	InFolderName

	anyDecimals = LongWhole - 1
)

// WithDecimals returns the fact that a number has so many decimals.
func WithDecimals(count int) Numerals { return 1 << min(count, mostDecimals) }

// MayBeLists reports whether values such as 8,10 are as likely lists as fractions.
// A program that writes decimal commas among commas sets thousands apart, or keeps to one count of decimals.
func (n Numerals) MayBeLists(shown Notation) bool {
	isUniform := bits.OnesCount32(uint32(n&anyDecimals)) == 1 && shown&Marks != Marks
	return n&CommaSeparated != 0 && shown&Grouped == 0 && !isUniform
}

// MayBeThousands reports whether values such as 1.200 are as likely thousands as fractions, if none shows a decimal mark.
// A program that writes three decimals writes them for whole numbers too, and its last digit is not always 0.
func (n Numerals) MayBeThousands() bool {
	hasWhole := n&WithDecimals(0) != 0
	return n&OtherwiseSeparated != 0 && n&LongWhole == 0 && (hasWhole || n&Unround == 0)
}

// Fraction is a number that is not whole, as it was written. Those with fewer decimals sort
// first, and the spellings of one value follow each other.
type Fraction uint32

// The parts of a Fraction, from its lowest bit: the zeros at its end, its sign, its mark, its other digits, and its decimals.
const (
	zeroBits      = 3
	negativeBit   = 1 << zeroBits
	commaBit      = negativeBit << 1
	digitsShift   = zeroBits + 2
	digitBits     = 24
	decimalsShift = digitsShift + digitBits
	// maxSampled is the most decimals, and the most zeros after them, that a Fraction holds.
	maxSampled = 7
)

// NewFraction takes all of a number's digits, and how many of them follow its mark. It returns 0
// for a whole number, since 2.0 is just 2, and for one that is too long to be a code.
func NewFraction(digits uint64, decimals int, negative, comma bool) Fraction {
	zeros := 0
	for decimals > 0 && digits%10 == 0 {
		digits /= 10
		decimals--
		zeros++
	}
	if decimals <= 0 || decimals > maxSampled || digits >= 1<<digitBits {
		return 0
	}
	f := Fraction(decimals-1)<<decimalsShift | Fraction(digits)<<digitsShift | Fraction(min(zeros, maxSampled))
	if negative {
		f |= negativeBit
	}
	if comma {
		f |= commaBit
	}
	return f
}

// String returns f as it was written, but for any thousands separators.
func (f Fraction) String() string {
	decimals := int(f>>decimalsShift) + 1
	digits := fmt.Sprintf("%0*d", decimals+1, uint32(f>>digitsShift&(1<<digitBits-1)))
	sign, mark := "", "."
	if f&negativeBit != 0 {
		sign = "-"
	}
	if f&commaBit != 0 {
		mark = ","
	}
	whole := len(digits) - decimals
	return sign + digits[:whole] + mark + digits[whole:] + strings.Repeat("0", int(f&maxSampled))
}

// Fractions is a sample of a position's fractions: the first few in their order. Unlike the first
// few in a file, those are the same however the records are shared out. Versions and codes are among them.
type Fractions []Fraction

const sampleSize = 64

// Lacks reports whether f belongs in the sample and is not there.
func (s Fractions) Lacks(f Fraction) bool {
	_, found := slices.BinarySearch(s, f)
	return !found && !s.Excludes(f)
}

// Excludes reports whether f does not belong in the sample.
func (s Fractions) Excludes(f Fraction) bool {
	return f == 0 || len(s) == sampleSize && f > s[sampleSize-1]
}

// With returns the sample of both. It changes neither.
func (s Fractions) With(more ...Fraction) Fractions { return leastOf(sampleSize, s, more) }

// Twins returns two spellings of one value, such as 1.1 and 1.10, or nil. As numbers they could not be told apart.
func (s Fractions) Twins() Fractions {
	for i := 1; i < len(s); i++ {
		if s[i-1]>>zeroBits == s[i]>>zeroBits {
			return s[i-1 : i+1]
		}
	}
	return nil
}

// leastOf returns the least members of two sets, sorted. That is a bounded union which any grouping gives alike.
func leastOf[S ~[]E, E cmp.Ordered](count int, sorted, more S) S {
	if len(more) == 0 {
		return sorted
	}
	all := slices.Concat(sorted, more)
	slices.Sort(all)
	all = slices.Compact(all)
	return all[:min(count, len(all))]
}

// Words is a sample of the texts at one position that are of some sort.
type Words []string

const mostWords = 8

// Lacks reports whether a word belongs in the sample and is not there.
func (w Words) Lacks(word string) bool {
	i, found := slices.BinarySearch(w, word)
	return !found && i < mostWords
}

// With returns the sample of both. It changes neither.
func (w Words) With(more ...string) Words { return leastOf(mostWords, w, more) }
