package connect

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/schema"
)

// infinities has the numbers that Debezium sends for PostgreSQL's infinity and -infinity, in a timestamp.
var infinities = map[int64]string{
	// In milliseconds and in microseconds.
	9_223_372_036_825_200_000:  "infinity",
	-9_223_372_036_832_400_000: "-infinity",
	// In nanoseconds, where they would pass for times in 2262 and 1677.
	math.MaxInt64: "infinity",
	math.MinInt64: "-infinity",
}

// infiniteDays has those in a date. Older versions send a negative one for both.
var infiniteDays = map[int64]string{2_146_033_979: "infinity", -2_147_472_692: "infinity", -2_147_472_691: "-infinity"}

// Writer adds the values of logical types to a Composer, whose Form has to be Typed.
type Writer struct{ scratch []byte }

// Integer adds a value whose Encoding is Integer.
func (w *Writer) Integer(c *column.Composer, t *Type, n int64) {
	kind := t.Stated.Kind
	if kind == schema.Date {
		w.date(c, n)
		return
	}
	word, isInfinite := infinities[n]
	switch {
	case isInfinite:
		c.String([]byte(word))
	case kind == schema.String:
		w.scratch = logical.AppendClock(w.scratch[:0], n, t.Unit)
		c.String(w.scratch)
	default:
		c.Time(kind, logical.TimeOf(n, t.Unit))
	}
}

func (w *Writer) date(c *column.Composer, days int64) {
	word, isInfinite := infiniteDays[days]
	switch {
	case isInfinite:
		c.String([]byte(word))
	case days != int64(int32(days)):
		w.scratch = strconv.AppendInt(w.scratch[:0], days, 10)
		c.Copy(column.Value{Kind: column.Opaque, Form: column.Typed}, w.scratch)
	default:
		c.Date(days)
	}
}

// layouts are those of the Text of each kind. Debezium ends all with a zone, and writes Z where the source has none.
var layouts = map[schema.Kind]string{
	schema.Date:         "2006-01-02Z",
	schema.TimestampNTZ: "2006-01-02T15:04:05Z",
	schema.Timestamp:    time.RFC3339,
}

// Text adds a value whose Encoding is Text. One that is no date or time, such as infinity, stays text.
func (w *Writer) Text(c *column.Composer, t *Type, text []byte) {
	kind := t.Stated.Kind
	at, err := time.Parse(layouts[kind], string(text))
	switch {
	case err != nil:
		c.String(text)
	case kind == schema.Date:
		c.Date(at.Unix() / int64(24*time.Hour/time.Second))
	default:
		c.Time(kind, at)
	}
}

// Decimal adds a number from its unscaled value, which is big-endian in two's complement.
func (w *Writer) Decimal(c *column.Composer, unscaled []byte, scale int64) {
	if len(unscaled) == 0 || len(unscaled) > logical.MaxDigits || !isSoundScale(scale) {
		w.scratch = fmt.Appendf(w.scratch[:0], `{%q:%d,%q:%q}`, ScaleField, scale, ValueField, base64.StdEncoding.EncodeToString(unscaled))
		c.Copy(column.Value{Kind: column.Opaque, Form: column.Typed}, w.scratch)
		return
	}
	if scale >= 0 {
		c.Decimal(unscaled, int(scale))
		return
	}
	w.scratch = column.AppendDecimal(w.scratch[:0], unscaled, 0)
	if string(w.scratch) != "0" {
		w.scratch = append(w.scratch, bytes.Repeat([]byte("0"), int(-scale))...)
	}
	c.Copy(column.Value{Kind: column.Number, Form: column.Typed, Stated: schema.Decimal}, w.scratch)
}
