// Package jsonscan checks the syntax of JSON, and lists its values in a
// column.Record. It reads no files and heeds no options.
package jsonscan

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/swar"
)

// What a scan returns in place of a position.
const (
	Short   = -1 - iota // the text ends inside the value
	Broken              // the syntax is wrong
	TooDeep             // past MaxDepth
	TooMany             // past MaxValues
)

// Scanner checks one JSON value at a time, and lists its parts in a Record.
type Scanner struct {
	Record              *column.Record
	MaxDepth, MaxValues int
	// Finite refuses NaN and the infinities.
	Finite bool
	// BrokenAt is the position of the fault, after a scan that returned Broken.
	BrokenAt int

	// opaque says that the last string has half a surrogate pair.
	opaque bool
	stops  stops
	router *column.Router
}

// Scan lists the value that starts at text[i], in the place of the Record's last.
// It returns the position after the value, or one of the negative results. The
// text must be valid UTF-8. A number that reaches its end is Short.
func (s *Scanner) Scan(text []byte, i int) int {
	s.Record.Reset(text)
	s.opaque = false
	s.stops.forget()
	return s.value(text, i, column.Span{}, 0)
}

// Like Scan, the methods below take the position of their first byte, and return the one after their last.

func (s *Scanner) fail(text []byte, i int) int {
	if i >= len(text) {
		return Short
	}
	s.BrokenAt = i
	return Broken
}

// SkipSpace returns the position of the first byte from i on that is not white space.
func SkipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\r' || text[i] == '\t') {
		i++
	}
	return i
}

func (s *Scanner) value(text []byte, i int, key column.Span, depth int) int {
	if i >= len(text) {
		return Short
	}
	var kind column.Kind
	var end int
	switch text[i] {
	case '"':
		var inner column.Span
		inner, end = s.str(text, i)
		if !s.opaque {
			s.Record.Add(column.String, key, inner)
			return end
		}
		kind = column.Opaque
		s.opaque = false
	case '{', '[':
		return s.container(text, i, key, depth+1)
	case 'n':
		kind = column.Null
		end = s.word(text, i, "null")
	case 't', 'f':
		kind = column.Boolean
		end = s.boolean(text, i)
	default:
		kind = column.Number
		end = s.number(text, i)
	}
	s.Record.Add(kind, key, column.SpanOf(i, end))
	return end
}

func (s *Scanner) container(text []byte, start int, key column.Span, depth int) int {
	if depth > s.MaxDepth {
		return TooDeep
	}
	kind := column.Object
	closer := text[start] + 2
	self := len(s.Record.Values)
	if closer == ']' {
		kind = column.Array
	}
	s.Record.Add(kind, key, column.Span{})
	i := SkipSpace(text, start+1)
	for more := i >= len(text) || text[i] != closer; more; {
		var name column.Span
		if kind == column.Object {
			if i >= len(text) || text[i] != '"' {
				return s.fail(text, i)
			}
			// Most keys and strings are short and plain, and take no call.
			if end := s.stops.near(i + 1); end < len(text)-1 && text[end] == '"' && text[end+1] == ':' {
				name, i = column.SpanOf(i+1, end), end+2
			} else if name, i = s.key(text, i); i < 0 {
				return i
			}
			i = SkipSpace(text, i)
		}
		if end := s.stops.near(i + 1); end < len(text) && text[i] == '"' && text[end] == '"' {
			s.Record.Add(column.String, name, column.SpanOf(i+1, end))
			i = end + 1
		} else {
			i = s.value(text, i, name, depth)
		}
		if i < 0 {
			return i
		}
		if len(s.Record.Values) > min(s.MaxValues, column.LongRecord) {
			if len(s.Record.Values) > s.MaxValues {
				return TooMany
			}
			s.Record.Values = column.GrowLong(s.Record.Values, s.MaxValues)
		}
		i = SkipSpace(text, i)
		if i >= len(text) || text[i] != ',' && text[i] != closer {
			return s.fail(text, i)
		}
		more = text[i] == ','
		if more {
			i = SkipSpace(text, i+1)
		}
	}
	v := &s.Record.Values[self]
	v.Text = column.SpanOf(start, i+1)
	v.Nested = uint32(len(s.Record.Values) - self - 1)
	return i + 1
}

