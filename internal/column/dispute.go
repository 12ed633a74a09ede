package column

import (
	"maps"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file quarantines a file that goes against its column's notation and has values in doubt.
// One stray value would otherwise decide them all.

// checkDispute bars the file if the value at hand is in doubt, and an earlier reading found that the file goes against n.
func (b *Builder) checkDispute(n *node, text []byte) {
	doubt := b.scalar.doubt
	if n.notation&schema.Disputed == 0 || doubt == 0 || n.temporal != (doubt == schema.DoubtOrder) {
		return
	}
	if b.exposureOf(n) == Unread {
		return
	}
	// One option holds for all of a file's columns, and a file may go against both its dates and its numbers.
	var likelier schema.Notation
	for _, name := range slices.Sorted(maps.Keys(b.corrections)) {
		if c := b.corrections[name]; c&schema.Disputed != 0 && likelier&axisOf(c) == 0 {
			likelier |= c & axisOf(c)
		}
	}
	axis := axisOf(n.notation)
	b.err = Refusef("%q can be read in two ways, since column %s has %s and this file shows otherwise: say which with %s or %s",
		text, n.path, notationWords[n.established&axis], b.adviseNotation(likelier), b.adviseNotation(likelier^axis))
}

var notationWords = map[schema.Notation]string{
	schema.DayFirst: "the day first", schema.MonthFirst: "the month first",
	schema.DecimalPoint: "decimal points", schema.DecimalComma: "decimal commas",
}

// axisOf returns the orders or the marks, whichever a Disputed notation has one of.
func axisOf(n schema.Notation) schema.Notation {
	if n&schema.Orders != 0 {
		return schema.Orders
	}
	return schema.Marks
}

// adviseNotation returns the options that have the file at hand read in a notation.
func (b *Builder) adviseNotation(n schema.Notation) string {
	var words []string
	if order := n & schema.Orders; order != 0 {
		words = append(words, b.Spelling.freeFormat.Advice(b.file.path, patternOf(order)))
	}
	if mark := n & schema.Marks; mark != 0 {
		words = append(words, options.Locale.Advice(b.file.path, localeOf(mark)))
	}
	return strings.Join(words, " ")
}
