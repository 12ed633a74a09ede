package column

import (
	"encoding/binary"

	"github.com/alluvia-dev/alluvia/internal/swar"
)

// This file has quicker ways for a Composer to take the keys and texts of XML, which seldom need an escape in JSON.

// ElementKey is a key that has been looked at once, for the many records that have it.
type ElementKey struct {
	name []byte
	// json is as in "name": unless the name needs an escape.
	json []byte
}

// NewElementKey takes valid UTF-8.
func NewElementKey(name string) ElementKey {
	if needsEscape([]byte(name)) {
		return ElementKey{name: []byte(name)}
	}
	return ElementKey{json: []byte(`"` + name + `":`)}
}

// ElementKey does what Key does.
func (c *Composer) ElementKey(key *ElementKey) {
	if key.json == nil {
		c.Key(key.name)
		return
	}
	c.separate()
	from := len(c.Data)
	c.Data = append(c.Data, key.json...)
	c.key = SpanOf(from+len(`"`), len(c.Data)-len(`":`))
}

// ElementText does what Text does.
func (c *Composer) ElementText(text []byte) {
	if needsEscape(text) {
		c.Text(text)
		return
	}
	c.separate()
	c.Data = append(c.Data, '"')
	from := len(c.Data)
	c.Data = append(c.Data, text...)
	c.Data = append(c.Data, '"')
	c.Add(Text, c.key, SpanOf(from, from+len(text)))
	c.Values[len(c.Values)-1].Form = c.Form
	c.key = Span{}
}

// needsEscape reports whether JSON cannot have some text as it is.
func needsEscape(text []byte) bool {
	var found uint64
	switch n := len(text); {
	case n >= 8:
		for i := 0; i < n-8; i += 8 {
			found |= escapesIn(binary.LittleEndian.Uint64(text[i:]))
		}
		found |= escapesIn(binary.LittleEndian.Uint64(text[n-8:]))
	case n >= 4:
		found = escapesIn(uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[n-4:]))<<32)
	case n > 0:
		const spaces = swar.LowBits * ' ' >> 24 << 24
		found = escapesIn(spaces | uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16)
	}
	return found != 0
}

func escapesIn(word uint64) uint64 {
	return swar.Below(word, ' ') | swar.Equal(word, '"') | swar.Equal(word, '\\')
}
