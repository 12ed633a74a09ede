package xmlformat

import (
	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/leftout"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
)

// row is all that one element has. It is gathered before it becomes a record, since repeats need not be neighbours.
type row struct {
	settings *settings
	labels   labels
	// parts are in the file's order, and data has all of their text in that order, with the white space between them.
	parts []part
	data  []byte
}

// part is an element, an attribute or a stretch of an element's own text.
type part struct {
	label    int32
	from, to int32 // its text in data. That of an element includes the texts of the parts inside it.
	nested   int32 // how many of the parts after it are inside it
	// repeat is the next part of the same element with the same field, or 0. A recordMaker sets it.
	repeat int32
}

func (r *row) roleOf(i int32) role { return r.labels.all[r.parts[i].label].role }

// end returns the first part that follows part i and is not inside it.
func (r *row) end(i int32) int32 { return i + 1 + r.parts[i].nested }

// read takes the element that has just started, up to its end tag.
func (r *row) read(t *xmltoken.Reader, unread *leftout.Unread) error {
	r.parts = r.parts[:0]
	r.data = r.data[:0]
	r.labels.startRow()
	return r.gather(t, unread)
}

// addPart adds one whose text reaches from a position to the end of data.
func (r *row) addPart(label int32, from int) {
	r.parts = append(r.parts, part{})
	p := &r.parts[len(r.parts)-1]
	p.label = label
	p.from = int32(from)
	p.to = int32(len(r.data))
}

func (r *row) gather(t *xmltoken.Reader, unread *leftout.Unread) error {
	own := len(r.parts)
	if own >= column.LongRecord {
		r.parts = column.GrowLong(r.parts, r.settings.limits.Values)
	}
	r.addPart(r.labels.find(t.Name(), false), len(r.data))
	r.gatherAttributes(t.Attributes, unread)
	if err := r.settings.limits.Check(0, len(r.parts), len(t.Open)); err != nil {
		return err
	}
	from := len(r.data)
	hasChildren := false
	text, hasEnded := t.Leaf()
	r.data = append(r.data, text...)
	for !hasEnded {
		kind, err := t.Next()
		switch kind {
		case xmltoken.Text:
			r.data = append(r.data, t.Text...)
		case xmltoken.Start:
			r.addOwnText(from, false)
			err = r.gather(t, unread)
			from = len(r.data)
			hasChildren = true
		case xmltoken.End:
			hasEnded = true
		}
		if err != nil {
			return err
		}
	}
	// An element that has nothing but text needs no second part for it, unless it is the row.
	if own == 0 || len(r.parts) > own+1 {
		r.addOwnText(from, !r.settings.trim && !hasChildren)
	}
	r.parts[own].to = int32(len(r.data))
	r.parts[own].nested = int32(len(r.parts) - own - 1)
	return nil
}

func (r *row) gatherAttributes(attributes []xmltoken.Attribute, unread *leftout.Unread) {
	for i := range attributes {
		a := &attributes[i]
		number := r.labels.find(a.Name, true)
		from := len(r.data)
		r.data = append(r.data, a.Value...)
		r.addPart(number, from)
		if l := &r.labels.all[number]; l.role == excluded && len(a.Value) > 0 {
			unread.Add("attributes were not loaded, by excludeAttribute", l.name)
		}
	}
}

// addOwnText adds a part for the text from a position on. White space is only layout, unless keepsSpace is set.
func (r *row) addOwnText(from int, keepsSpace bool) {
	text := r.data[from:]
	if !keepsSpace {
		text = trimXML(text)
	}
	if len(text) > 0 {
		r.addPart(ownTextLabel, from)
	}
}

func trimXML(text []byte) []byte {
	from, to := 0, len(text)
	for from < to && xmltoken.IsSpace(text[from]) {
		from++
	}
	for from < to && xmltoken.IsSpace(text[to-1]) {
		to--
	}
	return text[from:to]
}
