package avroformat

import (
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/connect"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file works out, once for a schema, which vector each of the writer's values goes to.
// A value has one only if the decoder would give it just the type that was declared for its place.

// action is what a step does with the next value.
type action uint8

const (
	// giveUp leaves the rows to the decoder.
	giveUp action = iota
	skipNull
	pickBranch
	// fillParts runs steps that have the same owner, and fillDefault runs them on other bytes.
	fillParts
	fillDefault

	// Each of these adds a value to the step's vector.
	fillStruct
	fillEntries
	fillBoolean
	fillInteger
	fillDate
	fillTime
	fillFloat
	fillDouble
	fillBytes
	fillFixed
	fillDecimal
	fillSymbol
	fillText
)

// step is the plan for one of the writer's values.
type step struct {
	action action
	into   *column.Vector
	// parts are the steps for a struct's fields, a union's branches, or an entry's value.
	parts []step
	// weight bounds the bytes that the value takes as JSON, apart from its entries and the text that the file holds.
	weight int

	written, wanted *avroType
	unit            time.Duration
	// symbols has an enum's, with nil for those that the reader's schema lacks.
	symbols [][]byte
	// encoded is a default.
	encoded []byte
}

// stepsPerColumn bounds a plan. Many of a writer's branches may lead to the same columns, at each level.
const stepsPerColumn = 8

type planner struct {
	decoder *decoder
	// root is the vector of the rows.
	root *column.Vector
	// room is how many more steps may be made.
	room int
}

// planRows returns the step for a whole row.
func planRows(d *decoder, root *column.Vector) step {
	p := planner{decoder: d, root: root, room: stepsPerColumn * d.settings.limits.Columns}
	if d.wrapped {
		value := root.Fields[0]
		return p.structOf(root, []step{p.field(d.written, d.wanted, value, 0)})
	}
	return p.value(d.written, d.wanted, root, 0)
}

// value follows decoder.value. depth counts the containers around the value.
func (p *planner) value(w, r *avroType, into *column.Vector, depth int) step {
	p.room--
	if p.room < 0 || depth > p.decoder.settings.limits.Depth {
		return step{}
	}
	if w.kind == avroUnion {
		s := step{action: pickBranch}
		for _, branch := range w.parts {
			part := p.value(branch, r, into, depth)
			s.parts = append(s.parts, part)
			s.weight = max(s.weight, part.weight)
		}
		return s
	}
	r, member := resolve(w, r)
	if member != nil {
		return p.structOf(into, []step{p.field(w, r, into.FieldsByName()[string(member)], depth)})
	}
	if t := connectTypeOf(w, r); t != nil {
		return connectStep(w, r, t, into)
	}
	switch w.kind {
	case avroNull:
		return step{action: skipNull, weight: column.JSONPerValue}
	case avroRecord:
		return p.record(w, r, into, depth)
	case avroArray, avroMap:
		if into.Type.Kind != w.stated.Kind {
			return step{}
		}
		entry := p.value(w.parts[0], r.parts[0], into.Elem, depth+1)
		return step{action: fillEntries, into: into, parts: []step{entry}, weight: column.JSONPerValue}
	}
	return simpleStep(w, r, into)
}

// field plans a struct's member. into is nil if it has no vector.
func (p *planner) field(w, r *avroType, into *column.Vector, depth int) step {
	if into == nil {
		return step{}
	}
	s := p.value(w, r, into, depth+1)
	s.weight += column.JSONPerByte * len(into.Name)
	return s
}

func (p *planner) structOf(into *column.Vector, fields []step) step {
	if into.Type.Kind != schema.Struct {
		return step{}
	}
	s := step{action: fillStruct, into: into, parts: fields, weight: column.JSONPerValue}
	if into == p.root {
		s.action = fillParts
	}
	for _, f := range fields {
		s.weight += f.weight
	}
	return s
}

func (p *planner) record(w, r *avroType, into *column.Vector, depth int) step {
	plan, err := p.decoder.planFor(w, r)
	if err != nil {
		return step{}
	}
	unfilled := into.FieldsByName()
	claim := func(key []byte) *column.Vector {
		v := unfilled[string(key)]
		delete(unfilled, string(key))
		return v
	}
	var fields []step
	for i, part := range w.parts {
		if plan.types[i] == nil {
			return step{} // The field is to be rescued.
		}
		fields = append(fields, p.field(part, plan.types[i], claim(plan.keys[i]), depth))
	}
	for _, f := range plan.defaults {
		value := p.field(f.typ, f.typ, claim(f.key), depth)
		weight := value.weight + column.JSONPerByte*len(f.encoded)
		fields = append(fields, step{action: fillDefault, parts: []step{value}, encoded: f.encoded, weight: weight})
	}
	return p.structOf(into, fields)
}

// simpleStep follows decoder.simple.
func simpleStep(w, r *avroType, into *column.Vector) step {
	meaning := meaningOf(w, r)
	s := step{into: into, weight: column.JSONPerValue, written: w, wanted: r, unit: meaning.unit}
	kind := into.Type.Kind
	isBytes := kind == schema.String || kind == schema.Binary
	switch {
	case meaning.logical != "":
		s.action = logicalAction(meaning.stated, into.Type)
	case w.kind == avroBoolean && kind == schema.Boolean:
		s.action = fillBoolean
	case (w.kind == avroInt || w.kind == avroLong) && kind.IsInteger():
		s.action = fillInteger
	case w.kind == avroFloat && (kind == schema.Float || kind == schema.Double):
		s.action = fillFloat
	case w.kind == avroDouble && kind == schema.Double:
		s.action = fillDouble
	case (w.kind == avroString || w.kind == avroBytes) && isBytes:
		s.action = fillBytes
	case w.kind == avroFixed && isBytes:
		s.action = fillFixed
	case w.kind == avroEnum && isBytes:
		s.action = fillSymbol
		s.symbols = make([][]byte, len(w.Symbols))
		for i, symbol := range w.Symbols {
			if !r.replacesSymbol(w, symbol) {
				s.symbols[i] = []byte(symbol)
			}
			s.weight = max(s.weight, column.JSONPerValue+column.JSONPerByte*len(symbol))
		}
	}
	isLongDecimal := meaning.logical == "decimal" && s.action == fillText
	if isLongDecimal {
		return step{}
	}
	return s
}

// logicalAction returns the action for a value of a logical type, which states one type and is declared as another.
func logicalAction(stated, declared schema.Type) action {
	if stated.Kind != declared.Kind || stated.Scale != declared.Scale {
		return giveUp
	}
	switch stated.Kind {
	case schema.Date:
		return fillDate
	case schema.Timestamp, schema.TimestampNTZ:
		return fillTime
	case schema.Decimal:
		return fillDecimal
	}
	return fillText
}

// connectStep follows decoder.connectValue. The numbers that stand for infinity are beyond what any step takes.
func connectStep(w, r *avroType, t *connect.Type, into *column.Vector) step {
	action := logicalAction(t.Stated, into.Type)
	isCount := t.Encoding == connect.Integer
	isDecimal := t.Encoding == connect.Bytes && action == fillDecimal && t.Scale == into.Type.Scale
	if !isCount && !isDecimal {
		return step{}
	}
	return step{action: action, into: into, weight: column.JSONPerValue, written: w, wanted: r, unit: t.Unit}
}
