package excelformat

import (
	"bytes"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/leftout"
)

// sheetRow is some cells of a row. Its record has a value for each that is not empty.
type sheetRow struct {
	number int
	// isOutside says that the cells are those outside the area that is loaded.
	isOutside bool
	column.Record
	// columns has the place of each value, counted from 0 at the area's left edge.
	columns []int
	// numbers has what each value of that kind amounts to.
	numbers []float64
}

// newRowLike returns one with no cells, and with room for as many as another has.
func newRowLike(other *sheetRow) *sheetRow {
	cells := len(other.Values)
	r := &sheetRow{columns: make([]int, 0, cells), numbers: make([]float64, 0, cells)}
	r.Values = make([]column.Value, 0, cells)
	r.Data = make([]byte, 0, len(other.Data)+len(other.Data)/4)
	return r
}

// rowVisitor takes a row. To keep it, it swaps it for another.
type rowVisitor func(*sheetRow) error

func (r *sheetRow) swap(other *sheetRow) { *r, *other = *other, *r }

const (
	// bytesPerCell is what one takes in memory beside its text.
	bytesPerCell = 40
	// maxKeptBytes is the size of the largest row whose buffers are used again.
	maxKeptBytes = 32 << 10
)

// size returns about how much memory the row takes.
func (r *sheetRow) size() int { return len(r.Data) + bytesPerCell*len(r.Values) }

// clear leaves the row with no cells.
func (r *sheetRow) clear() {
	if r.size() > maxKeptBytes {
		*r = sheetRow{}
	}
	r.Reset(r.Data[:0])
	r.columns = r.columns[:0]
	r.numbers = r.numbers[:0]
}

// add lists a cell whose text reaches from a position to the end of Data, unless it is empty.
func (r *sheetRow) add(position, from int, v cellValue) {
	if len(r.Data) == from {
		return
	}
	r.Add(v.kind, column.Span{}, column.SpanOf(from, len(r.Data)))
	r.Values[len(r.Values)-1].Form = v.form
	r.columns = append(r.columns, position)
	r.numbers = append(r.numbers, v.number)
}

// width returns how many columns the row has, up to its last value.
func (r *sheetRow) width() int {
	if len(r.columns) == 0 {
		return 0
	}
	return r.columns[len(r.columns)-1] + 1
}

// text returns that of value i, without the space around it.
func (r *sheetRow) text(i int) []byte { return bytes.TrimSpace(r.Bytes(r.Values[i].Text)) }

// addTo adds to the margins a line with the row's cells from its first to its last, separated by commas.
func (r *sheetRow) addTo(m *leftout.Margins) {
	last := -1
	for i, position := range r.columns {
		text := r.text(i)
		if len(text) == 0 || m.Cut {
			continue
		}
		if last >= 0 {
			m.AddString(strings.Repeat(",", max(position-r.columns[last], 1)))
		}
		m.Add(text)
		last = i
	}
	if last >= 0 {
		m.AddString("\n")
	}
}
