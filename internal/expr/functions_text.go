package expr

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/alluvia-dev/alluvia/schema"
)

func textFunctions() []function {
	return []function{
		{"upper ucase", "text STRING", "In upper case.", "upper('Straße')", "STRASSE", bindUpper},
		{"lower lcase", "text STRING", "In lower case.", "lower('ÉTÉ')", "été", bindLower},
		{"initcap", "text STRING", "A capital after each space, and lower case elsewhere.", "initcap('ada LOVELACE')", "Ada Lovelace", bindInitcap},
		{"length len char_length character_length", "text", "The number of characters, or of bytes in a BINARY.", "length('été')", "3", bindLength},
		{"octet_length", "text", "The number of bytes.", "octet_length('été')", "5", bindLength},
		{"trim", "text STRING, [more STRING]", "Without spaces at either end, or without the characters in `trim('xy' FROM text)`.", "trim(' a ')", "a", bindTrim},
		{"ltrim", "text STRING, [more STRING]", "The same at the start, as is `trim(LEADING '0' FROM text)`.", "ltrim('0', '007')", "7", bindTrim},
		{"rtrim", "text STRING, [more STRING]", "The same at the end, as is `trim(TRAILING '0' FROM text)`.", "rtrim('a  ')", "a", bindTrim},
		{"btrim", "text STRING, [characters STRING]", "`trim` with the characters second.", "btrim('xax', 'x')", "a", bindTrim},
		{"substring substr", "text, start INT, [length INT]", "A part, counted from 1, or from the end if start is negative.", "substring('Alluvia', 2, 3)", "llu", bindSubstring},
		{"left", "text STRING, length INT", "The first characters.", "left('Alluvia', 3)", "All", bindLeft},
		{"right", "text STRING, length INT", "The last characters.", "right('Alluvia', 3)", "via", bindRight},
		{
			"substring_index", "text STRING, delimiter STRING, count INT", "What is before so many delimiters, or after them from the end.",
			"substring_index('a/b/c.csv', '/', -1)", "c.csv", bindSubstringIndex,
		},
		{
			"split_part", "text STRING, delimiter STRING, number INT", "One part, counted from 1 or from the end. It is empty if there is none.",
			"split_part('ada@example.com', '@', 2)", "example.com", bindSplitPart,
		},
		{"concat", "value, ...", "Joins text, bytes or arrays. It is NULL if any of them is.", "concat('id-', 7)", "id-7", bindConcat},
		{"concat_ws", "separator, value, ...", "Joins text and arrays of text, and skips NULLs.", "concat_ws('-', 'a', NULL, 'b')", "a-b", bindConcatWith},
		{"replace", "text STRING, part STRING, [replacement STRING]", "Replaces or removes each occurrence.", "replace('1,200', ',')", "1200", bindReplace},
		{
			"translate", "text STRING, from STRING, to STRING", "Replaces each of some constant characters. Those with no counterpart are removed.",
			"translate('1.200,5', ',.', '.')", "1200.5", bindTranslate,
		},
		{"lpad", "text STRING, length INT, [pad STRING]", "Pads at the start, or cuts, to a length.", "lpad('7', 3, '0')", "007", bindPad},
		{"rpad", "text STRING, length INT, [pad STRING]", "Pads at the end, or cuts, to a length.", "rpad('7', 3, '0')", "700", bindPad},
		{"repeat", "text STRING, count INT", "The text so many times.", "repeat('*', 3)", "***", bindRepeat},
		{"reverse", "text", "The characters in reverse.", "reverse('abc')", "cba", bindReverse},
		{"instr", "text STRING, part STRING", "The part's position from 1, or 0.", "instr('Alluvia', 'via')", "5", bindInstr},
		{"locate position", "part STRING, text STRING, [start INT]", "The same from a start, or as `position(part IN text)`.", "locate('l', 'Alluvia', 3)", "3", bindLocate},
		{"contains", "text STRING, part STRING", "Whether the text has the part.", "contains('Alluvia', 'luv')", "true", bindTextTest(strings.Contains)},
		{"startswith", "text STRING, part STRING", "Whether it starts with the part.", "startswith('Alluvia', 'All')", "true", bindTextTest(strings.HasPrefix)},
		{"endswith", "text STRING, part STRING", "Whether it ends with the part.", "endswith('a.csv', '.gz')", "false", bindTextTest(strings.HasSuffix)},
		{"ascii", "text STRING", "The first character's code point, or 0.", "ascii('A')", "65", bindASCII},
		{"chr char", "code BIGINT", "The character of a code, modulo 256.", "chr(65)", "A", bindChar},
		{
			"mask", "text, [upper], [lower], [digit], [other]", "Replaces capitals with X, small letters with x and digits with n, or with constants. NULL keeps a class.",
			"mask('Ab-12')", "Xx-nn", bindMask,
		},
	}
}

