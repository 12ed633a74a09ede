package column

import "cmp"

// ReadAs has the rows that follow read with the Spelling and the Nulls of another Config. It is for a table's rows, which are of many files.
func (b *Builder) ReadAs(c Config) {
	b.Spelling = c.Spelling
	b.Nulls = c.Nulls
	b.scalar.Spelling = c.Spelling
	b.plain = Spelling{zone: c.Spelling.zone}
	b.root.replaceFormats(c.Spelling.columns)
	b.root.walk(b.forget)
}

// replaceFormats gives n and the nodes of its type other formats. f may be nil.
func (n *node) replaceFormats(f *formats) {
	n.formats = nil
	n.format = nil
	n.takeFormats(f)
	for i, child := range n.children {
		child.replaceFormats(f.find(n.typ.Fields[i].Name, child.name))
	}
	if n.typ.Elem != nil {
		n.elem.replaceFormats(f.ofElements())
	}
}

// ofElements returns the formats for the elements of an array or the values of a map. f may be nil.
func (f *formats) ofElements() *formats { return cmp.Or(f.find("element", "value"), f) }
