// Package xmltoken reads the tokens of XML within bounds, for XML files and the parts of workbooks.
//
// It scans tags and text in its own buffer, and allocates nothing for them. It accepts what encoding/xml
// does, and leaves to that what is rare: declarations, processing instructions, and which letters a name may have.
package xmltoken

import (
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/leftout"
	"github.com/alluvia-dev/alluvia/internal/options"
)

var (
	// ErrUnknownEncoding says that the text declares an encoding that cannot be decoded.
	ErrUnknownEncoding = errors.New("the encoding is not known")
	// ErrNotUTF8 says that text which declares no other encoding has bytes of one.
	ErrNotUTF8 = errors.New("the text is not valid in its encoding, UTF-8")
	// ErrLongRecord says that more has been read than Allow allowed.
	ErrLongRecord = options.MaxRecordBytes.Exceeded(column.RecordError("the record is longer than maxRecordBytes")).Or("check rowTag")

	// errShort says that a token runs past the buffer. It is scanned again when there is more.
	errShort = errors.New("the token is not whole")
)

// Kind is that of a token.
type Kind uint8

// The kinds. An empty element has both a Start and an End.
const (
	aside Kind = iota // a comment or the like, which Next does not return
	Start
	End
	Text
)

// Attribute is one of a start tag's.
type Attribute struct {
	Name  Name
	Value []byte
}

// Reader gives tokens with names as written, tags that must match, and a bound on how much is read for
// one record. It fetches no external entity. The bytes that it gives are valid until it is next moved.
type Reader struct {
	// Open has the names of the elements that have started and not ended, outermost first.
	Open []Name
	// Attributes are those of a Start.
	Attributes []Attribute
	// Text is that of a token of that kind, with its references and line ends replaced.
	Text []byte

	// Decoded says that U+FFFD stands for bytes that were not valid.
	Decoded bool
	// MaxDepth limits Open, unless it is 0.
	MaxDepth int
	// Margins, if set, takes comments and processing instructions.
	Margins *leftout.Margins

	buffer
	// isEmpty says that the last token was a tag such as <a/>, whose End is still to come.
	isEmpty bool
	// copiedNames is how many of Open lie outside the buffer.
	copiedNames int
	// replaced holds the token's texts that differ from how they are written.
	replaced []byte
	// soundNames has some names with letters beyond ASCII that have been checked.
	soundNames map[string]bool

	entities     map[string]string
	declarations int
	// settled says that the text is UTF-8 whatever it declares. Otherwise declared is what it is being decoded from, if anything.
	settled  bool
	declared encoding.Encoding
}

// Reset turns to a text in the encoding that it declares, unless settled says that it is UTF-8 already. It keeps only the buffers.
func (t *Reader) Reset(text io.Reader, settled bool) {
	*t = Reader{Open: t.Open[:0], Attributes: t.Attributes[:0], buffer: t.buffer, soundNames: t.soundNames, settled: settled}
	t.restart(text, 0)
}

// Allow lets so many more bytes be read, in the place of what was left. After Reset none may be.
func (t *Reader) Allow(bytes int) { t.allowed = t.pos + bytes }

// Next moves to a start tag, an end tag or text. It returns io.EOF at a sound end.
func (t *Reader) Next() (kind Kind, err error) {
	if t.isEmpty {
		t.closeElement()
		return End, nil
	}
	for {
		t.start = t.pos
		t.replaced = t.replaced[:0]
		allowed := t.allowed
		switch next := t.bytes[t.pos+1]; {
		case t.bytes[t.pos] != '<':
			kind = Text
			err = t.scanText()
		case next == '/':
			kind = End
			err = t.scanEndTag()
		case next == '!' || next == '?':
			kind, err = t.scanMarkup()
		default:
			kind = Start
			err = t.scanStartTag()
		}
		switch {
		case err == nil && t.pos > t.allowed:
			return aside, t.Errorf("%w", ErrLongRecord)
		case err == nil && kind != aside:
			return kind, nil
		case err == nil:
		case errors.Is(err, errShort):
			t.allowed = allowed
			if err := t.readOn(); err != nil {
				return aside, err
			}
		default:
			return aside, t.Errorf("%w", err)
		}
	}
}

func (t *Reader) closeElement() {
	t.isEmpty = false
	t.Open = t.Open[:len(t.Open)-1]
}

// readOn gets more of the text, for a token that the buffer has only the start of.
func (t *Reader) readOn() error {
	t.pos = t.start
	var err error
	switch {
	case t.end > t.allowed:
		err = ErrLongRecord
	case t.sourceErr == nil:
		t.copyNames()
		t.fill()
		return nil
	case !t.isAtEOF():
		err = t.sourceErr
	case t.pos == t.end && len(t.Open) == 0:
		return io.EOF
	default:
		err = errors.New("the file ends inside an element, so it is cut short: replace it with a whole copy")
	}
	t.pos = t.end
	return t.Errorf("%w", err)
}

// Name returns that of the innermost open element.
func (t *Reader) Name() Name { return t.Open[len(t.Open)-1] }

// IsAt reports whether the innermost open element has a local name, and its parent another.
func (t *Reader) IsAt(parent, name string) bool {
	depth := len(t.Open)
	return depth >= 2 && t.Open[depth-1].Is(name) && t.Open[depth-2].Is(parent)
}

// Attribute returns the value of the first attribute with a local name, or nothing.
func (t *Reader) Attribute(name string) []byte {
	for i := range t.Attributes {
		if a := &t.Attributes[i]; a.Name.Is(name) {
			return a.Value
		}
	}
	return nil
}

// Errorf returns an error that names the line being read.
func (t *Reader) Errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", t.line(), fmt.Errorf(format, args...))
}

// broken returns the error for a fault of syntax at a position. The end of the buffer is none.
func (t *Reader) broken(at int, format string, args ...any) error {
	if at >= t.end {
		return errShort
	}
	t.pos = at
	return fmt.Errorf("the XML is broken: %s: mend the file", fmt.Sprintf(format, args...))
}
