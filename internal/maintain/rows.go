package maintain

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/schema"
)

// Object is a row, a struct or a map, with its members in order. Their values
// are nil, bool, string, json.Number, []any or Object.
type Object []Member

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value any
}

// MarshalJSON implements json.Marshaler.
func (o Object) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	text.WriteByte('{')
	for i, m := range o {
		if i > 0 {
			text.WriteByte(',')
		}
		err := encoder.Encode(m.Name)
		text.WriteByte(':')
		if err = errors.Join(err, encoder.Encode(m.Value)); err != nil {
			return nil, err
		}
	}
	return append(text.Bytes(), '}'), nil
}

// Get returns a member's value, or nil.
func (o Object) Get(name string) any {
	for _, m := range o {
		if strings.EqualFold(m.Name, name) {
			return m.Value
		}
	}
	return nil
}

var errEnough = errors.New("enough rows")

// Rows calls visit for the table's first rows, up to a limit.
func (t *Table) Rows(ctx context.Context, limit int, visit func(Object) error) error {
	err := t.dataFiles(ctx, func(add *delta.Add) error {
		if limit == 0 {
			return errEnough
		}
		file, err := t.openData(ctx, add)
		if err != nil {
			return err
		}
		var reader *parquet.GenericReader[any]
		rows := make([]parquet.Row, 1)
		for left := file.NumRows(); left > 0 && limit > 0; left, limit = left-1, limit-1 {
			var row any
			err := file.Guard(func() error {
				if reader == nil {
					reader = parquet.NewGenericReader[any](file.File)
				}
				if n, err := reader.ReadRows(rows); n == 0 {
					return cmp.Or(err, io.ErrUnexpectedEOF)
				}
				var columns cursor
				for _, values := range rows[0].Range {
					columns = append(columns, values)
				}
				row = columns.value(file.Root(), t.Schema)
				return nil
			})
			if err == nil {
				err = visit(row.(Object))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// cursor holds, for each leaf column, the values of a row that are yet to be used.
type cursor [][]parquet.Value

// peek returns the next value of the first leaf under c.
func (r cursor) peek(c *parquet.Column) (parquet.Value, bool) {
	for !c.Leaf() {
		c = c.Columns()[0]
	}
	if len(r[c.Index()]) == 0 {
		return parquet.Value{}, false
	}
	return r[c.Index()][0], true
}

// absent reports whether c is null or empty here, and if so moves past it.
func (r cursor) absent(c *parquet.Column) bool {
	if v, _ := r.peek(c); v.DefinitionLevel() >= c.MaxDefinitionLevel() {
		return false
	}
	r.skip(c)
	return true
}

func (r cursor) skip(c *parquet.Column) {
	if c.Leaf() {
		r[c.Index()] = r[c.Index()][1:]
	}
	for _, child := range c.Columns() {
		r.skip(child)
	}
}

// value assembles the next value of a file's column, as the table's type.
func (r cursor) value(c *parquet.Column, t schema.Type) any {
	switch {
	case r.absent(c):
		return nil
	case c.Leaf():
		v, _ := r.peek(c)
		r.skip(c)
		return plain(v, c.Type(), t)
	case t.Kind == schema.Struct:
		object := make(Object, len(t.Fields))
		for i, f := range t.Fields {
			object[i].Name = f.Name
			if k := slices.IndexFunc(c.Columns(), func(c *parquet.Column) bool { return strings.EqualFold(c.Name(), f.Name) }); k >= 0 {
				object[i].Value = r.value(c.Columns()[k], f.Type)
			}
		}
		return object
	}
	entry := c.Columns()[0]
	elements, members := []any{}, Object{}
	for more := !r.absent(entry); more; {
		switch {
		case t.Kind == schema.Map:
			members = append(members, Member{fmt.Sprint(r.value(entry.Columns()[0], *t.Key)), r.value(entry.Columns()[1], *t.Elem)})
		case len(entry.Columns()) == 1 && entry.Name() != "array":
			elements = append(elements, r.value(entry.Columns()[0], *t.Elem))
		default: // the old layout, in which the repeated field is the element
			elements = append(elements, r.value(entry, *t.Elem))
		}
		next, ok := r.peek(entry)
		more = ok && next.RepetitionLevel() == entry.MaxRepetitionLevel()
	}
	if t.Kind == schema.Map {
		return members
	}
	return elements
}

func plain(v parquet.Value, stored parquet.Type, t schema.Type) any {
	integer := v.Int64()
	if v.Kind() == parquet.Int32 {
		integer = int64(v.Int32())
	}
	switch t.Kind {
	case schema.Boolean:
		return v.Boolean()
	case schema.Float:
		return realNumber(float64(v.Float()), 32)
	case schema.Double:
		return realNumber(v.Double(), 64)
	case schema.Decimal:
		unscaled := binary.BigEndian.AppendUint64(nil, uint64(integer))
		if v.Kind() != parquet.Int32 && v.Kind() != parquet.Int64 {
			unscaled = v.ByteArray()
		}
		return json.Number(column.FormatDecimal(unscaled, t.Scale))
	case schema.Date:
		return time.Unix(integer*86400, 0).UTC().Format(time.DateOnly)
	case schema.Timestamp:
		return timeOf(v, stored).Format(time.RFC3339Nano)
	case schema.TimestampNTZ:
		return timeOf(v, stored).Format("2006-01-02T15:04:05.999999999")
	case schema.String:
		return string(v.ByteArray())
	case schema.Binary:
		return base64.StdEncoding.EncodeToString(v.ByteArray())
	}
	return json.Number(strconv.FormatInt(integer, 10))
}

// realNumber writes NaN and the infinities, which JSON lacks, as strings.
func realNumber(f float64, size int) any {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case f != 0 && (math.Abs(f) < 1e-6 || math.Abs(f) >= 1e21):
		return json.Number(strconv.FormatFloat(f, 'e', -1, size))
	}
	return json.Number(strconv.FormatFloat(f, 'f', -1, size))
}

func timeOf(v parquet.Value, stored parquet.Type) time.Time {
	if v.Kind() == parquet.Int96 { // Spark's: nanoseconds of the day, and a Julian day
		const day1970 = 2_440_588
		words := v.Int96()
		return time.Unix((int64(words[2])-day1970)*86400, int64(words[1])<<32|int64(words[0])).UTC()
	}
	perSecond := int64(1e6)
	if logical := stored.LogicalType(); logical != nil {
		if t, ok := logical.Value.(*format.TimestampType); ok {
			perSecond = int64(time.Second / t.Unit.Value.Duration())
		}
	}
	return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)).UTC()
}
