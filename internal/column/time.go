package column

import (
	"math/bits"
	"time"

	"github.com/alluvia-dev/alluvia/internal/swar"
	"github.com/alluvia-dev/alluvia/schema"
)

const (
	microsPerSecond = 1_000_000
	microsPerDay    = 86_400 * microsPerSecond
	// The first and last second of the years 1 to 9999, which every engine reads.
	firstSecond, lastSecond = -62_135_596_800, 253_402_300_799
)

// moment is a date or a time, in microseconds since 1970.
type moment struct {
	wall    int64 // as written, whatever its zone
	instant int64
	// skipped is set for a wall time that the zone's clocks jumped over.
	skipped bool
}

// parse reads an ISO 8601 date, or a date and time with T or a space between.
// It returns 0 for other text, and for digits finer than a microsecond.
func (m *moment) parse(s []byte, zone *time.Location) schema.Class {
	if len(s) < 10 || s[4] != '-' || s[7] != '-' {
		return 0
	}
	century, year, month, day := twoDigits(s, 0), twoDigits(s, 2), twoDigits(s, 5), twoDigits(s, 8)
	if century|year < 0 || century+year == 0 || month < 1 || month > 12 || day < 1 {
		return 0
	}
	if year += 100 * century; day > daysIn(year, month) {
		return 0
	}
	*m = moment{wall: daysSince1970(year, month, day) * microsPerDay}
	class := schema.IsDate
	if len(s) > 10 {
		rest, ok := m.addClock(s[10:])
		if !ok {
			return 0
		}
		if len(rest) > 0 {
			offset, ok := parseOffset(rest)
			if m.instant = m.wall - offset; !ok || !inRange(m.instant) {
				return 0
			}
			return schema.IsTimestamp
		}
		class = schema.IsTimestamp | schema.IsZoneless
	}
	m.instant = m.wall
	if zone != time.UTC {
		m.place(zone)
		if class == schema.IsDate {
			m.skipped = false // a day whose midnight was skipped starts an hour later
		}
	}
	return class
}

func inRange(micros int64) bool {
	return micros >= firstSecond*microsPerSecond && micros < (lastSecond+1)*microsPerSecond
}

// place finds the instant at which the zone's clocks showed m.wall. Of the two
// on the night that clocks go back it takes the earlier, as Spark does.
func (m *moment) place(zone *time.Location) {
	offsetAt := func(micros int64) int64 {
		_, seconds := time.UnixMicro(micros).In(zone).Zone()
		return int64(seconds) * microsPerSecond
	}
	before := offsetAt(m.wall - microsPerDay)
	if m.instant = m.wall - before; offsetAt(m.instant) != before {
		after := offsetAt(m.wall + microsPerDay)
		if m.skipped = offsetAt(m.wall-after) != after; !m.skipped {
			m.instant = m.wall - after
		}
	}
	m.skipped = m.skipped || !inRange(m.instant)
}

// addClock adds "THH:MM[:SS[.ffffff]]" to m.wall and returns what follows it.
func (m *moment) addClock(s []byte) (rest []byte, ok bool) {
	// Against this word, a clock leaves its digits' values and zeros between them.
	const midnight, colons = 0x30303a30303a3030, 0x0000ff0000ff0000
	if len(s) < len("T03:04") || s[0] != 'T' && s[0] != ' ' {
		return nil, false
	}
	hasSeconds := len(s) >= len("T03:04:05") && s[6] == ':'
	word := wordOf(s[1:]) ^ midnight
	if hasSeconds {
		rest = s[len("T03:04:05"):]
	} else {
		word &= 1<<(8*len("03:04")) - 1
		rest = s[len("T03:04"):]
	}
	pairs := 10*word + word>>8
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	m.wall += int64(hour*3600+minute*60+second) * microsPerSecond
	ok = swar.OverNine(word)|word&colons == 0 && hour < 24 && minute < 60 && second < 60
	if !hasSeconds || len(rest) < 2 || rest[0] != '.' || rest[1]-'0' > 9 {
		return rest, ok
	}

	word = wordOf(rest[1:]) ^ zeros
	count := bits.TrailingZeros64(swar.OverNine(word)) / 8
	fraction := numberOf(word & (1<<(8*count) - 1))
	m.wall += int64(fraction / 100)
	for rest = rest[1+count:]; len(rest) > 0 && rest[0]-'0' <= 9; rest = rest[1:] {
		ok = ok && rest[0] == '0'
	}
	return rest, ok && fraction%100 == 0
}

// parseOffset reads Z, UTC, +HH, +HHMM or +HH:MM, in microseconds.
func parseOffset(s []byte) (int64, bool) {
	if s[0] == ' ' {
		s = s[1:]
	}
	if string(s) == "Z" || string(s) == "UTC" {
		return 0, true
	}
	if len(s) < 3 || s[0] != '+' && s[0] != '-' {
		return 0, false
	}
	hours, minutes := twoDigits(s, 1), -1
	switch {
	case len(s) == 3:
		minutes = 0
	case len(s) == 5, len(s) == 6 && s[3] == ':':
		minutes = twoDigits(s, len(s)-2)
	}
	offset := int64(hours*3600+minutes*60) * microsPerSecond
	if s[0] == '-' {
		offset = -offset
	}
	return offset, hours|minutes >= 0 && hours <= 18 && minutes < 60
}

// twoDigits returns -1 unless both bytes are digits.
func twoDigits(s []byte, i int) int {
	a, b := s[i]-'0', s[i+1]-'0'
	if a > 9 || b > 9 {
		return -1
	}
	return int(a)*10 + int(b)
}

// daysBefore counts the days before each month in a common year.
var daysBefore = [...]int{0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func isLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

func daysIn(year, month int) int {
	if month == 2 && isLeap(year) {
		return 29
	}
	return daysBefore[month+1] - daysBefore[month]
}

func daysSince1970(year, month, day int) int64 {
	past := uint(year - 1)
	days := int(past*365+past/4-past/100+past/400) + daysBefore[month] + day - 1
	if month > 2 && isLeap(year) {
		days++
	}
	return int64(days) + firstSecond/86_400
}
