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
	// Implied is the mark that the file's separator speaks for, where no value does.
	Implied schema.Notation `json:"implied"`
	// Established is the part of Used that the column's earlier values have shown.
	Established schema.Notation `json:"established"`
	Numerals    schema.Numerals `json:"numerals"`
	// Assumed says that nothing speaks for Used: a user gave the type, and the file's separator is no comma.
	Assumed bool `json:"assumed"`
	// Inferred says that no user gave the type, and Whole that it is one of whole numbers.
	Inferred bool `json:"inferred"`
	Whole    bool `json:"whole"`
}

// byColumn merges the signs of one file's parts.
func byColumn(signs []Sign) map[string]Sign {
	all := map[string]Sign{}
	for _, s := range signs {
		other := all[s.Column]
		s.Shown |= other.Shown
		s.Doubts |= other.Doubts
		s.Implied |= other.Implied
		s.Numerals |= other.Numerals
		all[s.Column] = s
	}
	return all
}

// hasLists reports whether the file's decimal commas are as likely lists, in a column that has had none.
// A list never widens whole numbers, however alike the file's are.
func (s Sign) hasLists() bool {
	isNews := s.Inferred && s.Used&schema.DecimalComma == 0 && s.Numerals&schema.CommaSeparated != 0
	return isNews && (s.Numerals.MayBeLists(s.Shown) || s.Whole && s.Shown&schema.Grouped == 0)
}

