package parquetread

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/schema"
)

var littleEndian = binary.LittleEndian

// valueType says what a leaf's values become.
type valueType struct {
	schema.Type
	physical pq.Type
	width    int // of a value in a page; 0 for booleans and byte arrays
	// nanoseconds says that only the values tell whether a TIMESTAMP holds them.
	nanoseconds bool
	// add appends one value. It is nil where decode has a loop of its own.
	add func(v *column.Vector, raw []byte) error
	// addUsual, if set, does the same more quickly for values at the start of data. It returns the bytes that it leaves to add.
	addUsual func(v *column.Vector, data []byte) []byte
	// isStoredDecimal says that the values are a DECIMAL's own, unscaled.
	isStoredDecimal bool
}

var physicalKinds = map[pq.Type]struct {
	kind  schema.Kind
	width int
}{
	pq.Boolean: {schema.Boolean, 0}, pq.Int32: {schema.Int, 4}, pq.Int64: {schema.Long, 8}, pq.Int96: {schema.Timestamp, 12},
	pq.Float: {schema.Float, 4}, pq.Double: {schema.Double, 8}, pq.ByteArray: {schema.Binary, 0}, pq.FixedLenByteArray: {schema.Binary, 0},
}

// logicalType returns a node's annotation, in the newer of the two forms.
func logicalType(n node) pq.LogicalTypeValue {
	if n.LogicalType.Value != nil || !n.ConvertedType.Valid {
		return n.LogicalType.Value
	}
	millis := pq.TimeUnit{Value: &pq.MilliSeconds{}}
	micros := pq.TimeUnit{Value: &pq.MicroSeconds{}}
	return map[deprecated.ConvertedType]pq.LogicalTypeValue{
		deprecated.UTF8: &pq.StringType{}, deprecated.Enum: &pq.EnumType{}, deprecated.Json: &pq.JsonType{}, deprecated.Date: &pq.DateType{},
		deprecated.Decimal:    &pq.DecimalType{Precision: n.Precision.V, Scale: n.Scale.V},
		deprecated.TimeMillis: &pq.TimeType{Unit: millis}, deprecated.TimeMicros: &pq.TimeType{Unit: micros},
		deprecated.TimestampMillis: &pq.TimestampType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimestampMicros: &pq.TimestampType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.Int8:            &pq.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int16: &pq.IntType{BitWidth: 16, IsSigned: true},
		deprecated.Uint8: &pq.IntType{BitWidth: 8}, deprecated.Uint16: &pq.IntType{BitWidth: 16},
		deprecated.Uint32: &pq.IntType{BitWidth: 32}, deprecated.Uint64: &pq.IntType{BitWidth: 64},
	}[n.ConvertedType.V]
}

// leafType is the table of types. An annotation that does not suit its physical type is ignored.
func leafType(n node) valueType {
	t := valueType{physical: n.Type.V, width: physicalKinds[n.Type.V].width}
	t.Kind = physicalKinds[n.Type.V].kind
	if t.physical == pq.FixedLenByteArray {
		t.width = int(n.TypeLength.V)
	}
	integer := t.Kind.IsInteger()
	isBytes := t.Kind == schema.Binary
	switch l := logicalType(n).(type) {
	case *pq.NullType:
		t.Kind = schema.None
	case *pq.StringType, *pq.EnumType, *pq.JsonType:
		if isBytes {
			t.Kind = schema.String
		}
	case *pq.DateType:
		if t.Kind == schema.Int {
			t.Kind = schema.Date
		}
	case *pq.IntType:
		if integer {
			t.setInteger(l)
		}
	case *pq.DecimalType:
		if integer || isBytes {
			t.setDecimal(int(l.Precision), int(l.Scale))
		}
	case *pq.TimeType:
		if integer && l.Unit.Value != nil {
			t.setClock(l.Unit.Value.Duration())
		}
	case *pq.TimestampType:
		if t.Kind == schema.Long && l.Unit.Value != nil {
			t.setTimestamp(l.Unit.Value.Duration(), l.IsAdjustedToUTC)
		}
	case *pq.UUIDType:
		if isBytes && t.width == 16 {
			t.setText(logical.AppendUUID)
		}
	case *pq.Float16Type:
		if isBytes && t.width == 2 {
			t.Kind = schema.Float
			t.add = addHalf
		}
	}
	if isBytes && t.width == 12 && n.converted(deprecated.Interval) {
		t.setText(logical.AppendInterval)
	} else if t.physical == pq.Int96 {
		t.nanoseconds = true
		t.add = addInt96
		t.addUsual = addUsualInt96
	}
	return t
}

// signed reads an INT32 or an INT64.
func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(littleEndian.Uint32(raw)))
	}
	return int64(littleEndian.Uint64(raw))
}

func (t *valueType) setText(write func(dst, raw []byte) []byte) {
	t.Type = schema.Type{Kind: schema.String}
	t.add = func(v *column.Vector, raw []byte) error {
		v.Bytes = write(v.Bytes, raw)
		v.EndBytes()
		return nil
	}
}

func (t *valueType) setClock(unit time.Duration) {
	t.setText(func(dst, raw []byte) []byte { return logical.AppendClock(dst, signed(raw), unit) })
}

