package expr

import "github.com/alluvia-dev/alluvia/schema"

func epochFunctions() []function {
	return []function{
		{
			"to_date try_to_date", "value, [pattern STRING]", "Reads a date as CAST does, or by a pattern. The `try_` form gives NULL in place of a failure.",
			"to_date('01/03/2026', 'dd/MM/yyyy')", "2026-03-01", bindToTime(dateType),
		},
		{
			"to_timestamp to_timestamp_ltz try_to_timestamp", "value, [pattern STRING]", "The same for a TIMESTAMP.",
			"to_timestamp('2026-03-01 2:30 PM', 'yyyy-MM-dd h:mm a')", "2026-03-01 14:30:00", bindToTime(timestampType),
		},
		{
			"to_timestamp_ntz", "value, [pattern STRING]", "The same for a TIMESTAMP_NTZ.",
			"to_timestamp_ntz('2026-03-01T14:30:00+02:00')", "2026-03-01 14:30:00", bindToTime(wallClockType),
		},
		{"date_format", "time TIMESTAMP, pattern STRING", "Prints a time by a pattern.", "date_format('2026-03-01', 'MMM d, yyyy')", "Mar 1, 2026", bindDateFormat},
		{
			"from_utc_timestamp", "time TIMESTAMP, zone STRING", "Shifts a time by the zone's offset.",
			"from_utc_timestamp('2026-03-01 12:00:00', 'Asia/Tokyo')", "2026-03-01 21:00:00", bindShiftZone,
		},
		{
			"to_utc_timestamp", "time TIMESTAMP, zone STRING", "Shifts it back.",
			"to_utc_timestamp('2026-03-01 21:00:00', 'Asia/Tokyo')", "2026-03-01 12:00:00", bindShiftZone,
		},
		{
			"convert_timezone", "from STRING, to STRING, time TIMESTAMP_NTZ", "The wall clock in one zone, given that in another.",
			"convert_timezone('Europe/Berlin', 'UTC', '2026-07-01 12:00:00')", "2026-07-01 10:00:00", bindConvertZone,
		},
		{
			"unix_timestamp to_unix_timestamp", "time, [pattern STRING]", "Seconds since 1970. Text is read by the pattern, which is `yyyy-MM-dd HH:mm:ss` by default.",
			"unix_timestamp('1970-01-02 00:00:00')", "86400", bindUnixTimestamp,
		},
		{"from_unixtime", "seconds BIGINT, [pattern STRING]", "Prints seconds since 1970.", "from_unixtime(86400)", "1970-01-02 00:00:00", bindFromUnixTime},
		{"timestamp_seconds", "seconds", "The time so many seconds after 1970.", "timestamp_seconds(1.5)", "1970-01-01 00:00:01.5", bindFromSeconds},
		{"timestamp_millis", "milliseconds", "The same for milliseconds.", "timestamp_millis(1500)", "1970-01-01 00:00:01.5", bindFromUnits(1000)},
		{"timestamp_micros", "microseconds", "The same for microseconds.", "timestamp_micros(15)", "1970-01-01 00:00:00.000015", bindFromUnits(1)},
		{"unix_seconds", "time", "A timestamp's seconds since 1970.", "unix_seconds(TIMESTAMP '1970-01-01 00:00:01.5')", "1", bindToUnits(microsPerSecond)},
		{"unix_millis", "time", "Its milliseconds.", "unix_millis(TIMESTAMP '1970-01-01 00:00:01.5')", "1500", bindToUnits(1000)},
		{"unix_micros", "time", "Its microseconds.", "unix_micros(TIMESTAMP '1970-01-01 00:00:01.5')", "1500000", bindToUnits(1)},
		{"unix_date", "date", "A date's days since 1970.", "unix_date(DATE '1970-02-01')", "31", bindUnixDate},
		{"date_from_unix_date", "days INT", "The date so many days after 1970.", "date_from_unix_date(31)", "1970-02-01", bindFromUnixDate},
	}
}

// pattern returns the second argument, or Spark's default.
func (c *call) pattern() (at int, text string) {
	if len(c.args) < 2 {
		return c.at, "yyyy-MM-dd HH:mm:ss"
	}
	return c.written[1].at, c.constantText(1)
}

// parseTime reads the first argument by the pattern, unless it is a date or a time already.
func (c *call) parseTime(to schema.Type) *node {
	pattern := compileTimeParser(c.pattern())
	x := c.args[0]
	switch {
	case x.kind() == schema.TimestampNTZ && to.Kind == schema.Timestamp, x.kind() == schema.Timestamp && to.Kind != schema.Timestamp:
		refuse(c.written[0].at, c.name+" of a "+x.typ.String(), "CAST it")
	case x.kind().IsTime():
		return c.cast(x, to)
	}
	x = c.coerce(x, stringType)
	unfit := c.cause("the text does not match the datetime pattern")
	return c.eachInt(to, []*node{x}, func(i int) (int64, state) { return pattern.parse(x.texts[i], to.Kind, c.zone, unfit) })
}

