package transform

import (
	"slices"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// Layout is what a task needs to know of the step, beside its options and the columns that it reads.
type Layout struct {
	// Table is the schema of the data files.
	Table schema.Type `json:"table"`
	// Hidden are columns that Alluvia fills only for expressions to read. A field of _metadata has its dotted name.
	Hidden []schema.Field `json:"hidden,omitempty"`
}

// Built returns the columns that a builder makes for the step.
// None is NOT NULL, since the step may drop a row that lacks a value, or give it one.
func (l Layout) Built(source schema.Type) schema.Type {
	built := source.MapFields(func(f schema.Field) schema.Field {
		f.Required = false
		return f
	})
	built.Kind = schema.Struct
	for _, f := range l.Hidden {
		if !schema.HasName(source.Fields, f.Name) {
			built.Fields = append(built.Fields, f)
		}
	}
	return built
}

// sourceScope is what the filter and the list see: the built columns, and after them the struct _metadata if it is named.
type sourceScope struct {
	expr.Scope
	built schema.Type
	// metadata has the positions of the built columns that are that struct's fields.
	metadata []int
}

func (s *Spec) newSourceScope(source schema.Type, layout Layout, now time.Time) sourceScope {
	built := layout.Built(source)
	scope := sourceScope{Scope: expr.Scope{Columns: built, Zone: s.zone, Now: now}, built: built}
	var metadata []schema.Field
	for i, f := range built.Fields {
		isHidden := i >= len(source.Fields)
		if isHidden || isMetadata(f) {
			scope.Hidden = append(scope.Hidden, f.Name)
		}
		// As in Spark, a column of the files that has the struct's name goes first.
		if name, found := strings.CutPrefix(f.Name, options.Metadata+"."); found && isHidden && !schema.HasName(source.Fields, options.Metadata) {
			scope.metadata = append(scope.metadata, i)
			metadata = append(metadata, schema.Field{Name: name, Type: f.Type})
		}
	}
	if len(metadata) > 0 {
		scope.Columns.Fields = append(slices.Clip(built.Fields), schema.Field{Name: options.Metadata, Type: schema.StructOf(metadata...), Added: true})
		scope.Hidden = append(scope.Hidden, options.Metadata)
	}
	return scope
}

// bindList returns the list's items, but for those that only repeat a column which the table has anyway.
func (s *Spec) bindList(scope sourceScope) (items []expr.Item, unknown []*expr.Error, err error) {
	if err := s.checkExcept(scope); err != nil {
		return nil, nil, err
	}
	if items, unknown, err = s.list.Bind(scope.Scope); err != nil {
		return nil, nil, blame(options.Select.Spec, err)
	}
	repeatsMetadata := func(item expr.Item) bool {
		isColumn := len(item.Source) == 1 && item.Field.Is(item.Source[0]) && !item.Field.Is(options.Metadata)
		return isColumn && isMetadata(item.Field)
	}
	return slices.DeleteFunc(items, repeatsMetadata), unknown, nil
}

// checkExcept refuses a star that cannot leave out what it is asked to.
func (s *Spec) checkExcept(scope sourceScope) error {
	for _, item := range s.plain {
		for _, name := range item.Except {
			if f := scope.built.TrailOf(name)[0]; isMetadata(f) && f.Type.Kind != schema.None {
				return options.Usagef("--%s: Alluvia adds %s after the list: leave it out of -o %s, or of the option that adds it",
					options.Select.Flag, f.Name, options.MetadataColumns.Name)
			}
		}
	}
	return nil
}
