package expr

import "time"

// A date is days since 1970. An instant is microseconds since 1970 in UTC, and a wall clock is the same on a local clock.

const (
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour
	secondsPerDay   = 86_400

	firstDay, lastDay = -719_162, 2_932_896 // 0001-01-01 and 9999-12-31
)

func checkedDate(days int64) (int64, state) {
	return days, outsideCalendar.unless(days >= firstDay && days <= lastDay)
}

func checkedTime(micros int64) (int64, state) {
	return micros, outsideCalendar.unless(micros >= firstDay*microsPerDay && micros < (lastDay+1)*microsPerDay)
}

func floorDiv(x, y int64) int64 { return x/y - bit(x%y < 0) }

func floorMod(x, y int64) int64 { return x - floorDiv(x, y)*y }

func splitDay(wall int64) (days, clock int64) {
	days = floorDiv(wall, microsPerDay)
	return days, wall - days*microsPerDay
}

func midnight(days int64) time.Time { return time.Unix(days*secondsPerDay, 0).UTC() }

func civilDate(days int64) (year, month, day int64) {
	y, m, d := midnight(days).Date()
	return int64(y), int64(m), int64(d)
}

// daysOf carries a month or a day that is out of range over into the next field.
func daysOf(year, month, day int64) int64 {
	return time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func daysInMonth(year, month int64) int64 { return daysOf(year, month+1, 1) - daysOf(year, month, 1) }

func isDate(year, month, day int64) bool {
	return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= daysInMonth(year, month))
}

func isClock(hour, minute, second int64) bool {
	return min(hour, minute, second) >= 0 && hour < 24 && minute < 60 && second < 60
}

func clockOf(hour, minute, second int64) int64 {
	return hour*microsPerHour + minute*microsPerMinute + second*microsPerSecond
}

// weekday is 0 for Monday.
func weekday(days int64) int64 { return floorMod(days+3, 7) }

// addMonths ends on the month's last day if that is too short.
func addMonths(days, months int64) int64 {
	year, month, day := civilDate(days)
	return daysOf(year, month+months, min(day, daysInMonth(year, month+months)))
}

func quarterOf(month int64) int64 { return (month + 2) / 3 }

func dayOfYear(days int64) int64 { return int64(midnight(days).YearDay()) }

// monthsBetween counts the whole months from one wall clock to another.
func monthsBetween(start, end int64) int64 {
	startDays, startClock := splitDay(start)
	endDays, endClock := splitDay(end)
	switch {
	case endDays > startDays && endClock < startClock:
		endDays--
	case endDays < startDays && endClock > startClock:
		endDays++
	}
	const monthLength = 32 // so that a day never carries over
	position := func(days int64) int64 {
		year, month, day := civilDate(days)
		return (year*12+month)*monthLength + day
	}
	return (position(endDays) - position(startDays)) / monthLength
}
