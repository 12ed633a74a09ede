package transform

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file adds to a row's rescued data what the step has to say of it.

// The keys that it adds. errorsKey has the causes by their columns, and recordKey the number of a record whose values are withheld.
const (
	errorsKey = "_errors"
	recordKey = "_record"
)

// remark is a value that a row lacks.
type remark struct {
	row int32
	// name and cause go into errorsKey, unless they are empty.
	name, cause string
	// inputs are columns whose values are rescued. withheld says that there are others, which may not be.
	inputs   []*column.Vector
	withheld bool
	// readsSource says that the inputs are the source's columns, and not the table's.
	readsSource bool
	// formula is set for a failure, and position is then that of its column, or -1.
	formula  *formula
	position int
}

// noteFailures takes those of a formula that has read some rows.
func (f *frame) noteFailures(formula *formula, rows *column.Vector, failures []expr.Failure, position int) {
	if len(failures) == 0 {
		return
	}
	inputs := pick(rows.Fields, formula.stored)
	for _, failure := range failures {
		f.remarks = append(f.remarks, remark{
			row: failure.Row, name: formula.name, cause: failure.Cause,
			inputs: inputs, withheld: formula.withholds, readsSource: rows == f.source, formula: formula, position: position,
		})
	}
}

// pick returns copies of the vectors at some paths, and of the structs around them.
func pick(fields []*column.Vector, paths [][]string) (picked []*column.Vector) {
	for _, v := range fields {
		var inside [][]string
		for _, path := range paths {
			if path[0] == v.Name {
				inside = append(inside, path[1:])
			}
		}
		if inside == nil {
			continue
		}
		part := *v
		if !slices.ContainsFunc(inside, func(rest []string) bool { return len(rest) == 0 }) {
			part.Fields = pick(v.Fields, inside)
		}
		picked = append(picked, &part)
	}
	return picked
}

// noteWithheld marks the rows with values that the builder has not rescued. A malformed record is marked already.
func (f *frame) noteWithheld() {
	for _, gap := range f.gaps {
		if !gap.Withheld || len(gap.Path) == 0 {
			continue
		}
		r := remark{row: gap.Row, name: gap.Path.String(), cause: "the value does not fit its type", withheld: true, position: -1}
		if !gap.Misfit { // A key that has no column may be data itself.
			r.name = gap.Path[:1].String()
			r.cause = "a value has no column"
		}
		f.remarks = append(f.remarks, r)
	}
}

// noteEmptied rescues the empty strings of a partition column.
func (f *frame) noteEmptied(values *column.Vector, rows []int32) {
	for _, row := range rows {
		f.remarks = append(f.remarks, remark{row: row, inputs: []*column.Vector{values}, position: -1})
	}
}

// rescuer writes a frame's column for rescued data.
type rescuer struct {
	// position is that of the column, or -1.
	position int
	// built is the builder's, and written counts the remarks that the frame's column has too.
	built   column.Vector
	written int
	// awaitsNames says that the frame's column still has the source's names.
	awaitsNames bool
	renamer     *renamer // or nil
	out         column.Vector
	json        jsonWriter
}

// begin takes the builder's column.
func (r *rescuer) begin(f *frame) {
	r.written = 0
	if r.position >= 0 {
		r.built = *f.table.Fields[r.position]
		r.awaitsNames = r.renamer != nil && len(r.built.Owners) > 0
	}
}

// write puts the remarks in the order of their rows, and gives them to the column.
func (r *rescuer) write(f *frame, books *books) {
	if len(f.remarks) == r.written && !r.awaitsNames {
		return
	}
	r.awaitsNames = false
	r.written = len(f.remarks)
	slices.SortStableFunc(f.remarks, func(a, b remark) int { return cmp.Compare(a.row, b.row) })
	if r.position < 0 {
		return
	}
	r.out.Reset()
	r.out.Name, r.out.Type = r.built.Name, r.built.Type
	next, remarks := 0, f.remarks
	for row := range int32(f.count) {
		var built []byte
		if next < len(r.built.Owners) && r.built.Owners[next] == row {
			from, to := r.built.Span(next)
			built = r.built.Bytes[from:to]
			next++
		}
		own := 0
		for own < len(remarks) && remarks[own].row == row {
			own++
		}
		switch {
		case own > 0:
			r.out.Bytes = r.appendRow(r.out.Bytes, remarks[:own], built, books.origin, books.record(f.origin(row)))
		case built == nil:
			continue
		default:
			r.out.Bytes = append(r.out.Bytes, r.renamer.rename(built)...)
		}
		remarks = remarks[own:]
		r.out.Owners = append(r.out.Owners, row)
		r.out.EndBytes()
	}
	*f.table.Fields[r.position] = r.out
}

// appendRow appends an object with one row's remarks, and then the members of the builder's object, which may be nil.
func (r *rescuer) appendRow(dst []byte, remarks []remark, built []byte, origin Origin, record int64) []byte {
	o := newObject(dst)
	ofSource := r.renamer.rename(r.inputs(remarks, true, built))
	built = r.renamer.rename(built)
	o.members(ofSource)
	o.members(r.inputs(remarks, false, slices.Concat(o.text[len(dst):], built)))
	causes := newObject(nil)
	for i, one := range remarks {
		isRepeat := slices.ContainsFunc(remarks[:i], func(other remark) bool { return other.name == one.name })
		if one.name != "" && !isRepeat {
			causes.key(one.name)
			causes.text = column.AppendQuoted(causes.text, one.cause)
		}
	}
	o.nest(errorsKey, causes)
	if origin.IsFile && slices.ContainsFunc(remarks, func(r remark) bool { return r.withheld }) {
		o.key(recordKey)
		o.text = strconv.AppendInt(o.text, origin.Before+record+1, 10)
	}
	switch {
	case built != nil:
		o.members(built)
	case origin.IsFile:
		o.key(column.FilePath)
		o.text = column.AppendQuoted(o.text, origin.Location)
	}
	return o.end()
}

// inputs returns an object with those of the source or those of the table, or nil. It leaves out the keys that some other JSON may have.
func (r *rescuer) inputs(remarks []remark, ofSource bool, taken []byte) []byte {
	var inputs []*column.Vector
	for _, one := range remarks {
		for _, v := range one.inputs {
			isTaken := bytes.Contains(taken, append(column.AppendQuoted(nil, v.Name), ':'))
			isRepeat := slices.ContainsFunc(inputs, func(other *column.Vector) bool { return other.Name == v.Name })
			if one.readsSource == ofSource && !isTaken && !isRepeat {
				inputs = append(inputs, v)
			}
		}
	}
	if inputs == nil {
		return nil
	}
	text, err := r.json.row(&column.Vector{Type: schema.StructOf(), Fields: inputs}, remarks[0].row)
	if err != nil { // Only a map whose keys are no text has no JSON, and the table has these values anyway.
		return nil
	}
	return text
}
