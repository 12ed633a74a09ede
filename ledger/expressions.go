package ledger

import (
	"maps"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file has what the ledger keeps of a stream's expressions.

// SourceColumns is what a stream with expressions remembers of its records' fields.
type SourceColumns struct {
	// Schema has their names and types under a select list. Without one it is of no kind, since the table has them.
	Schema schema.Type `json:"schema,omitzero"`
	// Valueless are the paths that expressions name, and that have only ever been NULL.
	Valueless [][]string `json:"valueless,omitempty"`
}

// ColumnsRead returns the schema that a stream's records have been read under, given its table's.
func (m *Memory) ColumnsRead(table schema.Type, set options.Set) schema.Type {
	// A stream that has loaded without a select list has the table's columns in its source.
	if !options.Select.In(set) || m.HasRows && m.SourceColumns.Schema.Kind == schema.None {
		return table
	}
	return m.SourceColumns.Schema
}

// Screened is what a filter and expectations have done to some rows.
type Screened struct {
	// Filtered and Rejected are as in Load.
	Filtered int64    `json:"filteredRows,omitempty"`
	Rejected int64    `json:"droppedRows,omitempty"`
	Breaches Breaches `json:"failedExpectations,omitempty"`
}

// With returns the sum of both. It changes neither.
func (s Screened) With(more Screened) Screened {
	return Screened{Filtered: s.Filtered + more.Filtered, Rejected: s.Rejected + more.Rejected, Breaches: s.Breaches.With(more.Breaches)}
}

// Breaches counts the rows that have broken each expectation, by its name.
type Breaches map[string]int64

// With returns the sum of both. It changes neither.
func (b Breaches) With(more Breaches) Breaches {
	if len(more) == 0 {
		return b
	}
	sum := maps.Clone(more)
	for name, rows := range b {
		sum[name] += rows
	}
	return sum
}

// KeptBreaches are those of one file, as an Entry has them. They are empty if there are none.
type KeptBreaches string

// Keep encodes them.
func (b Breaches) Keep() KeptBreaches {
	if len(b) == 0 {
		return ""
	}
	return KeptBreaches(encodePart(b))
}

// Counts decodes them.
func (k KeptBreaches) Counts() Breaches { return decodePart[Breaches](string(k)) }
