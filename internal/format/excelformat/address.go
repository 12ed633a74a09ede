package excelformat

import (
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/options"
)

// This file finds the sheets and the cells that the option dataAddress names.

var (
	wholeSheet = area{1, 1, maxColumns, math.MaxInt}
	cellRange  = regexp.MustCompile(`^\$?([A-Za-z]{1,3})\$?(\d*)(?::\$?([A-Za-z]{1,3})\$?(\d*))?$`)
)

// parseArea reads B2:F9, B:F or B2, which reaches to the sheet's end.
func parseArea(text string) (area, bool) {
	m := cellRange.FindStringSubmatch(text)
	if m == nil || m[2] == "" && m[3] == "" {
		return wholeSheet, false
	}
	a := wholeSheet
	var errs [2]error
	a.left, errs[0] = columnNumber(m[1])
	if m[3] != "" {
		a.right, errs[1] = columnNumber(m[3])
	}
	if m[2] != "" {
		a.top, _ = strconv.Atoi(m[2]) // They are digits.
	}
	if m[4] != "" {
		a.bottom, _ = strconv.Atoi(m[4])
	}
	return a, errors.Join(errs[:]...) == nil && a.left <= a.right && a.top <= a.bottom
}

// selection is the cells to load from one sheet.
type selection struct {
	sheet
	within area
}

// onlyCells returns the area of an address that names no sheet. A sheet named Q1 goes before the cell Q1.
func (w *workbook) onlyCells(address string) (area, bool) {
	if address == "" {
		return wholeSheet, true
	}
	within, ok := parseArea(address)
	// Sheets are named like Q1, so a single cell with no sheet must be in the first columns.
	isCells := ok && (strings.Contains(address, ":") || within.left <= 2)
	return within, isCells && len(w.matching(address)) == 0
}

// locate finds what dataAddress names. A sheet that it names twice is loaded once, as its first mention says.
func (w *workbook) locate(address string, filled []outline) (selections []selection, err error) {
	if within, ok := w.onlyCells(address); ok {
		chosen, err := w.chooseSheet(filled, address)
		return []selection{{chosen, within}}, err
	}
	isTaken := map[sheet]bool{}
	for _, item := range w.splitList(address) {
		sheets, within, err := w.locateItem(item)
		if err != nil {
			return nil, err
		}
		if len(sheets) == 0 && !w.settings.ignoreMissingSheet {
			return nil, w.missingSheet(item, filled)
		}
		for _, s := range sheets {
			if !isTaken[s] {
				selections = append(selections, selection{s, within})
			}
			isTaken[s] = true
		}
	}
	return selections, nil
}

// listItem reaches to the next comma outside a quoted name.
var listItem = regexp.MustCompile(`\s*'([^']|'')*'[^,]*|[^,]+`)

// splitList returns the items of an address. A sheet whose own name has a comma goes before a list.
func (w *workbook) splitList(address string) (items []string) {
	if sheets, _, _ := w.locateItem(address); len(sheets) > 0 {
		return []string{address}
	}
	for _, item := range listItem.FindAllString(address, -1) {
		items = append(items, strings.TrimSpace(item))
	}
	if len(items) == 0 {
		return []string{address}
	}
	return items
}

// locateItem finds the sheets and the cells of SHEET or SHEET!CELLS.
func (w *workbook) locateItem(item string) ([]sheet, area, error) {
	sheets := w.matching(item)
	bang := strings.LastIndex(item, "!")
	if len(sheets) > 0 || bang < 0 || strings.HasSuffix(item, "'") {
		return sheets, wholeSheet, nil
	}
	within, ok := parseArea(item[bang+1:])
	if !ok {
		return nil, within, fmt.Errorf("dataAddress %q names no cells: write it as in 'My Sheet'!B2:F9", item)
	}
	return w.matching(item[:bang]), within, nil
}

// matching returns the sheet with a name, or the visible ones that match a glob. Excel allows no * ? or [ in a name.
func (w *workbook) matching(name string) (sheets []sheet) {
	if len(name) > 1 && name[0] == '\'' && name[len(name)-1] == '\'' {
		name = strings.ReplaceAll(name[1:len(name)-1], "''", "'")
	}
	for _, s := range w.sheets {
		if strings.EqualFold(s.name, name) {
			return []sheet{s}
		}
		// A glob that is not valid matches nothing.
		matches, _ := path.Match(strings.ToLower(name), strings.ToLower(s.name))
		if matches && !s.hidden {
			sheets = append(sheets, s)
		}
	}
	return sheets
}

// missingSheet returns the error for an item of dataAddress that matches no sheet.
func (w *workbook) missingSheet(item string, filled []outline) error {
	advice := w.state.Advice(options.IgnoreMissingSheet.Spec, "true")
	if item == w.settings.dataAddress && len(filled) > 0 {
		_, cells, _ := strings.Cut(item, "!")
		if _, ok := parseArea(cells); !ok {
			cells = ""
		}
		advice = w.adviseSheet(likeliest(filled), cells) + " or " + advice
	}
	return fmt.Errorf("dataAddress names %q, and the workbook has no such sheet, only %.40q: set %s", item, sheetNames(w.sheets), advice)
}

var notInPlainName = regexp.MustCompile(`[^\pL\d_]`)

// adviseSheet returns the words that load some cells of a sheet from this file. cells is empty for all.
func (w *workbook) adviseSheet(s sheet, cells string) string {
	address := s.name
	if notInPlainName.MatchString(address) {
		address = "'" + strings.ReplaceAll(address, "'", "''") + "'"
	}
	if cells != "" {
		address += "!" + cells
	}
	return w.state.Advice(options.DataAddress.Spec, address)
}

// maxNamedSheets is how many a message lists.
const maxNamedSheets = 50

func sheetNames(sheets []sheet) (names []string) {
	for _, s := range sheets[:min(len(sheets), maxNamedSheets)] {
		names = append(names, s.name)
	}
	return names
}
