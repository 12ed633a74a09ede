package excelformat

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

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
	name  []byte // such as B7
	typ   cellType
	style int
}

func readCellTag(attributes []xmltoken.Attribute) (tag cellTag) {
	// Of two attributes with one name, the first counts.
	for i := len(attributes) - 1; i >= 0; i-- {
		switch a := &attributes[i]; {
		case a.Name.Is("r"):
			tag.name = a.Value
		case a.Name.Is("t"):
			tag.typ = cellTypeOf(a.Value)
		case a.Name.Is("s"):
			tag.style, _ = parseIndex(a.Value)
		}
	}
	return tag
}

// cellValue is what a cell is beside its text.
type cellValue struct {
	kind   column.Kind
	form   column.Form
	number float64 // of that kind
}

var textValue = cellValue{kind: column.String, form: column.Cell}

// addCell reads the cell that has just started.
func (w *workbook) addCell(row *sheetRow, position int, t *xmltoken.Reader, typ cellType, style int) error {
	from := len(row.Data)
	hasFormula, err := w.readContent(row, t, typ)
	if err != nil {
		return err
	}
	v := textValue
	switch before, raw := row.Data[:from], row.Data[from:]; {
	case len(raw) == 0 && hasFormula && typ != resultCell:
		// The formula has never been calculated.
		v.kind = column.Opaque
		row.Data = column.AppendQuoted(before, "="+string(w.formula))
	case len(raw) == 0:
	case typ == numberCell:
		v, row.Data = w.number(row.Data, from, w.styles.of(style))
	case typ == sharedCell:
		text, err := w.sharedString(raw)
		if err != nil {
			return err
		}
		row.Data = append(before, text...) //nolint:gocritic // It replaces the string's number.
	case typ == errorCell:
		v.kind = column.Opaque
		row.Data = column.AppendQuoted(before, string(raw))
	case typ == booleanCell:
		v = cellValue{kind: column.Boolean}
		row.Data = strconv.AppendBool(before, string(raw) != "0" && string(raw) != "false")
	case typ == dateCell:
		v.form = column.ISO
	}
	row.add(position, from, v)
	return nil
}

// readContent reads to a cell's end. It appends its text to the row's, and puts any formula in w.formula.
func (w *workbook) readContent(row *sheetRow, t *xmltoken.Reader, typ cellType) (hasFormula bool, err error) {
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
			hasFormula = true
			w.formula, err = appendContent(w.formula[:0], t, false)
		}
	}
	return hasFormula, err
}

// appendContent appends the text of the element that has just started. Of a rich
// string it takes the runs, without their reading aids.
func appendContent(dst []byte, t *xmltoken.Reader, rich bool) (_ []byte, err error) {
	from := len(dst)
	kind := xmltoken.Start
	for depth := len(t.Open); err == nil; kind, err = t.Next() {
		switch {
		case kind == xmltoken.End, rich && !isInRun(t):
		case kind == xmltoken.Text:
			dst = append(dst, t.Text...)
		default:
			text, _ := t.Leaf()
			dst = append(dst, text...)
		}
		if len(t.Open) < depth {
			return unescape(dst, from), nil
		}
	}
	return dst, err
}

// isInRun reports whether the tokens are in a rich string's text, and not in its phonetic reading.
func isInRun(t *xmltoken.Reader) bool {
	depth := len(t.Open)
	return t.Open[depth-1].Is("t") && !t.Open[depth-2].Is("rPh")
}

// unescape replaces each character that is written as in _x000D_, from a position on.
func unescape(text []byte, from int) []byte {
	if bytes.IndexByte(text[from:], '_') < 0 || !bytes.Contains(text[from:], []byte("_x")) {
		return text
	}
	return append(text[:from], escapedCharacter.ReplaceAllFunc(text[from:], func(m []byte) []byte {
		if code, _ := strconv.ParseUint(string(m[2:6]), 16, 16); utf8.ValidRune(rune(code)) {
			return utf8.AppendRune(nil, rune(code))
		}
		return m
	})...)
}

var escapedCharacter = regexp.MustCompile(`_x[[:xdigit:]]{4}_`)
