// Package tabular finds the table in the lines of a CSV file or the rows of a sheet.
//
// A format cuts the start of a file into cells in each way that it might be written: a [Split].
// The [Judge] tries each line of each split that might be the header: a [Reading]. It gives every
// reading a [Score], and the [Verdict] is the best one, unless that is poor or another is as good.
// What lies below the table is told by [Footer].
package tabular

import (
	"slices"
	"strings"
)

// Line is a row that is not empty, as text.
type Line struct {
	// Cells have no space around them.
	Cells []string
	// Above counts the lines of the file that are before it, as skipRows does.
	Above int
	// AfterGap says that an empty row is before it.
	AfterGap bool
	// Marks is zero for a sheet.
	Marks

	kinds []Kind
	// filled counts the cells that are not empty, and reach those up to the last of them.
	filled, reach int
}

// Marks are the traces that cutting a line of text in the wrong way leaves in its cells.
type Marks struct {
	// Debris is the share of the line's likely separators that were left inside cells. Tabs count double.
	Debris float64
	// Clauses says that the line reads as a sentence: a space follows each separator, or spaces part words such as "of".
	Clauses bool
	// Broken says that a quote is not closed, or that text follows it. The line is then one cell.
	Broken bool
	// Unclosed says that the file ends inside such a quote.
	Unclosed bool
	// Misquoted says that a cell is plainly in quotes of another kind, or that a pair of quotes or brackets is cut in two.
	Misquoted bool
	// Wrapped counts the cells that are between apostrophes, which may be quotes or text.
	Wrapped int
	// Quoted says that a cell was in quotes, and QuotedPart that one has a word in quotes after a space.
	Quoted, QuotedPart bool
	// Torn says that a cell starts or ends with a quote.
	Torn bool
}

// NewLine returns the line that has these cells.
func NewLine(cells []string) Line {
	l := Line{Cells: cells, kinds: make([]Kind, len(cells))}
	for i, cell := range cells {
		if cell != "" {
			l.kinds[i] = KindOf(cell)
			l.filled++
			l.reach = i + 1
		}
	}
	return l
}

// IsEmpty reports whether no cell has text.
func (l *Line) IsEmpty() bool { return l.filled == 0 }

// Kind returns that of a cell, which may be past the line's end.
func (l *Line) Kind(cell int) Kind {
	if cell >= len(l.kinds) {
		return Missing
	}
	return l.kinds[cell]
}

// first returns the first cell that has text.
func (l *Line) first() string {
	for _, cell := range l.Cells {
		if cell != "" {
			return cell
		}
	}
	return ""
}

// HasValue reports whether some cell is a number, a date or the like.
func (l *Line) HasValue() bool { return slices.ContainsFunc(l.kinds, Kind.isValue) }

// hasAmountOrCode reports whether the line has a value that few headers have, unlike a year or a date.
// That may be a number that the separator cuts in two, as in "Ulm 12,50 open".
func (l *Line) hasAmountOrCode() bool {
	isAmount := func(text string) bool { return KindOf(text) == Number && !isYear(text) }
	endsInAmount := false
	for i, cell := range l.Cells {
		firstWord, _, _ := strings.Cut(cell, " ")
		if l.kinds[i] == Code || isAmount(cell) || endsInAmount && isAmount(firstWord) {
			return true
		}
		endsInAmount = isAmount(cell[strings.LastIndexByte(cell, ' ')+1:])
	}
	return false
}

func (l *Line) hasSpace() bool {
	return l.Clauses || slices.ContainsFunc(l.Cells, func(cell string) bool { return strings.Contains(cell, " ") })
}

func (l *Line) isComment() bool { return strings.HasPrefix(l.first(), "#") }

// isLabel reports whether the line states a fact about the file, as "Region:,North" and "Account,123" do.
func (l *Line) isLabel() bool { return strings.HasSuffix(l.first(), ":") || l.HasValue() }

// hasCellsOf reports whether two lines have the same cells, in any order.
func (l *Line) hasCellsOf(other *Line) bool {
	if len(l.Cells) != len(other.Cells) || !slices.Contains(other.Cells, l.Cells[0]) {
		return false
	}
	return slices.Equal(slices.Sorted(slices.Values(l.Cells)), slices.Sorted(slices.Values(other.Cells)))
}

// hasLoneHash reports whether a line starts as "# note" does, and not as "#12" or "#N/A" do.
func (l *Line) hasLoneHash() bool {
	first := l.first()
	return first == "#" || strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "##")
}
