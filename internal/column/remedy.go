package column

import (
	"slices"
	"strconv"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file finds what would make a misfit fit.

// blankWords are what people and programs write for a missing value.
// They only lead to advice: none is NULL unless nullValue says so.
var blankWords = []string{
	"n/a", "na", "n.a.", "#n/a", "<na>", "null", "(null)", "none", "nil", "nan", "nat", `\n`,
	"-", "--", "---", "–", "—", ".", "..", "?", "missing", "unknown",
}

func isBlankWord(text []byte) bool {
	isText := func(word string) bool { return strings.EqualFold(word, borrow(text)) }
	return len(text) <= len("unknown") && slices.ContainsFunc(blankWords, isText)
}

// isBlank reports whether a value looks like a missing one, and nullValue could make it so.
func (b *Builder) isBlank(n *node, kind Kind, text []byte) bool {
	return isBlankWord(text) && (kind == Text || kind == String && b.HeedsNullValue) && !b.isFolder(n)
}

// advise gives a misfit the option or the type that would take the value at hand, if there is one. b.scalar has read it.
func (b *Builder) advise(n *node, kind Kind, text []byte, m *Misfit) {
	s := &b.scalar
	switch {
	case n.typ.Kind >= schema.String:
	case s.tooFarAhead && n.temporal:
		m.Option = options.PivotYear.Name
		m.Value = strconv.Itoa(s.horizon.Year() - 99)
	case s.unread && n.temporal == (s.doubt == schema.DoubtOrder):
		m.Option = s.doubt.Option()
	case n.temporal && s.unitDoubt != nil:
		m.Option = s.unitDoubt.Name
		if s.likelyUnit != nil {
			m.Value = s.likelyUnit.name
		}
	case b.isBlank(n, kind, text):
		m.Option = options.NullValue.Name
		m.Value = string(text)
	case n.unit == schema.MixedUnits && adviseUnit(text, m):
	case s.class != schema.IsText || s.numeric:
	case n.temporal:
		adviseFormat(m)
	case n.typ.Kind.IsNumber():
		b.adviseNumber(n, kind, text, m)
	}
}

// adviseUnit chooses the sign of an amount for its column. It reports false for text that has none.
func adviseUnit(text []byte, m *Misfit) bool {
	a, ok := cutAmount(text)
	if !ok || len(a.unit) == 0 {
		return false
	}
	m.Option = options.ColumnFormat.Name
	m.Value = m.Column + "=" + string(a.unit)
	return true
}

// adviseNumber notices a number with the other decimal mark, and an amount in a column whose type no user gave.
func (b *Builder) adviseNumber(n *node, kind Kind, text []byte, m *Misfit) {
	free := scalar{Spelling: &noOptions}
	switch {
	case kind == Text && b.scalar.given&schema.Marks != 0 && free.readMarked(text, 0):
		m.Option = options.Locale.Name
		m.Value = localeOf(schema.Marks &^ b.scalar.given)
	case n.inferred && !free.number.parse(text):
		if _, ok := free.readAmount(text, n.notation); !ok {
			return
		}
		m.Wider = n.typ.String()
		if n.typ.Kind.IsInteger() && !free.number.integer {
			m.Wider = schema.Type{Kind: schema.Double}.String()
		}
	}
}

func localeOf(mark schema.Notation) string {
	if mark == schema.DecimalComma {
		return "de-DE"
	}
	return "en-US"
}

func patternOf(order schema.Notation) string {
	if order == schema.DayFirst {
		return "dd/MM/yyyy"
	}
	return "MM/dd/yyyy"
}

// adviseFormat notices a date that a usual pattern would read. If several would, it chooses none.
func adviseFormat(m *Misfit) {
	patterns := patternsFor(m.Example)
	if len(patterns) > 0 {
		m.Option = options.DateFormat.Name
	}
	if len(patterns) == 1 {
		m.Value = patterns[0]
	}
}

var (
	usualDates = []string{
		"dd/MM/yyyy", "MM/dd/yyyy", "d/M/yyyy", "M/d/yyyy", "d.M.yyyy", "d-M-yyyy", "M-d-yyyy", "M.d.yyyy",
		"d/M/yy", "M/d/yy", "d.M.yy", "d-M-yy", "M-d-yy", "d-MMM-yy", "d MMM yy", "ddMMMyyyy", "ddMMMyy",
		"yyyyMMdd", "yyyy-M-d", "yyyy-MM", "MMM yyyy",
	}
	usualClocks = []string{"", " H:mm[:ss]", " h:mm[:ss] a"}
)

// patternsFor returns the usual patterns that read a text, one for each order of day and month.
func patternsFor(text string) (found []string) {
	s := scalar{Spelling: &Spelling{zone: noOptions.zone, pivotYear: 2000}}
	var orders []schema.Notation
	for _, date := range usualDates {
		for _, clock := range usualClocks {
			patterns := mustCompile(clock, date)
			order, _ := patterns[0].order()
			if !slices.Contains(orders, order) && s.readTime(patterns, []byte(text)) {
				orders = append(orders, order)
				found = append(found, date+clock)
			}
		}
	}
	return found
}

// Readings returns the values of Option that would read the example. Only a user can choose among several.
func (m Misfit) Readings() []string {
	switch {
	case m.Value != "":
		return []string{m.Value}
	case m.Option == options.Locale.Name:
		return m.locales()
	case m.Option == options.DateFormat.Name && Classify(m.Example)&(schema.IsDate|schema.IsTimestamp) != 0:
		return []string{patternOf(schema.DayFirst), patternOf(schema.MonthFirst)}
	case m.Option == options.DateFormat.Name:
		return patternsFor(m.Example)
	}
	return nil
}

// locales returns one for each decimal mark under which the example is a number of the column's kind.
func (m Misfit) locales() (found []string) {
	t, _ := schema.ParseType(m.Type) // A Builder wrote it.
	for _, mark := range []schema.Notation{schema.DecimalPoint, schema.DecimalComma} {
		s := scalar{Spelling: &Spelling{given: mark | schema.Grouped}}
		_, isNumber := s.readAmount([]byte(m.Example), 0)
		if isNumber && (s.number.integer || !t.Kind.IsInteger()) {
			found = append(found, localeOf(mark))
		}
	}
	return found
}
