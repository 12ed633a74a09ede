package tabular

import (
	"strconv"

	"github.com/alluvia-dev/alluvia/internal/options"
)

// Answer is what an option or some evidence says, if anything.
type Answer uint8

// The answers.
const (
	Unset Answer = iota
	Yes
	No
)

func answerOf(set options.Set, option options.Option[bool]) Answer {
	switch {
	case !option.In(set):
		return Unset
	case option.Get(set):
		return Yes
	}
	return No
}

// Setting is an option with a value.
type Setting struct {
	Option *options.Spec
	Value  string
}

// Rules are what the options say of a table's layout. No reading goes against them.
type Rules struct {
	Header, TrailingSeparators, RepeatedHeaders, TotalRow Answer
	SkipRows, SkipAfterHeader                             int
	SkipRowsGiven                                         bool

	set                             options.Set
	skipAfterHeaderGiven, shortRows bool
	// positional is how many columns a given schema has for a table with no header.
	positional           int
	withHeader, noHeader Setting
}

// CSVRules returns those for CSV files. positional is the number of columns for one with no header, or 0.
func CSVRules(set options.Set, positional int) Rules {
	r := commonRules(set)
	r.Header = answerOf(set, options.Header)
	r.TrailingSeparators = answerOf(set, options.TrailingSeparators)
	r.shortRows = options.ShortRows.Get(set)
	r.positional = positional
	r.withHeader = Setting{options.Header.Spec, "true"}
	r.noHeader = Setting{options.Header.Spec, "false"}
	return r
}

// SheetRules returns those for Excel's sheets.
func SheetRules(set options.Set) Rules {
	r := commonRules(set)
	if options.HeaderRows.In(set) {
		r.Header = Yes
		if options.HeaderRows.Get(set) == 0 {
			r.Header = No
		}
	}
	r.withHeader = Setting{options.HeaderRows.Spec, "1"}
	r.noHeader = Setting{options.HeaderRows.Spec, "0"}
	return r
}

func commonRules(set options.Set) Rules {
	return Rules{
		TotalRow:             answerOf(set, options.TotalRow),
		RepeatedHeaders:      answerOf(set, options.RepeatedHeaders),
		SkipRows:             options.SkipRows.Get(set),
		SkipRowsGiven:        options.SkipRows.In(set),
		SkipAfterHeader:      options.SkipAfterHeader.Get(set),
		skipAfterHeaderGiven: options.SkipAfterHeader.In(set),
		set:                  set,
	}
}

// Shape returns that of the rows under a header of some width, which has names in its first least fields.
func (r *Rules) Shape(width, least int) Shape {
	s := Shape{Width: width, Least: least, Short: r.shortRows}
	if r.TrailingSeparators == Yes {
		s.Trailing = AnyTrailing
	}
	return s
}

// FitsFew reports whether so many of a table's rows are malformed that the layout must be wrong.
// It never is once the options say both where the table starts and whether it has a header.
func (r *Rules) FitsFew(good, malformed int) bool {
	const tooMany = 5
	isMostlyMalformed := malformed > good && (good == 0 || malformed >= tooMany)
	return isMostlyMalformed && !r.IsSettled()
}

// IsSettled reports whether the options say both where the table starts and whether it has a header.
func (r *Rules) IsSettled() bool { return r.SkipRowsGiven && r.Header != Unset }

// allowTitle reports whether the options leave it open that the table starts below its first line.
func (r *Rules) allowTitle() bool { return !r.SkipRowsGiven && r.Header != No }

// settingsOf returns the options that make a file be read in one way, without those that are given so already.
func (r *Rules) settingsOf(reading *Reading) (settings []Setting) {
	add := func(s Setting) {
		if given, ok := r.set[s.Option.Name]; !ok || given != s.Value {
			settings = append(settings, s)
		}
	}
	add(Setting{options.SkipRows.Spec, strconv.Itoa(reading.Above)})
	if reading.NoHeader {
		add(r.noHeader)
	} else {
		add(r.withHeader)
	}
	if reading.Under > 0 {
		add(Setting{options.SkipAfterHeader.Spec, strconv.Itoa(reading.Under)})
	}
	if r.TotalRow == Unset && reading.hasTotalInDoubt() {
		add(Setting{options.TotalRow.Spec, "true"})
	}
	if reading.Shape.Short {
		add(Setting{options.ShortRows.Spec, "true"})
	}
	if reading.Shape.Trailing == AnyTrailing {
		add(Setting{options.TrailingSeparators.Spec, "true"})
	}
	return settings
}