func bindUpper(c *call) *node { return c.mapCase(c.args[0], upperCase()) }
func bindLower(c *call) *node { return c.mapCase(c.args[0], lowerCase()) }

func bindInitcap(c *call) *node {
	x := c.args[0]
	title, lower := caseMapper{cases.Title(language.Und), 'a'}, lowerCase()
	var lowered []byte
	return c.eachText(stringType, c.args, func(dst []byte, i int) ([]byte, state) {
		for word := range strings.SplitAfterSeq(x.texts[i], " ") {
			first := word[:offsetOf(word, 1)]
			// The word is lowered whole, since a sigma's form depends on what is before it.
			lowered = lower.append(lowered[:0], first)
			skipped := len(lowered)
			lowered = lower.append(lowered[:0], word)
			dst = append(title.append(dst, first), lowered[skipped:]...)
		}
		return dst, present
	})
}

// textOrBytes returns a BINARY as it is, and coerces anything else to text.
func (b *binder) textOrBytes(x *node) *node {
	if x.kind() == schema.Binary {
		return x
	}
	return b.coerce(x, stringType)
}

func bindLength(c *call) *node {
	x := c.textOrBytes(c.args[0])
	countsBytes := x.kind() == schema.Binary || c.name == "octet_length"
	return c.eachInt(intType, []*node{x}, func(i int) (int64, state) {
		if countsBytes {
			return int64(len(x.texts[i])), present
		}
		return runeCount(x.texts[i]), present
	})
}

func bindTrim(c *call) *node {
	x, characters := c.args[0], c.optional(1, c.text(" "))
	if len(c.args) == 2 && c.name != "btrim" {
		x, characters = characters, x
	}
	trim := strings.Trim
	switch c.name {
	case "ltrim":
		trim = strings.TrimLeft
	case "rtrim":
		trim = strings.TrimRight
	}
	return c.eachPart(stringType, []*node{x, characters}, func(i int) (string, state) {
		return trim(x.texts[i], characters.texts[i]), present
	})
}

func bindSubstring(c *call) *node {
	x, start, length := c.textOrBytes(c.args[0]), c.args[1], c.optional(2, c.integer(intType, math.MaxInt32))
	cut := substring
	if x.kind() == schema.Binary {
		cut = subBytes
	}
	return c.eachPart(x.typ, []*node{x, start, length}, func(i int) (string, state) {
		return cut(x.texts[i], start.ints[i], length.ints[i]), present
	})
}

func bindLeft(c *call) *node {
	x, length := c.args[0], c.args[1]
	return c.eachPart(stringType, c.args, func(i int) (string, state) { return substring(x.texts[i], 1, length.ints[i]), present })
}

func bindRight(c *call) *node {
	x, length := c.args[0], c.args[1]
	return c.eachPart(stringType, c.args, func(i int) (string, state) {
		return substring(x.texts[i], -length.ints[i], length.ints[i]), present
	})
}

func bindSubstringIndex(c *call) *node {
	x, delimiter, count := c.args[0], c.args[1], c.args[2]
	return c.eachPart(stringType, c.args, func(i int) (string, state) {
		return substringIndex(x.texts[i], delimiter.texts[i], count.ints[i]), present
	})
}

func bindSplitPart(c *call) *node {
	x, delimiter, number := c.args[0], c.args[1], c.args[2]
	return c.eachPart(stringType, c.args, func(i int) (string, state) {
		return splitPart(x.texts[i], delimiter.texts[i], number.ints[i]), badIndex.unless(number.ints[i] != 0)
	})
}

