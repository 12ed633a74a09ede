package excelformat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
	"github.com/alluvia-dev/alluvia/internal/format/ziparchive"
)

// area is a rectangle of cells, counted from 1.
type area struct{ left, top, right, bottom int }

func (a area) contains(column, row int) bool {
	return column >= a.left && column <= a.right && row >= a.top && row <= a.bottom
}

// sheetScanner reads the rows of a sheet.
type sheetScanner struct {
	book   *workbook
	within area
	visit  rowVisitor
	// The row being read: its number, its cells in the area, the others, and the column of the last.
	number       int
	row, outside sheetRow
	at           int
}

// rows calls visit for each row that has a value: with its cells outside an area, and then with those in it.
func (w *workbook) rows(s sheet, within area, visit rowVisitor) error {
	text, err := ziparchive.OpenMember(s.member, &w.state.Meter)
	if err != nil {
		return err
	}
	return w.scanRows(text, within, visit)
}

func (w *workbook) scanRows(text io.Reader, within area, visit rowVisitor) error {
	scanner := sheetScanner{book: w, within: within, visit: visit}
	if err := w.walkText(&w.buffers.tokens, text, scanner.element); err != nil {
		return err
	}
	return scanner.endRow()
}

func (s *sheetScanner) element(t *xmltoken.Reader) error {
	var err error
	switch {
	case t.Name().Is("row"):
		if err := s.startRow(t); err != nil {
			return err
		}
	case t.IsAt("row", "c"):
		err = s.cell(t)
	default:
		return nil
	}
	if err == nil {
		err = s.plainCells(t)
	}
	if err != nil {
		return fmt.Errorf("row %d: %w", s.number, err)
	}
	return nil
}

func (s *sheetScanner) startRow(t *xmltoken.Reader) error {
	number, isGiven := parseIndex(t.Attribute("r"))
	if !isGiven {
		number = s.number + 1
	}
	err := s.endRow()
	s.number = number
	return err
}

// cell reads the one that has just started.
func (s *sheetScanner) cell(t *xmltoken.Reader) error {
	tag, err := readCellTag(t)
	if err != nil {
		return err
	}
	row, err := s.place(&tag)
	if err != nil {
		return err
	}
	from := len(row.Data)
	formula, err := s.book.readContent(row, t, tag.typ)
	if err != nil {
		return err
	}
	if len(row.Data) == from && formula != nil && tag.typ != resultCell {
		// The formula has never been calculated, so it is rescued as an error is.
		row.Data = append(row.Data, formula...)
		tag.typ = errorCell
	}
	return s.addCell(row, from, &tag)
}

// plainCells reads on in a row for as long as its cells are plain.
func (s *sheetScanner) plainCells(t *xmltoken.Reader) error {
	var tag cellTag
	for {
		t.Allow(s.book.settings.limits.RecordBytes)
		text, isPlain := plainCell(t, &tag)
		if !isPlain {
			return nil
		}
		row, err := s.place(&tag)
		if err != nil {
			return err
		}
		from := len(row.Data)
		row.Data = appendUnescaped(row.Data, text)
		if err := s.addCell(row, from, &tag); err != nil {
			return err
		}
	}
}

// place moves to a cell's column, and returns the row that is to have it.
func (s *sheetScanner) place(tag *cellTag) (*sheetRow, error) {
	s.at = cmp.Or(tag.column, s.at+1)
	position := s.at - s.within.left
	switch {
	case s.at > maxColumns, position >= 0 && position < s.row.width():
		return nil, errMisplaced
	case s.within.contains(s.at, s.number):
		return &s.row, nil
	}
	return &s.outside, nil
}

var errMisplaced = errors.New("a cell is out of its place")

// addCell takes one whose text, as it is written, lies in a row's data from a position on.
func (s *sheetScanner) addCell(row *sheetRow, from int, tag *cellTag) error {
	if len(row.Data) == from {
		return nil
	}
	v, err := s.book.value(row, from, tag)
	if err != nil {
		return err
	}
	row.add(s.at-s.within.left, from, v)
	return s.book.settings.limits.Check(len(s.row.Data)+len(s.outside.Data), len(s.outside.Values), 0)
}

func (s *sheetScanner) endRow() error {
	s.at = 0
	if err := s.give(&s.outside, true); err != nil {
		return err
	}
	return s.give(&s.row, false)
}

func (s *sheetScanner) give(row *sheetRow, isOutside bool) error {
	if len(row.Values) == 0 {
		return nil
	}
	row.number = s.number
	row.isOutside = isOutside
	err := s.visit(row)
	row.clear()
	return err
}

// leaveOutside accounts for a row's cells outside an area. Those above
// it are a title. Any others may be more of the table, or another.
func (w *workbook) leaveOutside(cells *sheetRow, within area) {
	if cells.number < within.top {
		cells.addTo(&w.state.Margins)
		return
	}
	for i, position := range cells.columns {
		if len(cells.text(i)) > 0 {
			letters := columnLetters(position + within.left)
			w.state.Unread.Add("cells outside dataAddress were not loaded", letters+strconv.Itoa(cells.number))
		}
	}
}
