package expr

import (
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

// timeReader reads dates and times from text as CAST does.
type timeReader struct {
	session *zone
	now     int64
	zones   zoneCache
	unfit   state
	// hadZone says that the latest text named a zone.
	hadZone bool
}

func (b *binder) timeReader(unfit state) *timeReader {
	return &timeReader{session: b.zone, now: b.scope.Now.UnixMicro(), unfit: unfit}
}

func (r *timeReader) read(text string, k schema.Kind) (int64, state) {
	r.hadZone = false
	trimmed := trimControls(text)
	if _, afterHour := cutDigits(trimmed); k == schema.Timestamp && (strings.HasPrefix(afterHour, ":") || strings.HasPrefix(text, "T")) {
		return r.today(strings.TrimPrefix(trimmed, "T"))
	}
	days, rest, s := r.date(trimmed)
	switch {
	case s != present:
		return 0, s
	case k == schema.Date:
		return checkedDate(days)
	case rest == "":
		return r.session.fromWallClock(days*microsPerDay, k)
	}
	clock, in := r.clock(rest[1:])
	if in == nil {
		return 0, r.unfit
	}
	return in.fromWallClock(days*microsPerDay+clock, k)
}

// today reads a time that has no date.
func (r *timeReader) today(text string) (int64, state) {
	clock, in := r.clock(text)
	if in == nil {
		return 0, r.unfit
	}
	days, _ := splitDay(in.wallClock(r.now))
	return in.fromWallClock(days*microsPerDay+clock, schema.Timestamp)
}

// clock returns a time of day and its zone, which is nil if the text is wrong.
func (r *timeReader) clock(text string) (clock int64, in *zone) {
	clock, zoneName, ok := readClock(text)
	r.hadZone = zoneName != ""
	switch {
	case !ok:
		return 0, nil
	case r.hadZone:
		return clock, r.zones.find(trimAsJava(zoneName))
	}
	return clock, r.session
}

// date reads a year, which may have a month and then a day. Only a whole date may go on, with a space or a T.
func (r *timeReader) date(s string) (days int64, rest string, result state) {
	isNegative, s := cutSign(s)
	digits, s := cutDigits(s)
	if len(digits) < 4 || len(digits) > 7 {
		return 0, "", r.unfit
	}
	year := digitsValue(digits)
	fields := [2]int64{1, 1}
	count, s := readFields(fields[:], s, '-')
	goesOn := count == len(fields) && s != "" && (s[0] == ' ' || s[0] == 'T')
	switch {
	case s != "" && !goesOn, !isDate(year, fields[0], fields[1]):
		return 0, "", r.unfit
	case isNegative || year > 10_000:
		return 0, "", outsideCalendar
	}
	return daysOf(year, fields[0], fields[1]), s, present
}

// readFields reads numbers of one or two digits that each have a separator before them.
func readFields(fields []int64, s string, separator byte) (count int, rest string) {
	for count < len(fields) && s != "" && s[0] == separator {
		digits, after := cutDigits(s[1:])
		if digits == "" || len(digits) > 2 {
			break
		}
		fields[count] = digitsValue(digits)
		s = after
		count++
	}
	return count, s
}

// readClock reads an hour, which may have minutes and then seconds. Only seconds may have a fraction and a zone.
func readClock(s string) (clock int64, zoneName string, ok bool) {
	digits, s := cutDigits(s)
	if digits == "" || len(digits) > 2 {
		return 0, "", false
	}
	hour := digitsValue(digits)
	var fields [2]int64
	count, s := readFields(fields[:], s, ':')
	if count < len(fields) && s != "" {
		return 0, "", false
	}
	clock = clockOf(hour, fields[0], fields[1])
	if after, hasFraction := strings.CutPrefix(s, "."); hasFraction {
		digits, s = cutDigits(after)
		clock += fractionMicros(digits)
	}
	return clock, s, isClock(hour, fields[0], fields[1])
}

// fractionMicros drops the digits past the sixth.
func fractionMicros(digits string) int64 {
	digits = digits[:min(len(digits), 6)]
	return digitsValue(digits) * int64(powersOfTen[6-len(digits)].lo)
}
