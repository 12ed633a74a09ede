package tabular

import (
	"slices"
	"strings"
	"unicode"
)

// This file has the doubts about a table of one column. Any text can be read so, and it costs the same whatever
// the text is, so a score alone does not show that the reading is wrong.

// commonNames end the names of many columns, and of few titles.
var commonNames = []string{
	"name", "id", "email", "code", "status", "city", "country", "title", "description", "comment", "note", "value", "amount",
	"price", "score", "date", "type", "category", "address", "phone", "url", "sku", "number", "key", "tag", "text",
}

// isPlainName reports whether a line is one cell that is written as a column's name is, and as no title is.
func (l *Line) isPlainName() bool {
	words := strings.Fields(l.first())
	if l.filled != 1 || len(words) == 0 || len(words) > 2 || l.isComment() {
		return false
	}
	isIdentifier := len(words) == 1 && (unicode.IsLower([]rune(words[0])[0]) || strings.Contains(words[0], "_"))
	return isIdentifier || slices.Contains(commonNames, strings.ToLower(words[len(words)-1]))
}

// isNamedAtOnce reports whether the first line of a single column is plainly no title,
// so that an empty line below it is a missing value.
func (s *Split) isNamedAtOnce() bool {
	if len(s.Lines) < 2 || len(s.Lines[1].Cells) > 1 {
		return false
	}
	first, second := &s.Lines[0], &s.Lines[1]
	repeatsSecond := func(l Line) bool { return l.hasCellsOf(second) }
	isSecondAValue := !second.isPlainName() && !IsTotalLabel(second.first()) && slices.ContainsFunc(s.Lines[2:], repeatsSecond)
	return first.isPlainName() || !isSentence(first) && isSecondAValue
}

// mayBeNamedByTitle reports whether the name of the one column may be a title, and its first value the name.
func (r *Reading) mayBeNamedByTitle() bool {
	if !r.IsOneColumn() || len(r.rows) < 2 || r.rows[0].HasValue() || r.Top == 0 && r.Split.isNamedAtOnce() {
		return false
	}
	top, next := r.top(), &r.rows[0]
	isDate := func(word string) bool { return KindOf(word) == Time }
	isComment := top.hasLoneHash() && !strings.HasPrefix(top.first(), "# of ")
	isLikeTitle := isComment || slices.ContainsFunc(strings.Fields(top.first()), isDate)
	// A writer that puts its values between apostrophes does so with their name too.
	startsQuotes := next.Wrapped > top.Wrapped && strings.ContainsFunc(next.first(), unicode.IsLetter)
	isAboveName := startsQuotes || slices.Contains(commonNames, next.first())
	return isLikeTitle || isAboveName && !top.isPlainName() || r.Split.hasGapAbove(r.Top+1)
}

// mayBeInApostrophes reports whether the one column has a value between apostrophes that a writer may have put there.
// With more columns, the rows show whether they need them as quotes.
func (r *Reading) mayBeInApostrophes() bool {
	if !r.IsOneColumn() {
		return false
	}
	needed, needless, bare := 0, 0, 0
	for i := range r.rows {
		row := &r.rows[i]
		opensQuote := row.Torn && row.first()[0] == '\''
		closesBelow := opensQuote && i+1 < len(r.rows) && r.rows[i+1].Torn && strings.HasSuffix(r.rows[i+1].first(), "'")
		switch {
		case closesBelow, row.Wrapped > 0 && strings.ContainsAny(row.first(), " ,;|^~\t"):
			needed++
		case row.Wrapped > 0:
			needless++
		default:
			bare++
		}
	}
	// A writer quotes all values, or only those that need it.
	return needed > 0 && (needless == 0 || bare == 0)
}

// isChallengedBy reports whether a reading of one column is in doubt beside another, whatever their scores.
func (r *Reading) isChallengedBy(other *Reading) bool {
	if r.Score.OneColumn == 0 {
		return false
	}
	cutsValue := r.Shape.Width == 1 && slices.ContainsFunc(r.rows, func(l Line) bool { return l.reach > 1 })
	keepsValuesWhole := other.Shape.Width == 1 && other.Above == r.Above && other.misfits == 0
	return cutsValue && keepsValuesWhole || other.showsColumns()
}

// showsColumns reports whether all rows of a reading by spaces fit, with more to show for it than their numbers of words.
func (r *Reading) showsColumns() bool {
	isBelowName := r.Top > 0 && r.Split.Lines[0].isPlainName()
	isSound := r.Split.Spaced && !r.IsOneColumn() && len(r.rows) > 0 && r.misfits == 0
	hasHeader := !r.NoHeader && r.Top <= titleLines && r.Under == 0 && r.top().filled == r.top().reach && !r.top().HasValue()
	if !isSound || !hasHeader || isBelowName {
		return false
	}
	hasFieldMarks := func(l Line) bool { return l.Quoted || l.filled < len(l.Cells) }
	isUnlikeProse := func(p profile) bool { return p.kind.isValue() && p.kind != Number }
	hasValues := r.columns.countWithValues() > 1 || slices.ContainsFunc(r.columns.of, isUnlikeProse)
	return hasValues || r.total() != nil || slices.ContainsFunc(r.Split.Lines, hasFieldMarks)
}
