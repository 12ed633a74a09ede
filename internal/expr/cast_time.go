package expr

import (
	"math"

	"github.com/alluvia-dev/alluvia/schema"
)

// castToTime casts a number, a date or a time.
func (b *binder) castToTime(x *node, to schema.Type, unfit state) *node {
	if isNumeric(x.kind()) {
		return b.secondsToTimestamp(x, unfit)
	}
	return b.eachInt(to, []*node{x}, func(i int) (int64, state) {
		return b.zone.fromWallClock(b.zone.toWallClock(x.ints[i], x.kind()), to.Kind)
	})
}

// toWallClock returns the wall clock of a date or a time of some kind.
func (z *zone) toWallClock(value int64, k schema.Kind) int64 {
	switch k {
	case schema.Date:
		return value * microsPerDay
	case schema.Timestamp:
		return z.wallClock(value)
	}
	return value
}

func (z *zone) fromWallClock(wall int64, k schema.Kind) (int64, state) {
	switch k {
	case schema.Date:
		return checkedDate(floorDiv(wall, microsPerDay))
	case schema.Timestamp:
		return checkedTime(z.instant(wall))
	}
	return checkedTime(wall)
}

// secondsToTimestamp gives NaN and the infinities the state notFinite.
func (b *binder) secondsToTimestamp(x *node, notFinite state) *node {
	if x.layout == intLayout {
		return b.unitsToTimestamp(x, microsPerSecond)
	}
	return b.eachInt(timestampType, []*node{x}, func(i int) (int64, state) {
		if x.layout == floatLayout {
			if math.IsNaN(x.floats[i]) || math.IsInf(x.floats[i], 0) {
				return 0, notFinite
			}
			return checkedTime(saturate(x.floats[i] * microsPerSecond))
		}
		scaled, fits := x.decimals[i].shifted(6-x.typ.Scale, towardZero)
		micros, isNarrow := scaled.narrow()
		if !fits || !isNarrow {
			return 0, outsideCalendar
		}
		return checkedTime(micros)
	})
}

func (b *binder) unitsToTimestamp(x *node, microsPerUnit int64) *node {
	return b.eachInt(timestampType, []*node{x}, func(i int) (int64, state) { return unitsToMicros(x.ints[i], microsPerUnit) })
}

func unitsToMicros(units, microsPerUnit int64) (int64, state) {
	micros, fits := multiply(units, microsPerUnit)
	if !fits {
		return 0, outsideCalendar
	}
	return checkedTime(micros)
}

func (b *binder) timestampToUnits(x *node, microsPerUnit int64) *node {
	return b.eachInt(longType, []*node{x}, func(i int) (int64, state) { return floorDiv(x.ints[i], microsPerUnit), present })
}

// castEpoch casts a timestamp to its seconds since 1970.
func (b *binder) castEpoch(x *node, to schema.Type) *node {
	if to.Kind.IsInteger() {
		return b.cast(b.timestampToUnits(x, microsPerSecond), to)
	}
	seconds := b.eachFloat(doubleType, []*node{x}, func(i int) (float64, state) {
		return float64(x.ints[i]) / microsPerSecond, present
	})
	return b.cast(seconds, to)
}
