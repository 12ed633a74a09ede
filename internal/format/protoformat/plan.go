package protoformat

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file works out, once for a message type, which vector each field goes to.

// messagePlan is for the messages at one place in the declared type.
type messagePlan struct {
	fields   []*fieldPlan
	byNumber map[protowire.Number]*fieldPlan
	// weight bounds the bytes that a message takes as JSON, apart from its entries and the text that it holds.
	weight int
}

type fieldPlan struct {
	valuePlan
	number protowire.Number
	// list is the vector of a repeated field or a map, and nil for any other.
	list *column.Vector
	// zeroIsUnset says that the field has no presence. hasDefault then says that it is not null when unset.
	zeroIsUnset, hasDefault bool
	required                bool
	// seenIn is the last message to have the field. The members of a oneof share it.
	seenIn *uint64

	// entries counts those of a repeated field so far, and pairs has those of the map at hand.
	entries int32
	pairs   []pair
}

// valuePlan is for a field's value, or for each of its entries.
type valuePlan struct {
	kind protoreflect.Kind
	wire protowire.Type
	into *column.Vector
	// names has an enum's, and message is nil for a Timestamp.
	names   map[int32]string
	message *messagePlan
	weight  int
}

// planMessage returns nil for a type of which only Read can judge any message. depth counts the containers around it.
func planMessage(m protoreflect.MessageDescriptor, into *column.Vector, s *settings, depth int) *messagePlan {
	vectors := into.FieldsByName()
	// A field takes up to two more levels: the message's own, and that of a list or a map.
	if into.Type.Kind != schema.Struct || vectors == nil || depth+2 >= s.limits.Depth {
		return nil
	}
	plan := &messagePlan{byNumber: map[protowire.Number]*fieldPlan{}}
	oneofs := map[protoreflect.OneofDescriptor]*uint64{}
	for i := range m.Fields().Len() {
		d := m.Fields().Get(i)
		f := planField(d, vectors[string(d.Name())], s, depth+2)
		if oneof := d.ContainingOneof(); oneof != nil {
			if oneofs[oneof] == nil {
				oneofs[oneof] = f.seenIn
			}
			f.seenIn = oneofs[oneof]
		}
		plan.fields = append(plan.fields, f)
		plan.byNumber[f.number] = f
		plan.weight += f.weight + column.JSONPerByte*len(d.Name())
	}
	return plan
}

func planField(d protoreflect.FieldDescriptor, into *column.Vector, s *settings, depth int) *fieldPlan {
	f := &fieldPlan{number: d.Number(), required: d.Cardinality() == protoreflect.Required, seenIn: new(uint64)}
	switch {
	case d.IsMap():
		f.list = into
		f.valuePlan = planValue(d.MapValue(), into.Elem, s, depth)
		if d.MapKey().Kind() != protoreflect.StringKind {
			f.wire = noWire
		}
	case d.IsList():
		f.list = into
		f.valuePlan = planValue(d, into.Elem, s, depth)
	default:
		f.valuePlan = planValue(d, into, s, depth)
		f.zeroIsUnset = !d.HasPresence()
		f.hasDefault = !s.isNullIfUnset(d)
	}
	return f
}

// noWire is the wire type of the values that are left to Read. No value has it.
const noWire protowire.Type = -1

func planValue(d protoreflect.FieldDescriptor, into *column.Vector, s *settings, depth int) valuePlan {
	v := valuePlan{kind: d.Kind(), wire: wireType(d.Kind()), into: into, weight: column.JSONPerValue}
	switch {
	case v.kind == protoreflect.EnumKind && s.enumNumbers:
		v.kind = protoreflect.Int32Kind
	case v.kind == protoreflect.EnumKind:
		v.names = map[int32]string{}
		values := d.Enum().Values()
		for i := range values.Len() {
			number := values.Get(i).Number()
			name := string(values.ByNumber(number).Name())
			v.names[int32(number)] = name
			v.weight = max(v.weight, column.JSONPerValue+column.JSONPerByte*len(name))
		}
	case v.kind == protoreflect.MessageKind && d.Message().FullName() == protoTimestamp:
		if !isUsualTimestamp(d.Message()) {
			v.wire = noWire
		}
	case v.kind == protoreflect.MessageKind:
		v.message = planMessage(d.Message(), into, s, depth)
		if v.message == nil {
			v.wire = noWire
		}
	}
	return v
}

// isUsualTimestamp reports whether a type of that name has Google's fields. A schema may bring its own.
func isUsualTimestamp(m protoreflect.MessageDescriptor) bool {
	has := func(i int, kind protoreflect.Kind) bool {
		f := m.Fields().Get(i)
		return int(f.Number()) == i+1 && f.Kind() == kind && !f.HasPresence() && !f.IsList()
	}
	return m.Fields().Len() == 2 && has(0, protoreflect.Int64Kind) && has(1, protoreflect.Int32Kind)
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return noWire
	}
	return protowire.VarintType
}
