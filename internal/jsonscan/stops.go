package jsonscan

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/alluvia-dev/alluvia/internal/swar"
)

// This file finds where the plain text of a string stops: at a quote, a backslash or a control character.

// stretch is how many bytes stops describes.
const stretch = 256

// stops has a bit for each such byte in a stretch of the text, and zeros after those.
type stops struct {
	start int
	bits  [stretch/8 + 8]byte
}

// forget is for another text.
func (s *stops) forget() { s.start = -stretch }

// near returns the position of the first stop from i on if it is known, and else one past any text.
func (s *stops) near(i int) int {
	if at := uint(i - s.start); at < stretch {
		if word := binary.LittleEndian.Uint64(s.bits[at/8:]) >> (at % 8); word != 0 {
			return i + bits.TrailingZeros64(word)
		}
	}
	return math.MaxInt
}

// next returns the position of the first stop from i on, or the text's length.
func (s *stops) next(text []byte, i int) int {
	for hasVectors {
		if i >= s.start+stretch || i < s.start {
			if i+stretch > len(text) {
				break
			}
			s.start = i
			markStops((*[stretch]byte)(text[i:]), &s.bits)
		}
		if stop := s.near(i); stop < len(text) {
			return stop
		}
		// A word that starts within a byte of the bits has at least 56 more.
		i = min(i+56, s.start+stretch)
	}
	return nextInWords(text, i)
}

// nextInWords is next without vector instructions.
func nextInWords(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		if found := swar.Equal(word, '"') | swar.Equal(word, '\\') | swar.Below(word, ' '); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' ' {
		i++
	}
	return i
}
