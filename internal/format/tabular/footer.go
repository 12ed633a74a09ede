package tabular

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// FooterLines is the most that a footer has.
const FooterLines = 20

var (
	// signOff matches what only footers say.
	signOff = regexp.MustCompile(`(?i)^\W*(end of (the )?(file|report|data|list|export|table|statement|document|records?|results?)\b|(source|notes?|total):|copyright\b|(report )?(generated|exported|created|printed)( (on|at|by)\b|:| \d)|page \d)` +
		`|\b(rows?|records?|lines)( (count|exported|written|returned|processed|selected))?\W+\d[\d,.]*\W*$|^\W*\d[\d,.]* (rows?|records?|lines)\b`)
	// closing matches what footers may start with, but so may a name.
	closing = regexp.MustCompile(`(?i)^\W*((grand |sub)?totals?|totale|totaal|sum|summe|gesamt(summe)?|ende?|eof|trailer|page|source|notes?|copyright|(report )?(generated|exported|created|printed))\b` +
		`|\b(rows?|records?|lines)\b.*\d|\d.*\b(rows?|records?|lines)\b`)
	prose = regexp.MustCompile(`^[^\d]*$|\S \S`)
)

// Footer tells the lines below a table from its rows. No line is left out for its words alone:
// it must also be unlike the rows, or hold their sum.
type Footer struct {
	Shape Shape
	// Keyed says that the rows start with numbers or dates.
	Keyed bool
	// AfterGap says that an empty line is above the lines in question.
	AfterGap bool

	spaced bool
}

// Confirm reports whether none of a table's last lines can be a row, not even one that was cut short.
// isTotal is asked of those that call themselves totals, and only if nothing else speaks against a footer.
// mayBeRow says that the label is like a name and a plain total follows, as in "Total Wine" above "Total".
func (f Footer) Confirm(lines []Line, isTotal func(l *Line, mayBeRow bool) (bool, error)) (bool, error) {
	totals, mayBe := f.totalsIn(lines)
	var doubt error
	for _, l := range totals {
		is, err := isTotal(l, l.mayBeName() && !totals[len(totals)-1].mayBeName())
		// One that is surely no total of the rows above settles the doubt about another.
		if !is && err == nil {
			return false, nil
		}
		doubt = cmp.Or(doubt, err)
	}
	return mayBe && doubt == nil, doubt
}

// totalsIn returns the lines that must prove to be totals if all are to be a footer.
func (f Footer) totalsIn(lines []Line) (totals []*Line, mayBeFooter bool) {
	for i := range lines {
		l := &lines[i]
		f.AfterGap = f.AfterGap || l.AfterGap
		switch {
		case f.isRemark(l):
		case l.totalLabel() >= 0 && l.HasValue():
			totals = append(totals, l)
			f.AfterGap = true // A total ends a table as an empty line does.
		default:
			return nil, false
		}
	}
	return totals, true
}

func (f Footer) isRemark(l *Line) bool {
	first := l.Cells[0]
	isCutUp := f.spaced || l.Clauses
	if isCutUp && f.AfterGap && signOff.MatchString(strings.Join(l.Cells, " ")) {
		return true
	}
	if l.Kind(0) != Words && (l.Kind(0) != Code || !l.hasSpace()) {
		return false
	}
	isShort := len(l.Cells) < f.Shape.Least
	isSparse := isShort || l.filled == 1 && f.Shape.Least > 2
	if f.Shape.Width == 1 {
		return (f.AfterGap || f.Keyed) && signOff.MatchString(first)
	}
	if f.AfterGap && len(l.Cells) == 1 && (l.AfterGap || !l.Broken) {
		return true
	}
	// Right below rows that start with words, a line that has all of their fields is one of them.
	isSetOff := isShort || l.filled == 1 && (f.AfterGap || f.Keyed && isSparse)
	if isSetOff && signOff.MatchString(first) {
		return true
	}
	// Words cannot start a row whose first column has numbers or dates.
	isMisplaced := f.Keyed && prose.MatchString(first)
	isFullRow := l.filled >= f.Shape.Least && slices.Contains(l.kinds[1:], Words)
	return isMisplaced && (f.AfterGap && isSparse || !isFullRow && closing.MatchString(first))
}

// trim returns a table's lines without those at the end that may be a footer.
func (f Footer) trim(lines []Line) []Line {
	for start := max(len(lines)-FooterLines, 0); start < len(lines); start++ {
		totals, mayBe := f.totalsIn(lines[start:])
		if mayBe && (start > 0 || len(totals) == 0) {
			return lines[:start]
		}
	}
	return lines
}
