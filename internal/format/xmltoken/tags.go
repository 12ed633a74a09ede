package xmltoken

import (
	"bytes"

	"github.com/alluvia-dev/alluvia/internal/format/reader"
)

// Each attribute of a tag past the first maxFreeAttributes counts as so many bytes, which bounds their list.
const (
	bytesPerAttribute = 1 << 10
	maxFreeAttributes = 30_000
)

func (t *Reader) scanStartTag() (err error) {
	text := t.bytes
	from := t.pos + len("<")
	i, isPlain := nameEnd(text, from)
	if !isPlain {
		if err := t.checkName(from, i); err != nil {
			return err
		}
	}
	name := text[from:i]
	t.Attributes = t.Attributes[:0]
	for i = skipSpace(text, i); text[i] != '>' && text[i] != '/'; i = skipSpace(text, i) {
		if i, err = t.scanAttribute(i); err != nil {
			return err
		}
	}
	if text[i] == '/' {
		i++
		if text[i] != '>' {
			return t.broken(i, "the tag %.40q has a stray slash", name)
		}
		t.isEmpty = true
	}
	t.pos = i + len(">")
	t.copiedNames = min(t.copiedNames, len(t.Open))
	t.Open = append(t.Open, name)
	if t.MaxDepth > 0 && len(t.Open) > t.MaxDepth {
		return reader.TooDeep(t.MaxDepth)
	}
	return nil
}

// scanAttribute lists the attribute at a position, and returns its end.
func (t *Reader) scanAttribute(from int) (end int, err error) {
	text := t.bytes
	i, isPlain := nameEnd(text, from)
	if !isPlain {
		if err := t.checkName(from, i); err != nil {
			return 0, err
		}
	}
	name := text[from:i]
	i = skipSpace(text, i)
	if text[i] != '=' {
		return 0, t.broken(i, "the attribute %.40q has no value", name)
	}
	i = skipSpace(text, i+len("="))
	quote := text[i]
	if quote != '"' && quote != '\'' {
		return 0, t.broken(i, "the value of %.40q has no quotes", name)
	}
	i++
	end = nextStop(text, i)
	value := text[i:end]
	if text[end] != quote {
		if value, end, err = t.scanCharacters(i, quote); err != nil {
			return 0, err
		}
	}
	// It is written in place: to copy a struct that has just been put together makes the processor wait.
	t.Attributes = append(t.Attributes, Attribute{})
	added := &t.Attributes[len(t.Attributes)-1]
	added.Name = name
	added.Value = value
	if len(t.Attributes) > maxFreeAttributes {
		err = t.charge(end, bytesPerAttribute)
	}
	return end + 1, err
}

// charge counts bytes that the text up to a position takes beyond its own.
func (t *Reader) charge(at, bytes int) error {
	t.allowed -= bytes
	if at > t.allowed {
		t.pos = at
		return ErrLongRecord
	}
	return nil
}

func (t *Reader) scanEndTag() error {
	if len(t.Open) > 0 && t.hasPlainEndTag(t.pos) {
		t.pos += len("</>") + len(t.Name())
		t.closeElement()
		return nil
	}
	from := t.pos + len("</")
	i, _ := nameEnd(t.bytes, from)
	name := t.bytes[from:i]
	i = skipSpace(t.bytes, i)
	switch {
	case t.bytes[i] != '>':
		return t.broken(i, "the end tag %.40q has more than its name", name)
	case len(t.Open) == 0 || !bytes.Equal(name, t.Name()):
		return t.broken(i, "the end tag %.100q closes no such element", bytes.ToValidUTF8(name, []byte("?")))
	}
	t.pos = i + len(">")
	t.closeElement()
	return nil
}

// hasPlainEndTag reports whether the innermost element's end tag is at a position, with no space in it.
func (t *Reader) hasPlainEndTag(at int) bool {
	name := t.Name()
	tag := t.bytes[at:]
	last := len("</") + len(name)
	return last < len(tag) && tag[0] == '<' && tag[1] == '/' && tag[last] == '>' && string(tag[len("</"):last]) == string(name)
}

// IsSpace reports whether XML counts a byte as white space.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

func skipSpace(text []byte, i int) int {
	for IsSpace(text[i]) {
		i++
	}
	return i
}
