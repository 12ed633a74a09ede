package transform

import (
	"slices"

	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file finds the columns that records are read under, when a select list lies between them and the table.
//
// A column that is selected as it is takes its type from the table, so that it is widened and retyped
// like any other. The ledger has the types of the rest.

// SourceSchema returns those columns. hidden is as in Layout, and pins as in schema.Pin.
func (s *Spec) SourceSchema(remembered, table schema.Type, hidden []schema.Field, pins []string) schema.Type {
	source := s.withoutPinned(remembered, table, nil, pins)
	source.Fields = slices.Clone(source.Fields)
	for _, column := range table.Fields {
		shadows := schema.HasName(hidden, column.Name) || column.Is(options.Metadata) && s.Names(options.Metadata)
		if path := s.sourcePath(column, source, !shadows); path != nil {
			source.Kind = schema.Struct
			source.Fields = overlayAt(source.Fields, path, column)
		}
	}
	return source
}

// Remember returns a source's columns as the ledger keeps them, without what only a table's have.
func Remember(source schema.Type) schema.Type {
	source.Fields = slices.DeleteFunc(slices.Clone(source.Fields), func(f schema.Field) bool { return f.Computed })
	return source.MapFields(func(f schema.Field) schema.Field {
		f.Metadata = nil
		return f
	})
}

// withoutPinned drops the fields that a rollback has taken out of the table, and that a star would put back.
func (s *Spec) withoutPinned(source, table schema.Type, parent schema.Trail, pins []string) schema.Type {
	if len(pins) == 0 || source.Kind != schema.Struct {
		return source
	}
	var kept []schema.Field
	for _, f := range source.Fields {
		place := append(slices.Clip(parent), f)
		inTable := table.At([]string{f.Name})
		if inTable.Kind == schema.None && s.isStored(place) && slices.Contains(pins, schema.Pin(parent.String(), f.Key())) {
			continue
		}
		f.Type = s.withoutPinned(f.Type, inTable, place, pins)
		kept = append(kept, f)
	}
	return schema.StructOf(kept...)
}

// sourcePath returns the field that a table's column holds as it is, or nil. With mayAdd, the source need not have it yet.
func (s *Spec) sourcePath(column schema.Field, source schema.Type, mayAdd bool) []string {
	switch {
	case isMetadata(column):
		return []string{column.Name}
	case column.Own(), slices.ContainsFunc(s.computed, column.Is):
		return nil
	}
	paths := s.candidates(column)
	for _, path := range paths {
		if positions, _ := source.Find(path); positions != nil && !source.Fields[positions[0]].Own() {
			return path
		}
	}
	if len(paths) != 1 || !mayAdd || column.Computed {
		return nil
	}
	// Another name than the column's own may be misspelt, and what a field lies in may be no struct.
	parent, name := paths[0][:len(paths[0])-1], paths[0][len(paths[0])-1]
	hasParent := len(parent) == 0 || source.At(parent).Kind == schema.Struct
	if !hasParent || !column.Answers(name) || source.At(paths[0]).Kind != schema.None {
		return nil
	}
	return paths[0]
}

// candidates returns the paths from which the list's plain items could fill a column.
func (s *Spec) candidates(column schema.Field) (paths [][]string) {
	if i := slices.IndexFunc(s.plain, func(item expr.Plain) bool { return item.Name != "" && column.Answers(item.Name) }); i >= 0 {
		return [][]string{s.plain[i].Path}
	}
	for _, item := range s.plain {
		path := append(slices.Clip(item.Path), column.Name)
		isExcepted := func(name []string) bool { return len(name) == len(path) && column.Answers(name[len(name)-1]) }
		if item.Name == "" && !slices.ContainsFunc(item.Except, isExcepted) {
			paths = append(paths, path)
		}
	}
	return paths
}

// overlayAt gives the field at a path the type of a column, or adds it. It changes the slice, and none that lies deeper.
func overlayAt(fields []schema.Field, path []string, column schema.Field) []schema.Field {
	i := schema.StructOf(fields...).Column(path[0])
	switch {
	case i < 0:
		return append(fields, column)
	case len(path) > 1:
		fields[i].Type.Fields = overlayAt(slices.Clone(fields[i].Type.Fields), path[1:], column)
	default:
		have := fields[i]
		fields[i] = column
		fields[i].Name = have.Name
		fields[i].Source = have.Source
		fields[i].Computed = false
		fields[i].Type = overlay(have.Type, column.Type)
	}
	return fields
}

// overlay returns the table's type, with the fields that only the source has.
func overlay(source, table schema.Type) schema.Type {
	switch {
	case source.Kind != table.Kind:
	case table.Kind == schema.Struct:
		fields := slices.Clone(source.Fields)
		for _, f := range table.Fields {
			fields = overlayAt(fields, []string{f.Name}, f)
		}
		table.Fields = fields
	case table.Elem != nil:
		table.Elem = new(overlay(*source.Elem, *table.Elem))
	}
	return table
}

// Redeclare drops the fields that a user now gives another type, and that no column holds. They come back with that type.
func (s *Spec) Redeclare(source, declared schema.Type) schema.Type {
	source.Fields = s.redeclare(source.Fields, declared, nil)
	return source
}

func (s *Spec) redeclare(fields []schema.Field, declared schema.Type, parent schema.Trail) (kept []schema.Field) {
	for _, f := range fields {
		place := append(slices.Clip(parent), f)
		given := declared.At([]string{f.Name})
		switch {
		case s.isStored(place), !contradicts(given, f.Type):
		case f.Type.Kind == schema.Struct && given.Kind == schema.Struct:
			f.Type.Fields = s.redeclare(f.Type.Fields, given, place)
		default:
			continue
		}
		kept = append(kept, f)
	}
	return kept
}

// contradicts reports whether a declared type, which may be a part of one, says something else than another.
func contradicts(declared, have schema.Type) bool {
	switch {
	case declared.Kind == schema.None || have.Kind == schema.None:
		return false
	case !schema.SameKind(declared, have):
		return true
	case declared.Elem != nil:
		return contradicts(*declared.Elem, *have.Elem)
	}
	return slices.ContainsFunc(declared.Fields, func(f schema.Field) bool { return contradicts(f.Type, have.At([]string{f.Name})) })
}

// trailOf takes a path that a builder or a schema has given.
func trailOf(t schema.Type, path string) schema.Trail {
	steps, _ := schema.ParsePath(path)
	return t.TrailOf(steps)
}
