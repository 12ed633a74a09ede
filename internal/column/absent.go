package column

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file finds the table's columns that a file's header, or its stated schema, does not name.

// Absence is a column that the table has and a file lacks.
type Absence struct {
	// Column is written as in a schema hint. LikelyName is the file's new name for it, if one suggests itself.
	Column, LikelyName string
}

// findExpected lists the columns that files are to fill. table is the schema from before the batch.
func (b *Builder) findExpected(table schema.Type) {
	had := make(map[string]bool, len(table.Fields))
	for _, f := range table.Fields {
		had[f.Name] = true
	}
	for i, f := range b.Schema.Fields {
		n := b.root.children[i]
		isOptional := f.Generation() != "" || f.Default() != "" || b.exposureOf(n) == Unread
		n.isOld = had[f.Name]
		if n.isOld && !f.Own() && !isOptional && n != b.rescued && n != b.corrupt {
			b.expected = append(b.expected, n)
		}
	}
}

// list notes a column that the file's header or schema names.
func (b *Builder) list(n *node) {
	if !n.listed {
		n.listed = true
		b.file.listed = append(b.file.listed, n)
	}
}

func (b *Builder) forgetListed() {
	for _, n := range b.file.listed {
		n.listed = false
	}
	b.file.listed = b.file.listed[:0]
}

// Absent returns the table's columns that the file added since Begin lacks, in the table's order.
// Only a header or a stated schema shows that, so there are none for JSON or XML.
func (b *Builder) Absent() []Absence {
	if len(b.file.listed) == 0 {
		return nil
	}
	var absent []*node
	for _, n := range b.expected {
		if !n.listed && !b.isFolder(n) {
			absent = append(absent, n)
		}
	}
	if len(absent) == 0 {
		return nil
	}
	successors := b.findSuccessors(absent)
	all := make([]Absence, len(absent))
	for i, n := range absent {
		all[i].Column = n.path
		if successor := successors[n]; successor != nil {
			all[i].LikelyName = successor.name
		}
	}
	return all
}

func (b *Builder) isFolder(n *node) bool {
	return slices.ContainsFunc(b.file.folders, func(f folder) bool { return f.node == n })
}

// maxComparisons bounds the search for new names in a very wide file.
const maxComparisons = 10_000

// findSuccessors pairs absent columns with the file's new ones: by their names, and else by their places.
func (b *Builder) findSuccessors(absent []*node) map[*node]*node {
	fresh := slices.DeleteFunc(slices.Clone(b.file.listed), func(n *node) bool { return n.isOld })
	if len(absent)*len(fresh) > maxComparisons {
		return nil
	}
	type pair struct {
		was, is  *node
		likeness float64
	}
	var pairs []pair
	for _, is := range fresh {
		for _, was := range absent {
			if l := likeness(was.name, is.name); l >= leastLikeness || b.standsInPlace(was, is) {
				pairs = append(pairs, pair{was, is, l})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.likeness, a.likeness) })
	successors, taken := map[*node]*node{}, map[*node]bool{}
	for _, p := range pairs {
		if successors[p.was] == nil && !taken[p.is] {
			successors[p.was] = p.is
			taken[p.is] = true
		}
	}
	return successors
}

// standsInPlace reports whether a new column has the neighbours that an absent one has in the table.
func (b *Builder) standsInPlace(was, is *node) bool {
	return len(b.file.listed) > 1 && neighbours(b.expected, was) == neighbours(b.file.listed, is)
}

// neighbours returns the columns before and after n. Either may be nil.
func neighbours(columns []*node, n *node) (sides [2]*node) {
	i := slices.Index(columns, n)
	if i > 0 {
		sides[0] = columns[i-1]
	}
	if i+1 < len(columns) {
		sides[1] = columns[i+1]
	}
	return sides
}

// leastLikeness lets two names in three letters agree.
const leastLikeness = 2.0 / 3

// likeness is 1 for names with the same letters and digits, and 0 for those with none in common.
func likeness(a, b string) float64 {
	short, long := lettersOf(a), lettersOf(b)
	if len(short) > len(long) {
		short, long = long, short
	}
	if short == "" {
		return 0
	}
	l := 1 - float64(levenshtein.ComputeDistance(short, long))/float64(len(long))
	// A name often gains a word, as amount does in amount_eur.
	if len(short) >= 3 && strings.Contains(long, short) {
		return max(l, leastLikeness)
	}
	return l
}

func lettersOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
