// Package excelformat reads sheets of an Excel workbook as tables.
package excelformat

import (
	"fmt"
	"io"

	"github.com/alluvia-dev/alluvia/internal/cores"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/tabular"
	"github.com/alluvia-dev/alluvia/internal/format/unpack"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
	"github.com/alluvia-dev/alluvia/internal/format/ziparchive"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// settings are the options of Excel.
type settings struct {
	limits             reader.Limits
	dataAddress        string
	ignoreMissingSheet bool
	null               options.Words
	rules              tabular.Rules
	// positional names the columns of a sheet that has no header.
	positional []schema.Key
}

func parseSettings(c reader.Config) settings {
	set := c.Options
	return settings{
		limits:             reader.ParseLimits(set),
		dataAddress:        options.DataAddress.Get(set),
		ignoreMissingSheet: options.IgnoreMissingSheet.Get(set),
		null:               options.NullValue.Get(set),
		rules:              tabular.SheetRules(set),
		positional:         c.Positional,
	}
}

type fileReader struct {
	settings settings
	archives ziparchive.Opener
	buffers  buffers
}

// buffers are kept from one workbook to the next.
type buffers struct {
	tokens     xmltoken.Reader
	prefetcher unpack.Prefetcher
	strings    sharedStrings
	formula    []byte
}

// NewReader returns the reader of workbooks.
func NewReader(c reader.Config) reader.Reader { return &fileReader{settings: parseSettings(c)} }

func (r *fileReader) Read(in reader.Input, b reader.Builder, state *reader.State) (reader.Extent, error) {
	state.Dialect = "Excel"
	w, err := r.openWorkbook(in, state)
	if err != nil {
		return reader.Extent{}, err
	}
	filled := w.outlines(b)
	selections, err := w.locate(r.settings.dataAddress, filled)
	if err != nil {
		return reader.Extent{}, err
	}
	isLoaded := map[sheet]bool{}
	for _, s := range selections {
		isLoaded[s.sheet] = true
	}
	for _, o := range filled {
		if !isLoaded[o.sheet] {
			state.Unread.Add("sheets with data were not loaded", o.name)
		}
	}
	if err := w.readSheets(selections, b); err != nil {
		return reader.Extent{}, err
	}
	w.leaveAttachments()
	return reader.Extent{}, nil
}

// SureSheet returns the name of the sheet that a workbook would load with no options and no earlier files, or nothing.
func SureSheet(file io.ReaderAt, size int64) string {
	r := fileReader{settings: parseSettings(reader.Config{})}
	var state reader.State
	state.Reset(int64(options.MaxUnpackRatio.Get(nil)))
	w, err := r.openWorkbook(reader.Input{Size: size, Body: io.NewSectionReader(file, 0, size), Random: file, Survey: true}, &state)
	if err != nil {
		return ""
	}
	filled := w.outlines(nil)
	chosen, err := w.chooseSheet(filled, "")
	if err != nil || len(filled) == 0 {
		return ""
	}
	return chosen.name
}

// sheetNamer is a reader.Builder whose rows may have the name of their sheet.
type sheetNamer interface{ EnterSheet(name string) }

func (w *workbook) readSheets(selections []selection, b reader.Builder) error {
	for _, s := range selections {
		if namer, ok := b.(sheetNamer); ok {
			namer.EnterSheet(s.name)
		}
		if err := w.readSheet(s.sheet, s.within, b); err != nil {
			return err
		}
	}
	if len(selections) == 1 {
		w.state.Found.Sheet = selections[0].name
	} else {
		w.state.Dialect = fmt.Sprintf("Excel, %d sheets", len(selections))
	}
	return nil
}

func (w *workbook) readSheet(s sheet, within area, b reader.Builder) error {
	w.state.Dialect = fmt.Sprintf("Excel, sheet %q", s.name)
	t := &sheetTable{settings: w.settings, builder: b, state: w.state}
	take := func(row *sheetRow) error {
		if row.isOutside {
			w.leaveOutside(row, within)
			return nil
		}
		return t.add(row)
	}
	rows := w.rows
	if s.member.UncompressedSize64 >= minAheadBytes && !w.isSurvey && cores.Spare() {
		rows = w.rowsAhead
	}
	err := rows(s, within, take)
	if err == nil {
		err = t.finish()
	}
	if err != nil {
		return fmt.Errorf("sheet %q: %w", s.name, err)
	}
	return nil
}
