package excelformat

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
)

// This file reads the text of an element.

// appendContent appends the text of the element that has just started. Of a rich
// string it takes the runs, without their reading aids.
func appendContent(dst []byte, t *xmltoken.Reader, rich bool) (_ []byte, err error) {
	from := len(dst)
	kind := xmltoken.Start
	for depth := len(t.Open); err == nil; kind, err = t.Next() {
		switch {
		case kind == xmltoken.End, rich && !isInRun(t):
		case kind == xmltoken.Text:
			dst = append(dst, t.Text...)
		default:
			text, _ := t.Leaf()
			dst = append(dst, text...)
		}
		if len(t.Open) < depth {
			return appendUnescaped(dst[:from], dst[from:]), nil
		}
	}
	return dst, err
}

// isInRun reports whether the tokens are in a rich string's text, and not in its phonetic reading.
func isInRun(t *xmltoken.Reader) bool {
	depth := len(t.Open)
	return t.Open[depth-1].Is("t") && !t.Open[depth-2].Is("rPh")
}

var escapedCharacter = regexp.MustCompile(`_x[[:xdigit:]]{4}_`)

// appendUnescaped appends text in which a character may be written as in _x000D_. It may lie where it is to go.
func appendUnescaped(dst, text []byte) []byte {
	if len(text) < len("_x000D_") || bytes.IndexByte(text, '_') < 0 || !bytes.Contains(text, []byte("_x")) {
		return append(dst, text...)
	}
	return append(dst, escapedCharacter.ReplaceAllFunc(text, func(m []byte) []byte {
		if code, _ := strconv.ParseUint(string(m[2:6]), 16, 16); utf8.ValidRune(rune(code)) {
			return utf8.AppendRune(nil, rune(code))
		}
		return m
	})...)
}
