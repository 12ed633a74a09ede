package xmltoken

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxEntity is the longest text of an entity, with those in it written out.
	maxEntity = 1024
	// maxEntities is how many are taken from one declaration.
	maxEntities = 10_000
)

// scanReference adds to t.replaced the text of a reference such as &amp; or &#233;, and returns its end.
func (t *Reader) scanReference(at int) (end int, err error) {
	from := at + len("&")
	isNumber := t.bytes[from] == '#'
	if isNumber {
		from++
	}
	end, _ = nameEnd(t.bytes, from)
	if t.bytes[end] != ';' {
		return 0, t.broken(end, "an & starts no reference, and is not written as &amp;")
	}
	name := t.bytes[from:end]
	if isNumber {
		return end + len(";"), t.addCharacter(at, name)
	}
	text, isKnown := t.entity(name)
	if !isKnown {
		t.pos = at
		const advice = "only entities that the file itself declares, of up to %d bytes, are read: put its text in its place"
		return 0, fmt.Errorf("invalid character entity %.100q: "+advice, bytes.ToValidUTF8(name, []byte("?")), maxEntity)
	}
	t.replaced = append(t.replaced, text...)
	return end + len(";"), t.charge(at, max(len(text)-len(name), 0))
}

// addCharacter adds to t.replaced the character with a number such as 233 or xE9.
func (t *Reader) addCharacter(at int, number []byte) error {
	digits, isHex := bytes.CutPrefix(number, []byte("x"))
	base := 10
	if isHex {
		base = 16
	}
	code, err := strconv.ParseUint(string(digits), base, 32)
	switch {
	case err != nil || code > unicode.MaxRune:
		return t.broken(at, "%.20q is not the number of a character", number)
	case utf16.IsSurrogate(rune(code)):
		t.pos = at
		return errors.New("the XML is broken: a reference such as &#xD83D; names half a character: write the whole one in its place")
	}
	t.replaced = utf8.AppendRune(t.replaced, rune(code))
	return t.checkRune(at, rune(code))
}

// entity returns the text of one that XML, the file or HTML defines.
func (t *Reader) entity(name []byte) (text string, isKnown bool) {
	switch string(name) {
	case "amp":
		return "&", true
	case "lt":
		return "<", true
	case "gt":
		return ">", true
	case "quot":
		return `"`, true
	case "apos":
		return "'", true
	}
	text, isKnown = t.entities[string(name)]
	if !isKnown {
		text, isKnown = xml.HTMLEntity[string(name)]
	}
	return text, isKnown
}

var entityDeclaration = regexp.MustCompile(`<!ENTITY\s+([^\s%]+)\s+(?:"([^"<]*)"|'([^'<]*)')`)

// declareEntities takes the internal entities of a DOCTYPE that are short, and plain text.
func (t *Reader) declareEntities(doctype []byte) {
	if t.entities == nil {
		t.entities = map[string]string{}
	}
	var inner Reader
	for _, m := range entityDeclaration.FindAllSubmatch(doctype, maxEntities) {
		name := m[1]
		written := slices.Concat(m[2], m[3])
		if len(written) > maxEntity || !t.hasSoundLetters(name) {
			continue
		}
		inner.Reset(bytes.NewReader(written), true)
		inner.Decoded = t.Decoded
		inner.entities = t.entities
		inner.Allow(4 * maxEntity)
		_, err := inner.Next()
		isSound := err == nil || len(written) == 0
		if isSound && len(inner.Text) <= maxEntity {
			t.entities[string(name)] = string(inner.Text)
		}
	}
}
