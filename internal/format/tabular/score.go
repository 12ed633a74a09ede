package tabular

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Score is what speaks against a reading, in points. A plain table that is read rightly has none.
type Score struct {
	// Dialect is for a rare separator or quote, and one that the file's name or the stream does not lead to expect.
	Dialect float64
	// Misfits is for rows that do not have the header's width.
	Misfits float64
	// Debris is for other separators that are left in names and in cells that are no number or date.
	Debris float64
	// Quotes is for quotes that are broken or left in cells.
	Quotes float64
	// Names is for a header that is missing, has gaps, stands apart from the rows, or looks like data.
	Names float64
	// OneColumn is for a table that has no more. Any text can be read so.
	OneColumn float64
	// Chance is for rows that may have one width by chance, since their separator is common in text.
	Chance float64
	// Title is for the lines left out above the header, by how much they look like part of a table.
	Title float64
	// SecondHeader is for a line of words between the header and the values.
	SecondHeader float64
	// Footer is for the lines left out below the rows, by their share, if there are several.
	Footer float64
}

// Total returns the sum of the parts.
func (s *Score) Total() float64 {
	return s.Dialect + s.Misfits + s.Debris + s.Quotes + s.Names + s.OneColumn + s.Chance + s.Title + s.SecondHeader + s.Footer
}

// Margin is the least lead that makes a clear winner. All costs are set against it.
const Margin = 5

// The costs. Those "of all" are charged by the share of the rows or cells that they apply to.
const (
	trailingSeparators = 2

	anyMisfit  = 3
	allMisfits = 30

	debrisInHeader  = 50
	debrisInAllRows = 30

	anyBrokenQuote  = 15
	allCellsWrapped = 14

	missingHeader   = 20
	dataAsNames     = 30
	sentenceAsNames = 32
	allUnnamed      = 24
	apartFromRows   = 4

	oneColumn          = 15
	unconfirmedColumns = 3
	evenChance         = 8
	likelyChance       = 14

	oddValue            = 12
	secondHeaderLeftOut = 15
	secondHeaderAsRow   = 25

	allInFooter    = 25
	unfittingTotal = 1
)

// score fills in the reading's Score.
func (r *Reading) score(rules *Rules) {
	r.findRows()
	unnamed, used := r.columns.unnamedShare(r.top())
	r.unnamed = unnamed
	r.Score = Score{
		Dialect:      r.Split.Cost,
		Misfits:      r.misfitCost(),
		Debris:       r.debrisCost(),
		Quotes:       r.quoteCost(),
		Names:        r.nameCost(rules, unnamed),
		Chance:       r.chanceCost(),
		Title:        r.titleCost(rules),
		SecondHeader: r.secondHeaderCost(rules),
	}
	if r.Shape.Trailing > 0 {
		r.Score.Dialect += trailingSeparators
	}
	if r.footerLines > 1 {
		r.Score.Footer = allInFooter * float64(r.footerLines) / float64(r.footerLines+len(r.rows))
	}
	// It may turn out to be a row.
	if total := r.total(); total != nil && !r.Shape.fitsLine(total) {
		r.Score.Footer += unfittingTotal
	}
	// A date with its time is one value, though it could be cut in two.
	isOnlyTimes := r.Shape.Width == 1 && r.columns.of[0].kind == Time && r.columns.of[0].counts[Words] == 0
	if used == 1 && !isOnlyTimes {
		r.Score.OneColumn = oneColumn
	}
}

func (r *Reading) misfitCost() float64 {
	if r.misfits == 0 {
		return 0
	}
	return anyMisfit + allMisfits*float64(r.misfits)/float64(len(r.rows))
}

func (r *Reading) debrisCost() float64 {
	cost := debrisInHeader * r.top().Debris
	for i := range r.rows {
		cost += debrisInAllRows * min(r.rows[i].Debris, 1) / float64(len(r.rows))
	}
	return cost
}

func (r *Reading) quoteCost() float64 {
	top := r.top()
	if top.Broken {
		return anyBrokenQuote + debrisInHeader
	}
	anyBroken := top.Misquoted || top.QuotedPart || top.Wrapped > 0 && top.Wrapped == top.filled
	anyBroken = anyBroken || slices.ContainsFunc(r.Split.Lines[:r.Top], func(l Line) bool { return l.Misquoted && l.Torn })
	wrapped, texts := 0, 0
	for i := range r.rows {
		row := &r.rows[i]
		anyBroken = anyBroken || row.Broken || row.Misquoted || row.Torn && !r.Shape.fitsLine(row)
		wrapped += row.Wrapped
		for _, kind := range row.kinds {
			if kind == Words || kind == Code {
				texts++
			}
		}
	}
	// Apostrophes around values are text, unless the names have them too or the rows need them as quotes.
	if top.Wrapped == 0 && r.misfits == 0 {
		wrapped = 0
	}
	cost := allCellsWrapped * float64(wrapped) / float64(max(texts, wrapped, 1))
	if anyBroken {
		cost += anyBrokenQuote
	}
	return cost
}