func bindConcat(c *call) *node { return c.concat(c.args) }

func (b *binder) concat(args []*node) *node {
	if slices.ContainsFunc(args, func(arg *node) bool { return arg.kind() == schema.Array }) {
		return b.concatArrays(b.unify(args...))
	}
	t := binaryType
	if slices.ContainsFunc(args, func(arg *node) bool { return arg.kind() != schema.Binary }) {
		t = stringType
	}
	for i, arg := range args {
		args[i] = b.coerce(arg, t)
	}
	return b.eachWithNulls(t, args, textFunc(func(dst []byte, i int) ([]byte, state) {
		start := len(dst)
		for _, arg := range args {
			if arg.states[i] == null {
				return dst, null
			}
			if len(dst)-start <= maxText {
				dst = append(dst, arg.texts[i]...)
			}
		}
		return dst, present
	}).set)
}

func bindConcatWith(c *call) *node {
	for i, arg := range c.args {
		if arg.kind() == schema.Array && i > 0 {
			c.args[i] = c.coerce(arg, arrayOf(stringType))
		} else {
			c.args[i] = c.coerce(arg, stringType)
		}
	}
	separator := c.args[0]
	return c.eachWithNulls(stringType, c.args, textFunc(func(dst []byte, i int) ([]byte, state) {
		j := joiner{text: dst, start: len(dst), separator: separator.texts[i]}
		if separator.states[i] == null {
			return dst, null
		}
		for _, arg := range c.args[1:] {
			switch {
			case arg.states[i] == null:
			case arg.layout == textLayout:
				j.add(arg.texts[i])
			default:
				j.addElements(arg.elem, arg.spans[i])
			}
		}
		return j.text, present
	}).set)
}

// joiner appends parts with a separator between them. It stops once the result is too long.
type joiner struct {
	text      []byte
	start     int
	separator string
	parts     int
}

func (j *joiner) add(part string) {
	if len(j.text)-j.start <= maxText {
		j.text = append(appendIf(j.text, j.parts > 0, j.separator), part...)
		j.parts++
	}
}

func (j *joiner) addElements(elem *vec, entries span) {
	for entry := entries.from; entry < entries.to; entry++ {
		if elem.states[entry] == present {
			j.add(elem.texts[entry])
		}
	}
}

func bindReplace(c *call) *node {
	x, part, replacement := c.args[0], c.args[1], c.optional(2, c.text(""))
	return c.eachText(stringType, []*node{x, part, replacement}, func(dst []byte, i int) ([]byte, state) {
		start := len(dst)
		before, after, found := strings.Cut(x.texts[i], part.texts[i])
		if part.texts[i] == "" {
			return append(dst, x.texts[i]...), present
		}
		for ; found; before, after, found = strings.Cut(after, part.texts[i]) {
			dst = append(append(dst, before...), replacement.texts[i]...)
			if !mayGrow(x.texts[i], len(dst)-start) {
				return dst, tooLong
			}
		}
		return append(dst, before...), present
	})
}

// mapRunes replaces each character, and drops it if the replacement is negative.
func (b *binder) mapRunes(x *node, replace func(rune) rune) *node {
	return b.eachText(stringType, []*node{x}, func(dst []byte, i int) ([]byte, state) {
		for _, r := range x.texts[i] {
			if replaced := replace(r); replaced >= 0 {
				dst = utf8.AppendRune(dst, replaced)
			}
		}
		return dst, present
	})
}

func bindTranslate(c *call) *node {
	from, to := []rune(c.constantText(1)), []rune(c.constantText(2))
	return c.mapRunes(c.args[0], func(r rune) rune {
		switch at := slices.Index(from, r); {
		case at < 0:
			return r
		case at < len(to) && to[at] != 0:
			return to[at]
		}
		return -1
	})
}

