package datafile

import (
	"fmt"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// This file takes the changing columns of a recast to its builder.

// build gives the builder the rows, and returns what is left of the rescued data of those that took some.
//
// A row is taken apart only if it has rescued values to restore, or values to reshape. The others come straight from their vectors.
func (c *recaster) build(v *column.Vector, rescued, source *cursor, rows int) (left map[int]*value, err error) {
	_ = c.builder.Flush() // It writes nothing.
	left = map[int]*value{}
	oneOrigin := source.isUniform(rows)
	mark := byte(',') // Any of several files may have it.
	if oneOrigin && rows > 0 {
		_, origin, _ := source.at(0)
		if err := c.enterFile(origin); err != nil {
			return nil, err
		}
		mark = c.mark
	}
	keyed := c.root.keyed(v, mark)
	if keyed == nil {
		row := -1
		return left, v.Records(rows, &c.reading, func(r *column.Record) error {
			row++
			return c.addRecord(r, row, rescued, source, left)
		})
	}
	feed := c.builder.Feed(keyed)
	next := 0
	feedUntil := func(end int) error {
		for ; next < end && !oneOrigin; next++ {
			_, origin, _ := source.at(next)
			if err := c.enterFile(origin); err != nil {
				return err
			}
			if err := feed.Add(next + 1); err != nil {
				return noPlace(err)
			}
		}
		next = end + 1
		return noPlace(feed.Add(end))
	}
	if c.Restores && !rescued.isEmpty() {
		apart := rescued.vectors[0].Owners
		err = selectOwners(v, apart, rows).Records(len(apart), &c.reading, func(r *column.Record) error {
			row := int(apart[0])
			apart = apart[1:]
			if err := feedUntil(row); err != nil {
				return err
			}
			if err := feed.Skip(); err != nil {
				return err
			}
			return c.addRecord(r, row, rescued, source, left)
		})
	}
	if err != nil {
		return nil, err
	}
	return left, feedUntil(rows)
}

// selectOwners returns some of a vector's rows.
func selectOwners(v *column.Vector, owners []int32, rows int) *column.Vector {
	dropped := slices.Repeat([]bool{true}, rows)
	for _, row := range owners {
		dropped[row] = false
	}
	v, _ = without(v, dropped)
	return v
}

// addRecord gives the builder one row with its rescued values put back, and notes in left what remains of those.
func (c *recaster) addRecord(r *column.Record, number int, rescued, source *cursor, left map[int]*value) error {
	_, origin, _ := source.at(number)
	if err := c.enterFile(origin); err != nil {
		return err
	}
	row := newValue(r, r.Values)
	if !c.root.name(row) {
		return fmt.Errorf("%w: the column has a map whose keys are not text or numbers", errNoPlace)
	}
	if _, text, ok := rescued.at(number); ok && c.Restores {
		containers := row.containers()
		kept := parseValue(text, &c.scratch)
		if kept != nil && kept.Kind == column.Object && c.root.restore(row, kept) > 0 {
			left[number] = kept
			c.restored = true
		}
		if c.keepsStructure && row.containers() != containers {
			return errMustDecode
		}
	}
	c.root.reshape(row, c.mark, c.builder.ValueTag, &c.scratch)
	return noPlace(c.builder.Object(row.record(&c.writing)))
}

// noPlace marks a builder's error, if there is one.
func noPlace(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", errNoPlace, err.Error())
}
