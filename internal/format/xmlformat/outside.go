package xmlformat

import (
	"github.com/zeebo/xxh3"

	"github.com/alluvia-dev/alluvia/internal/format/leftout"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
)

// maxOuterPaths bounds the paths that are remembered. Their text has overflowed the margins long before.
const maxOuterPaths = leftout.MaxMargins

// outside accounts for the text and the attributes outside a file's rows. They are
// margins, a line each, unless their element repeats: that makes it a list of data.
type outside struct {
	margins *leftout.Margins
	unread  *leftout.Unread
	tokens  *xmltoken.Reader
	// open has an entry for each of the tokens' open elements, down to the last that had content.
	open []outerElement
	// filled has the hashes of the paths at which an element has had content.
	filled map[uint64]bool
}

type outerElement struct {
	path    uint64 // a hash
	repeats bool   // it does, or an element around it
}

// addElement takes an element that has just started.
func (o *outside) addElement() {
	o.open = o.open[:min(len(o.open), len(o.tokens.Open)-1)]
	for _, a := range o.tokens.Attributes {
		if !isStructure(a.Name) {
			o.add(a.Name, a.Value)
		}
	}
}

// addText takes text of the innermost open element.
func (o *outside) addText(text []byte) {
	if len(o.tokens.Open) > 0 {
		o.add(nil, text)
	}
}

// add takes the value of an attribute, or text if that is nil.
func (o *outside) add(attributeName xmltoken.Name, text []byte) {
	text = trimXML(text)
	if len(text) == 0 {
		return
	}
	o.markFilled()
	if o.open[len(o.open)-1].repeats || o.margins.Cut {
		return
	}
	for _, name := range o.tokens.Open {
		o.margins.AddString("/" + string(name))
	}
	if attributeName != nil {
		o.margins.AddString("/@" + string(attributeName))
	}
	o.margins.AddString(": ")
	o.margins.Add(text)
	o.margins.AddString("\n")
}

// markFilled notes that the open elements have content, and names the outermost that is not the first to.
func (o *outside) markFilled() {
	if o.filled == nil {
		o.filled = map[uint64]bool{}
	}
	names := o.tokens.Open
	o.open = o.open[:min(len(o.open), len(names))]
	for _, name := range names[len(o.open):] {
		var e outerElement
		if len(o.open) > 0 {
			e = o.open[len(o.open)-1]
		}
		e.path = xxh3.HashSeed(name, e.path)
		switch {
		case e.repeats:
		case o.filled[e.path]:
			e.repeats = true
			o.unread.Add("repeated elements outside rowTag were not loaded", string(name))
		case len(o.filled) < maxOuterPaths:
			o.filled[e.path] = true
		}
		o.open = append(o.open, e)
	}
}
