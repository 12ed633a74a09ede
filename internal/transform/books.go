package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file accounts for each record of an origin.

// Origin is a file, a range of one, or some records of a partition.
type Origin struct {
	Location string
	IsFile   bool
	// Before counts the file's records before a range, if that is known.
	Before int64
}

// Findings is what a Step has to say of an origin, beside its counts.
type Findings struct {
	Breaches ledger.Breaches `json:"breaches,omitempty"`
	// Violation is set if the origin may not be loaded. The rows at fault then count as Rejected.
	Violation *Violation `json:"violation,omitempty"`
}

// With returns the findings of both, where the other's records come later. It changes neither.
func (f Findings) With(later Findings) Findings {
	f.Breaches = f.Breaches.With(later.Breaches)
	if f.Violation == nil {
		f.Violation = later.Violation
	} else if later.Violation != nil && later.Violation.Cause == f.Violation.Cause {
		f.Violation = new(*f.Violation)
		f.Violation.Rows += later.Violation.Rows
	}
	return f
}

// Violation is the first record that has broken a constraint, or a rule that says FAIL UPDATE.
type Violation struct {
	// Record counts from 0.
	Record int64 `json:"record"`
	// Rule is empty for a constraint.
	Rule string `json:"rule,omitempty"`
	// Cause completes "the record ...", and Rows counts those that do the same.
	Cause string `json:"cause"`
	Rows  int64  `json:"rows"`
}

// Describe tells of the violation, given the words for its record.
func (v *Violation) Describe(record string) string {
	if v.Rows > 1 {
		return fmt.Sprintf("%s, the first of %d, %s", record, v.Rows, v.Cause)
	}
	return record + " " + v.Cause
}

// books are those of the origin at hand.
type books struct {
	origin Origin
	// counts has the rows that the step has written, and those that it has taken out.
	counts column.Counts
	Findings
	outgrew []string

	// rows counts those of the earlier batches.
	rows int64
	// diversions place the records that the builder has made no row of. diverted counts those before the batch.
	diversions []diversion
	diverted   int64
}

// diversion says how many records had been diverted when the builder had so many rows.
type diversion struct{ rows, records int64 }

// Begin starts an origin.
func (s *Step) Begin(origin Origin) {
	s.books = books{origin: origin, diversions: s.books.diversions[:0]}
}

// Divert counts a record that gives no row, and comes after so many of the origin's rows.
func (s *Step) Divert(rows int64) {
	b := &s.books
	last := len(b.diversions) - 1
	switch {
	case last < 0:
		b.diversions = append(b.diversions, diversion{rows, b.diverted + 1})
	case b.diversions[last].rows == rows:
		b.diversions[last].records++
	default:
		b.diversions = append(b.diversions, diversion{rows, b.diversions[last].records + 1})
	}
}

// record returns the place among the origin's records of a row of the builder's batch.
func (b *books) record(row int32) int64 {
	rows := b.rows + int64(row)
	later, _ := slices.BinarySearchFunc(b.diversions, rows+1, func(d diversion, rows int64) int { return int(d.rows - rows) })
	if later == 0 {
		return rows + b.diverted
	}
	return rows + b.diversions[later-1].records
}

// pass ends a batch of so many rows.
func (b *books) pass(rows int) {
	b.rows += int64(rows)
	if last := len(b.diversions) - 1; last >= 0 {
		b.diverted = b.diversions[last].records
		b.diversions = b.diversions[:0]
	}
}

func (b *books) breach(rule string, rows int) {
	if rows == 0 {
		return
	}
	if b.Breaches == nil {
		b.Breaches = ledger.Breaches{}
	}
	b.Breaches[rule] += int64(rows)
}

func (b *books) violate(row int32, rule, cause string) {
	if b.Violation == nil {
		b.Violation = &Violation{Record: b.record(row), Rule: rule, Cause: cause}
	}
	if b.Violation.Cause == cause {
		b.Violation.Rows++
	}
}

// count takes in the frame's rows that are left. Its gaps are only theirs by now.
func (s *Step) count(rows *column.Vector, count int) {
	f, counts := &s.frame, &s.books.counts
	counts.Rows += int64(count)
	if s.rescuer.position >= 0 {
		counts.Rescued += int64(len(rows.Fields[s.rescuer.position].Owners))
	}
	if len(f.gaps)+len(f.remarks) == 0 {
		return
	}
	misfit, withheld := map[int32]bool{}, map[int32]bool{}
	mark := func(rows map[int32]bool, row int32, is bool) {
		if is {
			rows[row] = true
		}
	}
	for _, gap := range f.gaps {
		mark(misfit, gap.Row, gap.Misfit)
		mark(withheld, gap.Row, gap.Withheld)
		if len(gap.Path) == 0 {
			counts.Malformed++
		}
	}
	for _, r := range f.remarks {
		if r.formula != nil && !f.dropped[r.row] {
			misfit[r.row] = true
			mark(withheld, r.row, r.withheld)
			s.countFailure(r)
		}
	}
	counts.Misfit += int64(len(misfit))
	counts.Withheld += int64(len(withheld))
}

func (s *Step) countFailure(r remark) {
	m := column.Misfit{Column: r.name, Type: r.formula.Type().String(), Count: 1, Cause: r.cause, Withheld: r.withheld}
	if r.position >= 0 && s.plan.outputs[r.position].isNarrow {
		m.TooWide = 1
		if path := schema.Quote(s.plan.table.Fields[r.position].Name); !slices.Contains(s.books.outgrew, path) {
			s.books.outgrew = append(s.books.outgrew, path)
		}
	}
	s.misfits = column.MergeMisfits(s.misfits, []column.Misfit{m})
}

// End returns an origin's counts, given the builder's. All of its rows must have come through Apply.
func (s *Step) End(built column.Counts) (column.Counts, Findings) {
	counts := s.books.counts
	// A builder that has outgrown its schema hands no more rows on. They count until its task is repeated.
	counts.Rows += built.Rows - s.books.rows
	counts.Add(column.Counts{Dropped: built.Dropped, LeftOut: built.LeftOut, Ignored: built.Ignored, Withheld: built.Withheld})
	return counts, s.books.Findings
}

// Outgrew returns the table's columns that are too narrow for the origin, given the builder's.
func (s *Step) Outgrew(built []string) []string {
	paths := slices.Clone(s.books.outgrew)
	for _, path := range built {
		if path = s.plan.TablePath(path); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// Misfits returns the builder's, under the table's names, and the failures of all origins.
func (s *Step) Misfits(built []column.Misfit) []column.Misfit {
	for i, m := range built {
		if !m.Withheld {
			built[i].Column = cmp.Or(s.plan.TablePath(m.Column), m.Column)
		}
	}
	return append(built, s.misfits...)
}
