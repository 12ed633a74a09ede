package protoformat

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// filler puts a message straight into vectors. It takes only those that are sound and well within the limits,
// with each field known and given once. It reports nothing: the library reads all others, and has the errors.
type filler struct {
	row  *column.Vector
	plan *messagePlan
	// messages counts those that have been met, at any depth.
	messages uint64
	// room is the weight that the row may still gain.
	room int
}

// value is one as the wire has it: a number, or bytes.
type value struct {
	number uint64
	bytes  []byte
}

// pair is an entry of a map.
type pair struct {
	key   []byte
	value value
}

// fill returns nil for a message that it does not take.
func (f *filler) fill(data []byte, limit int) *column.Vector {
	f.row.Reset()
	f.room = limit - column.JSONPerByte*len(data)
	if f.plan == nil || !f.message(f.plan, data, 0) || f.room < 0 {
		return nil
	}
	return f.row
}

// cutField returns the first field of a message. number is 0 if there is no sound one.
func cutField(data []byte) (number protowire.Number, wire protowire.Type, v value, rest []byte) {
	number, wire, size := protowire.ConsumeTag(data)
	if size < 0 {
		return 0, wire, v, nil
	}
	v, rest, ok := cutValue(data[size:], wire)
	if !ok {
		return 0, wire, v, nil
	}
	return number, wire, v, rest
}

func cutValue(data []byte, wire protowire.Type) (v value, rest []byte, ok bool) {
	size := -1
	switch wire {
	case protowire.VarintType:
		v.number, size = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		v.number, size = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		v.bytes, size = protowire.ConsumeBytes(data)
	case protowire.Fixed32Type:
		var narrow uint32
		narrow, size = protowire.ConsumeFixed32(data)
		v.number = uint64(narrow)
	}
	if size < 0 {
		return v, nil, false
	}
	return v, data[size:], true
}

// message fills the fields of one struct, which is their owner.
func (f *filler) message(plan *messagePlan, data []byte, owner int32) bool {
	f.messages++
	serial := f.messages
	f.room -= plan.weight
	for len(data) > 0 && f.room >= 0 {
		number, wire, v, rest := cutField(data)
		data = rest
		field := plan.field(number)
		if field == nil {
			return false
		}
		isFirst := *field.seenIn != serial
		*field.seenIn = serial
		var ok bool
		switch {
		case field.list != nil:
			ok = f.addEntries(field, wire, v, isFirst)
		case isFirst && wire == field.wire:
			ok = field.zeroIsUnset && field.isZero(v) || f.add(&field.valuePlan, v, owner)
		}
		if !ok {
			return false
		}
	}
	for _, field := range plan.fields {
		if !f.finish(field, *field.seenIn == serial, owner) {
			return false
		}
	}
	return f.room >= 0
}

// field returns nil for an unknown one. Most types number their fields in order.
func (p *messagePlan) field(number protowire.Number) *fieldPlan {
	i := int(number) - 1
	if i >= 0 && i < len(p.fields) && p.fields[i].number == number {
		return p.fields[i]
	}
	return p.byNumber[number]
}

// addEntries takes one appearance of a repeated field or a map.
func (f *filler) addEntries(field *fieldPlan, wire protowire.Type, v value, isFirst bool) bool {
	if isFirst {
		field.entries = field.list.Entries()
		field.pairs = field.pairs[:0]
	}
	switch {
	case field.list.Key != nil:
		f.room -= column.JSONPerValue
		return wire == protowire.BytesType && field.addPair(v.bytes)
	case wire == field.wire:
		return f.addEntry(field, v)
	case wire != protowire.BytesType:
		return false
	}
	for packed := v.bytes; len(packed) > 0; {
		var ok bool
		v, packed, ok = cutValue(packed, field.wire)
		if !ok || !f.addEntry(field, v) {
			return false
		}
	}
	// Bytes for a field that is left to Read may be a message, and not a packed list.
	return field.wire != noWire
}

func (f *filler) addEntry(field *fieldPlan, v value) bool {
	f.room -= field.weight
	field.entries++
	return f.room >= 0 && f.add(&field.valuePlan, v, field.entries-1)
}

