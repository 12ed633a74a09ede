package datafile

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/schema"
)

// cursor reads one column of a data file, row by row. The column may lie in structs, or in the log.
type cursor struct {
	path     []int // positions of fields
	constant *string
	vectors  []*column.Vector
	next     []int
}

// cursor returns a cursor for the field at a path. It finds only nulls if the path is empty.
func (s *scanner) cursor(add *delta.Add, path []int) *cursor {
	if len(path) == 1 && s.settings.IsPartition(s.schema.Fields[path[0]]) {
		name, _ := s.schema.Fields[path[0]].Physical(s.settings.Mapped)
		return &cursor{constant: add.PartitionValues[name]}
	}
	return &cursor{path: path}
}

func (c *cursor) start(v *column.Vector) {
	c.vectors = c.vectors[:0]
	c.next = c.next[:0]
	for _, position := range c.path {
		i := slices.IndexFunc(v.Fields, func(f *column.Vector) bool { return f.Name == positionName(position) })
		if i < 0 {
			c.vectors = c.vectors[:0]
			return
		}
		v = v.Fields[i]
		c.vectors = append(c.vectors, v)
		c.next = append(c.next, 0)
	}
}

// isEmpty reports whether none of the rows that the cursor has started on has a value.
func (c *cursor) isEmpty() bool {
	return c.constant == nil && (len(c.vectors) == 0 || len(c.vectors[len(c.vectors)-1].Owners) == 0)
}

// isUniform reports whether the rows that the cursor has started on surely have one value, or all have none.
func (c *cursor) isUniform(rows int) bool {
	if c.constant != nil || c.isEmpty() {
		return true
	}
	v := c.vectors[len(c.vectors)-1]
	switch {
	case len(v.Owners) < rows || v.Type.Kind >= schema.Struct:
		return false
	case len(v.Ints) > 0:
		return slices.Equal(v.Ints[1:], v.Ints[:rows-1])
	}
	size := v.Ends[0]
	for i, end := range v.Ends {
		if end != uint32(i+1)*size {
			return false
		}
	}
	return bytes.Equal(v.Bytes[size:], v.Bytes[:len(v.Bytes)-int(size)])
}

// at returns a row's value, as a number or as bytes. Rows are asked for in order.
func (c *cursor) at(row int) (n int64, text []byte, ok bool) {
	if c.constant != nil {
		n, _ = strconv.ParseInt(*c.constant, 10, 64) // It may be no number.
		return n, []byte(*c.constant), true
	}
	var v *column.Vector
	for depth := range c.vectors {
		next := &c.next[depth]
		for v = c.vectors[depth]; *next < len(v.Owners) && int(v.Owners[*next]) < row; {
			*next++
		}
		if *next == len(v.Owners) || int(v.Owners[*next]) != row {
			return 0, nil, false
		}
		row = *next
	}
	switch {
	case v == nil || v.Type.Kind >= schema.Struct:
		return 0, nil, false
	case len(v.Ints) > 0:
		return v.Ints[row], nil, true
	}
	from, to := v.Span(row)
	return 0, v.Bytes[from:to], true
}

// ownColumn returns the path of the first that there is of some of Alluvia's columns, or nil.
func (s *scanner) ownColumn(names ...string) []int {
	for _, name := range names {
		if i := slices.IndexFunc(s.schema.Fields, func(f schema.Field) bool { return f.Is(name) && f.Own() }); i >= 0 {
			return []int{i}
		}
	}
	return nil
}
