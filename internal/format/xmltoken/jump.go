package xmltoken

import (
	"bytes"
	"io"
	"slices"
)

// This file serves the reader of a range of a file.

// Offset returns where the last token began in the text, or the text's length at its end. It has no meaning once Decoded is set.
func (t *Reader) Offset() int64 { return t.offset + int64(t.start) }

// Context is all, beside the encoding, that decides how the text from some start tag on is read.
type Context struct {
	ancestors    string
	declarations int
}

// Context returns that of the element that has just started.
func (t *Reader) Context() Context {
	var ancestors []byte
	for _, name := range t.Open[:len(t.Open)-1] {
		ancestors = append(ancestors, name...)
		ancestors = append(ancestors, '/')
	}
	return Context{ancestors: string(ancestors), declarations: t.declarations}
}

// Jump leaves the element that has just started for the first that seems to have its name in a later part of
// the text, which begins at an offset. Next then gives that in the same Context. Jump returns io.EOF if there is none.
func (t *Reader) Jump(later io.Reader, offset int64) error {
	opening := slices.Concat([]byte("<"), t.Name())
	t.closeElement()
	t.copyNames()
	t.restart(later, offset)
	for {
		found := bytes.Index(t.rest(), opening)
		after := t.pos + found + len(opening)
		switch {
		case found >= 0 && after < t.end && nameClasses[t.bytes[after]] == 0:
			t.pos += found
			t.start = t.pos
			return nil
		case found >= 0 && after < t.end:
			t.pos = after
		case t.sourceErr != nil:
			t.start = t.end
			return t.sourceErr
		default:
			t.pos = max(t.pos, t.end-len(opening))
			t.fill()
		}
	}
}
