package xmltoken

import (
	"bufio"
	"regexp"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// ErrLongRecord says that more has been read than Allow allowed.
var ErrLongRecord = options.MaxRecordBytes.Exceeded(column.RecordError("the record is longer than maxRecordBytes")).Or("check rowTag")

// budgeted bounds what encoding/xml reads. It counts an ampersand as the longest text that it may stand for.
type budgeted struct {
	*bufio.Reader
	left, entity int
	// halves says that there has been a reference to half a character, which encoding/xml makes U+FFFD.
	halves bool
	// encoding/xml lists all of a tag's attributes before it returns, so their equals signs are counted.
	inTag      bool
	attributes int
}

// bytesPerAttribute is what each costs past the first maxFreeAttributes of a tag.
const (
	bytesPerAttribute = 1 << 10
	maxFreeAttributes = 30_000
)

var surrogate = regexp.MustCompile(`^#([xX][dD][89abAB][[:xdigit:]]{2}|5[567]\d{3})`)

func (b *budgeted) ReadByte() (byte, error) {
	c, err := b.Reader.ReadByte()
	b.left--
	switch c {
	case '&':
		next, _ := b.Peek(len("#55296"))
		isHalf := len(next) > 0 && next[0] == '#' && surrogate.Match(next)
		b.halves = b.halves || isHalf
		b.left -= b.entity
	case '<':
		b.inTag = true
		b.attributes = 0
	case '=':
		b.attributes++
		if b.inTag && b.attributes > maxFreeAttributes {
			b.left -= bytesPerAttribute
		}
	case '!':
		// It starts a comment or CDATA, unless an attribute has come.
		b.inTag = b.inTag && b.attributes > 0
	}
	if b.left < 0 {
		return 0, ErrLongRecord
	}
	return c, err
}
