package expr

import (
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

// interval is a literal length of time, in months or else in microseconds.
type interval struct {
	months, micros int64
	// hasClock says that it names a unit below a day, and so turns a date into a timestamp.
	hasClock bool
}

var intervalUnits = map[string]interval{
	"YEAR": {months: 12}, "MONTH": {months: 1}, "WEEK": {micros: 7 * microsPerDay}, "DAY": {micros: microsPerDay},
	"HOUR": {micros: microsPerHour, hasClock: true}, "MINUTE": {micros: microsPerMinute, hasClock: true},
	"SECOND": {micros: microsPerSecond, hasClock: true}, "MILLISECOND": {micros: 1000, hasClock: true},
	"MICROSECOND": {micros: 1, hasClock: true},
}

// No longer interval leads from one day of the calendar to another.
const (
	mostMonths = 12 * 10_000
	mostMicros = (lastDay - firstDay + 1) * microsPerDay
)

// startsAmount reports whether a string or a number, with or without a sign, lies so many tokens ahead.
func (p *parser) startsAmount(ahead int) bool {
	if p.ahead(ahead).is("-", "+") {
		return p.ahead(ahead+1).kind == numberToken && p.ahead(ahead+2).kind == wordToken
	}
	return p.ahead(ahead).kind == numberToken || p.ahead(ahead).kind == stringToken
}

func (t token) intervalUnit() (unit interval, ok bool) {
	unit, ok = intervalUnits[strings.TrimSuffix(strings.ToUpper(t.text), "S")]
	return unit, ok && t.kind == wordToken
}

// intervalLiteral reads INTERVAL 1 DAY 2 HOURS, INTERVAL '1' DAY or INTERVAL '1 day'.
func (p *parser) intervalLiteral() *syntax {
	at := p.take().at
	var words []string
	if _, hasUnit := p.ahead(1).intervalUnit(); p.peek().kind == stringToken && !hasUnit {
		words = strings.Fields(p.take().text)
	} else {
		words = p.amountsAndUnits()
	}
	if len(words) == 0 || len(words)%2 != 0 || p.peek().is("TO") {
		refuse(at, "this form of interval", "write whole numbers and units, as in INTERVAL 1 DAY 12 HOURS")
	}
	var sum interval
	for i := 0; i < len(words); i += 2 {
		amount, isWhole := parseInteger(words[i])
		unit, isUnit := token{kind: wordToken, text: words[i+1]}.intervalUnit()
		if !isWhole || !isUnit {
			refuse(at, "this form of interval", "write whole numbers and units from YEAR to MICROSECOND")
		}
		part, isShort := unit.times(amount)
		sum = interval{sum.months + part.months, sum.micros + part.micros, sum.hasClock || unit.hasClock}
		if _, sumIsShort := sum.times(1); !isShort || !sumIsShort {
			fail(at, "an interval may have at most 10,000 years")
		}
	}
	if sum.months != 0 && (sum.micros != 0 || sum.hasClock) {
		fail(at, "an interval cannot have both months and days or less; add two intervals")
	}
	return &syntax{form: intervalForm, at: at, interval: sum}
}

func (p *parser) amountsAndUnits() (words []string) {
	for p.startsAmount(0) {
		length := 1 + int(bit(p.peek().kind == symbolToken))
		if _, hasUnit := p.ahead(length).intervalUnit(); !hasUnit {
			break
		}
		amount := ""
		for range length {
			amount += p.take().text
		}
		words = append(words, amount, p.take().text)
	}
	return words
}

func (v interval) times(factor int64) (product interval, isShort bool) {
	months, monthsFit := multiply(v.months, factor)
	micros, microsFit := multiply(v.micros, factor)
	monthsFit = monthsFit && months >= -mostMonths && months <= mostMonths
	microsFit = microsFit && micros >= -mostMicros && micros <= mostMicros
	return interval{months, micros, v.hasClock}, monthsFit && microsFit
}

// shiftByInterval binds the sum or difference of a time and an interval. It returns nil for any other operator.
func (b *binder) shiftByInterval(s *syntax) *node {
	if s.text != "+" && s.text != "-" {
		return nil
	}
	moment, length := s.args[0], s.args[1]
	if s.text == "+" && moment.form == intervalForm {
		moment, length = length, moment
	}
	if length.form != intervalForm {
		return nil
	}
	by := length.interval
	if s.text == "-" {
		by, _ = by.times(-1)
	}
	x := b.bind(moment)
	b.at = s.at
	switch {
	case x.kind() == schema.None:
		return x
	case !x.kind().IsTime():
		refuse(s.at, "an interval beside "+x.typ.String(), "CAST that to DATE or TIMESTAMP")
	case x.kind() == schema.Date && by.hasClock:
		x = b.cast(x, timestampType)
	}
	return b.eachInt(x.typ, []*node{x}, func(i int) (int64, state) { return b.zone.shift(x.ints[i], x.kind(), by) })
}

// shift moves a date or a time by months and whole days on the wall clock, and then by the rest as elapsed time.
func (z *zone) shift(value int64, k schema.Kind, by interval) (int64, state) {
	elapsed := by.micros % microsPerDay
	days, clock := splitDay(z.toWallClock(value, k))
	if by.months != 0 {
		days = addMonths(days, by.months)
	}
	wall := days*microsPerDay + clock + by.micros - elapsed
	if k == schema.Timestamp {
		return checkedTime(z.moved(value, wall) + elapsed)
	}
	return z.fromWallClock(wall+elapsed, k)
}

// dateArithmetic binds an operator that has a date or a time on one side, and no interval.
func (b *binder) dateArithmetic(symbol string, x, y *node) *node {
	if symbol == "+" && y.kind() == schema.Date {
		x, y = y, x
	}
	isDays := y.kind().IsInteger() && y.kind() != schema.Long
	switch {
	case symbol != "+" && symbol != "-":
		fail(b.at, "%s takes numbers, and not %s and %s", symbol, x.typ, y.typ)
	case x.kind() == schema.None || y.kind() == schema.None:
		return b.null(nullType)
	case x.kind() != schema.Date || !isDays:
		refuse(b.at, x.typ.String()+" "+symbol+" "+y.typ.String(), "use an INTERVAL, date_add, datediff or timestampdiff")
	}
	return b.addDays(x, y, 1-2*bit(symbol == "-"))
}

func (b *binder) addDays(date, days *node, sign int64) *node {
	return b.eachInt(dateType, []*node{date, days}, func(i int) (int64, state) { return checkedDate(date.ints[i] + sign*days.ints[i]) })
}
