package tabular

import (
	"cmp"
	"slices"
)

// This file picks the readings that a user is offered for a file in doubt.

const (
	maxOffers = 4
	// farBehind is the lead from which a reading is not worth showing beside another.
	farBehind = 8 * Margin
)

// offers returns the readings that a user may choose from, the likeliest first.
func (v Verdict) offers() (offers []*Reading) {
	j, best := v.judge, v.Best
	readings := slices.Concat(j.readings, j.belowShortTitles())
	if v.doubt == fitsFew {
		// To leave the separators in the values is no cure.
		readings = slices.DeleteFunc(readings, func(r *Reading) bool { return r.Score.Debris >= debrisInAllRows })
		readings = append(readings, j.curesFor(best)...)
	}
	slices.SortStableFunc(readings, func(a, b *Reading) int { return cmp.Compare(v.rank(a), v.rank(b)) })
	for _, r := range readings {
		covers := func(offer *Reading) bool { return !offer.contradicts(r) && offer.misfits <= r.misfits }
		isNew := !slices.ContainsFunc(offers, covers)
		isEmpty := r.Top > 0 && len(r.rows) == 0
		// Nothing sets the name of one column off from a title, so that costs much.
		isBelowTitle := r.Top == 1 && r.Shape.Width == 1 && len(offers) > 0 && offers[0].Shape.Width == 1
		isNear := len(offers) > 0 && (isBelowTitle || r.Score.Total() < offers[0].Score.Total()+farBehind)
		isLikely := len(offers) == 0 || len(offers) < maxOffers && !isEmpty && isNear
		isCalledFor := !r.Split.OnlyAdvised || best.Score.Quotes > 0 || r.Score.Total() < best.Score.Total()+Margin
		if isLikely && isNew && isCalledFor && j.flawOf(r) != fitsFew {
			offers = append(offers, r)
		}
	}
	return offers
}

// rank orders the offers. It is a reading's score, but puts those last that would lose rows.
func (v Verdict) rank(r *Reading) float64 {
	cost := r.Score.Total()
	takesRowAsHeader := v.doubt == fitsFew && r.Above != v.Best.Above && !r.NoHeader && r.topRole != names
	takesRowsAsTitle := r.Score.Title >= titleInDoubt && (r.Top > titleLines || len(r.rows) == 0)
	// One column needs no separator, so none has to make its rows malformed.
	spoilsOneColumn := r.Shape.Width == 1 && r.misfits > 0
	if takesRowAsHeader || takesRowsAsTitle || spoilsOneColumn {
		cost += farBehind
	}
	// Below a short title, the same rows have a better name.
	cutsIntoRows := r.Top > 1 && !r.Split.hasGapAbove(r.Top) && r.Score.Title >= titleInDoubt
	if r.Shape.Width == 1 && (r.Under > 0 || cutsIntoRows) {
		cost += farBehind
	}
	return cost
}

// belowShortTitles returns the readings that start a line or two down. Weigh passes over those where nothing sets a header off.
func (j *Judge) belowShortTitles() []*Reading {
	if !j.rules.allowTitle() {
		return nil
	}
	other := NewJudge(j.rules)
	for _, split := range j.splits {
		for top := 1; top <= titleLines && top < len(split.Lines); top++ {
			below := Reading{Split: split, Top: top}
			if below.isRemark(&split.Lines[0]) && !split.Lines[0].HasValue() {
				other.weighTop(split, top)
			}
		}
	}
	return other.readings
}

// curesFor returns the readings that only an option gives, for rows that do not fit their header.
func (j *Judge) curesFor(poor *Reading) (cures []*Reading) {
	short, trailed := *poor, *poor
	short.Shape.Short = true
	trailed.Shape.Trailing = AnyTrailing
	all := []Reading{short, trailed}
	if !poor.NoHeader && poor.Top+1 < len(poor.Split.Lines) {
		all = append(all, j.startingAt(poor.Split, poor.Top+1, true))
	}
	for _, r := range all {
		r.score(j.rules)
		if r.misfits < poor.misfits {
			cures = append(cures, &r)
		}
	}
	return cures
}
