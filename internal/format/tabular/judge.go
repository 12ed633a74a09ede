package tabular

import (
	"cmp"
	"slices"
)

// How many lines a Split should have: at first, and where those leave doubt or show only one column.
const (
	SampleLines     = 20
	LongSampleLines = 1000
)

// maxTops is how many lines of one split are tried as the header.
const maxTops = 40

// Judge weighs the readings of one file.
type Judge struct {
	rules    *Rules
	splits   []*Split
	readings []*Reading
	best     *Reading
}

// NewJudge returns a Judge that keeps to some rules.
func NewJudge(rules *Rules) *Judge { return &Judge{rules: rules} }

// CouldMatter reports whether a reading that costs at least so much might change the verdict.
// Costs only add up, so a plain file is spared the search.
func (j *Judge) CouldMatter(cost float64) bool {
	return j.best == nil || cost < j.best.Score.Total()+Margin || j.flawOf(j.best) != noDoubt
}

// Weigh adds the readings of a split. Of readings that cost the same, the earlier goes first.
func (j *Judge) Weigh(split *Split) {
	if len(split.Lines) == 0 {
		return
	}
	j.splits = append(j.splits, split)
	j.weighTop(split, 0)
	if !j.rules.allowTitle() {
		return
	}
	tried := 0
	for top := 1; top < len(split.Lines) && tried < maxTops; top++ {
		if !mayStartTable(split.Lines, top) {
			continue
		}
		// With no columns to go by, this is the least that the first line costs as a title.
		least := (&Reading{Split: split, Top: top}).titleLineCost(0)
		if j.CouldMatter(split.Cost + least) {
			j.weighTop(split, top)
			tried++
		}
	}
}

// mayStartTable reports whether a line differs from the one above it, or is the last before values.
func mayStartTable(lines []Line, i int) bool {
	line, above := &lines[i], &lines[i-1]
	isLast := i+1 == len(lines)
	if isLast && line.filled == 1 || !isLast && line.isComment() && lines[i+1].isComment() {
		return false
	}
	differs := line.AfterGap || len(line.Cells) != len(above.Cells) || line.filled > above.filled || above.isComment() || above.Clauses && !line.Clauses
	return differs || !isLast && !line.HasValue() && lines[i+1].HasValue()
}

// weighTop adds the readings of a table that starts at one line.
func (j *Judge) weighTop(split *Split, top int) {
	const maxUnder = 3
	r := j.add(j.startingAt(split, top, j.rules.Header == No))
	if r.misfits > 0 && j.rules.TrailingSeparators == Unset {
		trailed := *r
		trailed.Shape.Trailing = r.habitualTrailing()
		if trailed.Shape.Trailing > 0 {
			r = j.add(trailed)
		}
	}
	if r.topRole == data && j.rules.Header == Unset {
		j.add(j.startingAt(split, top, true))
	}
	if r.Score.SecondHeader > 0 {
		without := *r
		at, _ := r.secondHeader()
		without.Under = at + 1
		dropsValues := slices.ContainsFunc(r.rows[:without.Under], func(l Line) bool { return l.HasValue() })
		if without.Under <= maxUnder && !dropsValues {
			j.add(without)
		}
	}
}

func (j *Judge) startingAt(split *Split, top int, noHeader bool) Reading {
	line := &split.Lines[top]
	r := Reading{Split: split, Top: top, Above: line.Above, NoHeader: noHeader}
	if noHeader {
		width := cmp.Or(j.rules.positional, len(line.Cells))
		r.Shape = j.rules.Shape(width, width)
	} else {
		r.Shape = j.rules.Shape(len(line.Cells), line.reach)
		r.Under = j.rules.SkipAfterHeader
	}
	return r
}

func (j *Judge) add(r Reading) *Reading {
	r.score(j.rules)
	j.readings = append(j.readings, &r)
	isBest := j.best == nil || r.Score.Total() < j.best.Score.Total()
	if isBest && !r.Split.OnlyAdvised {
		j.best = &r
	}
	return &r
}

// doubt is why a file is not loaded in its best reading.
type doubt uint8

const (
	noDoubt doubt = iota
	fitsFew
	lacksHeader
	topUnclear
	tie
)

// flawOf returns what is wrong with a reading, whatever the others are like.
func (j *Judge) flawOf(r *Reading) doubt {
	// Lines of text often have as many words as one another, so a separator of that kind must fit nearly all.
	isRagged := r.Split.Everyday && 10*r.misfits > len(r.rows)
	// The reader has more to say of that when it gets there.
	isOnlyCutShort := r.misfits == 1 && r.rows[len(r.rows)-1].Unclosed
	isTopOpen := j.rules.Header == Unset && !j.rules.SkipRowsGiven
	hasOneName := r.top().filled == 1 && r.unnamed > 0 && r.topRole != names
	// The two lines may as well be a column's name and its one value.
	isBareTitleAboveNoRows := r.Top == 1 && len(r.rows) == 0 && len(r.Split.Lines[0].Cells) == 1 && !r.top().AfterGap && !r.Split.Familiar
	isCutInDoubt := r.top().Misquoted || r.mayBeInApostrophes() || r.Score.Chance >= likelyChance
	switch {
	case isRagged, j.rules.FitsFew(len(r.rows)-r.misfits, r.misfits) && !isOnlyCutShort:
		return fitsFew
	case r.NoHeader && j.rules.Header != No:
		return lacksHeader
	case r.Score.Title >= titleInDoubt, r.Score.SecondHeader > 0, isTopOpen && (hasOneName || isBareTitleAboveNoRows || r.mayBeNamedByTitle()):
		return topUnclear
	case isTopOpen && isCutInDoubt:
		return tie
	}
	return noDoubt
}

// Verdict is the best reading of a file, and whether it may be loaded so.
type Verdict struct {
	// Best is nil if no split had a line.
	Best *Reading

	judge *Judge
	doubt doubt
}

// IsClear reports whether the best reading is sound, and well ahead of any that would load something else.
func (v Verdict) IsClear() bool { return v.doubt == noDoubt }

// Verdict returns that on the splits weighed so far.
func (j *Judge) Verdict() Verdict {
	v := Verdict{Best: j.best, judge: j}
	if j.best == nil {
		return v
	}
	v.doubt = j.flawOf(j.best)
	isRival := func(r *Reading) bool {
		isClose := !r.Split.OnlyAdvised && r.Score.Total() < j.best.Score.Total()+Margin
		return r != j.best && (isClose && j.best.contradicts(r) || j.best.isChallengedBy(r))
	}
	if v.doubt == noDoubt && slices.ContainsFunc(j.readings, isRival) {
		v.doubt = tie
	}
	return v
}
