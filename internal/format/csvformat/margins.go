package csvformat

import (
	"bytes"
	"errors"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/tabular"
)

// This file moves past the lines above and below a table, and keeps them in the margins.

// maxFooter is the most bytes of a footer.
const maxFooter = 4 << 10

// leaveOut moves on to end. It keeps some lines on the way in the margins, with the comments between them.
// The places and the end count from the window's position.
func (c *fileReader) leaveOut(b reader.Builder, lines []place, end int) {
	text := c.window.Rest()
	pos := 0
	for _, l := range lines {
		c.keepComments(text[pos:l.start])
		c.state.Margins.AddLine(text[l.start:l.next])
		b.LeaveOut()
		pos = l.next
	}
	c.keepComments(text[pos:end])
	c.window.Pos += end
}

// keepComments takes text that has only comments and empty rows.
func (c *fileReader) keepComments(text []byte) {
	for l := range bytes.FieldsFuncSeq(text, isLineEnd) {
		if c.isComment(l) {
			c.state.Margins.AddLine(l)
		}
	}
}

// mayStartFooter is a quick test of the scanned record. It lets pass all but totals that a tabular.Footer could hold.
func (c *fileReader) mayStartFooter(reach int) bool {
	if reach == 0 {
		return false
	}
	first := c.record.Bytes(c.record.Values[0].Text)
	isUnlikeRows := reach == 1 || len(c.record.Values) < c.shape.Least || c.lastKeyed && !startsWithDigit(first)
	return isUnlikeRows || c.isFirstOfRange() || c.afterGap
}

// isFirstOfRange reports whether the row above the window's position is unknown.
func (c *fileReader) isFirstOfRange() bool { return c.input.Start > 0 && c.good == 0 }

// skipFooter moves to the end of the file if the lines from here on are a footer.
func (c *fileReader) skipFooter(b reader.Builder) (skipped bool, err error) {
	rest := c.window.Rest()
	if countLineEnds(bytes.TrimSpace(rest)) > 2*tabular.FooterLines {
		return false, nil
	}
	cut := c.cut(sample{text: rest, whole: true}, c.layout.dialect, tabular.FooterLines)
	if !cut.Whole || len(cut.Lines) == 0 {
		return false, nil
	}
	footer := c.layout.reading.Footer()
	footer.Shape = c.shape
	if c.isFirstOfRange() {
		footer.AfterGap = true
		mayBeFooter, _ := footer.Confirm(cut.Lines, func(*tabular.Line, bool) (bool, error) { return true, nil })
		if mayBeFooter {
			return false, errors.New("a footer depends on the rows before this range")
		}
		return false, nil
	}
	footer.Keyed = footer.Keyed && c.lastKeyed
	footer.AfterGap = c.afterGap
	isFooter, err := footer.Confirm(cut.Lines, c.isTotal)
	if !isFooter {
		return false, err
	}
	if err := c.checkSubtotals(cut.Lines); err != nil {
		return false, err
	}
	c.leaveOut(b, cut.places, len(rest))
	return true, nil
}

// skipLines moves past some lines, and then past comments and lines that hold nothing. It returns how many those were in all.
func (c *fileReader) skipLines(count int) (skipped int, err error) {
	w := &c.window
	for ; err == nil && !w.Done(); skipped++ {
		rest := bytes.TrimLeft(w.Rest(), " \t,;|")
		hasContent := len(rest) > 0 && rest[0] != '\r' && rest[0] != '\n'
		if skipped >= count && hasContent && !c.isComment(w.Rest()) {
			break
		}
		err = c.skipLine()
	}
	return skipped, err
}

// skipRecords moves past so many records that hold something.
func (c *fileReader) skipRecords(b reader.Builder, count int) error {
	w := &c.window
	for range count {
		if _, err := c.skipLines(0); err != nil || w.Done() {
			return err
		}
		_, next, err := c.scan()
		if err != nil {
			return err
		}
		c.leaveOut(b, []place{{next: next - w.Pos}}, next-w.Pos)
	}
	return nil
}

// line returns the text of the line at the window's position, and its length with its ending.
func (c *fileReader) line() (text []byte, whole int, err error) {
	w := &c.window
	for {
		if length, whole, ok := w.LineEnd(w.Rest()); ok {
			return w.Rest()[:length], whole, nil
		}
		if err := w.More(); err != nil {
			return nil, 0, err
		}
	}
}

// skipLine moves past a line, and keeps it in the margins unless it holds nothing.
func (c *fileReader) skipLine() error {
	text, whole, err := c.line()
	if !isEmptyRow(text) {
		c.state.Margins.AddLine(text)
	}
	c.window.Pos += whole
	return err
}

// isEmptyRow reports whether a line has only white space and one kind of separator.
func isEmptyRow(text []byte) bool {
	return slices.ContainsFunc(commonSeparators, func(sep string) bool { return len(bytes.Trim(text, " \t"+sep)) == 0 })
}

func startsWithDigit(text []byte) bool { return len(text) > 0 && text[0]-'0' <= 9 }
