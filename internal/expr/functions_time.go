package expr

import (
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

func timeFunctions() []function {
	return []function{
		{"current_timestamp now", "", "When the batch began.", "current_timestamp() IS NULL", "false", bindNow},
		{"current_date curdate", "", "That time's date.", "current_date() = to_date(now())", "true", bindToday},
		{"year", "date", "The year.", "year('2026-03-01')", "2026", bindPart("YEAR")},
		{"quarter", "date", "The quarter, from 1.", "quarter('2026-04-01')", "2", bindPart("QUARTER")},
		{"month", "date", "The month, from 1.", "month('2026-03-01')", "3", bindPart("MONTH")},
		{"weekofyear", "date", "The ISO week.", "weekofyear('2027-01-01')", "53", bindPart("WEEK")},
		{"day dayofmonth", "date", "The day of the month.", "day('2026-03-01')", "1", bindPart("DAY")},
		{"dayofyear", "date", "The day of the year.", "dayofyear('2026-03-01')", "60", bindPart("DOY")},
		{"dayofweek", "date", "From 1 for Sunday to 7 for Saturday.", "dayofweek('2026-03-01')", "1", bindPart("DOW")},
		{"weekday", "date DATE", "From 0 for Monday to 6 for Sunday.", "weekday('2026-03-01')", "6", bindWeekday},
		{"hour", "time", "The hour.", "hour('2026-03-01 14:30:15')", "14", bindClockPart(microsPerHour, 24)},
		{"minute", "time", "The minute.", "minute('2026-03-01 14:30:15')", "30", bindClockPart(microsPerMinute, 60)},
		{"second", "time", "The whole second.", "second('2026-03-01 14:30:15')", "15", bindClockPart(microsPerSecond, 60)},
		{
			"date_part datepart extract", "field STRING, time",
			"YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DOW, DOW_ISO, DOY, HOUR, MINUTE or SECOND. It is also written `extract(YEAR FROM time)`.",
			"date_part('SECOND', '2026-03-01 14:30:15.5')", "15.500000", bindExtract,
		},
		{"make_date", "year INT, month INT, day INT", "The date of these fields.", "make_date(2026, 3, 1)", "2026-03-01", bindMakeDate},
		{"date_add dateadd", "date DATE, days", "So many days later.", "date_add('2026-02-28', 1)", "2026-03-01", bindDateAdd},
		{"date_sub", "date DATE, days", "So many days earlier.", "date_sub('2026-03-01', 1)", "2026-02-28", bindDateAdd},
		{"datediff date_diff", "end DATE, start DATE", "The days from start to end.", "datediff('2026-03-01', '2026-02-01')", "28", bindDateDiff},
		{"add_months", "date DATE, months INT", "So many months later.", "add_months('2026-01-31', 1)", "2026-02-28", bindAddMonths},
		{"last_day", "date DATE", "The last day of the month.", "last_day('2026-02-10')", "2026-02-28", bindLastDay},
		{
			"timestampadd", "unit STRING, amount BIGINT, time", "So many units later. They go from MICROSECOND to YEAR.",
			"timestampadd(HOUR, 2, '2026-03-01 23:00:00')", "2026-03-02 01:00:00", bindTimestampAdd,
		},
		{
			"timestampdiff", "unit STRING, start TIMESTAMP, end TIMESTAMP", "The whole units from start to end, on the wall clock.",
			"timestampdiff(MINUTE, '2026-03-01 23:00:00', '2026-03-02')", "60", bindTimestampDiff,
		},
		{"trunc", "date DATE, unit STRING", "The first day of the YEAR, QUARTER, MONTH or WEEK.", "trunc('2026-03-15', 'MONTH')", "2026-03-01", bindTrunc},
		{
			"date_trunc", "unit STRING, time TIMESTAMP", "The start of the unit, from YEAR to MICROSECOND.",
			"date_trunc('HOUR', '2026-03-01 14:30:15')", "2026-03-01 14:00:00", bindDateTrunc,
		},
	}
}

func bindNow(c *call) *node   { return c.integer(timestampType, c.scope.Now.UnixMicro()) }
func bindToday(c *call) *node { return c.cast(bindNow(c), dateType) }

// datePart returns the function that finds a field in a date, or nil.
func datePart(field string) func(days int64) int64 {
	switch field {
	case "YEAR", "Y", "YEARS", "YR", "YRS":
		return func(days int64) int64 { return int64(midnight(days).Year()) }
	case "YEAROFWEEK":
		return func(days int64) int64 { return int64(midnight(days - weekday(days) + 3).Year()) }
	case "QUARTER", "QTR":
		return func(days int64) int64 { return quarterOf(int64(midnight(days).Month())) }
	case "MONTH", "MON", "MONS", "MONTHS":
		return func(days int64) int64 { return int64(midnight(days).Month()) }
	case "WEEK", "W", "WEEKS":
		return func(days int64) int64 { return (dayOfYear(days-weekday(days)+3) + 6) / 7 }
	case "DAY", "D", "DAYS":
		return func(days int64) int64 { return int64(midnight(days).Day()) }
	case "DAYOFWEEK", "DOW":
		return func(days int64) int64 { return weekday(days+1) + 1 }
	case "DAYOFWEEK_ISO", "DOW_ISO":
		return func(days int64) int64 { return weekday(days) + 1 }
	case "DOY":
		return dayOfYear
	}
	return nil
}

// mapDate finds a number or another date for each date.
func (b *binder) mapDate(x *node, t schema.Type, find func(days int64) int64) *node {
	x = b.coerce(x, dateType)
	return b.eachInt(t, []*node{x}, func(i int) (int64, state) { return checkedDate(find(x.ints[i])) })
}

func bindPart(field string) func(*call) *node {
	return func(c *call) *node { return c.mapDate(c.args[0], intType, datePart(field)) }
}

func bindWeekday(c *call) *node { return c.mapDate(c.args[0], intType, weekday) }

// anyTimestamp returns a TIMESTAMP_NTZ as it is, and coerces anything else to a TIMESTAMP.
func (b *binder) anyTimestamp(x *node) *node {
	if x.kind() == schema.TimestampNTZ {
		return x
	}
	return b.coerce(x, timestampType)
}

func (b *binder) clockPart(x *node, unit, count int64) *node {
	x = b.anyTimestamp(x)
	return b.eachInt(intType, []*node{x}, func(i int) (int64, state) {
		_, clock := splitDay(b.zone.toWallClock(x.ints[i], x.kind()))
		return clock / unit % count, present
	})
}

func bindClockPart(unit, count int64) func(*call) *node {
	return func(c *call) *node { return c.clockPart(c.args[0], unit, count) }
}

func bindExtract(c *call) *node {
	x := c.args[1]
	field := strings.ToUpper(c.constantText(0))
	switch field {
	case "HOUR", "H", "HOURS", "HR", "HRS":
		return c.clockPart(x, microsPerHour, 24)
	case "MINUTE", "M", "MIN", "MINS", "MINUTES":
		return c.clockPart(x, microsPerMinute, 60)
	case "SECOND", "S", "SEC", "SECONDS", "SECS":
		micros := c.clockPart(x, 1, microsPerMinute)
		return c.eachDecimal(decimalType(8, 6), []*node{micros}, func(i int) (int128, state) { return wide(micros.ints[i]), present })
	}
	part := datePart(field)
	if part == nil {
		fail(c.written[0].at, "expected a field such as YEAR, MONTH, DAY or HOUR")
	}
	return c.mapDate(x, intType, part)
}

func bindMakeDate(c *call) *node {
	year, month, day := c.args[0], c.args[1], c.args[2]
	return c.eachInt(dateType, c.args, func(i int) (int64, state) {
		if !isDate(year.ints[i], month.ints[i], day.ints[i]) {
			return 0, noSuchTime
		}
		return checkedDate(daysOf(year.ints[i], month.ints[i], day.ints[i]))
	})
}

func bindDateAdd(c *call) *node {
	if days := c.args[1].kind(); isNumeric(days) && days > schema.Int {
		c.wrongType(1, "INT")
	}
	return c.addDays(c.args[0], c.coerce(c.args[1], intType), 1-2*bit(c.name == "date_sub"))
}

func bindDateDiff(c *call) *node {
	return c.arithmetic("-", c.relabel(c.args[0], intType), c.relabel(c.args[1], intType))
}

func bindAddMonths(c *call) *node {
	date, months := c.args[0], c.args[1]
	return c.eachInt(dateType, c.args, func(i int) (int64, state) { return checkedDate(addMonths(date.ints[i], months.ints[i])) })
}

func bindLastDay(c *call) *node {
	return c.mapDate(c.args[0], dateType, func(days int64) int64 {
		year, month, _ := civilDate(days)
		return daysOf(year, month+1, 0)
	})
}

// unit returns the length of the unit that the first argument names.
func (c *call) unit() interval {
	name := strings.ToUpper(c.constantText(0))
	if name == "QUARTER" {
		return interval{months: 3}
	}
	unit, isKnown := intervalUnits[name]
	if !isKnown {
		fail(c.written[0].at, "expected a unit from MICROSECOND to YEAR")
	}
	return unit
}

func bindTimestampAdd(c *call) *node {
	unit, amount, x := c.unit(), c.args[1], c.anyTimestamp(c.args[2])
	return c.eachInt(x.typ, []*node{amount, x}, func(i int) (int64, state) {
		length, isShort := unit.times(amount.ints[i])
		if !isShort {
			return 0, outsideCalendar
		}
		return c.zone.shift(x.ints[i], x.kind(), length)
	})
}

func bindTimestampDiff(c *call) *node {
	unit, start, end := c.unit(), c.args[1], c.args[2]
	return c.eachInt(longType, []*node{start, end}, func(i int) (int64, state) {
		from, to := c.zone.wallClock(start.ints[i]), c.zone.wallClock(end.ints[i])
		if unit.months > 0 {
			return monthsBetween(from, to) / unit.months, present
		}
		return (to - from) / unit.micros, present
	})
}

// periodStart returns the function that finds the first day of a date's week, month, quarter or year, or nil.
func periodStart(unit string) func(days int64) int64 {
	months := map[string]int64{"MONTH": 1, "MON": 1, "MM": 1, "QUARTER": 3, "YEAR": 12, "YYYY": 12, "YY": 12}[unit]
	switch {
	case unit == "WEEK":
		return func(days int64) int64 { return days - weekday(days) }
	case months == 0:
		return nil
	}
	return func(days int64) int64 {
		year, month, _ := civilDate(days)
		return daysOf(year, month-(month-1)%months, 1)
	}
}

func bindTrunc(c *call) *node {
	start := periodStart(strings.ToUpper(c.constantText(1)))
	if start == nil {
		refuse(c.written[1].at, "this unit", "use YEAR, QUARTER, MONTH or WEEK")
	}
	return c.mapDate(c.args[0], dateType, start)
}

func bindDateTrunc(c *call) *node {
	x := c.args[1]
	name := strings.ToUpper(c.constantText(0))
	if start := periodStart(name); start != nil {
		return c.cast(c.mapDate(x, dateType, start), timestampType)
	}
	if name == "DD" {
		name = "DAY"
	}
	unit, isKnown := intervalUnits[name]
	if !isKnown {
		refuse(c.written[0].at, "this unit", "use one from YEAR to MICROSECOND")
	}
	return c.eachInt(timestampType, []*node{x}, func(i int) (int64, state) {
		wall := c.zone.wallClock(x.ints[i])
		return checkedTime(c.zone.moved(x.ints[i], wall-floorMod(wall, unit.micros)))
	})
}
