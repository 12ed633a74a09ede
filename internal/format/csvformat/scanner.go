package csvformat

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/swar"
)

// What a scan returns in place of a position.
const (
	short   = -1 - iota // the text ends inside the record
	broken              // text follows a closing quote
	tooMany             // past maxFields
)

// scanner splits one record by RFC 4180. A quote inside an unquoted field is text.
type scanner struct {
	record *column.Record
	sep    []byte
	// clause is the separator with a space after it.
	clause string
	// runs says that any number of spaces separate two fields, and that those at a line's ends are nothing.
	runs bool
	// widths, if set, takes the place of the separator and the quotes.
	widths []int
	quoting
	maxFields int
	// trimLeft and trimRight drop the spaces and tabs before and after a field.
	trimLeft, trimRight bool
	// quotedFields has the positions of those in the last record, and emptyQuoted says that one is "".
	quotedFields []int
	emptyQuoted  bool
}

// scan lists the fields of the record at text[i], and returns where the record
// ends and the next starts. In place of the end it may return short, broken or
// tooMany. An unquoted empty field is Null; a quoted one is empty Text.
func (s *scanner) scan(text []byte, i int, eof bool) (end, next int) {
	r := s.record
	r.Reset(text)
	s.emptyQuoted = false
	s.quotedFields = s.quotedFields[:0]
	if s.widths != nil {
		return s.scanFixed(text, i, eof)
	}
	if s.runs {
		i = skipSpaces(text, i)
	}
	for simple := s.isSimple(); ; {
		if simple {
			i = s.simpleFields(text, i)
			if len(r.Values) > s.maxFields {
				return tooMany, 0
			}
		}
		var field column.Span
		kind := column.Text
		if s.trimLeft {
			i = s.skipBlanks(text, i)
		}
		if i < len(text) && text[i] == s.quote && s.quote != 0 {
			field, i = s.quoted(text, i+1)
			if i < 0 {
				return i, 0
			}
			i = s.skipBlanks(text, i)
			s.quotedFields = append(s.quotedFields, len(r.Values))
			s.emptyQuoted = s.emptyQuoted || field.Len() == 0
		} else {
			start := i
			i = s.unquotedEnd(text, i)
			end := i
			if s.trimRight {
				end = start + len(bytes.TrimRight(text[start:i], " \t"))
			}
			field = column.SpanOf(start, end)
			if end == start {
				kind = column.Null
			}
		}
		r.Add(kind, column.Span{}, field)
		if s.runs {
			i = lastOfRun(text, i)
		}
		switch {
		case !eof && i+len(s.sep) >= len(text):
			// A separator or a CR LF may be cut in two.
			return short, 0
		case i == len(text):
			return i, i
		case text[i] == s.sep[0] && (len(s.sep) == 1 || bytes.HasPrefix(text[i:], s.sep)):
			i += len(s.sep)
			if len(r.Values) > s.maxFields {
				return tooMany, 0
			}
		case text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n':
			return i, i + 2
		case text[i] == '\n' || text[i] == '\r':
			return i, i + 1
		default:
			return broken, 0
		}
	}
}

// isSimple reports whether one byte parts the fields, and all else belongs to them.
func (s *scanner) isSimple() bool {
	return len(s.sep) == 1 && !s.trimLeft && !s.trimRight && !s.runs && s.widths == nil
}

// simpleFields lists the fields from text[i] on that have no quote and end in the separator, and returns
// where the first other one starts. It finds the ends in 64 bytes at once, and so seldom mispredicts a branch.
func (s *scanner) simpleFields(text []byte, start int) int {
	r := s.record
	wanted := seek(s.sep[0], s.quote, 0)
	var block [1]masks
	for at := start; at+blockSize < len(text) && len(r.Values) <= s.maxFields; at += blockSize {
		classify(text[at:], &wanted, block[:])
		m := &block[0]
		stops := m.quotes | m.lineFeeds | m.returns
		for ends := m.seps & (stops - 1) &^ stops; ends != 0; ends &= ends - 1 {
			end := at + bits.TrailingZeros64(ends)
			kind := column.Text
			if end == start {
				kind = column.Null
			}
			r.Add(kind, column.Span{}, column.SpanOf(start, end))
			start = end + 1
		}
		if stops != 0 {
			break
		}
	}
	return start
}

func skipSpaces(text []byte, i int) int {
	for i < len(text) && text[i] == ' ' {
		i++
	}
	return i
}

// lastOfRun returns the last of the spaces at text[i], or the line's end if only that follows them.
func lastOfRun(text []byte, i int) int {
	after := skipSpaces(text, i)
	if after == i || after == len(text) || isLineEnd(rune(text[after])) {
		return after
	}
	return after - 1
}

func (s *scanner) skipBlanks(text []byte, i int) int {
	for i < len(text) && (text[i] == ' ' || text[i] == '\t') && !bytes.HasPrefix(text[i:], s.sep) {
		i++
	}
	return i
}

func (s *scanner) unquotedEnd(text []byte, i int) int {
	sep := s.sep[0]
	for ; i < len(text); i++ {
		for ; i+8 < len(text); i += 8 {
			word := binary.LittleEndian.Uint64(text[i:])
			if found := swar.Equal(word, sep) | swar.Below(word, '\r'+1); found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		if c := text[i]; c == '\n' || c == '\r' || c == sep && (len(s.sep) == 1 || bytes.HasPrefix(text[i:], s.sep)) {
			break
		}
	}
	return i
}

// quoted reads a field from just after its opening quote.
func (s *scanner) quoted(text []byte, start int) (column.Span, int) {
	r := s.record
	from := len(r.Decoded)
	copied := start
	for i := start; ; {
		n := bytes.IndexByte(text[i:], s.quote)
		if n < 0 {
			return column.Span{}, short
		}
		if s.escape != 0 {
			if k := bytes.IndexByte(text[i:i+n], s.escape); k >= 0 {
				n = k
			}
		}
		i += n
		switch c := text[i]; {
		case i+1 < len(text) && (text[i+1] == s.quote || text[i+1] == c):
			r.Decoded = append(r.Decoded, text[copied:i]...)
			copied = i + 1
			i += 2
		case c != s.quote:
			i++ // An escape before anything else is text.
		case copied == start:
			return column.SpanOf(start, i), i + 1
		default:
			r.Decoded = append(r.Decoded, text[copied:i]...)
			return r.DecodedSince(from), i + 1
		}
	}
}

// filled returns how many fields the scanned record has, up to its last that is not empty.
func (s *scanner) filled() int {
	r := s.record
	n := len(r.Values)
	for n > 0 && len(r.Bytes(r.Values[n-1].Text)) == 0 {
		n--
	}
	return n
}

// markNulls makes "" and nullValue null in the scanned record, and fills it up to a width.
// Once nullValue is set, "" is the empty string, or else emptyValue.
func (s *scanner) markNulls(null options.Words, empty []byte, width int) {
	r := s.record
	if len(null) > 0 || empty != nil || s.emptyQuoted {
		for i := range r.Values {
			v := &r.Values[i]
			switch text := r.Bytes(v.Text); {
			case len(text) == 0 && empty != nil:
				v.Text = r.Keep(empty)
			case null.Has(text), len(text) == 0 && len(null) == 0:
				v.Kind = column.Null
			}
		}
	}
	for len(r.Values) < width {
		r.Values = append(r.Values, column.Value{})
	}
}

// otherQuote returns the common quote that the scanner does not heed. If it heeds none, the file has spoken against the usual one.
func (s *scanner) otherQuote() byte {
	if s.quote == '\'' {
		return '"'
	}
	return '\''
}