// addPair keeps a map's entry, which is a message of a key and a value. Either may be left out.
func (field *fieldPlan) addPair(entry []byte) bool {
	key, v, ok := cutBoth(entry, protowire.BytesType, field.wire)
	field.pairs = append(field.pairs, pair{key.bytes, v})
	return ok && field.wire != noWire && utf8.Valid(key.bytes)
}

// cutBoth reads a message that has no more than the fields 1 and 2, in that order.
func cutBoth(data []byte, firstWire, secondWire protowire.Type) (first, second value, ok bool) {
	number, wire, v, rest := cutField(data)
	if number == 1 && wire == firstWire {
		first = v
		data = rest
		number, wire, v, rest = cutField(data)
	}
	if number == 2 && wire == secondWire {
		second = v
		data = rest
	}
	return first, second, len(data) == 0
}

// finish ends a field at the end of its message.
func (f *filler) finish(field *fieldPlan, seen bool, owner int32) bool {
	switch {
	case field.list != nil:
		return f.finishList(field, seen, owner)
	case field.hasDefault && !field.hasValue(owner):
		return f.add(&field.valuePlan, value{}, owner)
	}
	return seen || !field.required
}

// hasValue reports whether the latest value is an owner's.
func (p *valuePlan) hasValue(owner int32) bool {
	owners := p.into.Owners
	return len(owners) > 0 && owners[len(owners)-1] == owner
}

// finishList adds a map's entries by their keys' order, as Read does.
func (f *filler) finishList(field *fieldPlan, seen bool, owner int32) bool {
	list := field.list
	if !seen {
		field.entries = list.Entries()
		field.pairs = field.pairs[:0]
	}
	slices.SortFunc(field.pairs, func(a, b pair) int { return bytes.Compare(a.key, b.key) })
	for i, p := range field.pairs {
		list.Key.Bytes = append(list.Key.Bytes, p.key...)
		list.Key.EndBytes()
		list.Key.Owners = append(list.Key.Owners, field.entries)
		isRepeat := i > 0 && bytes.Equal(p.key, field.pairs[i-1].key)
		if isRepeat || !f.addEntry(field, p.value) {
			return false
		}
	}
	list.Owners = append(list.Owners, owner)
	list.Ends = append(list.Ends, uint32(field.entries))
	return true
}

func (p *valuePlan) isZero(v value) bool { return len(v.bytes) == 0 && p.bits(v.number) == 0 }

// bits returns a number as a vector holds it.
func (p *valuePlan) bits(number uint64) int64 {
	switch p.kind {
	case protoreflect.BoolKind:
		return int64(min(number, 1))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return int64(int32(number))
	case protoreflect.Uint32Kind:
		return int64(uint32(number))
	case protoreflect.Sint32Kind:
		return protowire.DecodeZigZag(number & math.MaxUint32)
	case protoreflect.Sint64Kind:
		return protowire.DecodeZigZag(number)
	case protoreflect.FloatKind:
		return int64(math.Float64bits(float64(math.Float32frombits(uint32(number)))))
	}
	return int64(number)
}

// add gives an owner a value.
func (f *filler) add(p *valuePlan, v value, owner int32) bool {
	into := p.into
	into.Owners = append(into.Owners, owner)
	switch p.kind {
	case protoreflect.StringKind, protoreflect.BytesKind:
		into.Bytes = append(into.Bytes, v.bytes...)
		into.EndBytes()
		return p.kind == protoreflect.BytesKind || utf8.Valid(v.bytes)
	case protoreflect.EnumKind:
		name, known := p.names[int32(v.number)]
		into.Bytes = append(into.Bytes, name...)
		into.EndBytes()
		return known
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		into.Bytes = binary.BigEndian.AppendUint64(into.Bytes, 0)
		into.Bytes = binary.BigEndian.AppendUint64(into.Bytes, v.number)
		into.EndBytes()
	case protoreflect.MessageKind:
		if p.message != nil {
			return f.message(p.message, v.bytes, int32(len(into.Owners)-1))
		}
		seconds, nanos, ok := cutBoth(v.bytes, protowire.VarintType, protowire.VarintType)
		into.AddTime(time.Unix(int64(seconds.number), int64(int32(nanos.number))))
		return ok
	default:
		into.Ints = append(into.Ints, p.bits(v.number))
	}
	return true
}
