package sink

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// payload is how a parquet.Value starts: bytes and their length, or a number's bits.
// Setting it in place, in a copy of a Value that has its kind and levels, saves a
// quarter of a CSV load's time over the constructors. TestValues checks the layout.
type payload struct {
	bytes *byte
	bits  uint64
}

// toValues returns a column as parquet-go takes it, in the memory of values.
func toValues(values []parquet.Value, t schema.Type, c column.Column) []parquet.Value {
	values = slices.Grow(values[:0], len(c.Def))[:len(c.Def)]
	kind := primitive(t).Type().Kind()
	var model, null parquet.Value
	modelRep, nullLevels := -1, [2]byte{}
	next, start := 0, uint32(0)
	for i, def := range c.Def {
		var rep byte
		if c.Rep != nil {
			rep = c.Rep[i]
		}
		if def != c.MaxDef {
			if nullLevels != [2]byte{rep, def} {
				null, nullLevels = parquet.Value{}.Level(int(rep), int(def), 0), [2]byte{rep, def}
			}
			values[i] = null
			continue
		}
		if modelRep != int(rep) {
			model, modelRep = parquet.ZeroValue(kind).Level(int(rep), int(def), 0), int(rep)
		}
		values[i] = model
		p := (*payload)(unsafe.Pointer(&values[i]))
		switch {
		case kind == parquet.Float:
			p.bits = uint64(math.Float32bits(float32(math.Float64frombits(uint64(c.Ints[next])))))
		case next < len(c.Ints):
			p.bits = uint64(c.Ints[next])
		case kind == parquet.Int32, kind == parquet.Int64: // a short decimal
			p.bits = binary.BigEndian.Uint64(c.Bytes[c.Ends[next]-8:])
		default:
			end := c.Ends[next]
			p.bytes, p.bits, start = unsafe.SliceData(c.Bytes[start:end]), uint64(end-start), end
		}
		next++
	}
	return values
}
