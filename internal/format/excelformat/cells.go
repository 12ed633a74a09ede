package excelformat

import (
	"bytes"
	"strconv"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
)

// This file turns a cell into a value.

// cellType says what a cell's text is.
type cellType uint8

const (
	numberCell cellType = iota
	sharedCell
	inlineCell
	// resultCell has the text that a formula gave.
	resultCell
	booleanCell
	dateCell
	errorCell
)

func cellTypeOf(name []byte) cellType {
	switch string(name) {
	case "s":
		return sharedCell
	case "inlineStr":
		return inlineCell
	case "str":
		return resultCell
	case "b":
		return booleanCell
	case "d":
		return dateCell
	case "e":
		return errorCell
	}
	return numberCell
}

// cellTag is what a cell's start tag says.
type cellTag struct {
	column int // or 0 if it does not say
	typ    cellType
	style  int
}

func readCellTag(t *xmltoken.Reader) (tag cellTag, err error) {
	tag.typ = cellTypeOf(t.Attribute("t"))
	tag.style, _ = parseIndex(t.Attribute("s"))
	name := t.Attribute("r")
	if len(name) == 0 {
		return tag, nil
	}
	column, letters := addLetters(name, 0)
	if _, digits := addDigits(0, name[letters:]); column > 0 && letters+digits == len(name) {
		tag.column = column
		return tag, nil
	}
	tag.column, err = columnNumber(string(bytes.TrimRight(name, "0123456789")))
	return tag, err
}

// cellValue is what a cell is beside its text.
type cellValue struct {
	kind   column.Kind
	form   column.Form
	number float64 // of that kind
}

var textValue = cellValue{kind: column.String, form: column.Cell}

// value puts in the place of a cell's text, which lies in a row's data from a position on, what that stands for.
func (w *workbook) value(row *sheetRow, from int, tag *cellTag) (cellValue, error) {
	v := textValue
	written := row.Data[from:]
	switch tag.typ {
	case numberCell:
		v, row.Data = w.number(row.Data, from, w.styles.of(tag.style))
	case sharedCell:
		text, err := w.sharedString(written)
		if err != nil {
			return v, err
		}
		row.Data = append(row.Data[:from], text...)
	case errorCell:
		v.kind = column.Opaque
		row.Data = column.AppendQuoted(row.Data[:from], string(written))
	case booleanCell:
		v = cellValue{kind: column.Boolean}
		row.Data = strconv.AppendBool(row.Data[:from], string(written) != "0" && string(written) != "false")
	case dateCell:
		v.form = column.ISO
	}
	return v, nil
}

// readContent reads to a cell's end, and appends its text to a row's. It returns its formula, or nil.
func (w *workbook) readContent(row *sheetRow, t *xmltoken.Reader, typ cellType) (formula []byte, err error) {
	from := len(row.Data)
	isInline := false
	for depth := len(t.Open); len(t.Open) >= depth && err == nil; {
		var kind xmltoken.Kind
		kind, err = t.Next()
		if kind != xmltoken.Start {
			continue
		}
		// Some writers give a cell both an inline string and a value. Its type says which of them counts.
		switch name := t.Name(); {
		case name.Is("v") && !isInline:
			row.Data, err = appendContent(row.Data[:from], t, false)
		case name.Is("is") && (typ == inlineCell || len(row.Data) == from):
			isInline = typ == inlineCell
			row.Data, err = appendContent(row.Data[:from], t, true)
		case name.Is("f"):
			w.buffers.formula, err = appendContent(append(w.buffers.formula[:0], '='), t, false)
			formula = w.buffers.formula
		}
	}
	return formula, err
}