// dispute returns 0 unless the file goes against its column and has values in doubt. Then it returns
// the likelier of the two notations: the file's, unless that is mixed or may be lists.
func (s Sign) dispute() schema.Notation {
	axis, doubts := schema.Orders, s.Doubts&schema.DoubtOrder
	if s.Established&axis == 0 {
		axis, doubts = schema.Marks, s.Doubts&^schema.DoubtOrder
	}
	column := s.Established & axis
	other := axis &^ column
	// A separator alone is weak evidence, and counts only where the column would give another value.
	isImplied := s.Implied&other != 0 && doubts&schema.DoubtPoint != 0 && s.Used.Resolve(schema.DoubtPoint) == column
	switch {
	case column == 0, doubts == 0, s.Shown&other == 0 && !isImplied:
		return 0
	case s.Shown&column != 0, s.hasLists():
		return column
	}
	return other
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

// correction returns the notation for the file's second reading, and whether that would change anything.
// inFile has what all of its columns show, and contrary those of them that go against their own.
func (s Sign) correction(inFile, contrary schema.Notation) (schema.Notation, bool) {
	if likelier := s.dispute(); likelier != 0 {
		return likelier | schema.Disputed, true
	}
	if s.hasLists() {
		return s.Used | schema.Lists, true
	}
	if s.Assumed && (s.Established|inFile)&schema.Marks == 0 && s.Numerals.MayBeThousands() {
		return schema.Marks, s.Used.Resolve(schema.DoubtPoint) != 0
	}
	right := s.right(s.Shown|s.Implied, contrary)
	for d := schema.DoubtOrder; d <= schema.DoubtMoney; d <<= 1 {
		if s.Doubts&d != 0 && right.Resolve(d) != s.Used.Resolve(d) {
			return right, true
		}
	}
	return 0, false
}

// Corrections merges the signs of one file's parts, and returns the notation for
// each column in which that would change a value. It is nil if there is none.
func Corrections(signs []Sign) (corrections map[string]schema.Notation) {
	if !slices.ContainsFunc(signs, func(s Sign) bool { return s.Doubts != 0 || s.Numerals&schema.CommaSeparated != 0 }) {
		return nil
	}
	columns := byColumn(signs)
	var inFile, contrary schema.Notation
	for _, s := range columns {
		if !s.hasLists() {
			inFile |= s.Shown
			contrary |= (s.Shown | s.Implied) &^ s.Used
		}
	}
	for name, s := range columns {
		if right, changes := s.correction(inFile, contrary); changes {
			if corrections == nil {
				corrections = map[string]schema.Notation{}
			}
			corrections[name] = right
		}
	}
	return corrections
}

// Points is what a part of a file with commas between its fields makes of its decimal points.
type Points struct {
	// Implied says that the separator has settled some. Denied says that a value has a decimal comma, so that it settles none.
	Implied bool `json:"implied,omitempty"`
	Denied  bool `json:"denied,omitempty"`
}

// Points returns those of the file or range that has just been added.
func (b *Builder) Points(commaSeparated bool) (p Points) {
	for _, n := range b.file.signed {
		p.Denied = p.Denied || n.shown&schema.DecimalComma != 0
		p.Implied = p.Implied || n.needsPoints() && !b.isFolder(n)
	}
	p.Implied = p.Implied && commaSeparated && !p.Denied
	return p
}

// needsPoints reports whether n has values in doubt on which a file's separator has a say.
func (n *node) needsPoints() bool {
	goesAgainstColumn := !n.open && n.doubts&schema.DoubtComma != 0 && n.usual&schema.DecimalComma != 0
	return n.doubts&schema.DoubtPoint != 0 || goesAgainstColumn
}

// Signs returns those of the file that has just been added. They are valid until the next call.
//
// A file with commas between its fields has decimal points, unless it shows otherwise.
func (b *Builder) Signs(commaSeparated bool) []Sign {
	b.noteSeparator(commaSeparated)
	points := b.Points(commaSeparated)
	b.signs = b.signs[:0]
	for _, n := range b.file.signed {
		isImplied := points.Implied && n.needsPoints() && !b.isFolder(n)
		if n.open {
			if isImplied {
				b.sign(n, schema.DecimalPoint, 0, 0)
			}
			continue
		}
		s := Sign{
			Column: n.path, Used: n.usual, Shown: n.shown, Doubts: n.doubts, Numerals: n.numerals,
			Assumed: !n.inferred && !commaSeparated, Inferred: n.inferred, Whole: n.typ.Kind.IsInteger(),
		}
		if isImplied {
			s.Implied = schema.DecimalPoint
		}
		// A table's rows are of many files, and there is none to quarantine.
		if !b.Exact {
			s.Established = n.established
		}
		b.signs = append(b.signs, s)
	}
	return b.signs
}

// noteSeparator tells the columns whose marks it casts doubt on. A folder's name has no separator, and so both doubts.
func (b *Builder) noteSeparator(commas bool) {
	for _, n := range b.file.signed {
		if n.shown&schema.DecimalComma != 0 && b.spellingOf(n).given&schema.Marks == 0 && (commas || b.isFolder(n)) {
			b.sign(n, 0, 0, schema.CommaSeparated)
		}
		switch {
		case n.doubts&schema.DoubtPoint == 0:
		case b.isFolder(n):
			b.sign(n, 0, 0, schema.OtherwiseSeparated|schema.InFolderName)
		case !commas:
			b.sign(n, 0, 0, schema.OtherwiseSeparated)
		}
	}
}

// sign notes what a value shows of n's notation.
func (b *Builder) sign(n *node, shown schema.Notation, doubt schema.Doubt, numerals schema.Numerals) {
	// What one file was given says nothing of the table's other rows.
	if b.Exact {
		shown &^= b.spellingOf(n).given
	}
	if n.shown == 0 && n.doubts == 0 && n.numerals == 0 {
		b.file.signed = append(b.file.signed, n)
	}
	n.shown |= shown
	n.doubts |= doubt
	n.numerals |= numerals
	if s := n.shape; n.open && (shown&^s.Shown != 0 || doubt&^s.Doubts != 0 || numerals&^s.Numerals != 0) {
		s.Shown |= shown
		s.Doubts |= doubt
		s.Numerals |= numerals
		b.file.lasting = true
	}
}

// resetSigns forgets the last file's signs, and takes the next one's corrections.
func (b *Builder) resetSigns(corrections map[string]schema.Notation) {
	for _, n := range b.file.signed {
		n.shown, n.doubts, n.numerals = 0, 0, 0
		b.forget(n)
	}
	if b.corrections != nil || corrections != nil {
		b.root.walk(func(n *node) {
			b.forget(n)
			var ok bool
			if n.notation, ok = corrections[n.path]; !ok {
				n.notation = n.usual
			}
		})
	}
	b.corrections = corrections
}
