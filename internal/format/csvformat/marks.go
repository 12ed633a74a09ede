package csvformat

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/tabular"
)

// This file finds the traces that a wrong dialect leaves in a record's cells.

// line returns the scanned record, whose text starts at an offset, with the marks that tell against the dialect.
func (s *scanner) line(text string, offset int) tabular.Line {
	cells := make([]string, len(s.record.Values))
	quoted := s.quotedFields
	for i, v := range s.record.Values {
		if len(quoted) > 0 && quoted[0] == i {
			quoted = quoted[1:]
			cells[i] = cell(s.record, v)
		} else {
			cells[i] = strings.TrimSpace(strings.TrimPrefix(text[int(v.Text.From)-offset:int(v.Text.To)-offset], content.UTF8Mark))
		}
	}
	line := tabular.NewLine(cells)
	if s.widths != nil {
		return line
	}
	line.Quoted = len(s.quotedFields) > 0
	line.Clauses = !line.Quoted && len(cells) > 1 && s.readsAsSentence(text, cells)
	count, weight := 0, 0.0
	var closer byte
	for i, text := range cells {
		kind := line.Kind(i)
		_, isQuoted := slices.BinarySearch(s.quotedFields, i)
		if isQuoted && s.escape == 0 && strings.HasSuffix(text, `\`) {
			closer = s.quote // The quote that ended it may have been escaped.
		}
		if isQuoted || !hasMarks(text) {
			continue
		}
		line.Misquoted = line.Misquoted || closer != 0 && closes(text, closer)
		closer = cmp.Or(closerOf(text), closer)
		if kind != tabular.Words && kind != tabular.Code {
			continue
		}
		n, w := debrisIn(text)
		count += n
		weight += w
		s.markQuotes(&line.Marks, text)
	}
	if count > 0 {
		line.Debris = weight / float64(count+len(cells)-1)
	}
	return line
}

// linkingWords are in sentences, and are no names or values by themselves.
var linkingWords = []string{"of", "by", "in", "for", "the", "and", "with"}

// readsAsSentence reports whether a space follows each of a line's separators or, if those are spaces, it has a linking word inside.
func (s *scanner) readsAsSentence(text string, cells []string) bool {
	if s.sep[0] != ' ' {
		return strings.Count(text, s.clause) == len(cells)-1
	}
	return slices.ContainsFunc(cells[1:len(cells)-1], func(cell string) bool { return slices.Contains(linkingWords, cell) })
}

// marked has the bytes that debrisIn, markQuotes and closerOf look for.
var marked = func() (table [256]bool) {
	for _, c := range []byte("\t\x01\x1f,;|^~\"'()") {
		table[c] = true
	}
	return table
}()

func hasMarks(cell string) bool {
	for i := range len(cell) {
		if marked[cell[i]] {
			return true
		}
	}
	return false
}

// cell returns a field without the space around it.
func cell(r *column.Record, v column.Value) string {
	return string(bytes.TrimSpace(content.TrimMark(r.Bytes(v.Text))))
}

// debrisIn counts the likely separators in a cell, outside brackets. One before a space may be punctuation, and weighs less.
func debrisIn(cell string) (count int, weight float64) {
	for i := 0; i < len(cell); i++ {
		switch cell[i] {
		case '(':
			i += max(strings.IndexByte(cell[i:], ')'), 0)
		case '\t', '\x01', '\x1f':
			count++
			weight += 2
		case ',', ';', '|', '^', '~':
			count++
			weight++
			if strings.HasPrefix(cell[i+1:], " ") {
				weight -= 0.5
			}
		}
	}
	return count, weight
}

// markQuotes notes the quotes at the ends of a cell that was not read as quoted.
func (s *scanner) markQuotes(marks *tabular.Marks, cell string) {
	first, last := cell[0], cell[len(cell)-1]
	marks.QuotedPart = marks.QuotedPart || strings.Contains(cell, ` "`) || strings.Contains(cell, " '")
	isQuote := func(c byte) bool { return c == '"' || c == '\'' }
	switch {
	case len(cell) < 2 || first != last || !isQuote(first):
		marks.Torn = marks.Torn || isQuote(first) || isQuote(last)
	case first == '"' || s.needsQuotes(cell[1:len(cell)-1]):
		marks.Misquoted = true
	default:
		marks.Wrapped++
	}
}

// needsQuotes reports whether text between apostrophes has what a writer would have quoted it for:
// an escaped apostrophe, a part of the separator, or in a single column any common separator.
func (s *scanner) needsQuotes(text string) bool {
	marks := string(s.sep)
	if marks == noSeparator {
		marks = strings.Join(commonSeparators, "")
	}
	return strings.Contains(text, "''") || strings.Contains(text, `\'`) || strings.ContainsAny(text, marks)
}

// closerOf returns what would close a quote or a bracket that a cell opens before a word and leaves open, or 0.
func closerOf(cell string) (closer byte) {
	for i := range len(cell) {
		c := cell[i]
		startsWord := i == 0 || cell[i-1] == ' '
		switch {
		case closer != 0 && c == closer:
			closer = 0
		case closer != 0 || !startsWord:
		case c == '(':
			closer = ')'
		case c == '"' || c == '\'':
			closer = c
		}
	}
	return closer
}

// closes reports whether a cell has a closer at the end of a word, and has not opened the pair itself.
func closes(cell string, closer byte) bool {
	at := strings.IndexByte(cell, closer)
	endsWord := at > 0 && (at+1 == len(cell) || cell[at+1] == ' ')
	return endsWord && closerOf(cell[:at]) == 0
}
