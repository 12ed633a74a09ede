package repair

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/stage"
	"github.com/alluvia-dev/alluvia/internal/transform"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// fixedColumns has the columns that have to keep their types, with the reasons.
type fixedColumns struct {
	schema  schema.Type
	reasons map[string]string // by path
}

// findFixed returns the columns that the table, or a stream with any of these options, depends on.
func findFixed(table *delta.Snapshot, streams []options.Set) fixedColumns {
	fixed := fixedColumns{schema: table.Schema, reasons: map[string]string{}}
	settings := table.Settings(nil)
	for _, f := range table.Schema.Fields {
		if settings.IsPartition(f) {
			fixed.add("the table is partitioned by it", f.Name)
		} else if f.Own() {
			fixed.add("Alluvia fills it", f.Name)
		}
		if f.DateOf != nil {
			fixed.add("the column "+f.Name+" holds its date", f.DateOf.Column)
		}
	}
	for _, name := range transform.Constrained(table.Schema, settings) {
		fixed.add("a constraint, a generated column or a default of the table depends on it", name...)
	}
	for _, set := range streams {
		for _, key := range append(options.Dedupe.Get(set), options.Watermark.Get(set).Column) {
			fixed.add("a stream deduplicates by it", options.SplitPath(key)...)
		}
	}
	return fixed
}

// addDeclared adds the columns whose types the streams give. A user may change those, but no stream does.
func (f fixedColumns) addDeclared(streams []options.Set) {
	for _, set := range streams {
		declared, err := stage.ParseTypes(set).Declared(f.schema)
		if err != nil { // That is the stream's own to report.
			continue
		}
		declared.Walk(func(path string, field schema.Field) {
			if steps, _ := schema.ParsePath(path); !field.Type.Contains(schema.Struct) {
				f.add("a stream's hint or schema gives its type", steps...)
			}
		})
	}
}

// add takes a column that the table may not have.
func (f fixedColumns) add(reason string, steps ...string) {
	if _, path, err := f.schema.Retype(steps, schema.Type{}); err == nil && path != "" {
		f.reasons[path] = reason
	}
}

// at finds a fixed column at a path, inside it or around it.
func (f fixedColumns) at(path string) (fixed, reason string) {
	for _, fixed := range slices.Sorted(maps.Keys(f.reasons)) {
		if strings.HasPrefix(fixed+".", path+".") || strings.HasPrefix(path, fixed+".") {
			return fixed, f.reasons[fixed]
		}
	}
	return "", ""
}

// optionsOfStreams returns this process's options, and those of the last batch of each of the table's streams.
func optionsOfStreams(ctx context.Context, base commit.Base, own options.Set) ([]options.Set, error) {
	sets := []options.Set{own}
	for _, name := range ledger.Streams(base.Table) {
		other, err := base.Ledger.Sibling(ctx, name)
		switch {
		case errors.As(err, new(ledger.AmbiguousError)): // A stream's faults are its own to report.
		case err != nil:
			return nil, err
		case other.Head != nil:
			sets = append(sets, other.Head.Options)
		}
	}
	return sets, nil
}
