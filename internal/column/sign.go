package column

import "github.com/alluvia-dev/alluvia/schema"

// Sign is what one file's values show about the notation of a column whose type
// is settled. A file's own evidence goes before the column's, and may come after
// values that were read the column's way: then the file has to be read again.
type Sign struct {
	Column string `json:"column"`
	// Used is the notation by which the values in doubt were read.
	Used   schema.Notation `json:"used"`
	Shown  schema.Notation `json:"shown"`
	Doubts schema.Doubt    `json:"doubts"`
}

// right returns the notation that the file calls for.
func (s Sign) right() schema.Notation {
	n := s.Used
	if order := s.Shown & schema.Orders; order != 0 {
		n = n&^schema.Orders | order
	}
	if mark := s.Shown & schema.Marks; mark != 0 {
		n = n&^schema.Marks | mark | schema.Grouped
	}
	return n
}

// Corrections merges the signs of one file's parts, and returns the notation for
// each column in which that would change a value. It is nil if there is none.
func Corrections(signs []Sign) (corrections map[string]schema.Notation) {
	for _, s := range signs {
		if s.Doubts == 0 {
			continue
		}
		for _, other := range signs {
			if other.Column == s.Column {
				s.Shown |= other.Shown
			}
		}
		for d := schema.DoubtOrder; d <= schema.DoubtSpaces; d <<= 1 {
			if s.Doubts&d == 0 || s.right().Resolve(d) == s.Used.Resolve(d) {
				continue
			}
			if corrections == nil {
				corrections = map[string]schema.Notation{}
			}
			corrections[s.Column] = s.right()
		}
	}
	return corrections
}

// Signs returns those of the file being added. They are valid until the next call.
func (b *Builder) Signs() []Sign {
	b.signs = b.signs[:0]
	for _, n := range b.file.signed {
		b.signs = append(b.signs, Sign{n.path, n.notation, n.shown, n.doubts})
	}
	return b.signs
}

// sign notes what the value just read shows of n's notation.
func (b *Builder) sign(n *node) {
	s := &b.scalar
	if n.open {
		n.shape.Shown |= s.shown
		n.shape.Doubts |= s.doubt
		b.file.lasting = true
	} else if n.shown == 0 && n.doubts == 0 {
		b.file.signed = append(b.file.signed, n)
	}
	n.shown |= s.shown
	n.doubts |= s.doubt
}

// resetSigns forgets the last file's signs, and takes the next one's corrections.
func (b *Builder) resetSigns(corrections map[string]schema.Notation) {
	for _, n := range b.file.signed {
		n.shown, n.doubts = 0, 0
	}
	if b.corrected || corrections != nil {
		b.root.walk(func(n *node) {
			var ok bool
			if n.notation, ok = corrections[n.path]; !ok {
				n.notation = n.usual
			}
		})
	}
	b.corrected = corrections != nil
}
