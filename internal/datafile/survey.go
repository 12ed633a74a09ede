package datafile

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file answers questions about the values of single columns.

// scanAll calls visit for the live rows of every data file.
func (t *Table) scanAll(ctx context.Context, wanted func(schema.Field) bool, visit func(v *column.Vector, rows int) error) error {
	s := t.scanner()
	return t.snapshot.Adds(ctx, delta.NoStats, func(add *delta.Add) error {
		return s.scan(ctx, add, wanted, func(at chunk) error { return visit(new(sifter).live(at)) })
	})
}

// Held returns how large the numbers at a path are: their whole digits, and IsLong if a DOUBLE would change any.
func (t *Table) Held(ctx context.Context, path string) (held schema.Shape, err error) {
	var text []byte
	var measure func(at string, v *column.Vector, t schema.Type)
	measure = func(at string, v *column.Vector, t schema.Type) {
		switch {
		case t.Kind == schema.Struct:
			for _, f := range v.Fields {
				field := t.Fields[position(f.Name)]
				measure(schema.Path(at, field.Name), f, field.Type)
			}
		case t.Kind == schema.Map && v.Key == nil && v.Elem != nil && len(v.Elem.Fields) == 2: // It has come as a list of pairs.
			measure(t.ElemPath(at), v.Elem.Fields[1], *t.Elem)
		case t.Elem != nil && v.Elem != nil:
			measure(t.ElemPath(at), v.Elem, *t.Elem)
		case at != path || len(v.Owners) == 0:
		case v.Type.Kind.IsInteger() && (slices.Min(v.Ints) < -1<<53 || slices.Max(v.Ints) > 1<<53):
			held.Seen |= schema.IsLong
		case v.Type.Kind == schema.Decimal:
			for i := range v.Owners {
				from, to := v.Span(i)
				text = column.AppendDecimal(text[:0], v.Bytes[from:to], 0)
				held.Whole = max(held.Whole, len(bytes.TrimPrefix(text, []byte("-")))-v.Type.Scale)
			}
		}
	}
	err = t.scanAll(ctx, func(f schema.Field) bool { return strings.HasPrefix(path+".", schema.Quote(f.Name)+".") }, func(v *column.Vector, _ int) error {
		measure("", v, t.snapshot.Schema)
		return nil
	})
	return held, t.UnlessVacuumed(ctx, err)
}

// Texts calls visit for the values of a column of text, but not twice in a row for the same.
// complete is false if a row has none, or the log shows or may hide that rows were deleted.
func (t *Table) Texts(ctx context.Context, steps []string, visit func(string)) (complete bool, err error) {
	path, f := t.snapshot.Schema.Find(steps)
	if path == nil || f.Type.Kind != schema.String {
		return false, options.Usagef("the table has no STRING column %s: alluvia schema prints those that it has", strings.Join(steps, "."))
	}
	s := t.scanner()
	last := ""
	full := true
	err = t.snapshot.Adds(ctx, delta.NoStats, func(add *delta.Add) error {
		texts := s.cursor(add, path)
		return s.scan(ctx, add, func(f schema.Field) bool { return f.Name == t.snapshot.Schema.Fields[path[0]].Name }, func(at chunk) error {
			texts.start(at.Vector)
			for row := range at.rows {
				if _, text, _ := texts.at(row); len(text) == 0 {
					full = false
				} else if string(text) != last {
					last = string(text)
					visit(last)
				}
			}
			return nil
		})
	})
	if err != nil {
		return false, err
	}
	whole, err := t.snapshot.Table().History(ctx, 0, t.snapshot.Version, delta.NoStats, func(_ int64, a delta.Action) {
		full = full && (a.Remove == nil || !a.Remove.DataChange)
	})
	return full && whole, err
}

// EmptyColumns returns the names of the columns that no row has a value for.
func (t *Table) EmptyColumns(ctx context.Context) (names []string, err error) {
	filled := map[string]bool{}
	err = t.Rows(ctx, math.MaxInt, func(row Object) error {
		for _, m := range row {
			filled[m.Name] = filled[m.Name] || m.Value != nil
		}
		return nil
	})
	for _, f := range t.snapshot.Schema.Fields {
		if !filled[f.Name] {
			names = append(names, f.Name)
		}
	}
	return names, err
}