func (r *Reading) nameCost(rules *Rules, unnamed float64) float64 {
	switch {
	case r.NoHeader:
		return missingHeader
	case r.topRole == data && (rules.Header == Unset || r.Top > 0):
		return dataAsNames + allUnnamed*unnamed
	case r.isHeaderSentence():
		return sentenceAsNames
	case r.Split.hasGapAbove(r.Top + 1):
		return apartFromRows + allUnnamed*unnamed
	}
	return allUnnamed * unnamed
}

// isHeaderSentence reports whether the header is one of several comments, or reads
// like "Stock, by day" above words that have no space after a separator.
func (r *Reading) isHeaderSentence() bool {
	const sentenceSpaces = 3
	top := r.top()
	isAmongComments := r.Top > 0 || len(r.rows) > 0 && r.rows[0].isComment()
	endsInClause := top.Clauses && strings.Contains(top.Cells[len(top.Cells)-1], " ")
	isWordy := endsInClause || strings.Count(top.first(), " ") >= sentenceSpaces
	// As in "# of units,region" above "#N/A,North".
	isAboveRow := len(r.rows) > 0 && !r.rows[0].hasLoneHash()
	headsAllRows := r.Top == 0 && top.filled > 1 && isAboveRow && r.misfits == 0 && !r.Split.Everyday
	if top.isComment() && isAmongComments && isWordy && !headsAllRows {
		return true
	}
	below := r.Split.Lines[r.Top+1:]
	isAboveNames := len(below) > 0 && !below[0].Clauses && !below[0].HasValue()
	return isAboveNames && (endsInClause && isPhrase(top.Cells) || top.Clauses && r.Split.Spaced)
}

// chanceCost keeps "Full name" above "Ann Lee" one column, and lets "id name" above "1 ann" be two.
func (r *Reading) chanceCost() float64 {
	const several = 3
	if !r.Split.Everyday {
		return 0
	}
	top := r.top()
	isOneName := !r.NoHeader && r.Shape.Width <= several && isPhrase(top.Cells)
	isSmall := r.Shape.Width < several || len(r.rows) < several
	// As in "File Size" above "12 MB".
	isNameOfAmounts := !r.NoHeader && r.Shape.Width == 2 && isPhrase(top.Cells[:1]) && slices.ContainsFunc(r.columns.of, func(p profile) bool { return p.kind == Words })
	// As in "Ship To Address" above "12 Main St". One number beside a few words is common in a single value.
	valueColumns := r.columns.countWithValues()
	isLikeOneValue := valueColumns == 0 || valueColumns == 1 && r.Shape.Width <= several
	hasQuotedRow := slices.ContainsFunc(r.rows, func(l Line) bool { return l.Quoted })
	isDateWithTime := r.Shape.Width == 2 && r.columns.of[0].kind == Time && r.columns.of[1].kind == Time
	switch {
	case top.filled < top.reach:
		return likelyChance // The columns are aligned by runs of it.
	case r.misfits == 0 && (top.Quoted || hasQuotedRow && !isOneName && len(r.rows) > 1):
		return 0
	case r.Split.AgainstName && isLikeOneValue, isDateWithTime && r.Top > 0:
		return likelyChance
	case isOneName && r.Shape.Width == several && r.columns.hasValues():
		return evenChance
	case isOneName, isNameOfAmounts:
		return likelyChance
	case r.columns.hasValues():
		return 0
	case isSmall || r.misfits > 0:
		return likelyChance
	}
	return unconfirmedColumns
}

// isPhrase reports whether only the first of some words has a capital.
func isPhrase(words []string) bool {
	isCapitalised := func(word string) bool {
		first, size := utf8.DecodeRuneInString(word)
		return unicode.IsUpper(first) && word[size:] != strings.ToUpper(word[size:])
	}
	isNotLower := func(word string) bool { return word != strings.ToLower(word) }
	return isCapitalised(words[0]) && !slices.ContainsFunc(words[1:], isNotLower)
}

func (r *Reading) secondHeaderCost(rules *Rules) float64 {
	switch {
	case r.NoHeader || rules.SkipRowsGiven || rules.skipAfterHeaderGiven:
		return 0
	case r.Under > 0:
		return secondHeaderLeftOut
	}
	at, words := r.secondHeader()
	switch {
	case at < 0:
		return 0
	case words == 1 && (r.rows[at].filled > 1 || r.Shape.Width == 1):
		return oddValue
	}
	return secondHeaderAsRow
}
