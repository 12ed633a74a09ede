package column

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"time"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file converts dates, times and booleans by their precedents. The times of one day differ only by their clocks.

// maxDay and maxZone are the lengths of the longest texts before and after a clock that a pattern holds.
const maxDay, maxZone = 16, 8

// dayPattern has the text before a clock, the text after it, and their lengths and the whole text's. Those are never all 0.
type dayPattern struct {
	start, end, zone uint64
	lengths          uint32
}

// dayPrecedent has the value of a text, less its clock.
type dayPrecedent struct {
	dayPattern
	base int64
}

// dayMemo holds a column's, by open addressing. It is kept sparse, since a second try is a mispredicted branch.
type dayMemo []dayPrecedent

// mostDayPrecedents is about the days of forty years.
const mostDayPrecedents = 1 << 14

// slot returns the precedent of a pattern, or else the free slot for it. There must be slots.
func (m dayMemo) slot(p dayPattern) *dayPrecedent {
	high, low := bits.Mul64(p.start+p.zone<<3+0x9e3779b97f4a7c15, p.end+uint64(p.lengths)+0xbf58476d1ce4e5b9)
	for at := high ^ low>>32; ; at++ {
		c := &m[at&uint64(len(m)-1)]
		if c.dayPattern == p || c.lengths == 0 {
			return c
		}
	}
}

// grown returns a memo that has the same precedents in more slots.
func (m dayMemo) grown() dayMemo {
	old := slices.Clone(m)
	size := max(2*len(old), 16)
	m = slices.Grow(m[:0], size)[:size]
	clear(m)
	for _, c := range old {
		if c.lengths != 0 {
			*m.slot(c.dayPattern) = c
		}
	}
	return m
}

const microsPerHour = 3600 * microsPerSecond

// hourClasses parts the hours that a clock of twelve reads in different ways. Only a text that ends in AM or PM needs that.
var hourClasses = [24]uint32{0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3}

// cutClock returns what is before a clock, its time, and what is after it. Its first colon is at a position.
func cutClock(text []byte, colon int) (day []byte, clock int64, zone []byte, ok bool) {
	var m moment
	if colon < len("T03") {
		return nil, 0, nil, false
	}
	if text[colon-2] != ' ' {
		zone, ok = m.addClock(text[colon-len("T03"):])
		return text[:colon-len("03")], m.wall, zone, ok
	}
	padded := append(append(make([]byte, 0, 32), "T0"...), text[colon-1:]...)
	after, ok := m.addClock(padded)
	return text[:colon-1], m.wall, text[len(text)-len(after):], ok
}

// endsHalfDay reports whether the text after a clock is AM or PM.
func endsHalfDay(zone []byte) bool { return len(zone) >= 2 && zone[len(zone)-1]|0x20 == 'm' }

// splitClock returns the pattern of a text, which is zero if it has none, the time on its clock, and what follows that.
func splitClock(text []byte) (p dayPattern, clock int64, zone []byte) {
	const isoColon = len("2026-01-02T03")
	colon := -1
	switch {
	case len(text) > isoColon && text[isoColon] == ':':
		colon = isoColon
	case len(text) > len("2026-01-02"):
		colon = bytes.IndexByte(text, ':')
	}
	day := text
	var hourClass uint32
	if colon >= 0 {
		var ok bool
		day, clock, zone, ok = cutClock(text, colon)
		if !ok {
			return p, 0, nil
		}
		if endsHalfDay(zone) {
			hourClass = hourClasses[clock/microsPerHour]
		}
	}
	if len(day) == 0 || len(day) > maxDay || len(zone) > maxZone || len(text) > 0xff {
		return p, 0, nil
	}
	p.start = wordOf(day)
	if len(day) > 8 {
		p.end = binary.LittleEndian.Uint64(day[len(day)-8:])
	}
	if len(zone) > 0 {
		p.zone = wordOf(zone)
	}
	p.lengths = uint32(len(text)) | uint32(len(day))<<8 | uint32(len(zone))<<16 | hourClass<<24
	return p, clock, zone
}

// rememberDay makes a precedent of the value which s has read, unless another clock could have changed the reading.
func (s *scalar) rememberDay(n *node, text []byte) (isNew bool) {
	m := &n.memo
	pattern, clock, zone := splitClock(text)
	base := n.ints[len(n.ints)-1] - clock
	// Numbers since 1970 seldom repeat.
	if pattern.lengths == 0 || s.numeric || m.count == mostDayPrecedents {
		return false
	}
	if bytes.IndexByte(text, ':') >= 0 && !s.followsClock(n, base, clock, zone) {
		return false
	}
	// A large memo is kept denser, since it misses the processor's cache.
	if 2*m.count+2*min(m.count, 512) >= len(m.days) {
		m.days = m.days.grown()
	}
	slot := m.days.slot(pattern)
	isNew = slot.lengths == 0
	*slot = dayPrecedent{pattern, base}
	return isNew
}

// followsClock reports whether each time with the pattern of the one at hand is a base plus its clock. zone is the text after that.
func (s *scalar) followsClock(n *node, base, clock int64, zone []byte) bool {
	// A named zone's offset may change within a day.
	hasFixedOffset := s.zone == time.UTC
	switch {
	case endsHalfDay(zone):
		hasFixedOffset = hasFixedOffset && len(zone) <= len(" PM")
	case len(zone) > 0:
		_, hasFixedOffset = parseOffset(zone)
	}
	isTime := n.typ.Kind == schema.Timestamp || n.typ.Kind == schema.TimestampNTZ
	isWholeDayInRange := inRange(base) && inRange(base+microsPerDay-1)
	wasReadAsClock := (s.moment.wall-clock)%(12*microsPerHour) == 0
	return isTime && hasFixedOffset && isWholeDayInRange && wasReadAsClock && (s.patterns == nil || s.patternsHaveClocks)
}

// recallDay is recall for the other columns.
func (n *node) recallDay(text []byte) bool {
	pattern, clock, _ := splitClock(text)
	p := n.memo.days.slot(pattern)
	if p.lengths == 0 {
		return false
	}
	n.ints = append(n.ints, p.base+clock)
	return true
}
