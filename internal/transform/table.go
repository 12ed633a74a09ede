package transform

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file finds the table's columns from a select list.

// TableSchema returns a table's schema with the selected columns and fields that it lacks, and with Alluvia's own.
// The types that it has do not change. Of the rules, only Own, Reserved and AnyName count.
func (s *Spec) TableSchema(source schema.Type, layout Layout, rules schema.Rules) (schema.Type, error) {
	table := layout.Table
	items, _, err := s.bindList(s.newSourceScope(source, layout, time.Time{}))
	if err != nil {
		return table, err
	}
	var selected []schema.Field
	for _, item := range items {
		selected = append(selected, columnFor(item, source, table.Kind == schema.None))
	}
	if err := checkNames(selected, metadataOf(rules), rules); err != nil {
		return table, err
	}
	next := merge(schema.StructOf(table.Fields...), schema.StructOf(selected...))
	hasData := slices.ContainsFunc(table.Fields, func(f schema.Field) bool { return !isMetadata(f) })
	if !hasData { // The first selected columns go in front of Alluvia's.
		next.Fields = slices.Concat(next.Fields[len(table.Fields):], next.Fields[:len(table.Fields)])
	}
	return WithMetadata(next, rules)
}

// WithMetadata returns a table's schema with those of Alluvia's columns that it has whatever is selected.
func WithMetadata(table schema.Type, rules schema.Rules) (schema.Type, error) {
	next, _, err := schema.Evolve(table, nil, schema.Rules{Own: metadataOf(rules), MaxFields: math.MaxInt})
	if err != nil {
		return table, options.Usagef("%w", err)
	}
	return next, nil
}

func metadataOf(rules schema.Rules) []schema.Field {
	return slices.DeleteFunc(slices.Clone(rules.Own), func(f schema.Field) bool { return !isMetadata(f) })
}

// columnFor returns the column that an item makes. Only a new table can have one that is NOT NULL.
func columnFor(item expr.Item, source schema.Type, isNewTable bool) schema.Field {
	f := item.Field
	isRenamed := len(item.Source) > 0 && !f.Is(item.Source[len(item.Source)-1])
	positions, declared := source.Find(item.Source)
	isData := positions != nil && !source.Fields[positions[0]].Own()
	isEnvelope := len(item.Source) == 1 && f.Added && !isRenamed && !f.Is(options.Metadata)
	switch {
	case isEnvelope:
		return f
	case !isData:
		computed := schema.StructOf(f).MapFields(func(f schema.Field) schema.Field { return schema.Field{Name: f.Name, Type: f.Type, Inferred: true} })
		computed.Fields[0].Computed = true
		return computed.Fields[0]
	case item.Whole:
		f.Type = declared.Type
	}
	f.Required = declared.Required
	if isRenamed { // Another list, or another stream, may fill it from another field.
		f.Source = nil
	}
	return schema.StructOf(f).MapFields(func(f schema.Field) schema.Field {
		f.Metadata = nil
		f.Required = f.Required && isNewTable
		return f
	}).Fields[0]
}

func checkNames(selected, own []schema.Field, rules schema.Rules) (err error) {
	refuse := func(format string, args ...any) {
		if err == nil {
			err = options.Usagef("--"+options.Select.Flag+": "+format, args...)
		}
	}
	for _, f := range selected {
		if schema.HasName(own, f.Name) || schema.HasName(schema.OwnColumns, f.Name) || slices.ContainsFunc(rules.Reserved, f.Is) {
			refuse("the name %s is taken by one of Alluvia's or Delta's columns: give another with AS", f.Name)
		}
	}
	taken := map[string]bool{}
	schema.StructOf(selected...).Walk(func(path string, f schema.Field) {
		if taken[strings.ToLower(path)] {
			refuse("two columns are named %s: give one another name with AS, or leave one out with * EXCEPT (%[1]s)", path)
		}
		taken[strings.ToLower(path)] = true
		if !rules.AnyName && !schema.ValidName(f.Name) {
			refuse("%s: give a name with no space and none of ,;{}()=", path)
		}
	})
	return err
}

// merge returns a table's type with the fields that a selected one adds. A field with no type yet waits for one.
func merge(table, selected schema.Type) schema.Type {
	isNew := table.Kind == schema.None
	switch {
	case isNew && selected.Kind < schema.Struct:
		return selected
	case isNew && selected.Key != nil && selected.Key.Kind == schema.None:
		return table
	case isNew:
		table = schema.Type{Kind: selected.Kind, Key: selected.Key}
		if selected.Elem != nil {
			table.Elem = &schema.Type{}
		}
	case table.Kind != selected.Kind:
		return table
	}
	if table.Elem != nil {
		table.Elem = new(merge(*table.Elem, *selected.Elem))
	}
	if table.Kind == schema.Struct {
		table.Fields = mergeFields(table.Fields, selected.Fields)
	}
	isEmpty := table.Kind == schema.Struct && len(table.Fields) == 0 || table.Elem != nil && table.Elem.Kind == schema.None
	if isNew && isEmpty {
		return schema.Type{}
	}
	return table
}

func mergeFields(table, selected []schema.Field) []schema.Field {
	fields := slices.Clone(table)
	positions := positionsOf(table)
	for _, f := range selected {
		i, known := positions[strings.ToLower(f.Name)]
		if !known {
			if f.Type = merge(schema.Type{}, f.Type); f.Type.Kind != schema.None {
				fields = append(fields, f)
			}
			continue
		}
		fields[i].Type = merge(fields[i].Type, f.Type)
		if f.Unit != "" {
			fields[i].Unit = f.Unit
		}
	}
	return fields
}

// positionsOf returns the fields' positions by their names in lower case.
func positionsOf(fields []schema.Field) map[string]int {
	positions := make(map[string]int, len(fields))
	for i, f := range fields {
		positions[strings.ToLower(f.Name)] = i
	}
	return positions
}
