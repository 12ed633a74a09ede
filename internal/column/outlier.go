package column

import (
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file keeps the outliers among a topic's records out of the evidence. A topic has no
// file to quarantine and no newest sample, so one bad record would otherwise type a column for good.

const (
	// oneIn is the share of the records that may be outliers at one position.
	oneIn = 100
	// outnumbered is how many usual values a position needs for each that conflicts with them.
	outnumbered = 10
	// maxLoneKeys is the most new keys that a record may have to itself.
	maxLoneKeys = 100
)

// Norm is what is usual at one position of the records, and at those inside it.
// It has only the positions that have outliers, and those that lead to them.
type Norm struct {
	// Family is set if the values of any other are outliers.
	Family schema.Family `json:"family,omitempty"`
	// Lone says that the table lacks this key, and that only one record has it.
	Lone    bool             `json:"lone,omitempty"`
	Members map[string]*Norm `json:"members,omitempty"`
	Elem    *Norm            `json:"elem,omitempty"`
}

// MayHaveOutliers reports whether a Census of records with this shape could find any. records counts all that the stream has had.
func MayHaveOutliers(shape *schema.Shape, records int64) bool {
	if records < oneIn {
		return false
	}
	mixed := false
	loneKeys := 0
	shape.Walk(func(position *schema.Shape, isMember bool) {
		if position.Seen&schema.IsStated != 0 {
			// A value with a stated type shows no class, so any class is that of a record with no schema.
			mixed = mixed || position.Seen.Family() != schema.NoFamily
			return
		}
		mixed = mixed || position.Seen.IsMixed()
		if isMember && position.Seen != 0 && !position.Recurs {
			loneKeys++
		}
	})
	return mixed || loneKeys > maxLoneKeys
}

// Norm returns nil if the records have no outliers. table has the types that are settled or
// declared, which nothing here changes.
func (c *Census) Norm(table schema.Type) *Norm {
	// A small batch may have one too, since it follows enough other records.
	j := normJudge{allowed: max(c.Records/oneIn, 1)}
	norm := j.norm(c, table)
	if !j.conflicts && j.loneKeys <= maxLoneKeys {
		return nil
	}
	return norm
}

type normJudge struct {
	// allowed is the most conflicting values that are still outliers.
	allowed int64

	conflicts bool
	loneKeys  int
}

// norm returns nil for a position that has nothing unusual. t is of kind None if its type is open.
func (j *normJudge) norm(c *Census, t schema.Type) *Norm {
	n := &Norm{Members: map[string]*Norm{}}
	if t.Kind == schema.None {
		n.Family = j.usualFamily(c)
	}
	if t.Kind == schema.None || t.Kind == schema.Struct {
		j.addMembers(n, c, t)
	}
	switch {
	case c.Elem != nil && t.Kind == schema.None:
		n.Elem = j.norm(c.Elem, t)
	case c.Elem != nil && t.Kind == schema.Array:
		n.Elem = j.norm(c.Elem, *t.Elem)
	}
	if n.Family == schema.NoFamily && len(n.Members) == 0 && n.Elem == nil {
		return nil
	}
	return n
}

func (j *normJudge) addMembers(n *Norm, c *Census, t schema.Type) {
	types := map[string]schema.Type{}
	for _, f := range t.Fields {
		types[strings.ToLower(f.Key().Name)] = f.Type
	}
	for key, counts := range c.Members {
		memberType, isKnown := types[key]
		member := j.norm(counts, memberType)
		if !isKnown && counts.Records == 1 {
			if member == nil {
				member = &Norm{}
			}
			member.Lone = true
			j.loneKeys++
		}
		if member != nil {
			n.Members[key] = member
		}
	}
}

// usualFamily returns the one that all but a few of a position's values have, if those few conflict with it.
func (j *normJudge) usualFamily(c *Census) schema.Family {
	counts := c.Values
	counts[schema.NoFamily] = 0
	most := slices.Max(counts[:])
	usual := schema.Family(slices.Index(counts[:], most))
	others := -most
	for _, count := range counts {
		others += count
	}
	// A column of text holds the others too.
	if usual == schema.Texts || others == 0 || others > j.allowed || most < outnumbered*others {
		return schema.NoFamily
	}
	j.conflicts = true
	return usual
}

// member returns nil for a key that has nothing unusual. n may be nil.
func (n *Norm) member(name string) *Norm {
	if n == nil {
		return nil
	}
	return n.Members[strings.ToLower(name)]
}

// inner returns the Norm of a value that lies in an object or an array. n may be nil.
func (n *Norm) inner(r *Record, container, v Value) *Norm {
	switch {
	case n == nil:
		return nil
	case container.Kind == Array:
		return n.Elem
	}
	return n.member(borrow(r.Bytes(v.Key)))
}

// outlierFilter takes out of a record the values that are to be no evidence: those
// that conflict with the Norm, and the keys that an outlier has to itself.
type outlierFilter struct {
	norm   *Norm
	scalar scalar

	record *Record
	// These describe the record at hand.
	conflicts bool
	loneKeys  int
	filtered  Record
}

// object returns a message's value without what is to be no evidence.
func (f *outlierFilter) object(r *Record) *Record { return f.filter(r, f.norm) }

// key does the same for a message's key. It returns nil if nothing is left.
func (f *outlierFilter) key(r *Record) *Record {
	if usual := f.filter(r, f.norm.member(schema.MessageKey)); len(usual.Values) > 0 {
		return usual
	}
	return nil
}

// filter returns a record that is valid until the next call.
func (f *outlierFilter) filter(r *Record, n *Norm) *Record {
	f.record = r
	f.conflicts = false
	f.loneKeys = 0
	f.examine(n, r.Values)
	if !f.conflicts && f.loneKeys <= maxLoneKeys {
		return r
	}
	f.filtered = Record{Data: r.Data, Decoded: r.Decoded, Values: f.appendUsual(f.filtered.Values[:0], n, r.Values)}
	return &f.filtered
}

// row blanks the values that conflict, in a record that has one for each column.
func (f *outlierFilter) row(r *Record, header []*node) {
	f.record = r
	for i, column := range header {
		if f.isConflict(f.norm.member(column.name), r.Values[i]) {
			r.Values[i].Kind = Null
		}
	}
}

func (f *outlierFilter) isConflict(n *Norm, v Value) bool {
	if n == nil || n.Family == schema.NoFamily || v.Form == Typed {
		return false
	}
	family := f.scalar.family(f.record, v)
	return family != schema.NoFamily && family != n.Family
}

func (f *outlierFilter) examine(n *Norm, v []Value) {
	if n == nil {
		return
	}
	f.conflicts = f.conflicts || f.isConflict(n, v[0])
	if n.Lone && v[0].Form != Typed {
		f.loneKeys++
	}
	for inner := range Children(v) {
		f.examine(n.inner(f.record, v[0], inner[0]), inner)
	}
}

// appendUsual appends v[0] and the values nested in it, but for the unusual ones.
func (f *outlierFilter) appendUsual(dst []Value, n *Norm, v []Value) []Value {
	if n != nil && (n.Lone || f.isConflict(n, v[0])) {
		return dst
	}
	own := len(dst)
	dst = append(dst, v[0])
	for inner := range Children(v) {
		dst = f.appendUsual(dst, n.inner(f.record, v[0], inner[0]), inner)
	}
	dst[own].Nested = uint32(len(dst) - own - 1)
	if isEmptied := dst[own].Nested == 0 && v[0].Nested > 0; isEmptied && own > 0 {
		return dst[:own]
	}
	return dst
}
