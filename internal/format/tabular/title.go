package tabular

import (
	"slices"
	"strings"
)

// This file has the Title part of a Score: what the lines above a header look like, and what sets the header off from them.

// titleLines is how many most titles have at most.
const titleLines = 2

// titleInDoubt is the cost from which lines are not left out without asking, even in the best reading.
const titleInDoubt = 12

// The costs of a title. It is charged for its most table-like line.
const (
	anyTitle = 2
	// Each line after the first adds a little, up to a limit.
	furtherLine, allFurtherLines = 0.4, 1.5
	aboveNoRows                  = 3
	longerThanTable              = 12

	sentence     = 0
	loneWord     = 3
	label        = 4
	partOfTable  = 12
	rowOfTheSame = 20
)

// The costs of a header that is not plainly names, by what else sets it off from the title.
const (
	setOffByGap      = 2
	setOffBySentence = 4
	notSetOff        = 12
)

func (r *Reading) titleCost(rules *Rules) float64 {
	if r.Top == 0 {
		return 0
	}
	worst := 0.0
	for i := range r.Top {
		worst = max(worst, r.titleLineCost(i))
	}
	cost := anyTitle + worst + min(furtherLine*float64(r.Top-1), allFurtherLines) + r.setOffCost(rules)
	isSetApart := r.Split.hasGapAbove(r.Top) && r.topRole == names && !r.Split.Everyday
	switch {
	case r.Top > len(r.rows)+1 && !isSetApart && !r.Split.Lines[r.Top-1].isComment():
		// Any text has a few lines that look like a table.
		cost += longerThanTable
	case len(r.rows) == 0:
		cost += aboveNoRows
	}
	return cost
}

// hasGapAbove reports whether an empty line is above a line, in a file that does not have one after each.
func (s *Split) hasGapAbove(i int) bool {
	isDoubleSpaced := i+1 < len(s.Lines) && !slices.ContainsFunc(s.Lines[1:], func(l Line) bool { return !l.AfterGap })
	return i < len(s.Lines) && s.Lines[i].AfterGap && !isDoubleSpaced
}

// titleLineCost returns how much a line above the header looks like part of a table.
func (r *Reading) titleLineCost(i int) float64 {
	line, next, header := &r.Split.Lines[i], &r.Split.Lines[i+1], r.top()
	gap := r.Split.hasGapAbove(r.Top)
	isAsFull := line.filled >= header.filled
	isAsWide := isAsFull && (len(line.Cells) == len(header.Cells) || len(line.Cells) == header.reach)
	isRemark := r.isRemark(line)
	headsNext := i+1 < r.Top && !line.isLabel() && len(next.Cells) == len(line.Cells) && next.filled >= line.filled
	isOneColumn := header.filled == 1
	// A single comment with a header's width may be the header, as "#id,name" is.
	isCutLikeHeader := isAsWide && !line.hasLoneHash() && !r.Split.Everyday
	isPlainComment := line.isComment() && line.hasSpace() && (isOneColumn || r.Top > 1 && !header.isComment() && !isCutLikeHeader)
	isHeaderSure := gap && r.topRole == names && !header.Clauses
	mayNameOneColumn := i == 0 && len(line.Cells) == 1 && headsNext && !isSentence(next) && !isHeaderSure
	isLikeRows := r.topRole != names && r.columns.hasValues() && line.HasValue() && r.columns.admit(line)
	mayBeUnfittingHeader := isAsFull || r.topRole != names && len(line.Cells) != len(header.Cells)
	isProse := line.Clauses && !header.Clauses
	isAboveNames := r.topRole == names && !isOneColumn && !line.HasValue() && isPhrase(line.Cells)
	switch {
	case isPlainComment:
		return sentence
	case isOneColumn && i == 0 && r.Split.isNamedAtOnce():
		return rowOfTheSame
	case isProse && (r.Split.Spaced || isAboveNames):
		return sentence
	case isAsWide && !gap, isOneColumn && !gap, isOneColumn && !isRemark:
		return rowOfTheSame
	case line.Debris > 0.5 && !gap && !line.isComment():
		return partOfTable // It has another separator.
	case isRemark && isSentence(line):
		return sentence
	case mayNameOneColumn:
		return partOfTable
	case isRemark:
		return loneWord
	case isAsWide && (!line.isLabel() || isLikeRows):
		return rowOfTheSame
	case gap && !headsNext, line.isLabel() && !isAsFull:
		return label
	case !gap && mayBeUnfittingHeader:
		return rowOfTheSame
	}
	return partOfTable
}

// isRemark reports whether a line above the header is one piece of text, even if it has the separator in it.
func (r *Reading) isRemark(l *Line) bool {
	isPhraseCutUp := r.Split.Everyday && !l.Quoted && isPhrase(l.Cells[:min(len(l.Cells), 2)])
	isProse := l.Broken || l.Clauses && !r.top().Clauses || isPhraseCutUp
	return l.filled == 1 || l.isComment() || isProse
}

func isSentence(l *Line) bool {
	return l.filled > 1 || l.hasSpace() || l.isComment() || strings.HasSuffix(l.first(), ":")
}

func (r *Reading) setOffCost(rules *Rules) float64 {
	first, header := &r.Split.Lines[0], r.top()
	isPadded := len(first.Cells) > 1 && (!r.Split.Spaced || first.filled == 1)
	isHeaderTerse := len(header.Cells) > 2 && !header.hasSpace()
	startsWithSentence := r.isRemark(first) && isSentence(first) && first.Cells[0] != "" && (isPadded || isHeaderTerse || first.isComment())
	switch {
	case header.hasAmountOrCode() && !r.Split.hasGapAbove(r.Top):
		return notSetOff
	case r.topRole == names:
		return 0
	case rules.Header == Yes:
		// The user has said that the first row holds names, and nothing shows that another does.
		return notSetOff + setOffByGap
	case r.Split.hasGapAbove(r.Top):
		return setOffByGap
	case startsWithSentence:
		return setOffBySentence
	}
	return notSetOff
}
