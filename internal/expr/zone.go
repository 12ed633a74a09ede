package expr

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/options"
)

// zone is a time zone that remembers its latest offset, and the instants between which that holds.
type zone struct {
	location         *time.Location
	from, to, offset int64
}

func newZone(location *time.Location) *zone { return &zone{location: location} }

// offsetAt returns the offset at an instant, in microseconds.
func (z *zone) offsetAt(instant int64) int64 {
	if instant < z.from || instant >= z.to {
		z.lookUp(instant)
	}
	return z.offset
}

func (z *zone) lookUp(instant int64) {
	t := time.UnixMicro(instant).In(z.location)
	_, seconds := t.Zone()
	start, end := t.ZoneBounds()
	z.offset = int64(seconds) * microsPerSecond
	z.from, z.to = math.MinInt64, math.MaxInt64
	if !start.IsZero() {
		z.from = start.UnixMicro()
	}
	if !end.IsZero() {
		z.to = end.UnixMicro()
	}
}

func (z *zone) wallClock(instant int64) int64 { return instant + z.offsetAt(instant) }

// instant follows Java: a wall clock that is skipped or repeated takes the offset from before the change.
func (z *zone) instant(wall int64) int64 {
	before := z.offsetAt(wall - microsPerDay)
	if z.offsetAt(wall-before) == before {
		return wall - before
	}
	after := z.offsetAt(wall + microsPerDay)
	if z.offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - before
}

// moved returns the instant of a wall clock that was derived from another instant. It keeps that one's offset if it can.
func (z *zone) moved(original, wall int64) int64 {
	offset := z.offsetAt(original)
	if z.offsetAt(wall-offset) == offset {
		return wall - offset
	}
	return z.instant(wall)
}

// shortZoneIDs are the abbreviations that Java knows.
var shortZoneIDs = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", //nolint:misspell // It is a zone.
	"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh", "EST": "-05:00", "MST": "-07:00", "HST": "-10:00", "UT": "Z",
}

var (
	offsetID = regexp.MustCompile(`^(?:UTC|GMT|UT)?([+-])(?:(\d\d?)(?::(\d\d?)|:(\d\d):(\d\d))?|(\d\d)(\d\d)(\d\d)?)$`)
	regionID = regexp.MustCompile(`^[A-Z][\w+-]*(?:/[A-Z][\w+-]*)*$`)
)

const maxOffset = 18 * microsPerHour

// parseZone reads a zone's name as Spark does, or returns nil.
func parseZone(name string) *zone {
	if long, isShort := shortZoneIDs[name]; isShort {
		name = long
	}
	if m := offsetID.FindStringSubmatch(name); m != nil {
		hour, minute, second := digitsValue(m[2]+m[6]), digitsValue(m[3]+m[4]+m[7]), digitsValue(m[5]+m[8])
		offset := clockOf(hour, minute, second)
		if !isClock(hour, minute, second) || offset > maxOffset {
			return nil
		}
		if m[1] == "-" {
			offset = -offset
		}
		return newZone(time.FixedZone(name, int(offset/microsPerSecond)))
	}
	if !regionID.MatchString(name) {
		return nil
	}
	location, err := options.ParseZone(name)
	if err != nil {
		return nil
	}
	return newZone(location)
}

// zoneCache has the zones that values have named, and nil for names of none.
type zoneCache map[string]*zone

func (c *zoneCache) find(name string) *zone {
	const mostNames, longestName = 1024, 64
	z, isKnown := (*c)[name]
	if isKnown || len(name) > longestName {
		return z
	}
	if *c == nil || len(*c) == mostNames {
		*c = zoneCache{}
	}
	name = strings.Clone(name) // It is borrowed from a row.
	z = parseZone(name)
	(*c)[name] = z
	return z
}
