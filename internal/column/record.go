// Package column turns records into columnar batches. It is the one place where
// a value meets a type: the value is converted, or it is rescued, and what the
// schema lacks is noted for inference.
package column

import (
	"iter"
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// Kind is what a reader knows about a value.
type Kind uint8

// The kinds of value.
const (
	Null    Kind = iota
	Boolean      // true or false
	Number       // in JSON's form, or NaN, Infinity or -Infinity
	String       // text that the file marks as text
	Text         // text of no stated type, such as a CSV field
	Object       // its text is JSON; its members follow it
	Array        // its text is JSON; its elements follow it
	Opaque       // JSON that no column can hold, such as half a surrogate pair
	Spare        // JSON that the reader's options leave without a column
)

// Form says what beside its text decides a value's place.
type Form uint8

// The forms. Those of JSON and CSV are Plain.
const (
	Plain Form = iota
	// Typed has the type that Declare gave its position, and is no evidence itself.
	Typed
	// Element is an XML element. It may stand for an array of one, and its text for a struct.
	Element
	// Cell is a sheet's text. A column that a user declared reads it as Text.
	// One of kind Text is a number that the sheet shows with zeros in front.
	Cell
	// ISO is a date or a time that a reader has written out, so no option's pattern applies.
	ISO
	// Rescued comes from rescued data, which has a CSV field as a string, and bytes as base64.
	Rescued
)

// Span locates bytes of a Record.
type Span struct{ From, To uint32 }

// SpanOf returns the span of a Record's Data between two positions.
func SpanOf(from, to int) Span { return Span{From: uint32(from), To: uint32(to)} }

// decoded marks a Span that lies in Record.Decoded.
const decoded = 1 << 31

// Len returns the number of bytes.
func (s Span) Len() uint32 { return s.To - s.From&^decoded }

// Value is one value of a Record.
type Value struct {
	Kind Kind
	Form Form
	// Stated is the type of a Typed value. The text of a Binary one is base64.
	Stated schema.Kind
	// Nested counts the values inside an Object or Array, at any depth.
	Nested uint32
	Key    Span // of an Object's member
	Text   Span
}

// isPlain reports whether a value has none inside it, and only its text decides its place.
func (v *Value) isPlain() bool { return v.Kind < Object && v.Form == Plain }

// Children yields each value that lies directly in v[0], followed by those nested in it.
func Children(v []Value) iter.Seq[[]Value] { return siblings(v[1 : 1+v[0].Nested]) }

// siblings does the same for the values of one object or array.
func siblings(v []Value) iter.Seq[[]Value] {
	return func(yield func([]Value) bool) {
		for rest := v; len(rest) > 0; {
			size := 1 + rest[0].Nested
			if !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// Record is one well-formed record, as a flat list of its values in the file's
// order. A reader fills and reuses one; the Builder keeps no part of it.
type Record struct {
	Values []Value
	// Data is the reader's buffer, and Decoded holds text that had escapes.
	// Both are valid UTF-8 and under 2 GiB.
	Data, Decoded []byte
}

// Reset empties r for a record that lies in data.
func (r *Record) Reset(data []byte) {
	r.Values, r.Data, r.Decoded = r.Values[:0], data, r.Decoded[:0]
}

// Add appends a Plain value with none nested in it. It is written in place: to copy
// a Value that has just been put together makes the processor wait.
func (r *Record) Add(kind Kind, key, text Span) {
	r.Values = append(r.Values, Value{})
	v := &r.Values[len(r.Values)-1]
	v.Kind, v.Key, v.Text = kind, key, text
}

// GrowLong makes room in a list that has an entry for each of a record's values, of which there
// may be up to most. Past a usual length it takes large steps: append's small ones would leave
// four times the list's size as garbage, and pages that are never written cost nothing.
func GrowLong[T any](list []T, most int) []T {
	const spare = 1 << 10 // for the entries that come before the next call
	if len(list) < LongRecord || cap(list)-len(list) > spare || cap(list) > most {
		return list
	}
	longer := make([]T, len(list), min(8*len(list), most)+2*spare)
	copy(longer, list)
	return longer
}

// LongRecord is the number of values from which GrowLong has anything to do.
const LongRecord = 1 << 16

// DecodedSince returns the span of r.Decoded from an offset to its end.
func (r *Record) DecodedSince(from int) Span {
	return Span{uint32(from) | decoded, uint32(len(r.Decoded))}
}

// Bytes returns the bytes of a span.
func (r *Record) Bytes(s Span) []byte {
	if s.From&decoded != 0 {
		return r.Decoded[s.From&^decoded : s.To]
	}
	return r.Data[s.From:s.To]
}

// Keep copies text into r.Decoded, and returns its span.
func (r *Record) Keep(text []byte) Span {
	from := len(r.Decoded)
	r.Decoded = append(r.Decoded, text...)
	return r.DecodedSince(from)
}

// Graft puts the values of another record in the place of the simple value at i,
// which is a member of r's outermost object.
func (r *Record) Graft(i int, other *Record) {
	data, escaped := r.Keep(other.Data), r.Keep(other.Decoded)
	move := func(s Span) Span {
		base := data.From
		if s.From&decoded != 0 {
			base = escaped.From
		}
		return Span{base + s.From&^decoded, base&^decoded + s.To}
	}
	key := r.Values[i].Key
	r.Values = slices.Replace(r.Values, i, i+1, other.Values...)
	for k := range other.Values {
		v := &r.Values[i+k]
		v.Key, v.Text = move(v.Key), move(v.Text)
	}
	r.Values[i].Key = key
	r.Values[0].Nested += uint32(len(other.Values) - 1)
}

// IsDecoded reports whether a span lies in its Record's Decoded.
func (s Span) IsDecoded() bool { return s.From&decoded != 0 }
