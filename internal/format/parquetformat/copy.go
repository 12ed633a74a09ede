package parquetformat

import (
	"errors"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetread"
	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"
)

// This file passes a row group's fields on to the table still encoded, where the table would hold them
// just so. Their values are checked all the same. Any field in doubt is decoded, like all those of a small file.

const (
	// A copied row group stays as it is, so it needs so many rows, or so many bytes for each column.
	leastGroupRows = 16 << 10
	leastChunkSize = 64 << 10
	// maxGroupRows bounds the work that is done before the file's meter hears of it.
	maxGroupRows = 1 << 26
	// maxEncodedSize is about the most that the other fields of a group may take, since they wait in memory for its end.
	maxEncodedSize = 48 << 20
	// A field that was checked in vain is not tried again for so many groups of that size.
	restingGroups = 16
)

// hasLargeGroups goes by the mean, so that the small rest at a file's end is copied too.
func hasLargeGroups(d *parquetread.Decoder, size int64) bool {
	groups := int64(d.Groups())
	return d.Rows() >= groups*leastGroupRows || size >= groups*int64(d.Columns())*leastChunkSize
}

// copier gives one file's rows to a builder, or past it.
type copier struct {
	rows reader.Builder
	// builder is nil if nothing can be copied.
	builder *column.Builder
	groups  reader.GroupWriter
	frame   *frame
	resting map[string]*rest // by a field's name
	// run is set while a group is being copied.
	run *column.Copy
}

// rest is of a field that was checked in vain.
type rest struct {
	// rows is for how many more it is not tried.
	rows        int64
	fairRowSize float64
}

func (c *copier) start(b reader.Builder, groups reader.GroupWriter, f *frame) {
	*c = copier{rows: b, groups: groups, frame: f, resting: c.resting}
	// Any other builder wants to see the values.
	if groups != nil {
		c.builder, _ = b.(*column.Builder)
	}
}

// columns takes decoded rows.
func (c *copier) columns(v *column.Vector, rows int) error {
	if c.run != nil {
		return c.run.Columns(v, rows)
	}
	return c.rows.Columns(v, rows)
}

// copiedGroup is a row group on its way.
type copiedGroup struct {
	*parquetread.Group
	plan *column.Copy
	// These have an entry for each field. One that is decoded has no leaves.
	fields  []*column.Vector
	leaves  [][]int
	checked [][]parquetread.Checked
	// These are of the fields that are decoded: what they will take in memory, and in the file as far as that is known.
	encodedSize, otherFairSize int64
}

func (c *copier) readGroup(group *parquetread.Group) error {
	stored := group.Root()
	restored := c.frame.restore(stored, 0, 0)
	g := &copiedGroup{Group: group, fields: stored.Fields, plan: c.builder.PlanCopy(restored)}
	if g.plan == nil || g.Rows() > maxGroupRows {
		return g.Decode(nil, false)
	}
	g.leaves = make([][]int, len(stored.Fields))
	g.checked = make([][]parquetread.Checked, len(stored.Fields))
	for i, field := range stored.Fields {
		if field == restored.Fields[i] {
			g.leaves[i] = c.findLeaves(g, i, field)
		}
	}
	defer c.groups.Reframer().Release()
	if !c.checkFields(g) {
		return g.Decode(nil, false)
	}
	copied := make([]bool, len(restored.Fields))
	for i, leaves := range g.leaves {
		copied[i] = leaves != nil
	}
	constants, err := g.plan.Begin(copied)
	switch {
	case err != nil:
		return err
	case constants == nil:
		return g.Decode(nil, false)
	}
	defer g.plan.Close()
	return c.write(g, constants)
}

// findLeaves returns the table's leaves for a field that is worth checking, or nil.
func (c *copier) findLeaves(g *copiedGroup, field int, v *column.Vector) []int {
	if r := c.resting[v.Name]; r != nil && r.rows >= g.Rows() {
		r.rows -= g.Rows()
		g.otherFairSize += int64(r.fairRowSize * float64(g.Rows()))
		return nil
	}
	leaves := g.plan.Leaves(field, v)
	if leaves == nil || !g.IsStoredAs(field, c.targets(leaves)) {
		return nil
	}
	return leaves
}

func (c *copier) targets(leaves []int) []parquetwrite.Leaf {
	targets := make([]parquetwrite.Leaf, len(leaves))
	for i, leaf := range leaves {
		targets[i] = c.groups.Leaves()[leaf]
	}
	return targets
}

// checkFields takes the leaves from the fields that do not pass, and reports whether the group is still worth copying.
func (c *copier) checkFields(g *copiedGroup) bool {
	for i, leaves := range g.leaves {
		if leaves == nil {
			g.encodedSize += g.EncodedSize(i)
		}
	}
	for i, leaves := range g.leaves {
		if leaves == nil || g.encodedSize > maxEncodedSize {
			continue
		}
		checked, err := g.Check(i, c.targets(leaves), c.groups.Reframer())
		if err != nil && !errors.Is(err, parquetread.ErrDeclined) {
			return false
		}
		g.checked[i] = checked
		if err != nil || !g.holds(leaves, checked) {
			c.decline(g, i)
		}
	}
	for _, field := range wastefulFields(g.checked, g.Rows(), g.otherFairSize) {
		c.decline(g, field)
	}
	anyPassed := slices.ContainsFunc(g.checked, func(field []parquetread.Checked) bool { return field != nil })
	return anyPassed && g.encodedSize <= maxEncodedSize
}

// decline leaves a field that was checked to be decoded.
func (c *copier) decline(g *copiedGroup, field int) {
	fairSize := weigh(g.checked[field]).fair
	c.resting[g.fields[field].Name] = &rest{rows: restingGroups * g.Rows(), fairRowSize: float64(fairSize) / float64(g.Rows())}
	g.leaves[field] = nil
	g.checked[field] = nil
	g.encodedSize += g.EncodedSize(field)
	g.otherFairSize += fairSize
}

func (g *copiedGroup) holds(leaves []int, checked []parquetread.Checked) bool {
	for i, c := range checked {
		contents := column.Contents{Extremes: c.Extremes, HasNulls: c.Values < c.Meta.NumValues, LongestRow: c.LongestRow}
		if !g.plan.Holds(leaves[i], contents) {
			return false
		}
	}
	return true
}

// write writes the group. After an error it is left open, since a file that fails now spoils its task's attempt.
func (c *copier) write(g *copiedGroup, constants []*column.Vector) (err error) {
	ready := make([]parquetwrite.Chunk, len(constants))
	isReady := make([]bool, len(constants))
	for leaf, value := range constants {
		if value == nil {
			continue
		}
		isReady[leaf] = true
		if ready[leaf], err = c.groups.Reframer().Constant(c.groups.Leaves()[leaf], value, g.Rows()); err != nil {
			return err
		}
	}
	for field, leaves := range g.leaves {
		for i, leaf := range leaves {
			ready[leaf] = g.checked[field][i].Chunk
			isReady[leaf] = true
		}
	}
	if err := c.groups.BeginGroup(isReady); err != nil {
		return err
	}
	c.run = g.plan
	defer func() { c.run = nil }()
	if err := g.Decode(g.checked, !g.plan.NeedsRows()); err != nil {
		return err
	}
	written, err := g.plan.End(g.Rows())
	if err != nil || !written {
		return err
	}
	return c.groups.EndGroup(g.Rows(), ready)
}
