package csvformat

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/tabular"
	"github.com/alluvia-dev/alluvia/internal/format/window"
)

// This file checks totals and subtotals against the rows. Adding up as they are read would slow
// every file down, so the few that have a total's label are read a second time, up to there.

// hasTotalLabel reports whether one of a record's first fields calls it a total or a subtotal.
func hasTotalLabel(r *column.Record) bool {
	labels := 0
	for i := 0; i < len(r.Values) && labels < tabular.LabelCells; i++ {
		text := bytes.TrimSpace(r.Bytes(r.Values[i].Text))
		if tabular.MayBeTotalLabel(text) && tabular.IsTotalLabel(text) {
			return true
		}
		labels += min(len(text), 1)
	}
	return false
}

// mayHaveTotalLabel lets all rows of a grid pass that hasTotalLabel would take.
func mayHaveTotalLabel(g *column.Grid, cells []column.Span) bool {
	labels := 0
	for i := 0; i < len(cells) && labels < tabular.LabelCells; i++ {
		text := g.Bytes(cells[i])
		if tabular.MayBeTotalLabel(text) && tabular.IsTotalLabel(bytes.TrimSpace(text)) {
			return true
		}
		if len(text) > 0 && text[0] > ' ' {
			labels++
		}
	}
	return false
}

// isTotal reports whether a line that calls itself a total is that of the rows before the window's position.
func (c *fileReader) isTotal(l *tabular.Line, mayBeRow bool) (bool, error) {
	if mayBeRow && c.input.IsRange() {
		return false, errSumsInRange
	}
	if err := c.addUp(); err != nil {
		return false, err
	}
	isTotal, err := c.layout.adviser.IsTotal(l, mayBeRow, c.shape, c.sums)
	if err != nil {
		return false, c.window.Errorf(c.window.Pos, "%w", err)
	}
	return isTotal, nil
}

// checkSubtotals refuses a file that has subtotals above a footer with a total.
func (c *fileReader) checkSubtotals(footer []tabular.Line) error {
	hasTotal := slices.ContainsFunc(footer, func(l tabular.Line) bool { return l.MayBeSubtotal(c.shape) })
	if !hasTotal {
		return nil
	}
	return c.addUp()
}

// skipSubtotal moves past the scanned record, which ends before next, if it is a subtotal that is to be left out.
func (c *fileReader) skipSubtotal(b reader.Builder, next int) (skipped bool, err error) {
	w := &c.window
	line := tabular.NewLine(cellsOf(&c.record))
	if c.isLog || c.settings.rules.TotalRow == tabular.No || !line.MayBeSubtotal(c.shape) {
		return false, nil
	}
	if c.input.IsRange() {
		return false, errSumsInRange
	}
	if err := c.addUp(); err != nil {
		return false, err
	}
	skipped, err = c.layout.adviser.IsSubtotal(&line, c.shape, c.sums)
	if err != nil {
		return false, w.Errorf(w.Pos, "%w", err)
	}
	if skipped {
		c.leaveOut(b, []place{{next: next - w.Pos}}, next-w.Pos)
	}
	return skipped, nil
}

// errSumsInRange has a file that is read in ranges read again in one piece.
var errSumsInRange = errors.New("a total depends on the rows of other ranges")

// sumsAsItReads reports whether the sums are surely needed, or could not be had later.
func (c *fileReader) sumsAsItReads() bool {
	option := c.settings.rules.TotalRow
	isJudged := !c.isLog && !c.input.IsRange()
	return isJudged && (option == tabular.Yes || option == tabular.Unset && c.input.Head == nil)
}

func (c *fileReader) startSums() {
	c.sums = &tabular.Sums{}
	c.summedNames = c.names
}

// reopen returns a second window at the file's first row. It works once.
func (c *fileReader) reopen() (*window.Window, error) {
	w := &c.window
	if offset := w.OffsetOf(0); offset <= c.firstRow {
		again := *w
		again.Pos = int(c.firstRow - offset)
		return &again, nil
	}
	again := window.New(c.settings.limits.RecordBytes, c.settings.encoding)
	err := again.Open(c.input.Head, &reader.State{Meter: compression.Meter{Ratio: c.state.Meter.Ratio}})
	for err == nil && again.OffsetOf(len(again.Text)) < c.firstRow {
		if again.EOF {
			return nil, io.ErrUnexpectedEOF
		}
		again.Pos = len(again.Text)
		err = again.More()
	}
	again.Pos = int(c.firstRow - again.OffsetOf(0))
	return &again, err
}

// addUp sets c.sums to those of the rows before the window's position, unless the option
// leaves nothing to check. It refuses a file that has a subtotal among them.
func (c *fileReader) addUp() error {
	if c.sums != nil || c.settings.rules.TotalRow != tabular.Unset {
		return nil
	}
	if c.input.IsRange() {
		return errSumsInRange
	}
	rows, err := c.reopen()
	if err != nil {
		return err
	}
	c.startSums()
	scanner := c.spareScanner()
	for err == nil && rows.At() < c.window.At() && !rows.Done() {
		end, next := scanner.scan(rows.Text, rows.Pos, rows.EOF)
		line, whole, isWhole := rows.LineEnd(rows.Rest())
		if end == broken && isWhole {
			c.spare.Values = c.spare.Values[:0]
			end, next = rows.Pos+line, rows.Pos+whole
		}
		switch {
		case isWhole && (c.isComment(rows.Rest()) || end < 0 && (end != short || rows.EOF)):
			rows.Pos += whole
		case end < 0:
			err = rows.More()
		default:
			err = c.addSpare(rows, end)
			rows.Pos = next
		}
	}
	return err
}

func (c *fileReader) spareScanner() scanner {
	spare := c.scanner
	spare.record = &c.spare
	spare.quotedFields = nil
	return spare
}

// addSpare adds the spare record, which reaches from a window's position to end, to the sums.
func (c *fileReader) addSpare(at *window.Window, end int) error {
	if hasTotalLabel(&c.spare) {
		line := tabular.NewLine(cellsOf(&c.spare))
		if _, err := c.layout.adviser.IsSubtotal(&line, c.shape, c.sums); err != nil {
			return at.Errorf(at.Pos, "%w", err)
		}
	}
	c.addToSums(&c.spare, at.Text[at.Pos:end])
	return nil
}

// addToSums takes each record that is no subtotal, in either reading. A total counts the malformed ones too.
func (c *fileReader) addToSums(r *column.Record, text []byte) {
	if c.hasNames(r, text) {
		names := cellsOf(r)
		c.sums.Reorder(c.summedNames, names)
		c.summedNames = names
		return
	}
	if len(r.Values) == 0 {
		// Text after a closing quote has left it without fields.
		unquoted := c.spareScanner()
		unquoted.quoting = quoting{}
		unquoted.scan(text, 0, true)
		r = &c.spare
	}
	for i, v := range r.Values {
		if field := r.Bytes(v.Text); tabular.StartsWithLetter(field) {
			c.sums.AddOther(i, field)
			continue
		}
		c.sums.Add(i, cell(r, v))
	}
}
