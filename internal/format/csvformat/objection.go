package csvformat

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/format/tabular"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// This file has what the rows show against the layout that the file's start was given.
//
// A range objects whenever the whole file would, and perhaps more often. The file is then read again in
// one piece, so the verdict does not depend on how it was split.

// checkQuotes refuses the scanned row, which has this text, if its quotes speak against the dialect.
func (c *fileReader) checkQuotes(text []byte) (err error) {
	switch {
	case len(c.scanner.quotedFields) > 0:
		err = c.checkQuoted(text)
		c.hasQuotes = true
	case !c.hasQuotes && bytes.IndexByte(text, c.scanner.otherQuote()) >= 0:
		err = c.checkOtherQuotes(text)
	}
	return err
}

// checkQuoted refuses a record whose quotes hold whole rows: most likely a stray quote has met another.
func (c *fileReader) checkQuoted(text []byte) error {
	// Lines of words alone may have the width of a row by chance.
	const convincingLines = 3
	isOneLine := bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0
	if isOneLine || c.settings.quoteGiven || c.shape.Width == 1 {
		return nil
	}
	// Most text with line ends in it has too few separators, and is spared the closer look.
	if c.countFullLines(text) < 2 {
		return nil
	}
	lines := c.cut(sample{text: text, whole: true}, dialect{sep: c.layout.dialect.sep}, tabular.SampleLines).Lines
	rows, withValues := 0, 0
	for i := range lines {
		isProse := lines[i].Clauses && !c.scanner.trimLeft
		if !isProse && c.layout.reading.Admits(&lines[i]) {
			rows++
		}
		if lines[i].HasValue() && !lines[i].Clauses {
			withValues++
		}
	}
	isConvincing := rows > convincingLines || rows > 1 && withValues == len(lines) && c.layout.reading.HasValues()
	if !isConvincing || 10*rows < 9*len(lines) {
		return nil
	}
	likelier := c.state.Advice(options.Quote.Spec, "") + " if the quotes are plain text"
	other := c.state.Advice(options.Quote.Spec, character(c.scanner.quote)) + " if it is one value"
	isWriterQuoting := c.hasQuotes || len(c.scanner.quotedFields) > 1
	if isWriterQuoting {
		likelier, other = other, likelier
	}
	return c.window.Errorf(c.window.Pos, "a quoted value spans %d lines, which look like rows: set %s, or %s",
		countLineEnds(text)+1, likelier, other)
}

// countFullLines returns how many lines of a text have enough separators for a row.
func (c *fileReader) countFullLines(text []byte) (count int) {
	end := []byte("\n")
	if !bytes.Contains(text, end) {
		end = []byte("\r")
	}
	for line := range bytes.SplitSeq(text, end) {
		if bytes.Count(line, c.scanner.sep) >= c.shape.Least-1 {
			count++
		}
	}
	return count
}

// checkOtherQuotes looks closer at a row, which has this text, if a field starts with a quote that the scanner does not heed.
func (c *fileReader) checkOtherQuotes(row []byte) error {
	quote := c.scanner.otherQuote()
	for _, v := range c.record.Values {
		text := c.record.Bytes(v.Text)
		if len(text) < 2 || text[0] != quote {
			continue
		}
		isWrapped := len(text) > 2 && text[len(text)-1] == quote
		if isWrapped && (quote == '"' || c.scanner.needsQuotes(string(text[1:len(text)-1]))) {
			return c.checkDialect(false)
		}
		if !isWrapped && !c.hasLoneOtherQuote && c.isTornByLineEnd(row) {
			return c.objectToDialect(false)
		}
		c.hasLoneOtherQuote = c.hasLoneOtherQuote || !isWrapped
	}
	return nil
}

// isTornByLineEnd reports whether the other quote, if it were heeded, would make one record of a row and the lines below it.
func (c *fileReader) isTornByLineEnd(row []byte) bool {
	ahead := c.ahead()
	quote := c.scanner.otherQuote()
	below := ahead.text[min(len(row), len(ahead.text)):]
	_, after, isClosed := bytes.Cut(below, []byte{quote})
	endsField := len(after) == 0 || isLineEnd(rune(after[0])) || bytes.HasPrefix(after, c.scanner.sep)
	if !isClosed || !endsField {
		return false
	}
	own := c.layout.dialect
	joined := c.cut(ahead, dialect{sep: own.sep, quoting: quoting{quote: quote}}, 1)
	return len(joined.Lines) > 0 && joined.places[0].next > len(row)+len("\r\n")
}

// ahead returns the text at the window's position. The window always holds this much, wherever it starts.
func (c *fileReader) ahead() sample {
	w := &c.window
	return sample{text: w.Rest()[:min(len(w.Rest()), maxFooter)], whole: w.EOF && len(w.Rest()) <= maxFooter}
}

