package unpack

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// This file says what to do about a file that is not UTF-8. Only the user knows its encoding, so these are suggestions.

// NotUTF8 returns the error for a byte that follows some valid text.
func (t Text) NotUTF8(before []byte, bad byte, s *reader.State) error {
	hasMark := t.Offset == int64(len(content.UTF8Mark))
	if hasMark || slices.ContainsFunc(before, func(b byte) bool { return b >= utf8.RuneSelf }) {
		// Another encoding would garble the characters that are right now.
		return fmt.Errorf("byte 0x%02X is not valid UTF-8, though the file starts as that: "+
			"mend the file, or give it the option encoding if all of it has another", bad)
	}
	remedy := "name the file's encoding"
	if s.Member != "" {
		remedy = "if all members of the archive have one encoding, name it"
	}
	return fmt.Errorf("byte 0x%02X is not valid UTF-8: %s, for Western European text with %s or save it as UTF-8",
		bad, remedy, s.Advice(options.Encoding.Spec, "windows-1252"))
}

// notText returns the error for a file that has a NUL in its first line.
func notText(head []byte, s *reader.State) error {
	if encoding := likelyUTF16(head); encoding != "" {
		advice := s.Advice(options.Encoding.Spec, encoding)
		return fmt.Errorf("line 1: the content is binary, not UTF-8 text: if it is UTF-16, add %s", advice)
	}
	return content.TextMismatch("binary", "text")
}

// likelyUTF16 returns the byte order in which head is text, if there is one. Separators and
// digits have a NUL for their high byte in UTF-16, and no character is all NUL.
func likelyUTF16(head []byte) string {
	// UTF-16 with few NULs is of a script whose bytes are seldom valid UTF-8 or free of control characters.
	hasStrayNULs := 8*bytes.Count(head, []byte{0}) < len(head) && !bytes.ContainsFunc(head, isGarbled)
	if hasStrayNULs {
		return ""
	}
	var first, second int
	for unit := range slices.Chunk(head[:len(head)&^1], 2) {
		switch low := max(unit[0], unit[1]); {
		case bytes.IndexByte(unit, 0) < 0:
		case low < '\t':
			return ""
		case unit[0] == 0:
			first++
		default:
			second++
		}
	}
	if first > second {
		return "UTF-16BE"
	}
	return "UTF-16LE"
}

func isGarbled(r rune) bool { return r == utf8.RuneError || r > 0 && r < '\t' }