func bindToTime(to schema.Type) func(*call) *node {
	return func(c *call) *node {
		x := c.args[0]
		var result *node
		switch {
		case len(c.args) > 1 && to.Kind == schema.Date:
			result = c.cast(c.parseTime(timestampType), to)
		case len(c.args) > 1:
			result = c.parseTime(to)
		case x.kind().IsTime(), isNumeric(x.kind()) && to.Kind == schema.Timestamp:
			result = c.cast(x, to)
		default:
			result = c.cast(c.coerce(x, stringType), to)
		}
		if c.isTry() {
			return c.try(result, x)
		}
		return result
	}
}

func (c *call) formatTime(x *node) *node {
	pattern := compileTimePattern(c.pattern())
	return c.eachText(stringType, []*node{x}, func(dst []byte, i int) ([]byte, state) {
		m := c.zone.moment(x.ints[i])
		return pattern.append(dst, &m), present
	})
}

func bindDateFormat(c *call) *node { return c.formatTime(c.args[0]) }

func bindFromUnixTime(c *call) *node {
	return c.formatTime(c.unitsToTimestamp(c.args[0], microsPerSecond))
}

func bindUnixTimestamp(c *call) *node {
	// Unlike unix_seconds, it rounds towards 1970.
	return c.arithmetic("DIV", c.relabel(c.parseTime(timestampType), longType), c.integer(longType, microsPerSecond))
}

// zones returns the function that finds the zone that an argument names in a row, or nil.
func (c *call) zones(arg int) func(i int) *zone {
	names := c.args[arg]
	if !names.isConstant || names.states[0] != present {
		var cache zoneCache
		return func(i int) *zone { return cache.find(names.texts[i]) }
	}
	z := parseZone(names.texts[0])
	if z == nil {
		fail(c.written[arg].at, "give a zone such as UTC, Europe/Berlin or +02:00")
	}
	return func(int) *zone { return z }
}

func bindShiftZone(c *call) *node {
	x, zoneOf := c.args[0], c.zones(1)
	shift := (*zone).wallClock
	if c.name == "to_utc_timestamp" {
		shift = (*zone).instant
	}
	return c.eachInt(timestampType, c.args, func(i int) (int64, state) {
		z := zoneOf(i)
		if z == nil {
			return 0, badZone
		}
		return checkedTime(shift(z, x.ints[i]))
	})
}

func bindConvertZone(c *call) *node {
	sourceOf, targetOf, x := c.zones(0), c.zones(1), c.args[2]
	return c.eachInt(wallClockType, c.args, func(i int) (int64, state) {
		source, target := sourceOf(i), targetOf(i)
		if source == nil || target == nil {
			return 0, badZone
		}
		return checkedTime(target.wallClock(source.instant(x.ints[i])))
	})
}

func bindFromSeconds(c *call) *node {
	const microsDigits = 6
	if c.args[0].kind() == schema.String {
		c.wrongType(0, "a number")
	}
	x := c.numeric(c.args[0])
	instant := c.secondsToTimestamp(x, null)
	if x.typ.Scale <= microsDigits {
		return instant
	}
	return c.eachInt(timestampType, []*node{instant, x}, func(i int) (int64, state) {
		exact, _ := wide(instant.ints[i]).shifted(x.typ.Scale-microsDigits, halfUp) // It is no larger than x.
		return instant.ints[i], badArgument.unless(exact == x.decimals[i])
	})
}

func bindFromUnits(microsPerUnit int64) func(*call) *node {
	return func(c *call) *node {
		x := c.args[0]
		if !x.kind().IsInteger() && x.kind() != schema.None {
			c.wrongType(0, "a whole number")
		}
		return c.unitsToTimestamp(x, microsPerUnit)
	}
}

// exactly returns an argument that Spark does not coerce.
func (c *call) exactly(i int, t schema.Type) *node {
	if c.args[i].kind() != t.Kind && c.args[i].kind() != schema.None {
		c.wrongType(i, t.String())
	}
	return c.cast(c.args[i], t)
}

func bindToUnits(microsPerUnit int64) func(*call) *node {
	return func(c *call) *node { return c.timestampToUnits(c.exactly(0, timestampType), microsPerUnit) }
}

func bindUnixDate(c *call) *node { return c.relabel(c.exactly(0, dateType), intType) }

func bindFromUnixDate(c *call) *node { return c.addDays(c.integer(dateType, 0), c.args[0], 1) }
