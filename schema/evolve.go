package schema

import (
	"cmp"
	"fmt"
	"slices"
)

// Rules say how the fields that a table lacks get their types.
type Rules struct {
	// Declared holds the types that a user gave, as a schema or as hints.
	Declared Type
	// Given says that Declared is a whole schema, whose order stands.
	Given bool
	// Strings makes every other new field a string, unless the files state its type.
	Strings bool
	// Own are the columns that Alluvia adds.
	Own []Field
	// Reserved are top-level names that no column may have.
	Reserved []string
	// AnyName says that the table has column mapping, so names can stay as the files have them.
	AnyName bool
	// MaxFields is the most fields in a schema, nested ones included.
	MaxFields int
}

// Excess describes the fields that have values and get no column.
type Excess struct {
	// Full says that MaxFields kept some out.
	Full bool
	// Data is the path of the first whose key is data and not a name.
	Data string
}

// Evolve returns the table's schema with the fields that it lacks: those that
// have shown a value, those declared, and Alluvia's own. The types that it has
// do not change. A field that has shown only nulls and empty containers waits
// for its first value.
func Evolve(table Type, shape *Shape, rules Rules) (Type, Excess, error) {
	e := evolver{Rules: rules, room: rules.MaxFields, newTable: table.Kind == None}
	table, lacking, err := claim(table, rules.Own)
	if err != nil {
		return table, Excess{}, err
	}
	table.Walk(func(path string, f Field) {
		if !f.ownAt(path) {
			e.room--
		}
	})
	declared := rules.Declared
	declared.Fields = slices.DeleteFunc(slices.Clone(declared.Fields), func(f Field) bool { return f.Own() || HasName(rules.Own, f.Name) })
	table.Kind = Struct
	evolved := e.structure("", table, declared, deref(shape))
	if table.Blank() { // the first data columns go in front of ours
		evolved.Fields = slices.Concat(evolved.Fields[len(table.Fields):], table.Fields)
	}
	evolved.Fields = append(evolved.Fields, lacking...)
	return evolved.WithUnits(shape), e.Excess, e.err
}

type evolver struct {
	Rules
	Excess
	newTable bool
	room     int
	err      error
}

// evolve returns the type at path, given the table's type there, the declared
// one, and the values seen. Either type may be None, and so may the result.
func (e *evolver) evolve(path string, t, declared Type, shape Shape) Type {
	switch {
	case t.Kind == None && declared.Kind != None:
		t = Type{Kind: declared.Kind, Precision: declared.Precision, Scale: declared.Scale, Key: declared.Key}
	case t.Kind == None && e.Strings && shape.Seen != 0 && shape.Seen&IsStated == 0:
		t = Type{Kind: String}
	case t.Kind == None:
		t = shape.kind()
	case declared.Kind != None && !SameKind(t, declared):
		e.err = fmt.Errorf("column %s is %s in the table and cannot become %s: change the schema or hint, or the column with alluvia schema retype", path, t, declared)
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

// SameKind reports whether two types are the same, but for their fields and elements.
func SameKind(a, b Type) bool {
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale &&
		(a.Kind != Map || SameKind(*a.Key, *b.Key))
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
	// One record can only be wide, unless the table says what records are like.
	flood := len(shape.Members)-lined > MaxMembers && (shape.Recurs || !t.Blank())
	marks := marksOf(t, shape)
	for _, m := range shape.Members {
		i, ok := index.Find(m.Key)
		if !ok && shape.hasPlainTwin(m.Key) {
			continue
		}
		if !ok && (path == "" || !t.Blank()) && m.isData(flood) {
			e.Data = cmp.Or(e.Data, Path(path, m.Key.Name))
			continue
		}
		if !ok {
			i = len(fields)
			fields = append(fields, Field{Name: m.Key.Name, Source: &m.Key, Inferred: true, Branch: m.Branch})
			slots = append(slots, slot{})
		}
		place(i, i+1)
		slots[i].shape.Merge(&m.Shape)
		if m.doubtsItsPoints(marks) {
			slots[i].shape.Doubts |= DoubtComma
		}
	}
	place(0, lined)

	evolve := func(i int) Field {
		f := fields[i]
		f.Type = e.evolve(Path(path, f.Name), f.Type, slots[i].declared, slots[i].shape)
		if i >= lined && !f.Type.Contains(String) {
			f.Notation, _ = slots[i].shape.leaf().notation()
		}
		return f
	}
	present := make([]Field, len(t.Fields))
	for i := range present {
		present[i] = evolve(i)
	}
	var added []Field
	for _, i := range order {
		if fields[i].Inferred && e.room <= 0 {
			e.Full = e.Full || slots[i].shape.Seen != 0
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
	named := present
	if path == "" {
		taken, named = slices.Clone(e.Reserved), slices.Concat(present, OwnColumns, e.Own)
	}
	for _, f := range named {
		taken = append(taken, f.Name)
	}
	nameFields(added, taken, e.AnyName)
	t.Fields = slices.Concat(present, added)
	return t
}

// hasPlainTwin reports whether a Cased key is also the spelling of a member that takes any case.
// Tasks that met two spellings in different orders leave such a pair, and are run again.
func (s *Shape) hasPlainTwin(key Key) bool {
	return key.Cased && slices.ContainsFunc(s.Members, func(m *Member) bool { return m.Key == Key{Name: key.Name} })
}
