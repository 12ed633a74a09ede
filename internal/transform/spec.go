// Package transform is the step between a task's builder and its data files. It applies --where, --select and
// --expect, and holds the rows to the table's own constraints, generated columns and defaults.
//
// A Spec is the options, parsed. Bound to the source's columns and the table's it is a Plan, and a Step runs a Plan.
package transform

import (
	"slices"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// Spec is a stream's expressions. It never changes, so goroutines may share it.
type Spec struct {
	// where and list are nil without their options.
	where *expr.Expr
	list  *expr.List
	rules []expr.Expectation
	// merge is nil unless the rows are events to be merged.
	merge *mergeSpec

	zone          *time.Location
	rescuedColumn string
	// ignoresNewColumns says that a field with no column is not even rescued.
	ignoresNewColumns bool

	// plain are the list's names and stars, and computed names its other columns.
	plain    []expr.Plain
	computed []string
	// reads are the names that the filter and those other columns use.
	reads [][]string
}

// Parse reads the options' expressions, of which there may be none.
func Parse(set options.Set) (s *Spec, err error) {
	s = &Spec{zone: options.TimeZone.Get(set), rescuedColumn: options.RescuedDataColumn.Get(set)}
	s.ignoresNewColumns = options.SchemaEvolutionMode.Get(set) == options.NoEvolution
	if options.Select.In(set) {
		if s.list, err = expr.ParseList(options.Select.Get(set)); err != nil {
			return nil, blame(options.Select.Spec, err)
		}
		s.plain = s.list.Plain()
		s.computed, s.reads = s.list.Computed()
	}
	if options.Where.In(set) {
		if s.where, err = expr.Parse(options.Where.Get(set)); err != nil {
			return nil, blame(options.Where.Spec, err)
		}
		s.reads = append(s.reads, s.where.Names()...)
	}
	if err := s.parseMerge(set); err != nil {
		return nil, err
	}
	err = s.parseRules(set)
	return s, err
}

func (s *Spec) parseRules(set options.Set) error {
	texts := options.Expect.Get(set)
	if len(texts) == 0 && options.Expect.In(set) {
		texts = []string{""}
	}
	for _, text := range texts {
		rule, err := expr.ParseExpectation(text)
		if err != nil {
			return blame(options.Expect.Spec, err)
		}
		if slices.ContainsFunc(s.rules, func(other expr.Expectation) bool { return strings.EqualFold(other.Name, rule.Name) }) {
			return options.Usagef("--%s: two rules are named %s", options.Expect.Flag, rule.Name)
		}
		s.rules = append(s.rules, rule)
	}
	return nil
}

func blame(option *options.Spec, err error) error {
	return options.Usagef("--%s: %w", option.Flag, err)
}

// Selects reports whether there is a select list. Without one, the source's columns are the table's.
func (s *Spec) Selects() bool { return s.list != nil }

// IsEmpty reports whether there are no expressions.
func (s *Spec) IsEmpty() bool {
	return s.where == nil && s.list == nil && len(s.rules) == 0 && s.merge == nil
}

// OwnColumns returns those that the expressions add to a table.
func (s *Spec) OwnColumns() []schema.Field {
	mayKeepRow := func(rule expr.Expectation) bool { return rule.Action != expr.FailUpdate }
	if slices.ContainsFunc(s.rules, mayKeepRow) {
		return []schema.Field{schema.FailedExpectations}
	}
	return nil
}

// Names reports whether the filter or the list names a column or a field, something in it, or something that it is in.
// A bare star names nothing.
func (s *Spec) Names(steps ...string) bool {
	place := schema.Type{}.TrailOf(steps)
	leadsThere := func(name []string) bool { return len(name) > 0 && place.Overlaps(name) }
	selectsIt := func(item expr.Plain) bool { return leadsThere(item.Path) }
	return slices.ContainsFunc(s.reads, leadsThere) || slices.ContainsFunc(s.plain, selectsIt)
}
