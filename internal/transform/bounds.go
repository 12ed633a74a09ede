package transform

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file checks NOT NULL, CHAR and VARCHAR on whole columns.

// isRequired counts a struct that has such a field too, as Spark does.
func isRequired(f schema.Field) bool {
	return f.Required || slices.ContainsFunc(f.Type.Fields, isRequired)
}

func isBounded(f schema.Field) bool {
	t := f.Type
	if t.Elem != nil && isBounded(schema.Field{Type: *t.Elem, Required: t.ElemRequired}) {
		return true
	}
	return f.Required || f.MaxLength() > 0 || slices.ContainsFunc(t.Fields, isBounded)
}

// checkBounds calls refuse for each of so many owners whose value at a path is out of a field's bounds.
func checkBounds(path string, f schema.Field, v *column.Vector, owners int32, refuse func(owner int32, cause string)) {
	if isRequired(f) && len(v.Owners) < int(owners) {
		refuseNulls(v.Owners, owners, "has no value that fits the NOT NULL column "+path, refuse)
	}
	refuseValue := func(value int32, cause string) { refuse(v.Owners[value], cause) }
	if most := f.MaxLength(); most > 0 {
		for i := range v.Owners {
			if from, to := v.Span(i); utf8.RuneCount(v.Bytes[from:to]) > most {
				refuseValue(int32(i), fmt.Sprintf("has more than the %d characters that the column %s takes", most, path))
			}
		}
	}
	for i, field := range f.Type.Fields {
		if isBounded(field) {
			checkBounds(schema.Path(path, field.Name), field, v.Fields[i], int32(len(v.Owners)), refuseValue)
		}
	}
	if t := f.Type; t.Elem != nil {
		checkBounds(t.ElemPath(path), schema.Field{Type: *t.Elem, Required: t.ElemRequired}, v.Elem, v.Entries(), func(entry int32, cause string) {
			value, _ := slices.BinarySearch(v.Ends, uint32(entry)+1)
			refuseValue(int32(value), cause)
		})
	}
}

func refuseNulls(having []int32, owners int32, cause string, refuse func(owner int32, cause string)) {
	for owner := range owners {
		if len(having) > 0 && having[0] == owner {
			having = having[1:]
		} else {
			refuse(owner, cause)
		}
	}
}

// withoutEmpty returns the values of a text column that are not empty, and the owners of those that are.
func withoutEmpty(v *column.Vector) (_ *column.Vector, emptied []int32) {
	for i, owner := range v.Owners {
		if from, to := v.Span(i); from == to {
			emptied = append(emptied, owner)
		}
	}
	if emptied == nil {
		return v, nil
	}
	rest := &column.Vector{Name: v.Name, Type: v.Type, Bytes: v.Bytes}
	for i, owner := range v.Owners {
		if from, to := v.Span(i); from < to {
			rest.Owners = append(rest.Owners, owner)
			rest.Ends = append(rest.Ends, to)
		}
	}
	return rest, emptied
}
