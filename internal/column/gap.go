package column

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file serves a step between a Builder and the data files. The Builder tells it why values
// are NULL, and rescues none that the step is to leave out.

// Exposure says what may become of the values at one place in the records.
type Exposure uint8

// The exposures.
const (
	// Stored values go into the table as they are, so they may be rescued and quoted.
	Stored Exposure = iota
	// Concealed values are only read by expressions, or lie beside some that are left out.
	Concealed
	// Unread values are left out altogether, so it does not matter whether they fit.
	Unread
)

// Mask gives the Exposure of each place. A nil one stores all.
type Mask func(schema.Trail) Exposure

// At returns the Exposure of a place.
func (m Mask) At(place schema.Trail) Exposure {
	if m == nil {
		return Stored
	}
	return m(place)
}

// Gap is a value that a row lacks, since it has no column or did not fit one.
type Gap struct {
	Row int32
	// Path is empty for a malformed record, which lacks all.
	Path schema.Trail
	// Misfit is false for a field that has no column.
	Misfit bool
	// Withheld says that the value has not been rescued.
	Withheld bool

	node *node
}

// Forgive takes a misfit out of the Builder's count, for a row that does not go into the table.
func (g Gap) Forgive() {
	if g.node != nil && g.Misfit && g.node.misfits.Count > 0 {
		m := &g.node.misfits
		m.Count--
		m.TooWide = min(m.TooWide, m.Count)
	}
}

// whereabouts is what a node needs to know of itself once a value has been rescued there.
type whereabouts struct {
	trail    schema.Trail
	isInList bool
	exposure Exposure
}

func (b *Builder) locate(n *node) *whereabouts {
	if n.whereabouts != nil {
		return n.whereabouts
	}
	if n.parent == nil {
		return &whereabouts{}
	}
	at := *b.locate(n.parent)
	at.isInList = at.isInList || n == n.parent.elem
	if !at.isInList {
		field := schema.Field{Name: n.spelling}
		if n.name != "" {
			field.Name = n.name
		}
		if i := slices.Index(n.parent.children, n); i >= 0 {
			field = n.parent.typ.Fields[i]
		}
		at.trail = append(slices.Clip(at.trail), field)
		at.exposure = b.Mask.At(at.trail)
	}
	n.whereabouts = &at
	return &at
}

func (b *Builder) exposureOf(n *node) Exposure {
	if b.Mask == nil {
		return Stored
	}
	return b.locate(n).exposure
}

// rescueValue keeps the value that n was offered, as far as the Mask lets it.
func (b *Builder) rescueValue(n *node, kind Kind, text []byte, misfit bool) {
	exposure := b.exposureOf(n)
	if exposure == Stored {
		b.rescue.add(n, kind, text, misfit)
	}
	if b.ListsGaps && exposure != Unread {
		b.rescue.gaps = append(b.rescue.gaps, Gap{Path: b.locate(n).trail, Misfit: misfit, Withheld: exposure == Concealed, node: n})
	}
}

// addGaps gives the batch those of a row that is ending.
func (b *Builder) addGaps(row int32) {
	for _, gap := range b.rescue.gaps {
		gap.Row = row
		b.batch.Gaps = append(b.batch.Gaps, gap)
	}
}

// truncateGaps forgets those of the batch's rows from one on.
func (b *Builder) truncateGaps(row int32) {
	gaps := b.batch.Gaps
	for len(gaps) > 0 && gaps[len(gaps)-1].Row >= row {
		gaps = gaps[:len(gaps)-1]
	}
	b.batch.Gaps = gaps
}

// concealShape keeps the evidence from showing values that are not stored.
func (b *Builder) concealShape() {
	for _, n := range b.met {
		if b.exposureOf(n) != Stored {
			n.shape.Conceal()
			n.parent.shape.ConcealKey(n.shape)
		}
	}
}

// checkNameless refuses columns that have only their positions for names, if a star would store
// them where it leaves out some that are known. Any of them may be one of those.
func (b *Builder) checkNameless(keys []schema.Key) error {
	isStored := func(n *node) bool { return b.exposureOf(n) == Stored }
	leftOut := slices.IndexFunc(b.known, func(n *node) bool { return !isStored(n) })
	if leftOut < 0 || !slices.ContainsFunc(b.header, isStored) || !slices.Equal(keys, schema.HeaderKeys(make([]string, len(keys)))) {
		return nil
	}
	return RecordError("its columns have no names, so --select cannot leave out " + b.known[leftOut].path + ": name them with the option schema for this file")
}
