package transform

import (
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file refuses the names that would be NULL in every row, since a filter or a rule would then take out all.

// unknownName is one that an expression's scope lacks.
type unknownName struct {
	*expr.Error
	option *options.Spec
	// path is where the records may have it. It is nil if the expression would not see it even then.
	path []string
}

func (n unknownName) fault(advice string) error {
	fault := *n.Error
	fault.Message += " (" + advice + ")"
	return blame(n.option, &fault)
}

var declareIt = "declare it with -o " + options.SchemaHints.Name

// addUnknown takes the faults of an expression that sees the source.
func (p *Plan) addUnknown(option *options.Spec, faults []*expr.Error) {
	for _, fault := range faults {
		p.unknown = append(p.unknown, unknownName{Error: fault, option: option, path: fault.Name})
	}
}

// addUnknownToRule takes those of a rule, which sees what the list's items give.
func (p *Plan) addUnknownToRule(faults []*expr.Error, items []expr.Item) {
	if !p.spec.Selects() {
		p.addUnknown(options.Expect.Spec, faults)
		return
	}
	for _, fault := range faults {
		awaitsType := func(item expr.Item) bool {
			return item.Field.Is(fault.Name[0]) && item.Field.Type.Contains(schema.None)
		}
		if slices.ContainsFunc(items, awaitsType) {
			continue
		}
		name := unknownName{Error: fault, option: options.Expect.Spec}
		for _, path := range p.spec.candidates(schema.Field{Name: fault.Name[0]}) {
			path = slices.Concat(path, fault.Name[1:])
			if name.path == nil && p.spec.isStored(p.source.built.TrailOf(path)) {
				name.path = path
			}
		}
		p.unknown = append(p.unknown, name)
	}
}

// filledColumns returns the table's columns with no name on those that this stream leaves NULL, so that no rule can name them.
func (p *Plan) filledColumns() schema.Type {
	if !p.spec.Selects() {
		return p.table
	}
	columns := schema.StructOf(slices.Clone(p.table.Fields)...)
	for i, f := range columns.Fields {
		switch out := p.outputs[i]; {
		case out.item != nil:
			columns.Fields[i].Type = unnameOthers(f.Type, out.item.Field.Type)
		case !isMetadata(f) && f.Generation() == "" && f.Default() == "":
			columns.Fields[i] = schema.Field{Type: f.Type}
		}
	}
	return columns
}

// unnameOthers takes the names off a struct's fields that a selected one lacks.
func unnameOthers(t, selected schema.Type) schema.Type {
	if t.Kind != schema.Struct || selected.Kind != schema.Struct {
		return t
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		if k := selected.Column(f.Name); k >= 0 {
			t.Fields[i].Type = unnameOthers(f.Type, selected.Fields[k].Type)
		} else {
			t.Fields[i] = schema.Field{Type: f.Type}
		}
	}
	return t
}

// CheckNames refuses a name that no record has had. Those that have only been NULL have no column, so the
// ledger keeps them: valueless are those from before the records of a shape, and the result those after.
func (p *Plan) CheckNames(shape *schema.Shape, valueless [][]string) (after [][]string, err error) {
	for _, name := range p.unknown {
		isSame := func(other []string) bool { return slices.EqualFunc(other, name.path, strings.EqualFold) }
		switch {
		case name.path == nil:
			return nil, name.fault("a rule sees only what --select gives")
		case !shape.Knows(name.path) && !slices.ContainsFunc(valueless, isSame):
			return nil, name.fault("if records have it, or later ones bring it, " + declareIt)
		case p.spec.ignoresNewColumns:
			return nil, name.fault("it has only been NULL, and this mode adds no column later: " + declareIt)
		case !slices.ContainsFunc(after, isSame):
			after = append(after, name.path)
		}
	}
	return after, nil
}

// CheckFirstNames refuses a condition on a column that only the table has, given the shape of a stream's first records.
func (p *Plan) CheckFirstNames(shape *schema.Shape, declared schema.Type) error {
	if p.where == nil {
		return nil
	}
	for _, name := range p.where.Columns() {
		f := p.source.Columns.TrailOf([]string{name})[0]
		isFilledOtherwise := f.Own() || slices.Contains(p.source.Hidden, name) || declared.Column(name) >= 0
		if !isFilledOtherwise && !shape.Knows([]string{f.Key().Name}) {
			return options.Usagef("--%s: the table has %s, and this stream's records do not (if later ones bring it, %s)",
				options.Where.Flag, schema.Quote(name), declareIt)
		}
	}
	return nil
}