// key also takes the colon.
func (s *Scanner) key(text []byte, i int) (column.Span, int) {
	name, i := s.str(text, i)
	if i < 0 {
		return name, i
	}
	i = SkipSpace(text, i)
	if i >= len(text) || text[i] != ':' || s.opaque {
		return name, s.fail(text, i)
	}
	return name, i + 1
}

// boolean has no branch on which of the two it is, since that could not be predicted.
func (s *Scanner) boolean(text []byte, i int) int {
	isTrue := text[i] >> 4 & 1 // The letters t and f differ in that bit.
	if i+8 <= len(text) && binary.LittleEndian.Uint64(text[i:])&booleans[isTrue].mask == booleans[isTrue].word {
		return i + len("false") - int(isTrue)
	}
	return s.word(text, i, [...]string{"false", "true"}[isTrue])
}

var booleans = [2]struct{ word, mask uint64 }{
	{binary.LittleEndian.Uint64([]byte("false\x00\x00\x00")), 1<<40 - 1},
	{binary.LittleEndian.Uint64([]byte("true\x00\x00\x00\x00")), 1<<32 - 1},
}

func (s *Scanner) word(text []byte, i int, word string) int {
	for k := range len(word) {
		if i+k >= len(text) || text[i+k] != word[k] {
			return s.fail(text, i+k)
		}
	}
	return i + len(word)
}

// number also takes NaN and the infinities, which Python and Spark write.
func (s *Scanner) number(text []byte, i int) int {
	if text[i] == 'N' && !s.Finite {
		return s.word(text, i, "NaN")
	}
	if text[i] == '-' {
		i++
	}
	switch {
	case i < len(text) && text[i] == 'I' && !s.Finite:
		return s.word(text, i, "Infinity")
	case i < len(text) && text[i] == '0':
		i++
	default:
		i = s.digits(text, i)
	}
	if i >= 0 && i < len(text) && text[i] == '.' {
		i = s.digits(text, i+1)
	}
	if i >= 0 && i < len(text) && text[i]|0x20 == 'e' {
		i++
		if i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		i = s.digits(text, i)
	}
	if i == len(text) {
		return Short // more digits may follow
	}
	return i
}

func (s *Scanner) digits(text []byte, start int) int {
	i := start
	for count := 8; count == 8 && i+8 <= len(text); i += count {
		count = bits.TrailingZeros64(swar.NoDigit(binary.LittleEndian.Uint64(text[i:]))) / 8
	}
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return s.fail(text, i)
	}
	return i
}

func (s *Scanner) str(text []byte, i int) (column.Span, int) {
	end := s.stops.next(text, i+1)
	if end < len(text) && text[end] == '"' {
		return column.SpanOf(i+1, end), end + 1
	}
	r := s.Record
	from := len(r.Decoded)
	for i++; end < len(text) && text[end] >= ' '; end = s.stops.next(text, i) {
		r.Decoded = append(r.Decoded, text[i:end]...)
		if text[end] == '"' {
			return r.DecodedSince(from), end + 1
		}
		i = s.escape(text, end)
		if i < 0 {
			return column.Span{}, i
		}
	}
	return column.Span{}, s.fail(text, end)
}

// unescaped has what each character stands for after a backslash, or 0.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (s *Scanner) escape(text []byte, i int) int {
	r := s.Record
	if i+1 >= len(text) {
		return Short
	}
	if c := unescaped[text[i+1]]; c != 0 {
		r.Decoded = append(r.Decoded, c)
		return i + 2
	}
	c, i := s.codeUnit(text, i)
	if i >= 0 && utf16.IsSurrogate(c) {
		low, after := s.codeUnit(text, i)
		c = utf16.DecodeRune(c, low)
		if after == Short || c != utf8.RuneError {
			i = after
		} else {
			s.opaque = true
		}
	}
	r.Decoded = utf8.AppendRune(r.Decoded, c)
	return i
}

// codeUnit reads \uXXXX.
func (s *Scanner) codeUnit(text []byte, i int) (rune, int) {
	i = s.word(text, i, `\u`)
	if i < 0 {
		return 0, i
	}
	digits := text[i:min(i+4, len(text))]
	var unit [2]byte
	// A last digit alone is checked too, since the text may be cut short there.
	switch _, err := hex.Decode(unit[:], digits); {
	case err != nil && !errors.Is(err, hex.ErrLength):
		return 0, s.fail(text, i)
	case len(digits) < 4:
		return 0, Short
	}
	return rune(binary.BigEndian.Uint16(unit[:])), i + 4
}
