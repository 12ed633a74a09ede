package xmltoken

import (
	"bytes"
	"encoding/xml"
	"strings"
	"unicode/utf8"
)

// Name is that of an element or an attribute as it is written, with any prefix.
type Name []byte

// Split returns a name's prefix, which is empty if it has none, and its local name.
func (n Name) Split() (prefix, local []byte) {
	colon := bytes.IndexByte(n, ':')
	if colon <= 0 || colon == len(n)-1 {
		return nil, n
	}
	return n[:colon], n[colon+1:]
}

// Is reports whether n has a local name, which has no colon.
func (n Name) Is(local string) bool {
	at := len(n) - len(local)
	return at >= 0 && string(n[at:]) == local && (at == 0 || at > 1 && n[at-1] == ':')
}

// The classes of the bytes that a name may have.
const (
	letter = 1 << iota
	follower
	colon
	beyondASCII
)

var nameClasses = func() (classes [256]uint8) {
	for c := range classes {
		switch {
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z', c == '_':
			classes[c] = letter
		case c >= '0' && c <= '9', c == '.', c == '-':
			classes[c] = follower
		case c == ':':
			classes[c] = colon
		case c >= utf8.RuneSelf:
			classes[c] = beyondASCII
		}
	}
	return classes
}()

// nameEnd returns where the name at a position ends, and whether it is surely a sound one.
func nameEnd(text []byte, from int) (end int, isPlain bool) {
	var classes uint8
	for end = from; nameClasses[text[end]] != 0; end++ {
		classes |= nameClasses[text[end]]
	}
	return end, classes < colon && nameClasses[text[from]] == letter
}

// checkName refuses what is no name of an element or an attribute.
func (t *Reader) checkName(from, end int) error {
	name := t.bytes[from:end]
	var classes uint8
	colons := 0
	for _, c := range name {
		classes |= nameClasses[c]
		if c == ':' {
			colons++
		}
	}
	switch {
	case len(name) == 0:
		return t.broken(end, "a tag lacks a name")
	case end >= t.end:
		return errShort
	case colons > 1, nameClasses[name[0]] == follower, classes&beyondASCII != 0 && !t.hasSoundLetters(name):
		return t.broken(end, "%.40q is not a valid name", name)
	}
	return nil
}

// So many names are remembered as sound, of so many bytes each.
const (
	maxSoundNames     = 4096
	maxSoundNameBytes = 256
)

// hasSoundLetters asks encoding/xml, which has the tables of the letters that a name may have.
func (t *Reader) hasSoundLetters(name []byte) bool {
	if t.soundNames[string(name)] {
		return true
	}
	_, err := xml.NewDecoder(strings.NewReader("</" + string(name) + ">")).RawToken()
	if err == nil && len(name) <= maxSoundNameBytes {
		if t.soundNames == nil || len(t.soundNames) == maxSoundNames {
			t.soundNames = map[string]bool{}
		}
		t.soundNames[string(name)] = true
	}
	return err == nil
}

// copyNames takes those of the open elements out of the buffer, which is about to be overwritten.
func (t *Reader) copyNames() {
	for i := t.copiedNames; i < len(t.Open); i++ {
		t.Open[i] = bytes.Clone(t.Open[i])
	}
	t.copiedNames = len(t.Open)
}
