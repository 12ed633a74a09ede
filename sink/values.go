package sink

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// toValues returns a column as parquet-go takes it, in the memory of values.
// This is the writer's hottest code, so each type has a loop of its own.
func toValues(values []parquet.Value, t schema.Type, c column.Column) []parquet.Value {
	values = slices.Grow(values[:0], len(c.Def))[:len(c.Def)]
	text := func(i int) []byte {
		if i == 0 {
			return c.Bytes[:c.Ends[0]]
		}
		return c.Bytes[c.Ends[i-1]:c.Ends[i]]
	}
	unscaled := func(i int) int64 { return int64(binary.BigEndian.Uint64(text(i)[column.DecimalSize-8:])) }
	float := func(i int) float64 { return math.Float64frombits(uint64(c.Ints[i])) }
	switch kind := t.Kind; {
	case kind == schema.String, kind == schema.Binary:
		place(values, c, func(i int) parquet.Value { return parquet.ByteArrayValue(text(i)) })
	case kind == schema.Long, kind == schema.Timestamp, kind == schema.TimestampNTZ:
		place(values, c, func(i int) parquet.Value { return parquet.Int64Value(c.Ints[i]) })
	case kind == schema.Double:
		place(values, c, func(i int) parquet.Value { return parquet.DoubleValue(float(i)) })
	case kind == schema.Float:
		place(values, c, func(i int) parquet.Value { return parquet.FloatValue(float32(float(i))) })
	case kind == schema.Boolean:
		place(values, c, func(i int) parquet.Value { return parquet.BooleanValue(c.Ints[i] != 0) })
	case kind != schema.Decimal:
		place(values, c, func(i int) parquet.Value { return parquet.Int32Value(int32(c.Ints[i])) })
	case t.Precision <= int32Digits:
		place(values, c, func(i int) parquet.Value { return parquet.Int32Value(int32(unscaled(i))) })
	case t.Precision <= int64Digits:
		place(values, c, func(i int) parquet.Value { return parquet.Int64Value(unscaled(i)) })
	default:
		place(values, c, func(i int) parquet.Value { return parquet.FixedLenByteArrayValue(text(i)) })
	}
	return values
}

// place puts the column's values between its nulls, each with its levels.
func place(values []parquet.Value, c column.Column, value func(int) parquet.Value) {
	var null parquet.Value // the last one, since nulls come in runs
	next, nullLevels := 0, [2]byte{}
	for i, def := range c.Def {
		var rep byte
		if c.Rep != nil {
			rep = c.Rep[i]
		}
		if def == c.MaxDef {
			values[i] = value(next).Level(int(rep), int(def), 0)
			next++
			continue
		}
		if nullLevels != [2]byte{rep, def} {
			null, nullLevels = parquet.Value{}.Level(int(rep), int(def), 0), [2]byte{rep, def}
		}
		values[i] = null
	}
}