func (t *valueType) setInteger(l *pq.IntType) {
	switch {
	case t.Kind == schema.Long && !l.IsSigned:
		t.Type = schema.Type{Kind: schema.Decimal, Precision: 20}
		t.add = func(v *column.Vector, raw []byte) error {
			return addWide(v, 0, littleEndian.Uint64(raw))
		}
	case t.Kind == schema.Long:
	case !l.IsSigned && l.BitWidth == 32:
		t.Kind = schema.Long
		t.add = func(v *column.Vector, raw []byte) error {
			v.Ints = append(v.Ints, int64(littleEndian.Uint32(raw)))
			return nil
		}
	case l.BitWidth == 8 && l.IsSigned:
		t.Kind = schema.Byte
	case l.BitWidth == 8, l.BitWidth == 16 && l.IsSigned:
		t.Kind = schema.Short
	}
}

func addWide(v *column.Vector, hi, lo uint64) error {
	v.Bytes = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(v.Bytes, hi), lo)
	v.EndBytes()
	return nil
}

func (t *valueType) setDecimal(precision, scale int) {
	decimal, ok := logical.DecimalType(precision, scale)
	switch integer := t.Kind.IsInteger(); {
	case !ok, integer && decimal.Kind != schema.Decimal:
	case integer:
		t.Type = decimal
		t.isStoredDecimal = true
		t.add = func(v *column.Vector, raw []byte) error {
			n := signed(raw)
			return addWide(v, uint64(n>>63), uint64(n))
		}
	case decimal.Kind == schema.Decimal:
		t.Type = decimal
		t.isStoredDecimal = true
		t.add = addUnscaled
	default:
		t.Type = decimal
		t.add = func(v *column.Vector, raw []byte) error {
			if len(raw) > logical.MaxDigits {
				return logical.ErrLongDecimal
			}
			v.Bytes = column.AppendDecimal(v.Bytes, raw, scale)
			v.EndBytes()
			return nil
		}
	}
}

func addUnscaled(v *column.Vector, raw []byte) error {
	var sign byte
	if len(raw) > 0 {
		sign = byte(int8(raw[0]) >> 7)
	}
	for ; len(raw) > column.DecimalSize; raw = raw[1:] {
		if raw[0] != sign || (raw[1]^sign)&0x80 != 0 {
			return logical.ErrLongDecimal
		}
	}
	signs := uint64(int8(sign))
	err := addWide(v, signs, signs)
	copy(v.Bytes[len(v.Bytes)-len(raw):], raw)
	return err
}

func (t *valueType) setTimestamp(unit time.Duration, zoned bool) {
	t.Kind = schema.TimestampNTZ
	t.nanoseconds = unit == time.Nanosecond
	if zoned {
		t.Kind = schema.Timestamp
	}
	if unit != time.Microsecond {
		t.add = func(v *column.Vector, raw []byte) error {
			v.AddTime(logical.TimeOf(signed(raw), unit))
			return nil
		}
	}
	switch unit {
	case time.Millisecond:
		t.addUsual = addUsualMillis
	case time.Nanosecond:
		t.addUsual = addUsualNanos
	}
}

const (
	julian1970   = 2_440_588
	microsPerDay = 86_400_000_000
	// Usual times lie within so many days of 1970, which is far inside the years that a TIMESTAMP holds.
	usualDays = 400_000
)

func addUsualMillis(v *column.Vector, data []byte) []byte {
	const usualMillis = usualDays * microsPerDay / 1000
	ints := v.Ints
	for ; len(data) >= 8; data = data[8:] {
		millis := int64(littleEndian.Uint64(data))
		if millis < -usualMillis || millis > usualMillis {
			break
		}
		ints = append(ints, millis*1000)
	}
	v.Ints = ints
	return data
}

func addUsualNanos(v *column.Vector, data []byte) []byte {
	ints := v.Ints
	for ; len(data) >= 8; data = data[8:] {
		nanos := int64(littleEndian.Uint64(data))
		if nanos%1000 != 0 {
			break
		}
		ints = append(ints, nanos/1000)
	}
	v.Ints = ints
	return data
}

func addUsualInt96(v *column.Vector, data []byte) []byte {
	ints := v.Ints
	for ; len(data) >= 12; data = data[12:] {
		nanos := littleEndian.Uint64(data)
		days := signed(data[8:12]) - julian1970
		if nanos >= 1000*microsPerDay || nanos%1000 != 0 || days < -usualDays || days > usualDays {
			break
		}
		ints = append(ints, days*microsPerDay+int64(nanos/1000))
	}
	v.Ints = ints
	return data
}

// addInt96 reads nanoseconds of a day, and the day's Julian number.
func addInt96(v *column.Vector, raw []byte) error {
	days := signed(raw[8:]) - julian1970
	nanos := signed(raw[:8])
	if nanos < 0 { // Spark's sum has overflowed, and its reader's overflows back
		v.AddTime(time.UnixMicro(days*microsPerDay + nanos/1000))
	} else {
		v.AddTime(time.Unix(days*86_400, nanos))
	}
	return nil
}

func addHalf(v *column.Vector, raw []byte) error {
	bits := littleEndian.Uint16(raw)
	exponent := int(bits >> 10 & 31)
	fraction := float64(bits & 1023)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		f = math.NaN()
	}
	v.Ints = append(v.Ints, int64(math.Float64bits(f)|uint64(bits>>15)<<63))
	return nil
}
