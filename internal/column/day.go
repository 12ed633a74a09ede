package column

import (
	"bytes"
	"time"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file converts dates, times and booleans by their precedents. The times of one day differ only by their clocks.

// maxDay and maxZone are the lengths of the longest texts before and after a clock that a pattern holds.
const maxDay, maxZone = 16, 8

// splitClock sets p to the pattern of a text. It returns the time on its clock, and what follows that.
func splitClock(p *valuePattern, kind Kind, text []byte) (clock int64, zone []byte, ok bool) {
	const isoColon = len("2026-01-02T03")
	colon := isoColon
	if len(text) <= colon || text[colon] != ':' {
		colon = bytes.IndexByte(text, ':')
	}
	day := text
	if colon >= len("T03") {
		var m moment
		if zone, ok = m.addClock(text[colon-len("T03"):]); !ok {
			return 0, nil, false
		}
		day = text[:colon-len("03")]
		clock = m.wall
	} else if colon >= 0 {
		return 0, nil, false
	}
	if len(day) > maxDay || len(zone) > maxZone || len(text) > 0xff {
		return 0, nil, false
	}
	p.first = wordOf(day)
	p.second = wordOf(day[min(len(day), 8):])
	p.third = wordOf(zone)
	p.traits = uint32(len(text)) | uint32(len(day))<<8 | uint32(len(zone))<<16 | uint32(kind)<<24
	return clock, zone, true
}

// dayPrecedent returns that of the value which s has read for n, unless another clock could have changed the reading.
func (s *scalar) dayPrecedent(n *node, kind Kind, text []byte) (p precedent, ok bool) {
	clock, zone, ok := splitClock(&p.valuePattern, kind, text)
	// Numbers since 1970 seldom repeat.
	if !ok || s.numeric || kind == Number {
		return p, false
	}
	p.base = n.ints[len(n.ints)-1] - clock
	if bytes.IndexByte(text, ':') < 0 {
		return p, true
	}
	// A zone's offset may change within a day.
	hasFixedOffset := s.zone == time.UTC
	if len(zone) > 0 {
		_, hasFixedOffset = parseOffset(zone)
	}
	isTime := n.typ.Kind == schema.Timestamp || n.typ.Kind == schema.TimestampNTZ
	isWholeDayInRange := inRange(p.base) && inRange(p.base+microsPerDay-1)
	return p, isTime && s.patterns == nil && hasFixedOffset && isWholeDayInRange && p.base%(60*microsPerSecond) == 0
}

// recallDay is recall for the other columns.
func (n *node) recallDay(kind Kind, text []byte) bool {
	var pattern valuePattern
	clock, _, ok := splitClock(&pattern, kind, text)
	p := n.memo.find(&pattern)
	if !ok || p == nil {
		return false
	}
	n.ints = append(n.ints, p.base+clock)
	return true
}
