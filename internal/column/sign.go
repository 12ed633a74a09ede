package column

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// Sign is what one file's values show about the notation of a column whose type
// is settled. A file's own evidence goes before the column's, and may come after
// values that were read the column's way: then the file has to be read again.
type Sign struct {
	Column string `json:"column"`
	// Used is the column's notation, by which the values in doubt were read.
	Used   schema.Notation `json:"used"`
	Shown  schema.Notation `json:"shown"`
	Doubts schema.Doubt    `json:"doubts"`
	// Assumed says that nothing speaks for Used: a user gave the type, and the file's separator is no comma.
	Assumed bool `json:"assumed"`
}

// right returns the notation that a file calls for, which has shown some in this
// column. What is contrary to another column's notation leaves this one's open.
func (s Sign) right(shown, contrary schema.Notation) schema.Notation {
	n := s.Used
	for _, axis := range []schema.Notation{schema.Orders, schema.Marks} {
		if shown&axis != 0 {
			n = n&^axis | shown&axis
		} else if n&axis != 0 {
			n |= contrary & axis
		}
	}
	switch mark, usual := shown&schema.Marks, s.Used&schema.Marks; {
	case mark == 0:
	case usual == 0 || usual == mark || s.Assumed:
		n |= schema.Grouped
	default: // one stray 2,5 does not make 1.125 a thousand
		n = n&^schema.Grouped | shown&schema.Grouped
	}
	return n
}

// Corrections merges the signs of one file's parts, and returns the notation for
// each column in which that would change a value. It is nil if there is none.
func Corrections(signs []Sign) (corrections map[string]schema.Notation) {
	if !slices.ContainsFunc(signs, func(s Sign) bool { return s.Doubts != 0 }) {
		return nil
	}
	var contrary schema.Notation
	shown := map[string]schema.Notation{}
	for _, s := range signs {
		shown[s.Column] |= s.Shown
		contrary |= s.Shown &^ s.Used
	}
	for _, s := range signs {
		right := s.right(shown[s.Column], contrary)
		for d := schema.DoubtOrder; d <= schema.DoubtSpaces; d <<= 1 {
			if s.Doubts&d == 0 || right.Resolve(d) == s.Used.Resolve(d) {
				continue
			}
			if corrections == nil {
				corrections = map[string]schema.Notation{}
			}
			corrections[s.Column] = right
		}
	}
	return corrections
}

// Signs returns those of the file that has just been added. They are valid until the next call.
//
// A file with commas between its fields has decimal points, unless it shows otherwise.
func (b *Builder) Signs(commaSeparated bool) []Sign {
	points := commaSeparated && !slices.ContainsFunc(b.file.signed, func(n *node) bool { return n.shown&schema.DecimalComma != 0 })
	b.signs = b.signs[:0]
	for _, n := range b.file.signed {
		if points && (n.doubts&schema.DoubtPoint != 0 || n.doubts&schema.DoubtComma != 0 && !n.open && n.usual&schema.DecimalComma != 0) {
			b.sign(n, schema.DecimalPoint, 0)
		}
		if !n.open {
			b.signs = append(b.signs, Sign{n.path, n.usual, n.shown, n.doubts, !n.inferred && !commaSeparated})
		}
	}
	return b.signs
}

// sign notes what a value shows of n's notation.
func (b *Builder) sign(n *node, shown schema.Notation, doubt schema.Doubt) {
	if n.shown == 0 && n.doubts == 0 {
		b.file.signed = append(b.file.signed, n)
	}
	n.shown, n.doubts = n.shown|shown, n.doubts|doubt
	if s := n.shape; n.open && (shown&^s.Shown != 0 || doubt&^s.Doubts != 0) {
		s.Shown, s.Doubts, b.file.lasting = s.Shown|shown, s.Doubts|doubt, true
	}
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