// checkDialect refuses a suspect record that another dialect reads as a row, where the lines
// that were judged could not tell the two apart.
func (c *fileReader) checkDialect(malformed bool) error {
	if c.window.At() < c.judgedTo {
		return nil
	}
	return c.objectToDialect(malformed)
}

// objectToDialect refuses the record at the window's position if another dialect reads it as a row.
func (c *fileReader) objectToDialect(malformed bool) error {
	if c.isLog {
		return nil
	}
	w := &c.window
	ahead := c.ahead()
	own := c.layout.dialect
	for _, other := range c.otherDialects(ahead.head(1), malformed) {
		cut := c.cut(ahead, other, 1)
		table := *c.layout.reading
		if other.sep == " " {
			table.Shape.Trailing = tabular.AnyTrailing // Runs of spaces have hidden those at the lines' ends.
		}
		if len(cut.Lines) == 0 || !table.Admits(&cut.Lines[0]) {
			continue
		}
		return w.Errorf(w.Pos, "the file was read with %s, but this row needs %s: set %s to read %s; or %s to go on as before",
			own, other, c.advice(other, other.quoting == rfcQuoting), cut.Lines[0].View(), c.advice(own, true))
	}
	return nil
}

// otherDialects returns those that the lines before a suspect one have not ruled out.
func (c *fileReader) otherDialects(line []byte, malformed bool) (others []dialect) {
	own := c.layout.dialect
	for _, q := range c.settings.quotings(own.quoting, line) {
		isOtherEscape := q.quote == own.quote && q.escape != own.escape && malformed
		// A file that has had quotes of one kind does not have another.
		// One that is read with none has had a broken one of the usual kind.
		isOtherQuote := q.quote != own.quote && q.quote != 0 && !c.hasQuotes && (own.quote != 0 || q.quote != '"')
		if isOtherEscape || isOtherQuote {
			others = append(others, dialect{sep: own.sep, quoting: q})
		}
	}
	other := own
	switch {
	case !malformed || c.settings.sep != "" || c.settings.widths != nil:
		return others
	case c.shape.Width == 1:
		other.sep = sepNone
	case own.sep == sepSpaces:
		other.sep = " "
	case own.sep == " ":
		other.sep = sepSpaces
	default:
		return others
	}
	return append(others, other)
}

// advice returns the words that give the file a dialect.
func (c *fileReader) advice(d dialect, withUsualQuoting bool) string {
	var words []string
	for _, s := range c.settings.options(d, withUsualQuoting) {
		words = append(words, c.state.Advice(s.Option, s.Value))
	}
	return strings.Join(words, " ")
}

// unclosedQuote returns the error for a file that ends inside quotes.
func (c *fileReader) unclosedQuote() error {
	if c.layout.reading.Split != nil {
		if err := c.checkDialect(true); err != nil {
			return err
		}
	}
	return c.window.Errorf(c.window.Pos, "a quote in this row is never closed, or the file is cut short: mend the file, or set %s if its quotes are plain text",
		c.state.Advice(options.Quote.Spec, ""))
}

// checkFit refuses a file, or a range, in which most rows were malformed.
func (c *fileReader) checkFit() error {
	rules := &c.settings.rules
	mayAddUp := c.input.IsRange() && c.bad > c.good && !rules.IsSettled()
	if !mayAddUp && !rules.FitsFew(c.good, c.bad) {
		return nil
	}
	advice := c.state.Advice(options.SkipRows.Spec, "0") + " " + c.state.Advice(options.Header.Spec, "true")
	switch {
	case c.isLog:
		advice = c.state.Advice(options.Comment.Spec, "#") + " " + c.state.Advice(options.SkipRows.Spec, "0") + " " + c.state.Advice(options.Header.Spec, "false")
	case c.layout.reading.Split != nil:
		advice = c.layout.adviser.Advice(c.layout.reading)
	}
	return c.doubtFormat(c.firstBad.line, fmt.Errorf("%d of %d rows are malformed, this one because %s: mend the file, or set %s to load it anyway",
		c.bad, c.good+c.bad, c.firstBad.cause, advice))
}

// malformedCause says why the scanned record is no row.
func (c *fileReader) malformedCause(reach int) string {
	count := len(c.record.Values)
	expected := "the header has"
	if c.header == nil && !c.isLog {
		expected = "the table has"
	}
	cause := fmt.Sprintf("it has %d fields, and %s %d", count, expected, c.shape.Width)
	switch {
	case count == 0:
		return "text follows a closing quote; if quotes are plain text in this file, set " + c.state.Advice(options.Quote.Spec, "")
	case count == 1:
		return fmt.Sprintf("it has 1 field, and %s %d", expected, c.shape.Width)
	case count > c.shape.Width && reach <= c.shape.Width:
		return cause + "; if the empty ones at its end mean nothing, set " + c.state.Advice(options.TrailingSeparators.Spec, "true")
	}
	return cause
}
