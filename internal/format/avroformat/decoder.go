package avroformat

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/connect"
	"github.com/alluvia-dev/alluvia/internal/format/leftout"
	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/schema"
)

// decoder makes records of a block's bytes. It keeps its first error, after
// which it reads zeros.
type decoder struct {
	settings *settings
	unread   *leftout.Unread
	composer column.Composer
	calendar logical.Calendar
	data     []byte
	err      error
	scratch  []byte
	connect  connect.Writer

	written, wanted *avroType
	declared        schema.Type
	wrapped         bool // the file's values are not records, and go in a column named value
	plans           map[[2]*avroType]*recordPlan
}

// setSchema takes the writer's.
func (d *decoder) setSchema(writer *avroType) (err error) {
	d.wanted = writer
	if d.settings.readerSchemaGiven {
		d.wanted, err = parseAvro(d.settings.readerSchema, d.settings)
	}
	if err != nil {
		return err
	}
	if err := d.declare(); err != nil {
		return err
	}
	d.written = writer
	d.plans = map[[2]*avroType]*recordPlan{}
	return nil
}

// declare works out the type of the rows from the schema that is wanted.
func (d *decoder) declare() (err error) {
	d.declared, err = declareAvro(d.wanted, d.settings)
	if err != nil {
		return err
	}
	d.wrapped = d.declared.Kind != schema.Struct
	if d.wrapped {
		d.declared = schema.StructOf(schema.Field{Name: "value", Type: d.declared})
	}
	return nil
}

// start begins a record that lies at the start of data.
func (d *decoder) start(data []byte) {
	d.composer.Start()
	d.composer.Form = column.Typed
	d.data = data
	d.err = nil
}

// decodeRow leaves the bytes that follow the row in d.data.
func (d *decoder) decodeRow(data []byte) error {
	c := &d.composer
	d.start(data)
	if d.wrapped {
		c.Open(column.Object)
		c.Key([]byte("value"))
		d.value(d.written, d.wanted)
		c.Close()
		return d.err
	}
	d.value(d.written, d.wanted)
	switch {
	case d.err != nil, c.Values[0].Kind == column.Object:
	case c.Values[0].Kind == column.Null:
		c.Values[0].Kind = column.Object
	default:
		return column.RecordError("it is no record, as avroSchema has it: correct that, or leave the file out with --exclude")
	}
	return d.err
}

// fail ends the record, and keeps its first error.
func (d *decoder) fail(err error) {
	d.err = cmp.Or(d.err, err)
	d.data = nil
}

// checkCalendar fails the record at a date or a time that may be off.
func (d *decoder) checkCalendar(kind schema.Kind, value int64) {
	if d.err == nil {
		d.err = d.calendar.Check(kind, value)
	}
}

var errPastBlock = errors.New("it runs past the block's end")

func (d *decoder) long() int64 {
	v, n := varint(d.data)
	if n <= 0 {
		d.fail(errPastBlock)
		return 0
	}
	d.data = d.data[n:]
	return v
}

// take returns the next bytes. After an error there are at least 16 of them.
func (d *decoder) take(n int64) []byte {
	taken, rest, ok := cut(d.data, n)
	if !ok {
		d.fail(errPastBlock)
		return make([]byte, 16)
	}
	d.data = rest
	return taken
}

// count reads how many entries the next block of an array or a map has.
func (d *decoder) count() int64 {
	count, rest, ok := cutCount(d.data)
	if !ok {
		d.fail(errPastBlock)
	}
	d.data = rest
	return count
}

// sized returns the bytes of a string, of bytes or of a fixed.
func (d *decoder) sized(t *avroType) []byte {
	if t.kind == avroFixed {
		return d.take(int64(t.Size))
	}
	return d.take(d.long())
}

// index reads which of so many branches or symbols follows.
func (d *decoder) index(count int) (i int, ok bool) {
	n := d.long()
	if n < 0 || n >= int64(count) {
		d.fail(fmt.Errorf("it picks choice %d of %d", n, count))
	}
	return int(n), d.err == nil
}

// value adds a value that was written as w, and is wanted as r. Where the two
// do not match it stays as written, and the Builder converts or rescues it.
func (d *decoder) value(w, r *avroType) {
	c := &d.composer
	if w.kind == avroUnion {
		if i, ok := d.index(len(w.parts)); ok {
			d.value(w.parts[i], r)
		}
		return
	}
	r, member := resolve(w, r)
	if member != nil {
		c.Open(column.Object)
		c.Key(member)
		d.value(w, r)
		c.Close()
		return
	}
	if err := d.settings.limits.CheckComposed(c); err != nil || d.err != nil {
		d.fail(err)
		return
	}
	if t := connectTypeOf(w, r); t != nil {
		d.connectValue(w, t)
		return
	}
	switch w.kind {
	case avroRecord:
		d.record(w, r)
	case avroArray, avroMap:
		d.entries(w, r)
	default:
		d.simple(w, r)
	}
}

