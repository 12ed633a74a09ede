package column

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// Spelling is what the options say about how values are written.
type Spelling struct {
	zone     *time.Location
	patterns []pattern
	// patternsHaveClocks says that each one with a colon has it in a usual clock.
	patternsHaveClocks bool
	// given is not left to evidence: a value in another notation is text.
	given schema.Notation
	// yearDayMonth is set where a pattern makes ISO's order the wrong one.
	yearDayMonth bool
	specials     map[string]float64
	// units has those that the options name in place of a pattern.
	units map[*options.Spec]*epochUnit
	// pivotYear is the first that yy stands for, or 0 if none is given.
	pivotYear int
	// unit is set for a column that takes amounts with this sign only.
	unit string
	// columns has the spellings of single columns, or is nil.
	columns *formats
	// freeFormat is an option for a pattern that is not given, so that advice can name it and displace nothing.
	freeFormat *options.Spec
}

// NewSpelling fails for a pattern that cannot be used.
func NewSpelling(set options.Set) (*Spelling, error) {
	s := &Spelling{zone: options.TimeZone.Get(set), specials: map[string]float64{}, units: map[*options.Spec]*epochUnit{}}
	s.pivotYear = options.PivotYear.Get(set)
	s.freeFormat = options.DateFormat.Spec
	for _, o := range []options.Option[string]{options.TimestampFormat, options.TimestampNTZFormat, options.DateFormat} {
		if !o.In(set) {
			s.freeFormat = o.Spec
			continue
		}
		if err := s.takeFormat(o, o.Get(set)); err != nil {
			return nil, fmt.Errorf("option %s=%q: %w", o.Name, o.Get(set), err)
		}
	}
	if s.given == schema.Orders {
		s.given = 0
	}
	s.takeMark(options.Locale.Get(set))
	for o, value := range map[*options.Spec]float64{
		options.NaNValue.Spec: math.NaN(), options.PositiveInf.Spec: math.Inf(1), options.NegativeInf.Spec: math.Inf(-1),
	} {
		if o.In(set) {
			s.specials[set[o.Name]] = value
		}
	}
	for _, item := range options.ColumnFormat.Get(set) {
		if err := s.takeColumnFormat(item); err != nil {
			return nil, fmt.Errorf("option %s=%q: %w", options.ColumnFormat.Name, item, err)
		}
	}
	return s, nil
}

// takeMark notes a locale's decimal mark, which is 0 for none.
func (s *Spelling) takeMark(mark byte) {
	switch mark {
	case '.':
		s.given = s.given&^schema.Marks | schema.DecimalPoint | schema.Grouped
	case ',':
		s.given = s.given&^schema.Marks | schema.DecimalComma | schema.Grouped
	}
}

// usualClock matches a pattern whose hours, minutes and any seconds stand as splitClock takes them.
var usualClock = regexp.MustCompile(`^[^:Hhms]*(HH?:mm(:ss(\.S+)?)?[XxZ]*|hh?:mm(:ss(\.S+)?)? ?a)$`)

// takeFormat notes the pattern or the unit that an option gives.
func (s *Spelling) takeFormat(o options.Option[string], value string) error {
	if namesUnit(value) {
		return s.takeUnit(o, value)
	}
	p, err := compilePattern(value)
	if err != nil {
		return err
	}
	hasUsualClock := !strings.Contains(value, ":") || usualClock.MatchString(value)
	s.patternsHaveClocks = hasUsualClock && (s.patterns == nil || s.patternsHaveClocks)
	s.patterns = append(s.patterns, p)
	if order, yearFirst := p.order(); !yearFirst {
		s.given |= order
	} else if order == schema.DayFirst {
		s.yearDayMonth = true
	}
	return nil
}

const (
	clock    = `H:mm[:ss[.S][,S][X]][[ ]a][ X]` // so 10:00-11:00 has no offset
	anyClock = `[[,] ` + clock + `]['T'` + clock + `][:` + clock + `]`
	ordinal  = `['st']['nd']['rd']['th']`
)

// The spellings that need no option. A year has four digits in all of them.
var (
	eitherOrder = mustCompile(anyClock, `d/M/yyyy`, `d.M.yyyy`, `dd-MM-yyyy`)
	yearFirst   = mustCompile(anyClock, `yyyy-MM-dd`, `yyyy/M/d`, `yyyy.MM.dd`)
	monthNamed  = append(mustCompile(anyClock, `[E[,] ]d[.]`+ordinal+` MMM[.][,] yyyy`, `[E[,] ]MMM[.] d`+ordinal+`[,] yyyy`, `d-MMM-yyyy`, `d/MMM/yyyy`, `yyyy-MMM-dd`),
		mustCompile(``, `E MMM [ ]d HH:mm:ss[ X] yyyy`)...)
	// compact is as likely a number, so it takes a column that was declared for it.
	compact = mustCompile(`[['T'][_][-]HH[mm[ss]][X]]`, `yyyyMMdd`)
)

func mustCompile(ending string, texts ...string) (all []pattern) {
	for _, text := range texts {
		p, _, err := compilePart(text + ending)
		if err != nil {
			panic(err)
		}
		all = append(all, p)
	}
	return all
}

// readTime reports whether text is a date or a time by one of the patterns.
func (s *scalar) readTime(patterns []pattern, text []byte) bool {
	for _, p := range patterns {
		if p.match(text, &s.civil) && s.takeCivil() {
			return true
		}
	}
	return false
}

