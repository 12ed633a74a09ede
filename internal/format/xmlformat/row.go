package xmlformat

import (
	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/leftout"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
)

// row is all that one element has. It is gathered before it becomes a record, since repeats need not be neighbours.
type row struct {
	settings *settings
	labels   *labels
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
	role   role // that of its label
	// isMixed says that an element has both text and children, whose order fields would lose.
	// A row's children are its columns, so for that it takes text in several pieces.
	isMixed bool
}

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
	p.role = r.labels.all[label].role
	p.from = int32(from)
	p.to = int32(len(r.data))
}

func (r *row) gather(t *xmltoken.Reader, unread *leftout.Unread) error {
	own := len(r.parts)
	if own >= column.LongRecord {
		r.parts = column.GrowLong(r.parts, r.settings.limits.Values)
	}
	r.addPart(r.labels.find(t.Name(), false), len(r.data))
	if len(t.Attributes) > 0 {
		r.gatherAttributes(t.Attributes, unread)
	}
	if err := r.settings.limits.Check(0, len(r.parts), len(t.Open)); err != nil {
		return err
	}
	from := len(r.data)
	text, isLeaf := t.Leaf()
	r.data = append(r.data, text...)
	if isLeaf {
		r.endLeaf(own, from)
	} else if err := r.gatherContent(own, t, unread); err != nil {
		return err
	}
	r.parts[own].to = int32(len(r.data))
	r.parts[own].nested = int32(len(r.parts) - own - 1)
	return nil
}

// endLeaf takes the text of an element with no children, which lies in data from a position on.
func (r *row) endLeaf(own, from int) {
	// One that has nothing else needs no second part for it, unless it is the row.
	needsPart := own == 0 || len(r.parts) > own+1
	if needsPart && len(r.value(from, len(r.data))) > 0 {
		r.addPart(ownTextLabel, from)
	}
}

// gatherContent reads up to the end tag of the element with a part.
func (r *row) gatherContent(own int, t *xmltoken.Reader, unread *leftout.Unread) error {
	from := len(r.data)
	hasChildren := false
	// White space between children is only layout.
	isLayout := true
	texts := 0
	for {
		r.data = append(r.data, t.Indentation()...)
		kind, err := t.Next()
		switch {
		case err != nil:
			return err
		case kind == xmltoken.Text:
			r.data = append(r.data, t.Text...)
			isLayout = isLayout && len(trimXML(t.Text)) == 0
			continue
		case kind == xmltoken.End && !hasChildren:
			r.endLeaf(own, from)
			return nil
		case !isLayout:
			r.addPart(ownTextLabel, from)
			texts++
		}
		if kind == xmltoken.End {
			r.parts[own].isMixed = texts > 1 || texts == 1 && own > 0
			return nil
		}
		if err := r.gather(t, unread); err != nil {
			return err
		}
		from = len(r.data)
		hasChildren = true
		isLayout = true
	}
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

// value returns the text between two positions, trimmed if the options say so.
func (r *row) value(from, to int) []byte {
	text := r.data[from:to]
	mayHaveSpace := len(text) > 0 && (text[0] <= ' ' || text[len(text)-1] <= ' ')
	if mayHaveSpace && r.settings.trim {
		return trimXML(text)
	}
	return text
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
