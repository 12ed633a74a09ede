package expr

import (
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// Verdict lists the rows for which a condition is not TRUE. Each list ascends.
type Verdict struct {
	// Unmet are those for which it is FALSE or NULL.
	Unmet []int32
	// Open are those for which it depends on a gap.
	Open     []int32
	Failures []Failure
}

// unmetBy has a bit for FALSE and one for TRUE, by a row's state. A branch would be mispredicted.
var unmetBy = [...]uint8{present: 0b01, null: 0b11, lacking: 0}

// Test is Eval for a condition. The values at the gaps count as not known, and not as NULL.
func (p *Program) Test(rows *column.Vector, count int, gaps []column.Gap) Verdict {
	p.run(rows, count, gaps)
	p.listFailures(count)
	states, truths := p.root.states[:count], p.root.ints[:count]
	unmet := sized(p.verdict.Unmet, count)
	found := 0
	for row, s := range states {
		unmet[found] = int32(row)
		found += int(unmetBy[min(s, lacking)] >> (truths[row] & 1) & 1)
	}
	open := p.verdict.Open[:0]
	for row := 0; row < count && len(gaps) > 0; row++ {
		if states[row] == lacking {
			open = append(open, int32(row))
		}
	}
	p.verdict = Verdict{Unmet: unmet[:found], Open: open, Failures: p.failures}
	if len(p.unknown) > 0 && len(gaps) > 0 {
		p.reopen(gaps)
	}
	return p.verdict
}

// reopen deals with the rows that have a value for a name that the scope lacks. The program has taken that for NULL.
func (p *Program) reopen(gaps []column.Gap) {
	hasValue := map[int32]bool{}
	for _, gap := range gaps {
		for _, fault := range p.unknown {
			hasValue[gap.Row] = hasValue[gap.Row] || gap.Path.Overlaps(fault.Name)
		}
	}
	v := &p.verdict
	for _, row := range v.Unmet {
		if hasValue[row] {
			v.Open = append(v.Open, row)
		}
	}
	slices.Sort(v.Open)
	v.Unmet = slices.DeleteFunc(v.Unmet, func(row int32) bool { return hasValue[row] })
}
