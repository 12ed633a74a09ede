package excelformat

import (
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
)

// This file reads cells and strings that are written as Excel and most libraries write them, without
// going through their tokens. It leaves any other, and any that the buffer has only a part of, to those.

// isAt reports whether some markup is at a position.
func isAt(text []byte, at int, markup string) bool { return string(text[at:at+len(markup)]) == markup }

// plainCell moves past one such as <c r="B7" s="1" t="s"><v>12</v></c>. It returns its text, and sets its tag.
func plainCell(t *xmltoken.Reader, tag *cellTag) (text []byte, isPlain bool) {
	const depth = 3 // of an inline string
	ahead := t.Ahead()
	i, isPlain := plainTag(ahead, tag)
	switch {
	case !isPlain:
		return nil, false
	case isAt(ahead, i, "><v>"):
		text, i, isPlain = t.TextAhead(i + len("><v>"))
		return text, isPlain && isAt(ahead, i, "</v></c>") && t.Skip(i+len("</v></c>"), depth)
	case isAt(ahead, i, "/>"):
		return nil, t.Skip(i+len("/>"), depth)
	case isAt(ahead, i, "><is>"):
		text, i, isPlain = plainRun(t, i+len("><is>"))
		return text, isPlain && isAt(ahead, i, "</is></c>") && t.Skip(i+len("</is></c>"), depth)
	}
	return nil, false
}

// plainTag reads a cell's start tag up to the end of the attributes that it knows.
func plainTag(text []byte, tag *cellTag) (end int, isPlain bool) {
	if !isAt(text, 0, "<c") {
		return 0, false
	}
	*tag = cellTag{}
	i := len("<c")
	if isAt(text, i, ` r="`) {
		from := i + len(` r="`)
		tag.column, i = addLetters(text, from)
		for text[i]-'0' <= 9 {
			i++
		}
		if tag.column == 0 || text[i] != '"' {
			return 0, false
		}
		i++
	}
	hasStyle, hasType := false, false
	for {
		from := i + len(` s="`)
		switch {
		case !hasStyle && isAt(text, i, ` s="`):
			hasStyle = true
			style, digits := addDigits(0, text[from:from+maxStyleDigits])
			tag.style = int(style)
			i = from + digits
		case !hasType && isAt(text, i, ` t="`):
			hasType = true
			for i = from; (text[i]|0x20)-'a' < 26; {
				i++
			}
			tag.typ = cellTypeOf(text[from:i])
		default:
			return i, true
		}
		if text[i] != '"' {
			return 0, false
		}
		i++
	}
}

const maxStyleDigits = 6

// plainRun returns the text of a <t> at a position in what lies ahead, and its end.
func plainRun(t *xmltoken.Reader, at int) (text []byte, end int, isPlain bool) {
	ahead := t.Ahead()
	switch {
	case isAt(ahead, at, "<t>"):
		at += len("<t>")
	case isAt(ahead, at, "<t xml:space=") && isAt(ahead, at+len("<t xml:space="), `"preserve">`):
		at += len(`<t xml:space="preserve">`)
	default:
		return nil, 0, false
	}
	text, end, isPlain = t.TextAhead(at)
	return text, end + len("</t>"), isPlain && isAt(ahead, end, "</t>")
}

// plainString moves past a shared one such as <si><t>North</t></si>, and returns its text.
func plainString(t *xmltoken.Reader) (text []byte, isPlain bool) {
	const depth = 2
	ahead := t.Ahead()
	if !isAt(ahead, 0, "<si>") {
		return nil, false
	}
	text, end, isPlain := plainRun(t, len("<si>"))
	return text, isPlain && isAt(ahead, end, "</si>") && t.Skip(end+len("</si>"), depth)
}
