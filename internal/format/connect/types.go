// Package connect has the logical types of Kafka Connect and Debezium, which JSON and Avro messages share.
package connect

import (
	"strconv"
	"time"

	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/schema"
)

// Encoding is how the values of a logical type are sent.
type Encoding uint8

// The encodings. No logical type has Other.
const (
	Other Encoding = iota
	Integer
	Text
	Bytes
	// ScaleAndBytes is a struct with the integer ScaleField and the bytes ValueField.
	ScaleAndBytes
)

// The fields of ScaleAndBytes.
const (
	ScaleField = "scale"
	ValueField = "value"
)

// Type is a logical type.
type Type struct {
	Encoding Encoding
	// Stated is the type of its column. That of a time of day is text.
	Stated schema.Type
	// Scale is that of a decimal whose Encoding is Bytes.
	Scale int
	// Unit is what an Integer counts, unless it counts days.
	Unit time.Duration
}

var (
	date      = schema.Type{Kind: schema.Date}
	instant   = schema.Type{Kind: schema.Timestamp}
	wallTime  = schema.Type{Kind: schema.TimestampNTZ}
	timeOfDay = schema.Type{Kind: schema.String}
	// anyDecimal is Spark's type for a decimal of unknown precision and scale.
	anyDecimal = schema.Type{Kind: schema.Decimal, Precision: schema.MaxPrecision, Scale: 18}
)

// types has the logical types by their names. Others, such as durations and UUIDs, load as they are encoded.
var types = map[string]Type{
	"org.apache.kafka.connect.data.Decimal":   {Encoding: Bytes},
	"org.apache.kafka.connect.data.Date":      {Encoding: Integer, Stated: date},
	"org.apache.kafka.connect.data.Time":      {Encoding: Integer, Stated: timeOfDay, Unit: time.Millisecond},
	"org.apache.kafka.connect.data.Timestamp": {Encoding: Integer, Stated: instant, Unit: time.Millisecond},

	"io.debezium.data.VariableScaleDecimal": {Encoding: ScaleAndBytes, Stated: anyDecimal},
	"io.debezium.time.Date":                 {Encoding: Integer, Stated: date},
	"io.debezium.time.Time":                 {Encoding: Integer, Stated: timeOfDay, Unit: time.Millisecond},
	"io.debezium.time.MicroTime":            {Encoding: Integer, Stated: timeOfDay, Unit: time.Microsecond},
	"io.debezium.time.NanoTime":             {Encoding: Integer, Stated: timeOfDay, Unit: time.Nanosecond},
	"io.debezium.time.Timestamp":            {Encoding: Integer, Stated: wallTime, Unit: time.Millisecond},
	"io.debezium.time.MicroTimestamp":       {Encoding: Integer, Stated: wallTime, Unit: time.Microsecond},
	"io.debezium.time.NanoTimestamp":        {Encoding: Integer, Stated: wallTime, Unit: time.Nanosecond},
	"io.debezium.time.ZonedTimestamp":       {Encoding: Text, Stated: instant},
	"io.debezium.time.IsoDate":              {Encoding: Text, Stated: date},
	"io.debezium.time.IsoTimestamp":         {Encoding: Text, Stated: wallTime},
}

// Lookup returns the logical type with a name and some parameters. It is nil if there is
// none, or if it does not suit the encoding, so that the values are then loaded as they are.
func Lookup(name string, encoding Encoding, parameters map[string]string) *Type {
	t, known := types[name]
	if !known || t.Encoding != encoding {
		return nil
	}
	if encoding != Bytes {
		return &t
	}
	scale, err := strconv.Atoi(parameters["scale"])
	if err != nil || !isSoundScale(int64(scale)) {
		return nil
	}
	precision, _ := strconv.Atoi(parameters["connect.decimal.precision"]) // It is optional.
	t.Scale = scale
	t.Stated = decimalType(precision, scale)
	return &t
}

func isSoundScale(scale int64) bool { return scale >= -logical.MaxDigits && scale <= logical.MaxDigits }

// decimalType returns the type that holds a decimal's values. A precision of 0 is unknown.
// Databases allow a scale that is negative or above the precision, and Delta does not.
func decimalType(precision, scale int) schema.Type {
	switch {
	case precision <= 0:
		precision = schema.MaxPrecision
	case scale < 0:
		precision = min(precision, logical.MaxDigits) - scale
	}
	t, _ := logical.DecimalType(max(precision, scale), max(scale, 0)) // One that is too long gives text.
	return t
}

// SmallInteger returns the kind of a type that Connect has and Avro lacks, by Connect's name for it.
func SmallInteger(name string) (kind schema.Kind, ok bool) {
	switch name {
	case "int8":
		return schema.Byte, true
	case "int16":
		return schema.Short, true
	}
	return schema.None, false
}
