// Package formattest has what the tests of the formats share: files to read, and a builder that records.
package formattest

import (
	"encoding/json"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// Recorder keeps what a reader pushes, as encoding/json and encoding/csv would give it.
type Recorder struct {
	Objects []any
	Rows    [][]string
	// Broken has the text of each malformed record.
	Broken []string
	// Opaque says that some value was of that kind.
	Opaque bool
}

func (r *Recorder) value(record *column.Record, v []column.Value) any {
	text := string(record.Bytes(v[0].Text))
	members, elements := map[string]any{}, []any{}
	for part := range column.Children(v) {
		elements = append(elements, r.value(record, part))
		members[string(record.Bytes(part[0].Key))] = elements[len(elements)-1]
	}
	r.Opaque = r.Opaque || v[0].Kind == column.Opaque
	return map[column.Kind]any{
		column.Boolean: text == "true", column.Number: json.Number(text), column.String: text, column.Object: members, column.Array: elements,
	}[v[0].Kind]
}

// Object implements format.Builder.
func (r *Recorder) Object(record *column.Record) error {
	r.Objects = append(r.Objects, r.value(record, record.Values))
	return nil
}

// Header implements format.Builder.
func (r *Recorder) Header([]schema.Key) (bool, error) { return false, nil }

// LeaveOut implements format.Builder.
func (r *Recorder) LeaveOut() {}

// Declare implements format.Builder.
func (r *Recorder) Declare(schema.Type) error { return nil }

// Columns implements format.Builder.
func (r *Recorder) Columns(*column.Vector, int) error { return nil }

// Row implements format.Builder.
func (r *Recorder) Row(record *column.Record) error {
	var row []string
	for _, v := range record.Values {
		row = append(row, string(record.Bytes(v.Text)))
	}
	r.Rows = append(r.Rows, row)
	return nil
}

// Malformed implements format.Builder.
func (r *Recorder) Malformed(text []byte) error {
	r.Broken = append(r.Broken, string(text))
	return nil
}
