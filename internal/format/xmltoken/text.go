package xmltoken

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/format/unpack"
	"github.com/alluvia-dev/alluvia/internal/swar"
)

// nextStop returns the first position from i on whose byte is one of " # & ' < >, a control character, or beyond ASCII.
func nextStop(text []byte, i int) int {
	const ones = swar.LowBits
	for ; ; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// Each group differs only in the bits that are set here. A byte that matches goes below zero.
		marks := ((word | 5*ones) ^ '\''*ones) - ones
		brackets := ((word | 2*ones) ^ '>'*ones) - ones
		stops := (marks | brackets | (word - ' '*ones) | word) & swar.HighBits
		if stops != 0 {
			return i + bits.TrailingZeros64(stops)>>3
		}
	}
}

func (t *Reader) scanText() error {
	if t.pos == t.end {
		return errShort
	}
	text, end, err := t.scanCharacters(t.pos, '<')
	if err == nil {
		t.Text = text
		t.pos = end
	}
	return err
}

// cdataCloser is the last byte of the ]]> that ends a CDATA section.
const cdataCloser = '>'

// scanCharacters returns the text from a position up to its closer, and where that is.
// The closer is an attribute's quote, the < of the next tag, or cdataCloser.
func (t *Reader) scanCharacters(from int, closer byte) (text []byte, end int, err error) {
	written := t.bytes
	// If the text differs from how it is written, it lies in t.replaced from first on, and lacks what follows copied.
	first := len(t.replaced)
	copied := from
	i := from
scan:
	for err == nil {
		i = nextStop(written, i)
		switch c := written[i]; {
		case c == '>':
			endsCDATA := i-from >= len("]]") && written[i-1] == ']' && written[i-2] == ']'
			if endsCDATA && closer == cdataCloser {
				i -= len("]]")
				break scan
			}
			if endsCDATA && closer == '<' {
				err = t.broken(i, "]]> ends no CDATA section")
			}
			i++
		case c == closer:
			break scan
		case c == '\n' || c == '\t':
			i++
		case c >= utf8.RuneSelf:
			i, err = t.scanRunes(i)
		case c == '\r':
			t.replaced = append(t.replaced, written[copied:i]...)
			i++
			copied = i
			if written[i] != '\n' {
				t.replaced = append(t.replaced, '\n')
			}
		case c == '&' && closer != cdataCloser:
			t.replaced = append(t.replaced, written[copied:i]...)
			i, err = t.scanReference(i)
			copied = i
		case c == '<' && closer != cdataCloser:
			err = t.broken(i, "an attribute's value has a <")
		case c >= ' ':
			i++
		case i == t.end && closer == '<' && t.isAtEOF():
			break scan
		default:
			err = t.checkRune(i, rune(c))
		}
	}
	switch {
	case err != nil:
		return nil, 0, err
	case copied == from:
		return written[from:i], i, nil
	}
	t.replaced = append(t.replaced, written[copied:i]...)
	return t.replaced[first:], i, nil
}

// scanRunes checks the characters beyond ASCII from a position on, and returns their end.
func (t *Reader) scanRunes(i int) (end int, err error) {
	text := t.bytes
	for text[i] >= utf8.RuneSelf {
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r < utf8.RuneError:
		case size > 1:
			if err := t.checkRune(i, r); err != nil {
				return 0, err
			}
		case !utf8.FullRune(text[i:t.end]) && !t.isAtEOF():
			return 0, errShort
		default:
			t.pos = i
			return 0, ErrNotUTF8
		}
		i += size
	}
	return i, nil
}

// checkRune refuses a character that XML does not allow, or that stands for bytes which could not be decoded.
func (t *Reader) checkRune(at int, r rune) error {
	switch {
	case r < ' ' && !IsSpace(byte(r)), r == 0xFFFE, r == 0xFFFF:
		return t.broken(at, "the character %U is not allowed", r)
	case r == utf8.RuneError && t.Decoded:
		t.pos = at
		return unpack.ErrEncoding
	}
	return nil
}