// planFor matches two records' fields, once for each pair.
func (d *decoder) planFor(w, r *avroType) (plan *recordPlan, err error) {
	pair := [2]*avroType{w, r}
	plan = d.plans[pair]
	if plan == nil {
		plan, err = planRecord(w, r)
		d.plans[pair] = plan
	}
	return plan, err
}

func (d *decoder) record(w, r *avroType) {
	c := &d.composer
	plan, err := d.planFor(w, r)
	if err != nil {
		d.fail(err)
		return
	}
	c.Open(column.Object)
	for i, part := range w.parts {
		c.Key(plan.keys[i])
		at := len(c.Values)
		from := len(c.Data)
		d.value(part, cmp.Or(plan.types[i], part))
		if d.err != nil {
			return
		}
		if plan.types[i] == nil {
			c.Seal(at, from, column.Spare)
		}
	}
	rest := d.data
	for _, field := range plan.defaults {
		c.Key(field.key)
		d.data = field.encoded
		d.value(field.typ, field.typ)
	}
	d.data = rest
	c.Close()
}

func (d *decoder) entries(w, r *avroType) {
	c := &d.composer
	if w.kind == avroMap {
		c.Open(column.Object)
	} else {
		c.Open(column.Array)
	}
	for count := d.count(); count != 0 && d.err == nil; count = d.count() {
		for ; count != 0 && d.err == nil; count-- {
			if w.kind == avroMap {
				key := d.take(d.long())
				c.Key(key)
				if !utf8.Valid(key) {
					d.fail(errors.New("a map's key is not UTF-8"))
				}
			}
			c.Values = column.GrowLong(c.Values, d.settings.limits.Values)
			d.value(w.parts[0], r.parts[0])
		}
	}
	c.Close()
}

func (d *decoder) simple(w, r *avroType) {
	c := &d.composer
	meaning := meaningOf(w, r)
	switch w.kind {
	case avroNull:
		c.Null()
	case avroBoolean:
		c.Boolean(d.take(1)[0] != 0)
	case avroInt, avroLong:
		d.integer(d.long(), meaning)
	case avroFloat:
		c.Float(schema.Float, float64(math.Float32frombits(binary.LittleEndian.Uint32(d.take(4)))))
	case avroDouble:
		c.Float(schema.Double, math.Float64frombits(binary.LittleEndian.Uint64(d.take(8))))
	case avroString:
		c.String(d.take(d.long()))
	case avroBytes, avroFixed:
		d.bytes(d.sized(w), meaning)
	default:
		i, ok := d.index(len(w.Symbols))
		if !ok {
			return
		}
		symbol := w.Symbols[i]
		if r.replacesSymbol(w, symbol) {
			d.unread.Add("enum symbols that avroSchema lacks were not loaded", symbol)
			symbol = r.EnumDefault
		}
		d.scratch = append(d.scratch[:0], symbol...)
		c.String(d.scratch)
	}
}

func (d *decoder) integer(n int64, t *avroType) {
	switch c := &d.composer; t.logical {
	case "date":
		d.checkCalendar(schema.Date, n)
		c.Date(n)
		if n != int64(int32(n)) {
			d.fail(errors.New("a date is longer than an int"))
		}
	case "timestamp":
		at := logical.TimeOf(n, t.unit)
		d.checkCalendar(t.stated.Kind, at.UnixMicro())
		c.Time(t.stated.Kind, at)
	case "time":
		d.scratch = logical.AppendClock(d.scratch[:0], n, t.unit)
		c.String(d.scratch)
	default:
		c.Integer(n)
	}
}

func (d *decoder) bytes(data []byte, t *avroType) {
	switch c := &d.composer; {
	case t.logical == "decimal" && len(data) > logical.MaxDigits:
		d.fail(logical.ErrLongDecimal)
	case t.logical == "decimal":
		c.Decimal(data, t.Scale)
	case t.logical == "uuid":
		d.scratch = logical.AppendUUID(d.scratch[:0], data)
		c.String(d.scratch)
	case t.logical == "duration":
		d.scratch = logical.AppendInterval(d.scratch[:0], data)
		c.String(d.scratch)
	default:
		c.Binary(data)
	}
}
