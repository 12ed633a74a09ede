package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/schema"
)

// expect holds the rows that the filter has kept to the rules. Each rule sees all of them, whatever the others do.
func (s *Step) expect() {
	f := &s.frame
	if len(s.plan.rules) == 0 {
		return
	}
	s.rescuer.write(f, &s.books) // A rule may ask whether anything was rescued.
	s.failed.broken = s.failed.broken[:0]
	var violations []int32
	for i := range s.plan.rules {
		r := &s.plan.rules[i]
		verdict := r.formula.Test(f.table, f.count, nil)
		f.noteFailures(r.formula, f.table, verdict.Failures, -1)
		broken := s.stillThere(untrue(verdict))
		s.books.breach(r.Name, len(broken))
		for _, row := range broken {
			s.failed.broken = append(s.failed.broken, breach{row, r.Name})
		}
		switch {
		case len(broken) == 0:
		case r.Action == expr.DropRow:
			s.dropBroken(r, broken, verdict)
		case r.Action == expr.FailUpdate:
			cause := fmt.Sprintf("breaks the expectation %s (%s)", r.Name, r.Expr)
			for _, row := range broken {
				s.books.violate(f.origin(row), r.Name, cause)
			}
			violations = append(violations, broken...)
		}
	}
	s.settleRejects()
	for _, row := range violations {
		if !f.dropped[row] {
			s.books.counts.Rejected++
		}
		f.dropped[row] = true
	}
	if s.failed.position >= 0 {
		s.setColumn(s.failed.position, s.failed.column())
	}
}

// stillThere returns those of some rows that are not dropped. They are valid until the next call.
func (s *Step) stillThere(rows []int32) []int32 {
	s.failed.rows = s.failed.rows[:0]
	for _, row := range rows {
		if !s.frame.dropped[row] {
			s.failed.rows = append(s.failed.rows, row)
		}
	}
	return s.failed.rows
}

// dropBroken rejects the rows that break a rule, but for those in which that may be due to a failure or a rescued value.
func (s *Step) dropBroken(r *rule, broken []int32, verdict expr.Verdict) {
	f := &s.frame
	if gaps := s.tableGaps(); len(gaps) > 0 {
		verdict = r.formula.Test(f.table, f.count, gaps)
	}
	reason := "the record breaks the expectation " + r.Name
	for _, row := range broken {
		if _, isSure := slices.BinarySearch(verdict.Unmet, row); isSure {
			s.rejects = append(s.rejects, reject{row, reason})
		}
	}
}

// settleRejects drops each rejected row, and keeps the first of its reasons.
func (s *Step) settleRejects() {
	f := &s.frame
	s.rejects = slices.DeleteFunc(s.rejects, func(r reject) bool {
		isRepeat := f.dropped[r.row]
		f.dropped[r.row] = true
		return isRepeat
	})
	s.books.counts.Rejected += int64(len(s.rejects))
}

// tableGaps returns the values of the table's columns that rest on a gap in the source, or on a failure.
func (s *Step) tableGaps() (gaps []column.Gap) {
	f, plan := &s.frame, s.plan
	for _, gap := range f.gaps {
		gaps = append(gaps, gap)
		for _, item := range plan.indirect {
			if item.Program.DependsOn(gap) {
				gaps = append(gaps, column.Gap{Row: gap.Row, Path: schema.Trail{{Name: item.Field.Name}}})
			}
		}
	}
	for _, r := range f.remarks {
		if r.position >= 0 {
			gaps = append(gaps, column.Gap{Row: r.row, Path: schema.Trail{plan.table.Fields[r.position]}})
		}
	}
	for _, fill := range plan.contract.generated {
		for _, gap := range gaps {
			if fill.values.DependsOn(gap) {
				gaps = append(gaps, column.Gap{Row: gap.Row, Path: schema.Trail{plan.table.Fields[fill.position]}})
			}
		}
	}
	return gaps
}

// failedRules makes the column _failed_expectations.
type failedRules struct {
	// position is that of the column, or -1.
	position int
	broken   []breach
	rows     []int32 // of one rule
	vector   *column.Vector
}

type breach struct {
	row  int32
	rule string
}

func newFailedRules(position int) failedRules {
	return failedRules{position: position, vector: column.NewVector("", schema.FailedExpectations.Type)}
}

// column is NULL for a row that has broken no rule.
func (l *failedRules) column() *column.Vector {
	byRow := func(a, b breach) int { return cmp.Compare(a.row, b.row) }
	if !slices.IsSortedFunc(l.broken, byRow) {
		slices.SortStableFunc(l.broken, byRow)
	}
	v, names := l.vector, l.vector.Elem
	v.Reset()
	for i, b := range l.broken {
		names.Owners = append(names.Owners, int32(i))
		names.Bytes = append(names.Bytes, b.rule...)
		names.EndBytes()
		if isLast := i+1 == len(l.broken) || l.broken[i+1].row != b.row; isLast {
			v.Owners = append(v.Owners, b.row)
			v.Ends = append(v.Ends, uint32(i+1))
		}
	}
	return v
}
