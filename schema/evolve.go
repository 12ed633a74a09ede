package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Rules say how the fields that a table lacks get their types.
type Rules struct {
	// Declared holds the types that a user gave, as a schema or as hints.
	Declared Type
	// Given says that Declared is a whole schema, whose order stands.
	Given bool
	// Strings makes every other new field a string.
	Strings bool
	// Reserved are top-level names that no column may have.
	Reserved []string
	// MaxFields is the most fields in a schema, nested ones included.
	MaxFields int
}

// Evolve returns the table's schema with the fields that it lacks: those that
// have shown a value, those declared, and Alluvia's own. The fields that it has
// do not change. A field that has shown only nulls and empty containers waits
// for its first value. full reports that MaxFields kept a field out.
func Evolve(table Type, shape *Shape, rules Rules) (evolved Type, full bool, err error) {
	e := evolver{Rules: rules, room: rules.MaxFields, newTable: table.Kind == None}
	table.Walk(func(path string, _ Field) {
		if !IsOwn(path) {
			e.room--
		}
	})
	declared := rules.Declared
	declared.Fields = slices.DeleteFunc(slices.Clone(declared.Fields), func(f Field) bool { return IsOwn(f.Name) })
	table.Kind = Struct
	evolved = e.structure("", table, declared, deref(shape))
	if !slices.ContainsFunc(table.Fields, func(f Field) bool { return !IsOwn(f.Name) }) {
		// The first data columns go in front of ours.
		evolved.Fields = slices.Concat(evolved.Fields[len(table.Fields):], table.Fields)
	}
	for _, own := range ownColumns {
		i := slices.IndexFunc(evolved.Fields, func(f Field) bool { return strings.EqualFold(f.Name, own.Name) })
		if i < 0 {
			evolved.Fields = append(evolved.Fields, own)
		} else if f := evolved.Fields[i]; f.Type.Kind != own.Type.Kind {
			e.err = fmt.Errorf("the table's column %s is %s, and Alluvia needs it as %s: rename it, or load another table", f.Name, f.Type, own.Type)
		}
	}
	return evolved, e.full, e.err
}

type evolver struct {
	Rules
	newTable bool
	room     int
	full     bool
	err      error
}

// evolve returns the type at path, given the table's type there, the declared
// one, and the values seen. Either type may be None, and so may the result.
func (e *evolver) evolve(path string, t, declared Type, shape Shape) Type {
	switch {
	case t.Kind == None && declared.Kind != None:
		t = Type{Kind: declared.Kind, Precision: declared.Precision, Scale: declared.Scale, Key: declared.Key}
	case t.Kind == None && e.Strings && shape.Seen != 0:
		t = Type{Kind: String}
	case t.Kind == None:
		t = shape.kind()
	case declared.Kind != None && !sameKind(t, declared):
		e.err = fmt.Errorf("column %s is %s in the table and cannot become %s: change the schema or hint, or load a new table", path, t, declared)
		return t
	}
	switch t.Kind {
	case Struct:
		if t = e.structure(path, t, declared, shape); len(t.Fields) == 0 {
			return Type{}
		}
	case Array, Map:
		elem := e.evolve(t.ElemPath(path), deref(t.Elem), deref(declared.Elem), deref(shape.Elem))
		if t.Elem = &elem; elem.Kind == None {
			return Type{}
		}
	}
	return t
}

func sameKind(a, b Type) bool {
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale &&
		(a.Kind != Map || sameKind(*a.Key, *b.Key))
}

