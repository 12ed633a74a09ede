package sink

import (
	"reflect"

	"github.com/parquet-go/parquet-go"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// leaf is one Parquet column of a schema.
type leaf struct {
	typ schema.Type
	// path is the column's names, or nil inside an array or map.
	path []string
}

// leaves lists a schema's columns in the order of column.Batch.
func leaves(t schema.Type, path []string, repeated bool) []leaf {
	var all []leaf
	switch t.Kind {
	case schema.Struct:
		for _, f := range t.Fields {
			all = append(all, leaves(f.Type, append(path[:len(path):len(path)], f.Name), repeated)...)
		}
		return all
	case schema.Map:
		all = leaves(*t.Key, nil, true)
		fallthrough
	case schema.Array:
		return append(all, leaves(*t.Elem, nil, true)...)
	}
	if repeated {
		path = nil
	}
	return []leaf{{t, path}}
}

// parquetNode returns the Parquet type for t. It calls dictionary once for each
// leaf, in order, to ask whether that column has one.
func parquetNode(t schema.Type, dictionary func() bool) parquet.Node {
	switch t.Kind {
	case schema.Struct:
		g := group{Group: parquet.Group{}}
		for _, f := range t.Fields {
			node := parquet.Optional(parquetNode(f.Type, dictionary))
			g.Group[f.Name], g.fields = node, append(g.fields, field{node, f.Name})
		}
		return g
	case schema.Array:
		return parquet.List(parquet.Optional(parquetNode(*t.Elem, dictionary)))
	case schema.Map:
		return parquet.Map(parquetNode(*t.Key, dictionary), parquet.Optional(parquetNode(*t.Elem, dictionary)))
	}
	if dictionary() {
		return parquet.Encoded(primitive(t), &parquet.RLEDictionary)
	}
	return parquet.Encoded(primitive(t), &parquet.Plain)
}

// The most digits of a decimal that is stored as an INT32, and as an INT64.
const int32Digits, int64Digits = 9, 18

func primitive(t schema.Type) parquet.Node {
	switch t.Kind {
	case schema.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case schema.Byte:
		return parquet.Int(8)
	case schema.Short:
		return parquet.Int(16)
	case schema.Int:
		return parquet.Int(32)
	case schema.Long:
		return parquet.Int(64)
	case schema.Float:
		return parquet.Leaf(parquet.FloatType)
	case schema.Double:
		return parquet.Leaf(parquet.DoubleType)
	case schema.Date:
		return parquet.Date()
	case schema.Timestamp, schema.TimestampNTZ:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.Kind == schema.Timestamp)
	case schema.String:
		return parquet.String()
	case schema.Decimal:
		physical := parquet.FixedLenByteArrayType(column.DecimalSize)
		if t.Precision <= int32Digits {
			physical = parquet.Int32Type
		} else if t.Precision <= int64Digits {
			physical = parquet.Int64Type
		}
		return parquet.Decimal(t.Scale, t.Precision, physical)
	}
	return parquet.Leaf(parquet.ByteArrayType)
}

// group is a parquet.Group that keeps its fields in the schema's order.
type group struct {
	parquet.Group
	fields []parquet.Field
}

func (g group) Fields() []parquet.Field { return g.fields }

// GoType is that of a row held as a map. Unlike parquet.Group's, it works for any names.
func (group) GoType() reflect.Type { return reflect.TypeFor[map[string]any]() }

type field struct {
	parquet.Node
	name string
}

func (f field) Name() string { return f.name }

func (f field) Value(row reflect.Value) reflect.Value { return row.MapIndex(reflect.ValueOf(f.name)) }
