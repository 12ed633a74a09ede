package expr

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file stores values in a table's column of another type.

// Assign returns a new program whose values have a column's type. Fields go by name, and those that the values lack are NULL.
//
// Unlike Spark's, it fails for a value that would change. Only a DECIMAL, FLOAT or DOUBLE that a user has declared rounds.
func (p *Program) Assign(to schema.Field) (assigned *Program, err error) {
	defer catch(p.text, &err)
	return compile(p.text, p.scope, func(b *binder) *node {
		value := p.build(b)
		b.at = value.at
		return b.assign(value, to)
	}), nil
}

func (b *binder) assign(x *node, to schema.Field) *node {
	t := to.Type
	switch {
	case sameType(x.typ, t), x.kind() == schema.None:
		return b.cast(x, t)
	case x.kind() == schema.Struct && t.Kind == schema.Struct:
		return b.assignFields(x, t.Fields)
	case x.kind() == t.Kind && isNested(t.Kind):
		return b.convertParts(x, t, func(part *node, partType schema.Type) *node {
			to.Type = partType
			return b.assign(part, to)
		})
	case !canAssign(x.typ, t):
		fail(b.at, "the table has %s as %s, and this is %s: CAST it, or change the column with alluvia schema retype", schema.Quote(to.Name), t, x.typ)
	}
	stored := b.cast(x, t)
	rounds := !to.Inferred && (t.Kind == schema.Decimal || isFloating(t.Kind))
	if rounds || t.Kind == schema.String {
		return stored
	}
	unfit := b.cause("the value is no " + t.String())
	changed := b.each(t, nil, func(*vec, int) state { return unfit })
	changed.isConstant = false // It fails only the rows that pick it.
	return b.ifElse(b.compare("<=>", b.cast(stored, x.typ), x), stored, changed)
}

func (b *binder) assignFields(x *node, fields []schema.Field) *node {
	values := make([]*node, len(fields))
	for i, field := range fields {
		values[i] = b.null(field.Type)
		if slices.ContainsFunc(x.typ.Fields, func(have schema.Field) bool { return have.Is(field.Name) }) {
			values[i] = b.assign(b.field(x, field.Name), field)
		}
	}
	return b.structLike(x, fields, values)
}