func (s *scalar) takeCivil() bool {
	if s.civil.shortYear {
		first := cmp.Or(s.pivotYear, 2000)
		s.civil.year = first + (s.civil.year+100-first%100)%100
	}
	s.buffer = s.civil.appendISO(s.buffer[:0])
	zone := s.civil.zone
	if zone == nil {
		zone = s.zone
	}
	class := s.moment.parse(s.buffer, zone)
	if s.civil.zone != nil {
		class &^= schema.IsZoneless
	}
	if class != 0 {
		s.class = class
		// A year of birth such as 85 is not 2085, and only a user knows where the centuries part.
		s.tooFarAhead = s.civil.shortYear && s.pivotYear == 0 && s.moment.wall > s.horizon.UnixMicro()
		s.unread = s.tooFarAhead
	}
	return class != 0
}

// readEitherOrder reads a date whose day and month are numbers before the year.
func (s *scalar) readEitherOrder(text []byte, prefer schema.Notation) bool {
	for _, p := range eitherOrder {
		c := &s.civil
		if !p.match(text, c) {
			continue
		}
		var shown schema.Notation
		switch given := s.given & schema.Orders; {
		case given != 0:
			shown = given
		case c.day > 12:
			shown = schema.DayFirst
		case c.month > 12:
			shown = schema.MonthFirst
		}
		order := shown
		if shown == 0 {
			order = prefer.Resolve(schema.DoubtOrder)
		}
		// With dots the month is not first unless a pattern says so: 1.13.2024 is a version.
		if order == schema.MonthFirst && s.given&schema.Orders == 0 && bytes.Contains(text[:3], []byte(".")) {
			if order = 0; shown != 0 {
				return false
			}
		}
		if order == schema.MonthFirst {
			c.day, c.month = c.month, c.day
		}
		if !s.takeCivil() {
			return false
		}
		if s.shown = shown; shown == 0 && c.day != c.month {
			s.doubt, s.unread = schema.DoubtOrder, order == 0
		}
		return true
	}
	return false
}

// readMarked reads a number that has a decimal comma or groups of thousands, or may have.
func (s *scalar) readMarked(text []byte, prefer schema.Notation) bool {
	// Many dates come this way, and are spared the rest.
	if bytes.IndexByte(text, '/') >= 0 || bytes.IndexByte(text, ':') >= 0 {
		return false
	}
	pointGap, byPoint := s.ungroup(text, '.')
	commaGap, byComma := s.ungroup(text, ',')
	mark, doubt := schema.DecimalPoint, schema.Doubt(0)
	switch given := s.given & schema.Marks; {
	case given != 0:
		mark = given
	case !byPoint:
		mark = schema.DecimalComma
	case !byComma:
	case commaGap == ".":
		doubt = schema.DoubtPoint
	case pointGap == ",":
		doubt = schema.DoubtComma
	case pointGap == " ":
		doubt = schema.DoubtSpaces
	}
	if doubt != 0 {
		mark = prefer.Resolve(doubt)
	}
	char := byte('.')
	if mark == schema.DecimalComma {
		char = ','
	}
	gap, ok := s.ungroup(text, char)
	if !ok || !s.number.parse(s.buffer) || !s.number.plain {
		return false
	}
	s.class, s.numeric, s.doubt, s.unread = s.number.class(), true, doubt, mark == 0
	if prefer&schema.Lists != 0 && mark == schema.DecimalComma && gap == "" {
		s.unread = true
	} else if doubt == 0 && (byPoint != byComma || s.given&schema.Marks != 0) {
		if s.shown = mark; gap != "" {
			s.shown |= schema.Grouped
		}
	}
	return true
}

// gaps are what may stand between thousands.
var gaps = []string{".", ",", " ", "'", "\u2019", "\u00a0", "\u202f"}

// ungroup writes a number that has the given decimal mark into s.buffer, in the
// plain form. It returns what stands between its thousands.
func (s *scalar) ungroup(text []byte, mark byte) (gap string, ok bool) {
	rest, negative := bytes.CutPrefix(text, []byte("-"))
	if s.buffer = s.buffer[:0]; negative {
		s.buffer = append(s.buffer, '-')
	}
	digits := func() (n, value int) {
		for ; n < len(rest) && rest[n]-'0' <= 9; n++ {
			value = min(value*10+int(rest[n]-'0'), 1000)
		}
		s.buffer, rest = append(s.buffer, rest[:n]...), rest[n:]
		return n, value
	}
	first, most := digits()
	for _, g := range gaps {
		if g[0] != mark && first >= 1 && first <= 3 && most > 0 && bytes.HasPrefix(rest, []byte(g)) {
			gap = g
		}
	}
	groups := 1
	for ; gap != "" && bytes.HasPrefix(rest, []byte(gap)); groups++ {
		rest = rest[len(gap):]
		n, value := digits()
		if most = max(most, value); n != 3 {
			return gap, false
		}
	}
	if len(rest) == 0 {
		address := gap == "." && groups == 4 && most <= 255
		return gap, first > 0 && !address
	}
	s.buffer = append(append(s.buffer, '.'), rest[1:]...)
	return gap, first > 0 && rest[0] == mark && len(bytes.Trim(rest[1:], "0123456789eE+-")) == 0
}
