package transform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/dms"
	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file has what the step does for a stream that merges. It sets the deletes apart, and refuses
// the events that would put a wrong row in the place of a right one.

// mergeSpec is the options for that, parsed.
type mergeSpec struct {
	// required says that each column of the key and of the sequence has a value.
	required []*expr.Expr
	causes   []string
	// deleteWhen is nil if no event is a delete.
	deleteWhen *expr.Expr
	// isDMS says that each change needs an operation.
	isDMS bool
}

func (s *Spec) parseMerge(set options.Set) (err error) {
	if !options.MergeKey.In(set) {
		return nil
	}
	s.merge = &mergeSpec{isDMS: dms.IsSender(set)}
	if s.merge.isDMS {
		s.reads = append(s.reads, []string{dms.Op})
	}
	if err := s.merge.require(options.MergeKey, set, "key"); err != nil {
		return err
	}
	if err := s.merge.require(options.SequenceBy, set, "sequence"); err != nil {
		return err
	}
	if !options.DeleteWhen.In(set) {
		return nil
	}
	if s.merge.deleteWhen, err = expr.Parse(options.DeleteWhen.Get(set)); err != nil {
		return blame(options.DeleteWhen.Spec, err)
	}
	s.reads = append(s.reads, s.merge.deleteWhen.Names()...)
	return nil
}

func (m *mergeSpec) require(option options.Option[[]string], set options.Set, purpose string) error {
	for _, name := range option.Get(set) {
		steps := options.SplitPath(name)
		if steps == nil {
			return options.Usagef("--%s: %q is no column's name", option.Flag, name)
		}
		condition, err := expr.Parse("`" + strings.Join(steps, "`.`") + "` IS NOT NULL")
		if err != nil {
			return blame(option.Spec, err)
		}
		m.required = append(m.required, condition)
		m.causes = append(m.causes, "has no value in "+name+", which the merge needs for its "+purpose)
	}
	return nil
}

// mergePlan is a mergeSpec with types.
type mergePlan struct {
	required   []constraint
	deleteWhen *formula // or nil
	// For DMS, these hold for each sound row of a change file, and of the full load.
	isChange, isLoaded *formula
}

// bindMerge leaves it to the stager to refuse a column that the table lacks, once it has seen all records.
func (p *Plan) bindMerge(scope expr.Scope) error {
	spec := p.spec.merge
	if spec == nil {
		return nil
	}
	p.merge = &mergePlan{}
	scope.Columns = p.filledColumns()
	for i, condition := range spec.required {
		if program, err := condition.BindCondition(scope); err == nil && len(program.Unknown()) == 0 {
			p.merge.required = append(p.merge.required, constraint{condition: program, cause: spec.causes[i]})
		}
	}
	p.contract.constraints = slices.Concat(p.merge.required, p.contract.constraints)
	if spec.isDMS {
		var errs [2]error
		p.merge.isChange, errs[0] = p.bindOp(dms.IsKnownOp)
		p.merge.isLoaded, errs[1] = p.bindOp(dms.Op + " IS NULL OR " + dms.IsKnownOp)
		if err := cmp.Or(errs[:]...); err != nil {
			return blame(options.CDC.Spec, err)
		}
	}
	if spec.deleteWhen == nil {
		return nil
	}
	program, err := spec.deleteWhen.BindCondition(p.source.Scope)
	if err != nil {
		return blame(options.DeleteWhen.Spec, err)
	}
	p.merge.deleteWhen = p.sourceFormula("--"+options.DeleteWhen.Flag, program)
	p.addUnknown(options.DeleteWhen.Spec, program.Unknown())
	p.spellings = append(p.spellings, program.Spellings()...)
	return nil
}

func (p *Plan) bindOp(text string) (*formula, error) {
	condition, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	program, err := condition.BindCondition(p.source.Scope)
	return &formula{Program: program}, err
}

// Merges reports whether the rows are events to be merged.
func (p *Plan) Merges() bool { return p.merge != nil }

// Fills reports whether the rows may have a value in one of the table's columns.
func (p *Plan) Fills(position int) bool { return p.filledColumns().Fields[position].Name != "" }

// DeletesSchema returns that of the data files which hold a batch's deletes. A delete may lack any value but its key and its sequence.
func DeletesSchema(table schema.Type) schema.Type { return Layout{}.Built(table) }

// deletes is the part of a Step that gathers them.
type deletes struct {
	// stays marks the rows that are no deletes, or that cannot be taken for one.
	stays []bool
	runs  []column.Run
	sieve column.Sieve
	batch *column.Batch
}

// Deletes returns those of the last Apply. They are valid until the next, and nil if there are none.
func (s *Step) Deletes() *column.Batch {
	if len(s.deletes.runs) == 0 {
		return nil
	}
	return s.deletes.batch
}

// sortEvents comes before the rules and the constraints, which are for the rows that the table is to hold.
func (s *Step) sortEvents() {
	if s.plan.merge == nil {
		return
	}
	s.refuseUnknownOps()
	s.refuseIncomplete()
	if s.plan.merge.deleteWhen != nil {
		s.takeDeletes()
	}
}

func (s *Step) refuseUnknownOps() {
	isSound := s.plan.merge.isChange
	if isSound == nil {
		return
	}
	if dms.IsFullLoad(s.books.origin.Location) {
		isSound = s.plan.merge.isLoaded
	}
	for _, row := range isSound.Test(s.frame.source, s.frame.count, s.frame.gaps).Unmet {
		s.refuse(row, "has no "+dms.Op+" of I, U or D: if the file has no header, --schema must name all of the other columns")
	}
}

// refuseIncomplete is for the events that lack a value which their record has.
func (s *Step) refuseIncomplete() {
	f := &s.frame
	for _, gap := range f.gaps {
		if len(gap.Path) == 0 {
			s.refuse(gap.Row, "is malformed, and so cannot be merged")
		} else if gap.Misfit {
			s.refuse(gap.Row, "has a value that does not fit "+gap.Path.String()+": mend it, or give the column another type with alluvia schema retype")
		}
	}
	for _, r := range f.remarks {
		if r.formula != nil {
			s.refuse(r.row, "cannot be merged, since "+r.name+" fails: "+r.cause)
		}
	}
	slices.SortStableFunc(f.refusals, func(a, b reject) int { return cmp.Compare(a.row, b.row) })
}

func (s *Step) takeDeletes() {
	f, d, plan := &s.frame, &s.deletes, s.plan.merge
	d.stays = append(d.stays[:0], f.dropped...)
	verdict := plan.deleteWhen.Test(f.source, f.count, f.gaps)
	for _, row := range verdict.Unmet {
		d.stays[row] = true
	}
	for _, row := range verdict.Open {
		d.stays[row] = true
		s.refuse(row, "lacks a value that "+plan.deleteWhen.name+" needs")
	}
	for _, failure := range verdict.Failures {
		d.stays[failure.Row] = true
		s.refuse(failure.Row, "cannot be merged, since "+plan.deleteWhen.name+" fails: "+failure.Cause)
	}
	for _, c := range plan.required {
		for _, row := range untrue(c.condition.Test(f.table, f.count, nil)) {
			d.stays[row] = true
		}
	}

	var count int
	if d.runs, count = column.AppendRuns(d.runs[:0], d.stays); count == 0 {
		return
	}
	if d.batch == nil {
		d.batch = column.NewBatch(DeletesSchema(s.plan.table))
	}
	d.batch.Set(d.sieve.KeepRows(f.table, d.runs), count)
	s.books.counts.Rows += int64(count)
	for row, stays := range d.stays {
		f.dropped[row] = f.dropped[row] || !stays
	}
}
