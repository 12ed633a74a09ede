package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/jsonscan"
	"github.com/alluvia-dev/alluvia/schema"
)

// jsonReader converts JSON as from_json does in its permissive mode: a struct's field is NULL if its value does not fit.
// The readers of files differ on purpose, since they keep every value.
type jsonReader struct {
	document
	times *timeReader
}

// row reads one row's text. Broken JSON gives a struct of NULLs, and NULL for an array or a map.
func (r *jsonReader) row(text string, t *schema.Type, out *vec, i int) state {
	if jsonscan.SkipSpace(bytesOf(text), 0) == len(text) {
		return null
	}
	s := r.scan(text, true)
	if s == present {
		s = r.root(t, out, i)
	}
	switch {
	case s != null && s != unfitValue:
		return s
	case t.Kind != schema.Struct:
		return null
	}
	clearFields(out, i)
	return present
}

func (r *jsonReader) root(t *schema.Type, out *vec, i int) state {
	isLoneElement := t.Kind == schema.Array && t.Elem.Kind == schema.Struct && r.Values[0].Kind == column.Object
	if !isLoneElement {
		return r.value(r.Values, t, out, i)
	}
	slot := out.elem.push(present)
	out.endList(i, slot)
	return r.value(r.Values, t.Elem, out.elem, slot)
}

func clearFields(out *vec, i int) {
	for _, field := range out.fields {
		field.states[i] = null
	}
}

// value sets a slot's value, and returns its state. That is unfitValue if the JSON is of another type.
func (r *jsonReader) value(v []column.Value, t *schema.Type, out *vec, i int) state {
	switch kind := v[0].Kind; {
	case kind == column.Null:
		return null
	case t.Kind == schema.String:
		return textFunc(func(dst []byte, _ int) ([]byte, state) { return r.appendText(dst, v) }).set(out, i)
	case t.Kind == schema.Struct && kind == column.Object:
		return r.fields(v, t, out, i)
	case t.Kind == schema.Array && kind == column.Array, t.Kind == schema.Map && kind == column.Object:
		return r.entries(v, t, out, i)
	case t.Kind == schema.Boolean && kind == column.Boolean:
		out.ints[i] = bit(r.textOf(&v[0]) == "true")
		return present
	case kind == column.Number:
		return r.number(r.textOf(&v[0]), t, out, i)
	case kind == column.String:
		return r.quoted(r.textOf(&v[0]), t, out, i)
	}
	return unfitValue
}

func (r *jsonReader) fields(v []column.Value, t *schema.Type, out *vec, i int) state {
	clearFields(out, i)
	for member := range column.Children(v) {
		key := r.keyOf(&member[0])
		k := slices.IndexFunc(t.Fields, func(f schema.Field) bool { return f.Name == key })
		if k < 0 {
			continue
		}
		s := r.value(member, &t.Fields[k].Type, out.fields[k], i)
		switch {
		case !s.failed():
			out.fields[k].states[i] = s
		case s != unfitValue:
			return s
		case out.fields[k].states[i] == present: // The key is there twice.
			return looseJSON
		}
	}
	return present
}

func (r *jsonReader) entries(v []column.Value, t *schema.Type, out *vec, i int) state {
	first := len(out.elem.states)
	for entry := range column.Children(v) {
		if t.Kind == schema.Map {
			start := len(out.keys.arena)
			out.keys.arena = append(out.keys.arena, r.keyOf(&entry[0])...)
			out.keys.pushText(borrow(out.keys.arena[start:]))
		}
		slot := out.elem.push(null)
		s := r.value(entry, t.Elem, out.elem, slot)
		// Spark loses its place in the text after a misfit in a map, or in an array that has objects.
		losesPlace := t.Kind == schema.Map || t.Elem.Contains(schema.Map)
		switch {
		case s == unfitValue && losesPlace:
			return looseJSON
		case s.failed():
			return s
		}
		out.elem.states[slot] = s
	}
	out.endList(i, first)
	return present
}

func (r *jsonReader) number(text string, t *schema.Type, out *vec, i int) state {
	var ok bool
	switch {
	case isFloating(t.Kind):
		if text == "-0" {
			text = "0"
		}
		out.floats[i], ok = parseFloating(text, t.Kind)
	case t.Kind == schema.Decimal:
		out.decimals[i], ok = parseDecimal(text, t.Scale)
		ok = ok && out.decimals[i].hasDigits(t.Precision)
	case t.Kind.IsInteger():
		out.ints[i], ok = parseInteger(text)
		if ok && t.Kind == schema.Byte && out.ints[i] <= math.MaxUint8 && out.ints[i] > math.MaxInt8 {
			return looseJSON // Spark would make it negative.
		}
		ok = ok && fitsInteger(out.ints[i], t.Kind)
	case t.Kind == schema.Timestamp:
		if seconds, isWhole := parseInteger(text); isWhole {
			var s state
			out.ints[i], s = unitsToMicros(seconds, microsPerSecond)
			return s
		}
	}
	return unfitValue.unless(ok)
}

var quotedFloats = []string{"NaN", "+INF", "+Infinity", "Infinity", "-INF", "-Infinity"}

func (r *jsonReader) quoted(text string, t *schema.Type, out *vec, i int) state {
	switch {
	case isFloating(t.Kind) && slices.Contains(quotedFloats, text):
		return r.number(text, t, out, i)
	case t.Kind == schema.Decimal && trimAsJava(text) == text:
		return r.number(strings.ReplaceAll(text, ",", ""), t, out, i)
	case !t.Kind.IsTime() || text == "":
		return unfitValue
	}
	var s state
	out.ints[i], s = r.times.read(text, t.Kind)
	// Spark has older rules to fall back on for these.
	isDoubtful := s == unfitValue && strings.Contains(text, "GMT")
	if t.Kind == schema.TimestampNTZ && s == present && r.times.hadZone {
		return unfitValue
	}
	if isDoubtful {
		return looseJSON
	}
	return s
}
