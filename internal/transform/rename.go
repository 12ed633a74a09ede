package transform

import (
	"math"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/internal/jsonscan"
	"github.com/alluvia-dev/alluvia/schema"
)

// renamer puts rescued values under the table's names, where a list has renamed columns or lifted fields out of a struct.
// So a change of schema finds each value by its column alone, whichever list its row was loaded under.
type renamer struct {
	plain         []expr.Plain
	source, table schema.Type
	scanner       jsonscan.Scanner
}

// newRenamer returns nil if each value keeps its place.
func newRenamer(p *Plan) *renamer {
	moves := func(item expr.Plain) bool {
		return len(item.Path) > 1 || len(item.Path) == 1 && !strings.EqualFold(item.Name, item.Path[0])
	}
	if !slices.ContainsFunc(p.spec.plain, moves) {
		return nil
	}
	scanner := jsonscan.Scanner{Record: &column.Record{}, MaxDepth: math.MaxInt, MaxValues: math.MaxInt}
	return &renamer{plain: p.spec.plain, source: p.source.built, table: p.table, scanner: scanner}
}

// rename takes a JSON object that nests as the source's records do. r may be nil.
func (r *renamer) rename(text []byte) []byte {
	if r == nil || text == nil || r.scanner.Scan(text, 0) < 0 {
		return text
	}
	top := newObject(make([]byte, 0, len(text)))
	r.move(top, top, r.scanner.Record.Values, nil)
	return top.end()
}

// move gives top the members of the object at a place that the list makes columns of, and rest the others.
func (r *renamer) move(top, rest *object, parent []column.Value, at schema.Trail) {
	for member := range column.Children(parent) {
		place := r.placeOf(member, at)
		isTaken, leadsInside := false, false
		for _, item := range r.plain {
			depth := len(item.Path)
			if item.Name == "" {
				depth++
			}
			switch {
			case !place.Overlaps(item.Path), depth < len(place):
			case depth > len(place):
				leadsInside = true
			case item.Name == "":
				isTaken = r.copyExcept(top, member, place, item.Except) || isTaken
			default:
				r.copyAs(top, r.table.TrailOf([]string{item.Name})[0].Key().Spelling(), member)
				isTaken = true
			}
		}
		switch {
		case leadsInside && member[0].Kind == column.Object:
			left := newObject(nil)
			r.move(top, left, member, place)
			if !isTaken {
				rest.nest(r.keyOf(member), left)
			}
		case !isTaken:
			r.copyAs(rest, r.keyOf(member), member)
		}
	}
}

// copyExcept copies what a star takes of a member, and reports whether that is anything.
func (r *renamer) copyExcept(to *object, member []column.Value, place schema.Trail, except [][]string) bool {
	switch {
	case slices.ContainsFunc(except, place.Within):
		return false
	case member[0].Kind != column.Object || !slices.ContainsFunc(except, place.Overlaps):
		r.copyAs(to, r.keyOf(member), member)
		return true
	}
	kept := newObject(nil)
	for inner := range column.Children(member) {
		r.copyExcept(kept, inner, r.placeOf(inner, place), except)
	}
	to.nest(r.keyOf(member), kept)
	return kept.count > 0
}

func (r *renamer) copyAs(to *object, key string, member []column.Value) {
	to.key(key)
	text := r.scanner.Record.Bytes(member[0].Text)
	if member[0].Kind == column.String {
		to.text = column.AppendQuoted(to.text, string(text))
	} else {
		to.text = append(to.text, text...)
	}
}

func (r *renamer) keyOf(member []column.Value) string {
	return string(r.scanner.Record.Bytes(member[0].Key))
}

// placeOf returns the trail of a member of the object at a place.
func (r *renamer) placeOf(member []column.Value, at schema.Trail) schema.Trail {
	fields := r.source.Fields
	if len(at) > 0 {
		fields = at[len(at)-1].Type.Fields
	}
	field := schema.Field{Name: r.keyOf(member)}
	if i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Key().Spelling() == field.Name }); i >= 0 {
		field = fields[i]
	}
	return append(slices.Clip(at), field)
}
