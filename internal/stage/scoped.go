package stage

import (
	"fmt"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file deals with files that have options of their own. They have tasks of their own too.

// checkScoped refuses an option for some files at which their tasks would fail.
func checkScoped(set options.Set) error {
	stream := set.Unscoped()
	for _, o := range set.Scoped() {
		var err error
		if o.Name == options.Schema.Name {
			_, err = schema.ParseDDL(o.Value)
		} else {
			err = checkReading(stream.Overlay(options.Set{o.Name: o.Value}))
		}
		if err != nil {
			return options.Usagef("%s: %w", o.Key, err)
		}
	}
	return nil
}

// ownSchema returns the columns that a file's own options give. It has none if they give no schema.
func ownSchema(own options.Set) schema.Type {
	if !options.Schema.In(own) {
		return schema.Type{}
	}
	columns, _ := schema.ParseDDL(options.Schema.Get(own)) // checkScoped has seen it.
	return columns
}

// NewFileJob returns a job that reads files with some options in the place of the stream's. Those may be nil.
func NewFileJob(own options.Set, columns Columns, folderKeys []string) *Job {
	return &Job{Task: task.Task{Kind: task.ReadFiles, Options: own, Positional: positional(ownSchema(own), columns, folderKeys)}}
}

// positional returns the columns of a given schema that a file with no header fills, in order. It does not fill the others that are named.
func positional(given schema.Type, columns Columns, others []string) (keys []schema.Key) {
	for _, f := range given.Fields {
		isOurs := f.Own() || schema.HasName(columns.Own, f.Name)
		if !isOurs && !slices.ContainsFunc(others, f.Is) {
			keys = append(keys, f.Key())
		}
	}
	return keys
}

// declareOwn has the schemas of some files count as hints. A column has one type for all files, so one
// that the table has, or that is declared already, keeps it. It returns a remark for each that differs.
func (t *target) declareOwn(sets []options.Set) (remarks []string) {
	declared := t.declared
	for _, own := range sets {
		for _, f := range ownSchema(own).Fields {
			has, known := columnType(f.Name, t.settled, declared)
			switch {
			case !known:
				f.Required = false // Other files lack it.
				declared = schema.StructOf(append(slices.Clone(declared.Fields), f)...)
			case !schema.SameKind(has, f.Type):
				remarks = append(remarks, fmt.Sprintf("%s is %s, not %s", f.Name, has, f.Type))
			}
		}
	}
	t.rules.Declared = declared
	return remarks
}

// columnType returns a column's type in the first of some schemas that has it.
func columnType(name string, schemas ...schema.Type) (_ schema.Type, found bool) {
	for _, columns := range schemas {
		if i := columns.Column(name); i >= 0 {
			return columns.Fields[i].Type, true
		}
	}
	return schema.Type{}, false
}

// declareLoaded takes back the schemas of files that have given no rows, so that a mistaken one adds no columns.
func (w *writer) declareLoaded() {
	var sets []options.Set
	for _, j := range w.jobs {
		if slices.ContainsFunc(j.Result.Outcomes, func(o task.Outcome) bool { return o.Rows+o.Excluded() > 0 }) {
			sets = append(sets, j.Task.Options)
		}
	}
	if remarks := w.out.target.declareOwn(sets); len(remarks) > 0 {
		w.out.config.Notes.Once("a schema for some files changes no column's type: %s (alluvia schema retype does)", report.List(remarks))
	}
}

// notationOptions say how dates or numbers are written.
var notationOptions = []*options.Spec{
	options.Locale.Spec, options.DateFormat.Spec, options.TimestampFormat.Spec, options.TimestampNTZFormat.Spec, options.ColumnFormat.Spec,
}

// forgetOwnNotation keeps a notation that only some files were given from becoming their columns', by which other files are read.
func (j *Job) forgetOwnNotation() {
	isOwn := func(o *options.Spec) bool { return o.In(j.Task.Options) }
	if j.Result != nil && slices.ContainsFunc(notationOptions, isOwn) {
		forgetNotation(j.Result.Shape)
	}
}

// forgetNotation leaves it only where values are in doubt. No option has settled those, so they need what the others show.
func forgetNotation(s *schema.Shape) {
	if s == nil {
		return
	}
	if s.Doubts == 0 {
		s.Shown = 0
	}
	for _, m := range s.Members {
		forgetNotation(&m.Shape)
	}
	forgetNotation(s.Elem)
	forgetNotation(s.Misfits)
}