func (e *evolver) structure(path string, t, declared Type, shape Shape) Type {
	// Line up the table's fields, then the declared ones that it lacks, each
	// with its declaration and its values.
	type slot struct {
		declared Type
		shape    Shape
	}
	fields := slices.Clone(t.Fields)
	slots := make([]slot, len(fields))
	for _, d := range declared.Fields {
		if i := t.named(d.Name); i >= 0 {
			slots[i].declared = d.Type
			continue
		}
		slots = append(slots, slot{declared: d.Type})
		d.Type, d.Required = Type{}, d.Required && e.newTable
		fields = append(fields, d)
	}
	var order []int // of the new fields: as given, as first seen, as hinted
	index, lined := NewIndex(fields, path == ""), len(fields)
	placed := map[int]bool{}
	place := func(from, to int) {
		for i := max(from, len(t.Fields)); i < to; i++ {
			if !placed[i] {
				order, placed[i] = append(order, i), true
			}
		}
	}
	if e.Given {
		place(0, lined)
	}
	for _, m := range shape.Members {
		i, ok := index.Find(m.Key)
		if !ok {
			i = len(fields)
			fields, slots = append(fields, Field{Name: m.Key.Name, Source: &m.Key, Inferred: true}), append(slots, slot{})
		}
		place(i, i+1)
		slots[i].shape.Merge(&m.Shape)
	}
	place(0, lined)

	evolve := func(i int) Field {
		f := fields[i]
		f.Type = e.evolve(Path(path, f.Name), f.Type, slots[i].declared, slots[i].shape)
		return f
	}
	present := make([]Field, len(t.Fields))
	for i := range present {
		present[i] = evolve(i)
	}
	var added []Field
	for _, i := range order {
		if fields[i].Inferred && e.room <= 0 {
			e.full = e.full || slots[i].shape.Seen != 0
			continue
		}
		e.room--
		if f := evolve(i); f.Type.Kind != None {
			added = append(added, f)
		} else {
			e.room++
		}
	}
	var taken []string
	for _, f := range present {
		taken = append(taken, f.Name)
	}
	if path == "" {
		taken = append(append(taken, e.Reserved...), RescuedData, SourceFile, IngestedAt)
	}
	nameFields(added, taken)
	t.Fields = slices.Concat(present, added)
	return t
}

// Serves reports whether a data file belongs in a table with the schema final,
// given the schema that it was written with and the shape of its records: each
// of its columns means the same there, and it lacks none that it had values for.
func Serves(written, final Type, shape *Shape) bool {
	if !fits(written, final) {
		return false
	}
	held := map[*Member]bool{}
	shape.Visit(written, func(_ string, m *Member, f *Field) { held[m] = f != nil })
	complete := true
	shape.Visit(final, func(_ string, m *Member, f *Field) {
		complete = complete && (f == nil || m.Seen == 0 || held[m])
	})
	return complete
}

// fits reports whether final is written with fields added.
func fits(written, final Type) bool {
	if !sameKind(written, final) || written.Elem != nil && !fits(*written.Elem, *final.Elem) {
		return false
	}
	rest := final.Fields
	for _, w := range written.Fields {
		i := slices.IndexFunc(rest, func(f Field) bool { return f.Name == w.Name })
		if i < 0 || rest[i].Key().Fold() != w.Key().Fold() || !fits(w.Type, rest[i].Type) {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}

// Addition is a field that a commit adds to the table.
type Addition struct {
	Path string `json:"path"`
	Type string `json:"type"`
	File string `json:"file,omitempty"` // the first to have a value for it
}

// Additions lists the fields of after that before lacks, leaving out Alluvia's
// own and those inside another new field.
func Additions(before, after Type, shape *Shape) []Addition {
	had := map[string]bool{}
	before.Walk(func(path string, _ Field) { had[path] = true })
	files := map[string]string{}
	shape.Visit(after, func(path string, m *Member, _ *Field) { files[path] = m.File })
	var added []Addition
	after.Walk(func(path string, f Field) {
		inside := len(added) > 0 && strings.HasPrefix(path, added[len(added)-1].Path+".")
		if !had[path] && !inside && !IsOwn(path) {
			added = append(added, Addition{path, f.Type.String(), files[path]})
		}
	})
	return added
}
