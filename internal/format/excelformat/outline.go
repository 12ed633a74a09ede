package excelformat

import (
	"archive/zip"
	"errors"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
)

// outlineRows is how many of a sheet's rows are looked at to choose between sheets.
const outlineRows = 200

// outline is what the start of a sheet that has data shows of it.
type outline struct {
	sheet
	cells int
	// isTable says that some row has several cells, or a number. Cover sheets and notes have only lines of text.
	isTable bool
	// columns is the most names of the table's columns that one row has, and known how many the table has.
	columns, known int
}

// columnKnower is a reader.Builder that loads into a table.
type columnKnower interface {
	// CountKnown returns how many of the table's columns have one of some names, and how many it has.
	CountKnown(names []string) (found, known int)
}

// outlines returns those of the sheets that have data. A sheet that cannot be read may have some, too. b may be nil.
func (w *workbook) outlines(b reader.Builder) (filled []outline) {
	table, _ := b.(columnKnower)
	byMember := map[*zip.File]outline{}
	for _, s := range w.sheets {
		o, isRead := byMember[s.member]
		if !isRead {
			o = w.outline(s, table)
			byMember[s.member] = o
		}
		if o.cells > 0 {
			o.sheet = s
			filled = append(filled, o)
		}
	}
	return filled
}

func (w *workbook) outline(s sheet, table columnKnower) (o outline) {
	rowsLeft := outlineRows
	known := w.state.Known.Sheet
	leavesNoChoice := len(w.sheets) == 1 && (known == "" || known == s.name)
	if leavesNoChoice {
		rowsLeft = 1
	}
	err := w.rows(s, wholeSheet, func(row *sheetRow) error {
		if row.isOutside {
			return nil
		}
		o.add(row, table)
		rowsLeft--
		if rowsLeft == 0 {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		// It must not be passed over for a sheet that is sound.
		o.cells = max(o.cells, outlineRows)
		o.isTable = true
	}
	return o
}

var errEnough = errors.New("enough rows have been seen")

func (o *outline) add(row *sheetRow, table columnKnower) {
	isNumber := func(v column.Value) bool { return v.Kind == column.Number }
	o.cells += len(row.Values)
	o.isTable = o.isTable || len(row.Values) > 1 || slices.ContainsFunc(row.Values, isNumber)
	if table == nil {
		return
	}
	names := make([]string, len(row.Values))
	for i := range names {
		names[i] = string(row.text(i))
	}
	found, known := table.CountKnown(names)
	o.columns = max(o.columns, found)
	o.known = known
}
