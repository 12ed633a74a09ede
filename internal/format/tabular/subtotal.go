package tabular

import (
	"math"
	"slices"
	"strings"
)

// This file tells subtotals from rows, by the sums of the groups above them.

// maxGroups bounds the memory and the search that a file with many subtotals takes.
const maxGroups = 256

// smallNumber is the largest whole number that the first few quantities of a list often add up to by chance.
const smallNumber = 20

// endedGroup has the rows of a subtotal. Its depth is 0, or one more than that of the subtotals among them.
type endedGroup struct {
	sums  columnSums
	depth int
}

// nearMiss is a row that had the sums of its group, but was taken for data since they may have been chance.
type nearMiss struct {
	view string
	// through has the group's sums with that row.
	through columnSums
}

// endGroup reports whether a line is a subtotal, and then starts a new group.
func (s *Sums) endGroup(l *Line, shape Shape) bool {
	count, isSubtotal := s.groupsIn(l, shape)
	if !isSubtotal {
		return false
	}
	ended := endedGroup{sums: s.group}
	kept := len(s.ended) - count
	for _, inner := range s.ended[kept:] {
		ended.sums.addAll(inner.sums, 1)
		ended.depth = max(ended.depth, inner.depth+1)
	}
	s.ended = append(s.ended[:kept], ended)
	if len(s.ended) > maxGroups {
		s.joinGroups()
	}
	s.group = nil
	s.missed = nil
	s.hasNamedSubtotals = s.hasNamedSubtotals || l.mayBeName()
	return true
}

// groupsIn reports whether a line is a subtotal, and how many of the ended groups it takes in.
// Only one that is right below another takes in any.
func (s *Sums) groupsIn(l *Line, shape Shape) (count int, isSubtotal bool) {
	if s.group.mostNumbers() > 0 {
		return 0, s.proves(s.group, l, shape)
	}
	var outer columnSums
	for i, inner := range slices.Backward(s.ended) {
		outer.addAll(inner.sums, 1)
		if s.proves(outer, l, shape) {
			return len(s.ended) - i, true
		}
	}
	isOfEmptyGroup := len(s.ended) > 0 && l.hasOnlyZeros() && !s.isUnbacked(l, shape)
	return 0, isOfEmptyGroup
}

// joinGroups makes one of each run of equal depth. An outer subtotal seldom starts inside such a run.
// If that leaves too many, the rest become one too.
func (s *Sums) joinGroups() {
	joined := s.ended[:1]
	for _, group := range s.ended[1:] {
		if last := &joined[len(joined)-1]; last.depth == group.depth || len(joined) == maxGroups/2 {
			last.sums.addAll(group.sums, 1)
		} else {
			joined = append(joined, group)
		}
	}
	s.ended = joined
}

// proves reports whether a line is the subtotal of some rows.
func (s *Sums) proves(rows columnSums, l *Line, shape Shape) bool {
	return rows.fit(l, shape) && !s.mayBeChance(rows, l, shape)
}

// fit reports whether a line has the sums of these rows. A single row is too easily like it in part.
func (s columnSums) fit(l *Line, shape Shape) bool {
	answer := s.areIn(l, shape)
	return answer == Yes || answer == Unset && s.mostNumbers() > 1
}

// mayBeChance reports whether a line may be a row such as "Colgate Total,2", though it has sums of some rows.
func (s *Sums) mayBeChance(rows columnSums, l *Line, shape Shape) bool {
	if !s.isUnbacked(l, shape) {
		return false
	}
	// A firm such as "Total Energies" has words that describe it, and may have the numbers of the firm above.
	if rows.mostNumbers() == 1 && l.wordsAfterLabel() > 1 {
		return true
	}
	for i := l.totalLabel() + 1; i < l.reach; i++ {
		isUnderSum := i < len(rows) && rows[i].equals(l.Cells[i])
		if l.Kind(i) == Number && isUnderSum && !isSmall(l.Cells[i]) {
			return false
		}
	}
	return true
}

// isUnbacked reports whether nothing but its numbers can show that a line is no row. It is full, and its label
// may be a name, but not that of the rows above. No subtotal so far has had such a label.
func (s *Sums) isUnbacked(l *Line, shape Shape) bool {
	if !l.mayBeName() || l.hasGap(shape) || s.hasNamedSubtotals {
		return false
	}
	at := l.totalLabel()
	label, name := l.Cells[at], strings.TrimSpace(string(s.latest[at]))
	namesGroup := name != "" && (strings.HasPrefix(label, name+" ") || strings.HasSuffix(label, " "+name))
	return !namesGroup
}

func isSmall(cell string) bool {
	value, _ := parseAmount(cell, '.')
	return value == math.Trunc(value) && math.Abs(value) <= smallNumber
}

// missedSubtotal takes a line that has ended no group. If it is the subtotal of the rows below a near miss,
// that was one too, and its view is returned.
func (s *Sums) missedSubtotal(l *Line, shape Shape) (view string) {
	rows := slices.Clone(s.group)
	if s.missed != nil {
		rows.addAll(s.missed.through, -1)
		if s.proves(rows, l, shape) {
			return s.missed.view
		}
	}
	if rows.fit(l, shape) {
		through := Sums{group: slices.Clone(s.group)}
		for i, cell := range l.Cells {
			through.Add(i, cell)
		}
		s.missed = &nearMiss{view: l.View(), through: through.group}
	}
	return ""
}

// areInLast tells whether a line at a table's end is the total of all rows. What may be chance is Unset,
// since that place speaks for a total.
func (s *Sums) areInLast(l *Line, shape Shape) Answer {
	answer := s.all.areIn(l, shape)
	if answer == Yes && s.mayBeChance(s.all, l, shape) {
		return Unset
	}
	return answer
}
