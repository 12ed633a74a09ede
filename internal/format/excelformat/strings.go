package excelformat

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// bytesPerString sets the most shared strings from the most bytes of their part. It is about what a short one takes.
const bytesPerString = 32

// sharedStrings has the texts that a workbook's cells refer to by number, end to end.
type sharedStrings struct {
	text []byte
	ends []uint32
}

func (w *workbook) readStrings(member *zip.File) error {
	maxBytes := w.settings.limits.BlockBytes
	maxStrings := maxBytes / bytesPerString
	cause := column.Refusef("its list of shared strings has more than %d bytes or %d strings", maxBytes, maxStrings)
	tooLarge := options.MaxRecordBytes.Exceeded(cause)
	// A member gives no more than it declares, so none of one that is too large needs to be read.
	if member.UncompressedSize64 > uint64(maxBytes) {
		return tooLarge
	}
	s := &w.strings
	s.text = make([]byte, 0, member.UncompressedSize64)
	return w.walk(member, func(t *xmltoken.Reader, start xml.StartElement) (err error) {
		if start.Name.Local != "si" {
			return nil
		}
		if len(s.ends) == maxStrings {
			return tooLarge
		}
		s.text, err = appendContent(s.text, t, true)
		s.ends = append(s.ends, uint32(len(s.text)))
		return err
	})
}

// find returns the string whose number a cell has.
func (s *sharedStrings) find(number string) ([]byte, error) {
	i, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil || i < 0 || i >= len(s.ends) {
		return nil, fmt.Errorf("the workbook has no string number %.20q: replace it with a good copy", number)
	}
	start := uint32(0)
	if i > 0 {
		start = s.ends[i-1]
	}
	return s.text[start:s.ends[i]], nil
}

var escapedCharacter = regexp.MustCompile(`_x[[:xdigit:]]{4}_`)

// appendContent appends the text of the element that has just started. Of a rich
// string it takes the runs, without their reading aids.
func appendContent(dst []byte, t *xmltoken.Reader, rich bool) ([]byte, error) {
	from := len(dst)
	for depth := len(t.Open); len(t.Open) >= depth; {
		token, err := t.Next()
		if err != nil {
			return dst, err
		}
		if text, ok := token.(xml.CharData); ok && (!rich || isInRun(t)) {
			dst = append(dst, text...)
		}
	}
	if !bytes.Contains(dst[from:], []byte("_x")) {
		return dst, nil
	}
	return append(dst[:from], escapedCharacter.ReplaceAllFunc(dst[from:], func(m []byte) []byte {
		if code, _ := strconv.ParseUint(string(m[2:6]), 16, 16); utf8.ValidRune(rune(code)) {
			return utf8.AppendRune(nil, rune(code))
		}
		return m
	})...), nil
}

// isInRun reports whether the tokens are in a rich string's text, and not in its phonetic reading.
func isInRun(t *xmltoken.Reader) bool {
	depth := len(t.Open)
	return t.Open[depth-1].Local == "t" && t.Open[depth-2].Local != "rPh"
}
