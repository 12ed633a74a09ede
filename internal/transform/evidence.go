package transform

import (
	"strings"

	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file says in the table's names what the records have shown in the source's.

// TableShape returns the evidence for the table's columns. Where an expression has a wider type than its column, that counts as misfits.
func (p *Plan) TableShape(shape *schema.Shape) *schema.Shape {
	if !p.spec.Selects() || shape == nil {
		return shape
	}
	members := map[string]*schema.Member{}
	shape.Visit(p.source.built, func(path string, m *schema.Member, _ *schema.Field) { members[path] = m })
	translated := &schema.Shape{Seen: shape.Seen}
	for i, out := range p.outputs {
		column := p.table.Fields[i]
		if out.item == nil {
			continue
		}
		member := &schema.Member{Key: column.Key()}
		if m := members[expr.Dotted(out.item.Source)]; m != nil {
			member.Merge(&m.Shape)
		}
		member.Merge(wanted(column, out.item.Field.Type))
		translated.Members = append(translated.Members, member)
	}
	return translated
}

// wanted returns misfits that stand for the values of a type, wherever an inferred column is narrower than that. It is nil if that is nowhere.
func wanted(column schema.Field, t schema.Type) *schema.Shape {
	have := column.Type
	switch {
	case have.Kind == schema.Struct && t.Kind == schema.Struct:
		return wantedInFields(have, t)
	case have.Elem != nil && t.Elem != nil:
		column.Type = *have.Elem
		if elem := wanted(column, *t.Elem); elem != nil {
			return &schema.Shape{Elem: elem}
		}
	case column.Inferred:
		if misfits := extremes(have, t); misfits != nil {
			return &schema.Shape{Misfits: misfits}
		}
	}
	return nil
}

func wantedInFields(have, t schema.Type) *schema.Shape {
	var members []*schema.Member
	for _, f := range have.Fields {
		if inner := wanted(f, t.At([]string{f.Name})); inner != nil {
			members = append(members, &schema.Member{Key: f.Key(), Shape: *inner})
		}
	}
	if members == nil {
		return nil
	}
	return &schema.Shape{Members: members}
}

// extremes describes the values of a type that a narrower one of its sort lacks. It is nil if there are none, or if widening would not help.
func extremes(have, t schema.Type) *schema.Shape {
	var held, digits schema.Shape
	held.State(have)
	digits.State(t)
	isExact := func(k schema.Kind) bool { return k.IsInteger() || k == schema.Decimal }
	switch {
	case have.Kind == schema.Date && t.Kind.IsTime() && t.Kind != schema.Date:
		return &schema.Shape{Seen: schema.IsTimestamp}
	case t.Kind == schema.Double && have.Kind == schema.Float, have.Kind.IsInteger() && t.Kind.IsNumber() && !isExact(t.Kind):
		return &schema.Shape{Seen: schema.IsFraction}
	case !isExact(have.Kind) || !isExact(t.Kind), digits.Whole <= held.Whole && digits.Scale <= held.Scale:
		return nil
	case t.Kind.IsInteger():
		return &schema.Shape{Seen: schema.IsLong, Whole: digits.Whole}
	}
	return &schema.Shape{Seen: schema.IsDecimal, Whole: digits.Whole, Scale: digits.Scale}
}

// TablePath returns where the table has a path of the source as it is. It is empty if it does not.
func (p *Plan) TablePath(path string) string {
	if !p.spec.Selects() {
		return path
	}
	if !p.spec.isStored(trailOf(p.source.built, path)) {
		return ""
	}
	for i, out := range p.outputs {
		if out.item == nil || out.item.Source == nil {
			continue
		}
		if rest, found := strings.CutPrefix(path+".", expr.Dotted(out.item.Source)+"."); found {
			return strings.TrimSuffix(schema.Quote(p.table.Fields[i].Name)+"."+rest, ".")
		}
	}
	return path
}
