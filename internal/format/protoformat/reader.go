// Package protoformat reads Protobuf messages, by schemas from files or from a registry.
package protoformat

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/message"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// settings are the options of Protobuf.
type settings struct {
	limits reader.Limits
	// messageName chooses among the message types of a schema file.
	messageName string
	// defaults gives a field that is not set its default value, and not null.
	defaults    bool
	enumNumbers bool
	// maxRecursion is how often a message is unrolled inside itself.
	maxRecursion int
	// entryCounts has the ways in which a record's indexes may be meant: whether they count the entry types of maps.
	entryCounts []bool
}

func parseSettings(set options.Set) *settings {
	entryCounts := []bool{false, true}
	if options.CountMapEntries.In(set) {
		entryCounts = []bool{options.CountMapEntries.Get(set)}
	}
	return &settings{
		entryCounts:  entryCounts,
		limits:       reader.ParseLimits(set),
		messageName:  options.MessageName.Get(set),
		defaults:     options.EmitDefaults.Get(set),
		enumNumbers:  options.EnumsAsInts.Get(set),
		maxRecursion: options.RecursiveFieldMaxDepth.Get(set),
	}
}

// messageReader reads the messages of one type.
type messageReader struct {
	settings   *settings
	descriptor protoreflect.MessageDescriptor
	declared   schema.Type
	composer   column.Composer
	filler     filler
	// err is a fault of the message being read, and hasUnknown says that it has fields which the type lacks.
	err        error
	hasUnknown bool
}

const (
	protoTimestamp = "google.protobuf.Timestamp"
	// unknownFields is the key under which fields that the schema lacks are rescued, as their bytes.
	unknownFields = "_unknown_fields"
)

func newMessageReader(s *settings, m protoreflect.MessageDescriptor) (*messageReader, error) {
	declared, err := declare(m, s)
	if err != nil {
		return nil, err
	}
	row := column.NewVector("", declared)
	plan := planMessage(m, row, s, 0)
	return &messageReader{
		settings:   s,
		descriptor: m,
		declared:   declared,
		filler:     filler{row: row, plan: plan},
	}, nil
}

func (p *messageReader) Fill(data []byte) *column.Vector {
	return p.filler.fill(data, p.settings.limits.RecordBytes)
}

func (p *messageReader) Type() (schema.Type, bool) { return p.declared, true }

// unmarshal makes an error of the library's panic, which a map's entry causes if its key comes again with another wire type.
func (p *messageReader) unmarshal(data []byte) (m *dynamicpb.Message, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it cannot be parsed (%v)", cause)
		}
	}()
	m = dynamicpb.NewMessage(p.descriptor)
	return m, proto.UnmarshalOptions{RecursionLimit: p.settings.limits.Depth}.Unmarshal(data, m)
}

func (p *messageReader) Read(data []byte) (message.Message, error) {
	m, err := p.unmarshal(data)
	if err != nil {
		return message.Message{}, err
	}
	c := &p.composer
	c.Start()
	c.Form = column.Typed
	p.err = nil
	p.hasUnknown = false
	p.message(m)
	return message.Message{Record: &c.Record}, p.err
}

func (p *messageReader) message(m protoreflect.Message) {
	c := &p.composer
	fields := m.Descriptor().Fields()
	c.Open(column.Object)
	for i := 0; i < fields.Len() && p.err == nil; i++ {
		f := fields.Get(i)
		if !m.Has(f) && p.settings.isNullIfUnset(f) {
			continue
		}
		c.Key([]byte(f.Name()))
		switch {
		case f.IsMap():
			p.entries(f.MapValue(), m.Get(f).Map())
		case f.IsList():
			c.Open(column.Array)
			list := m.Get(f).List()
			for k := 0; k < list.Len() && p.err == nil; k++ {
				p.value(f, list.Get(k))
			}
			c.Close()
		default:
			p.value(f, m.Get(f))
		}
	}
	if unknown := m.GetUnknown(); len(unknown) > 0 {
		p.hasUnknown = true
		c.Key([]byte(unknownFields))
		at := len(c.Values)
		from := len(c.Data)
		c.Binary(unknown)
		c.Seal(at, from, column.Spare)
	}
	c.Close()
}

// isNullIfUnset reports whether a field that a message lacks is null, and not its default or empty.
func (s *settings) isNullIfUnset(f protoreflect.FieldDescriptor) bool {
	return f.HasPresence() || !s.defaults && !f.IsList() && !f.IsMap()
}

// entries adds a map, by its keys' order, so that the same message gives the same row.
func (p *messageReader) entries(f protoreflect.FieldDescriptor, m protoreflect.Map) {
	values := make(map[string]protoreflect.Value, m.Len())
	m.Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
		values[key.String()] = v
		return true
	})
	p.composer.Open(column.Object)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		p.composer.Key([]byte(key))
		if !utf8.ValidString(key) {
			p.err = errors.New("a map's key is not UTF-8")
		}
		p.value(f, values[key])
	}
	p.composer.Close()
}

func (p *messageReader) value(f protoreflect.FieldDescriptor, v protoreflect.Value) {
	c := &p.composer
	if err := p.settings.limits.CheckComposed(c); err != nil {
		p.err = err
	}
	switch v := v.Interface().(type) {
	case bool:
		c.Boolean(v)
	case int32:
		c.Integer(int64(v))
	case uint32:
		c.Integer(int64(v))
	case int64:
		c.Integer(v)
	case uint64:
		c.Decimal(binary.BigEndian.AppendUint64([]byte{0}, v), 0)
	case float32:
		c.Float(schema.Float, float64(v))
	case float64:
		c.Float(schema.Double, v)
	case string:
		c.String([]byte(v))
	case []byte:
		c.Binary(v)
	case protoreflect.EnumNumber:
		if name := f.Enum().Values().ByNumber(v); name != nil && !p.settings.enumNumbers {
			c.String([]byte(name.Name()))
		} else {
			c.Integer(int64(v))
		}
	case protoreflect.Message:
		if d := v.Descriptor(); d.FullName() == protoTimestamp {
			c.Time(schema.Timestamp, time.Unix(v.Get(d.Fields().Get(0)).Int(), v.Get(d.Fields().Get(1)).Int()))
		} else {
			p.message(v)
		}
	}
}
