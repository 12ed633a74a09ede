package avroformat

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// declarer unrolls a schema into a type.
type declarer struct {
	inside      map[*avroType]int // how often each record is
	depth, room int
}

func declareAvro(t *avroType, s *settings) (schema.Type, error) {
	d := declarer{map[*avroType]int{}, s.maxRecursion, s.limits.Columns}
	declared := d.declare(t)
	if d.room < 0 {
		cause := fmt.Errorf("the Avro schema has more than %d fields", s.limits.Columns)
		return declared, options.MaxColumns.Exceeded(cause).Or("lower recursiveFieldMaxDepth")
	}
	return declared, nil
}

func (d *declarer) declare(t *avroType) schema.Type {
	declared := t.stated
	add := func(f schema.Field, t *avroType) {
		d.room--
		if d.room >= 0 {
			f.Type = d.declare(t)
			declared.Fields = append(declared.Fields, f)
		}
	}
	switch {
	case t.connect != nil:
	case t.kind == avroArray:
		declared.Elem = new(d.declare(t.parts[0]))
	case t.kind == avroMap:
		declared.Key = &schema.Type{Kind: schema.String}
		declared.Elem = new(d.declare(t.parts[0]))
	case t.kind == avroRecord && d.inside[t] >= d.depth:
		return schema.Type{Kind: schema.String}
	case t.kind == avroRecord:
		d.inside[t]++
		for i, part := range t.parts {
			add(schema.Field{Name: string(t.keys[i])}, part)
		}
		d.inside[t]--
	case t.members != nil:
		for position, part := range t.values() {
			f := schema.Field{Name: string(t.members[slices.Index(t.parts, part)])}
			if t.numbered {
				f.Branch = position + 1
			}
			add(f, part)
		}
	case t.kind == avroUnion && len(t.parts) == 0:
		return schema.Type{}
	case t.kind == avroUnion:
		return d.declare(slices.MaxFunc(t.parts, func(a, b *avroType) int { return cmp.Compare(a.kind, b.kind) }))
	}
	return declared
}
