package expr

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/transform"

	"github.com/alluvia-dev/alluvia/internal/swar"
)

// All text is valid UTF-8, and its positions count code points.

// offsetOf returns where the character at a position from 0 starts, or the text's length if it is too short.
func offsetOf(s string, position int64) int {
	if position >= int64(len(s)) {
		return len(s)
	}
	offset := 0
	for ; position > 0 && offset < len(s); position-- {
		offset++
		for offset < len(s) && !utf8.RuneStart(s[offset]) {
			offset++
		}
	}
	return offset
}

func runeCount(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// substring counts from 1, or back from the end if start is negative.
func substring(s string, start, length int64) string {
	from := max(start-1, 0)
	if start < 0 {
		from = runeCount(s) + start
	}
	s = s[offsetOf(s, from):]
	return s[:offsetOf(s, length+min(from, 0))]
}

func subBytes(s string, start, length int64) string {
	size := int64(len(s))
	from := max(start-1, 0)
	if start < 0 {
		from = size + start
	}
	to := min(max(from+length, 0), size)
	return s[min(max(from, 0), to):to]
}

// locate returns the position of a part from 1, or 0. The search begins at start.
func locate(s, part string, start int64) int64 {
	switch {
	case start < 1:
		return 0
	case part == "":
		return 1
	}
	from := offsetOf(s, start-1)
	found := strings.Index(s[from:], part)
	if found < 0 {
		return 0
	}
	return runeCount(s[:from+found]) + 1
}

// substringIndex returns what is before the count-th delimiter, or after it from the end. Delimiters may overlap.
func substringIndex(s, delimiter string, count int64) string {
	if delimiter == "" || count == 0 {
		return ""
	}
	if count > 0 {
		at := -1
		for range count {
			found := strings.Index(s[at+1:], delimiter)
			if found < 0 {
				return s
			}
			at += found + 1
		}
		return s[:at]
	}
	end := len(s)
	for range -count {
		found := strings.LastIndex(s[:end], delimiter)
		if found < 0 {
			return s
		}
		end = found + len(delimiter) - 1
	}
	return s[end+1:]
}

// splitPart counts parts from 1, or back from the end.
func splitPart(s, delimiter string, number int64) string {
	parts := int64(1)
	if delimiter != "" {
		parts += int64(strings.Count(s, delimiter))
	}
	if number < 0 {
		number += parts + 1
	}
	switch {
	case number < 1 || number > parts:
		return ""
	case parts == 1:
		return s
	}
	var part string
	for range number {
		part, s, _ = strings.Cut(s, delimiter)
	}
	return part
}

// caseMapper changes case by Unicode's full mappings, in which ß becomes SS.
type caseMapper struct {
	caser cases.Caser
	// first is the first of the ASCII letters that change.
	first byte
}

func upperCase() caseMapper { return caseMapper{cases.Upper(language.Und), 'a'} }
func lowerCase() caseMapper { return caseMapper{cases.Lower(language.Und), 'A'} }

func (m caseMapper) append(dst []byte, s string) []byte {
	start := len(dst)
	dst = append(dst, s...)
	if m.flipASCII(dst[start:]) {
		return dst
	}
	// With room for the most that it can grow, the text is mapped in one piece. A final sigma depends on that.
	dst, _, _ = transform.Append(m.caser, slices.Grow(dst[:start], 3*len(s)), bytesOf(s)) // Casers do not fail.
	return dst
}

// flipASCII changes the case of the letters, eight bytes at a time. It reports false for text that is not all ASCII, which it spoils.
func (m caseMapper) flipASCII(text []byte) bool {
	toFirst := swar.LowBits * uint64(utf8.RuneSelf-m.first)
	pastLast := toFirst - 26*swar.LowBits
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		all |= word
		letters := (word + toFirst) &^ (word + pastLast) & swar.HighBits
		binary.LittleEndian.PutUint64(text, word^letters>>2)
	}
	for i, c := range text {
		all |= uint64(c)
		text[i] = c ^ byte(bit(c-m.first < 26))<<5
	}
	return all&swar.HighBits == 0
}

func (b *binder) mapCase(x *node, mapper caseMapper) *node {
	return b.eachText(stringType, []*node{x}, func(dst []byte, i int) ([]byte, state) { return mapper.append(dst, x.texts[i]), present })
}
