package transform

import (
	"slices"
	"time"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file tells what a change of a column means for the expressions that read it.

// Reads reports whether the filter, a computed column or a rule depends on the values at a path of the table.
func (s *Spec) Reads(table schema.Type, path string) bool {
	place := trailOf(table, path)
	readsPlace := func(rule expr.Expectation) bool { return slices.ContainsFunc(rule.Expr.Names(), place.Overlaps) }
	if slices.ContainsFunc(s.rules, readsPlace) {
		return true
	}
	if !s.Selects() {
		return slices.ContainsFunc(s.reads, place.Overlaps)
	}
	return slices.ContainsFunc(s.candidates(place[0]), func(from []string) bool {
		inSource := slices.Concat(schema.Type{}.TrailOf(from), place[1:])
		return slices.ContainsFunc(s.reads, inSource.Overlaps)
	})
}

// KeepsResults reports whether the expressions make the same of the same values when a table's column gets a wider type.
// 12345 would not keep its text or its hash as a DOUBLE. remembered is as for SourceSchema.
func (s *Spec) KeepsResults(remembered, table schema.Type, path string, wider schema.Type) bool {
	sourceOf := func(table schema.Type) schema.Type {
		if !s.Selects() {
			return table
		}
		return s.SourceSchema(Remember(remembered), table, nil, nil)
	}
	widened := retyped(table, path, wider)
	return s.agrees(sourceOf(table), table, sourceOf(widened), widened)
}

// agrees reports whether the expressions, if they can be typed under some columns, spell values alike under wider ones.
func (s *Spec) agrees(source, table, widerSource, widerTable schema.Type) bool {
	before, err := s.Bind(source, Layout{Table: table}, delta.Settings{}, time.Time{})
	if err != nil {
		return true
	}
	after, err := s.Bind(widerSource, Layout{Table: widerTable}, delta.Settings{}, time.Time{})
	return err == nil && slices.Equal(before.spellings, after.spellings)
}

// WidenSource gives the fields that no column holds the wider types that their values need. No row has to change for that.
func (s *Spec) WidenSource(source, table, declared schema.Type, shape *schema.Shape) schema.Type {
	return schema.Widen(source, declared, nil, shape, func(path string, t schema.Type, misfits schema.Shape) (schema.Type, bool) {
		if s.isStored(trailOf(source, path)) {
			return t, false
		}
		wider := t.Wider(misfits, schema.Shape{})
		if schema.SameKind(t, wider) || !s.agrees(source, table, retyped(source, path, wider), table) {
			return t, false
		}
		return wider, false
	})
}

// retyped takes a path that schema.Widen has given, and that is therefore there.
func retyped(t schema.Type, path string, to schema.Type) schema.Type {
	steps, _ := schema.ParsePath(path)
	next, _, _ := t.Retype(steps, to)
	return next
}