func bindMask(c *call) *node {
	const keep = -1
	for i, arg := range c.args {
		if arg.kind() != schema.String && arg.kind() != schema.None {
			c.wrongType(i, "STRING")
		}
	}
	masks := [...]rune{'X', 'x', 'n', keep}
	for i := range c.args[1:] {
		arg, hasValue := c.constant(i + 1)
		switch {
		case !hasValue:
			masks[i] = keep
		case runeCount(arg.texts[0]) != 1:
			fail(arg.at, "give one character, or NULL")
		default:
			masks[i], _ = utf8.DecodeRuneInString(arg.texts[0])
		}
	}
	x := c.cast(c.args[0], stringType)
	return c.eachText(stringType, []*node{x}, func(dst []byte, i int) ([]byte, state) {
		for _, r := range x.texts[i] {
			mask, units := masks[3], utf16.RuneLen(r)
			switch {
			case units > 1: // Spark sees two halves, which are no letters.
			case unicode.IsUpper(r):
				mask = masks[0]
			case unicode.IsLower(r):
				mask = masks[1]
			case unicode.IsDigit(r):
				mask = masks[2]
			}
			if mask == keep {
				mask, units = r, 1
			}
			for range units {
				dst = utf8.AppendRune(dst, mask)
			}
		}
		return dst, present
	})
}

func bindPad(c *call) *node {
	x, length, pad := c.args[0], c.args[1], c.optional(2, c.text(" "))
	padsStart := c.name == "lpad"
	return c.eachText(stringType, []*node{x, length, pad}, func(dst []byte, i int) ([]byte, state) {
		text, filler := substring(x.texts[i], 1, length.ints[i]), pad.texts[i]
		missing := length.ints[i] - runeCount(text)
		switch {
		case missing <= 0 || filler == "":
			return append(dst, text...), present
		case !mayGrow(text, int(length.ints[i])):
			return dst, tooLong
		}
		dst = appendIf(dst, !padsStart, text)
		for width := runeCount(filler); missing > 0; missing -= width {
			dst = append(dst, filler[:offsetOf(filler, missing)]...)
		}
		return appendIf(dst, padsStart, text), present
	})
}

func bindRepeat(c *call) *node {
	x, count := c.args[0], c.args[1]
	return c.eachText(stringType, c.args, func(dst []byte, i int) ([]byte, state) {
		length := len(x.texts[i]) * int(count.ints[i])
		if !mayGrow(x.texts[i], length) {
			return dst, tooLong
		}
		for end := len(dst) + length; len(dst) < end; {
			dst = append(dst, x.texts[i]...)
		}
		return dst, present
	})
}

func bindReverse(c *call) *node {
	if c.args[0].kind() == schema.Array {
		refuse(c.at, "reverse of an array", "")
	}
	x := c.coerce(c.args[0], stringType)
	return c.eachText(stringType, []*node{x}, func(dst []byte, i int) ([]byte, state) {
		for rest := x.texts[i]; rest != ""; {
			_, size := utf8.DecodeLastRuneInString(rest)
			dst = append(dst, rest[len(rest)-size:]...)
			rest = rest[:len(rest)-size]
		}
		return dst, present
	})
}

func bindInstr(c *call) *node {
	x, part := c.args[0], c.args[1]
	return c.eachInt(intType, c.args, func(i int) (int64, state) { return locate(x.texts[i], part.texts[i], 1), present })
}

func bindLocate(c *call) *node {
	part, x, start := c.args[0], c.args[1], c.optional(2, c.integer(intType, 1))
	position := c.eachInt(intType, []*node{start, part, x}, func(i int) (int64, state) {
		return locate(x.texts[i], part.texts[i], start.ints[i]), present
	})
	return c.ifElse(c.isNull(start), c.integer(intType, 0), position)
}

func bindTextTest(test func(text, part string) bool) func(*call) *node {
	return func(c *call) *node {
		x, part := c.args[0], c.args[1]
		return c.eachBool(c.args, func(i int) bool { return test(x.texts[i], part.texts[i]) })
	}
}

func bindASCII(c *call) *node {
	x := c.args[0]
	return c.eachInt(intType, c.args, func(i int) (int64, state) {
		first, size := utf8.DecodeRuneInString(x.texts[i])
		return int64(first) * bit(size > 0), present
	})
}

func bindChar(c *call) *node {
	x := c.args[0]
	return c.eachText(stringType, c.args, func(dst []byte, i int) ([]byte, state) {
		if x.ints[i] < 0 {
			return dst, present
		}
		return utf8.AppendRune(dst, rune(x.ints[i]&0xff)), present
	})
}
