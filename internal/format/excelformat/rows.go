package excelformat

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/xuri/excelize/v2"

	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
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
	scanner := sheetScanner{book: w, within: within, visit: visit}
	if err := w.walk(w.tokens, s.member, scanner.element); err != nil {
		return err
	}
	return scanner.endRow()
}

func (s *sheetScanner) element(t *xmltoken.Reader) error {
	switch name := t.Name(); {
	case name.Is("c") && len(t.Open) >= 2 && t.Open[len(t.Open)-2].Is("row"):
		if err := s.cell(t); err != nil {
			return fmt.Errorf("row %d: %w", s.number, err)
		}
		return s.book.settings.limits.Check(len(s.row.Data)+len(s.outside.Data), len(s.outside.Values), 0)
	case name.Is("row"):
		number, isGiven := parseIndex(t.Attribute("r"))
		if !isGiven {
			number = s.number + 1
		}
		if err := s.endRow(); err != nil {
			return err
		}
		s.number = number
	}
	return nil
}

func (s *sheetScanner) cell(t *xmltoken.Reader) (err error) {
	tag := readCellTag(t.Attributes)
	s.at++
	if len(tag.name) > 0 {
		if s.at, err = columnOf(tag.name); err != nil {
			return err
		}
	}
	position := s.at - s.within.left
	if s.at > excelize.MaxColumns || position >= 0 && position < s.row.width() {
		return errors.New("a cell is out of its place")
	}
	row := &s.outside
	if s.within.contains(s.at, s.number) {
		row = &s.row
	}
	return s.book.addCell(row, position, t, tag.typ, tag.style)
}

// columnOf returns the number of the column in a cell's name, such as 28 for AB7.
func columnOf(name []byte) (int, error) {
	const maxLetters = len("XFD")
	number, i := 0, 0
	for ; i < min(len(name), maxLetters) && name[i] >= 'A' && name[i] <= 'Z'; i++ {
		number = number*26 + int(name[i]-'A'+1)
	}
	_, digits := addDigits(0, name[i:])
	if number > 0 && number <= excelize.MaxColumns && i+digits == len(name) {
		return number, nil
	}
	return excelize.ColumnNameToNumber(string(bytes.TrimRight(name, "0123456789")))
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
			letters, _ := excelize.ColumnNumberToName(position + within.left) // The number was checked when the cell was read.
			w.state.Unread.Add("cells outside dataAddress were not loaded", letters+strconv.Itoa(cells.number))
		}
	}
}
