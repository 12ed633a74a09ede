package parquetwrite

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// Bounds are the least and the greatest of some values. The Type says which pair of fields has them.
type Bounds struct {
	Type           schema.Type
	MinInt, MaxInt int64
	// MinReal and MaxReal are NaN once there has been one.
	MinReal, MaxReal float64
	// MinText and MaxText have decimals, and the starts of strings and bytes.
	MinText, MaxText []byte

	any bool
}

// ExactCharacters is how many characters at the start of a string are surely whole in its Bounds, with one to spare.
const ExactCharacters = 32

// keptBytes is the most of a string that Bounds keep.
const keptBytes = (ExactCharacters + 2) * utf8.UTFMax

// Merge widens b to hold the values of other too.
func (b *Bounds) Merge(other *Bounds) { b.add(other.values()) }

// Add widens b to hold the values of a leaf's vector, which are of b's Type.
func (b *Bounds) Add(v *column.Vector) { b.add(values{v.Ints, v.Bytes, v.Ends}) }

func (b *Bounds) add(v values) {
	if v.count() == 0 {
		return
	}
	switch first := !b.any; b.Type.Kind {
	case schema.Float, schema.Double:
		if first {
			b.MinReal = math.Inf(1)
			b.MaxReal = math.Inf(-1)
		}
		for _, bits := range v.ints {
			if f := math.Float64frombits(uint64(bits)); !(f > b.MinReal && f < b.MaxReal) {
				b.MinReal = min(b.MinReal, f)
				b.MaxReal = max(b.MaxReal, f)
			}
		}
	case schema.String, schema.Binary:
		b.addTexts(v, first, bytes.Compare)
	case schema.Decimal:
		b.addTexts(v, first, compareSigned)
	default:
		if first {
			b.MinInt = math.MaxInt64
			b.MaxInt = math.MinInt64
		}
		low, high := b.MinInt, b.MaxInt
		for _, n := range v.ints {
			low = min(low, n)
			high = max(high, n)
		}
		b.MinInt, b.MaxInt = low, high
	}
	b.any = true
}

// values returns the two bounds, or none.
func (b *Bounds) values() values {
	switch kind := b.Type.Kind; {
	case !b.any:
		return values{}
	case kind == schema.Float, kind == schema.Double:
		return values{ints: []int64{int64(math.Float64bits(b.MinReal)), int64(math.Float64bits(b.MaxReal))}}
	case kind == schema.String, kind == schema.Binary, kind == schema.Decimal:
		both := slices.Concat(b.MinText, b.MaxText)
		return values{bytes: both, ends: []uint32{uint32(len(b.MinText)), uint32(len(both))}}
	}
	return values{ints: []int64{b.MinInt, b.MaxInt}}
}

// reformDay is just after the ten days of October 1582 that Java's calendar lacks.
// Spark moves a filter's value out of them, and would skip a row group that has it.
const reformDay = -141_425

// plain returns the bounds for a footer, or nil. Engines sort NaN above every
// number and Parquet's bounds pass over it, so a chunk that has one gets none.
func (b Bounds) plain(physical pq.Type) (low, high []byte) {
	beforeReform := b.MaxInt < reformDay*86_400e6
	if b.Type.Kind == schema.Date {
		beforeReform = b.MaxInt < reformDay
	}
	switch {
	case !b.any, math.IsNaN(b.MinReal), max(len(b.MinText), len(b.MaxText)) >= keptBytes:
		return nil, nil
	case b.Type.Kind.IsTime() && beforeReform:
		return nil, nil
	case physical == pq.ByteArray:
		return append([]byte{}, b.MinText...), append([]byte{}, b.MaxText...)
	}
	if b.MinReal == 0 { // The format wants both zeros inside the bounds.
		b.MinReal = math.Copysign(0, -1)
	}
	if b.MaxReal == 0 {
		b.MaxReal = 0
	}
	both := appendPlain(nil, physical, b.values())
	return both[:len(both)/2], both[len(both)/2:]
}

// addStarts gives a footer the starts of long strings, for which plain has no bounds.
func (b *Bounds) addStarts(s *pq.Statistics) {
	if b.Type.Kind != schema.String || max(len(b.MinText), len(b.MaxText)) < keptBytes {
		return
	}
	low, _ := cutStart(b.MinText)
	high, rest := cutStart(b.MaxText)
	next, _ := utf8.DecodeRune(rest)
	if next == utf8.MaxRune {
		return
	}
	if len(rest) > 0 {
		high = utf8.AppendRune(high, utf8.MaxRune)
	}
	s.MinValue = low
	s.MaxValue = high
	s.IsMinValueExact = thrift.New(false)
	s.IsMaxValueExact = thrift.New(false)
}

// cutStart cuts a string after the ExactCharacters and the one to spare.
func cutStart(text []byte) (first, rest []byte) {
	rest = text
	for range ExactCharacters + 1 {
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	return append([]byte{}, text[:len(text)-len(rest)]...), rest
}

// addPlain takes in one of a footer's bounds, and reports whether it is of the physical type's size.
func (b *Bounds) addPlain(physical pq.Type, bound []byte) bool {
	var n int64
	switch size := len(bound); {
	case physical == pq.ByteArray, physical == pq.FixedLenByteArray && size == column.DecimalSize:
		b.add(values{bytes: bound, ends: []uint32{uint32(size)}})
		return true
	case physical == pq.Boolean && size == 1:
		n = int64(bound[0])
	case physical == pq.Int32 && size == 4:
		n = int64(int32(binary.LittleEndian.Uint32(bound)))
	case physical == pq.Float && size == 4:
		n = int64(math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(bound)))))
	case (physical == pq.Int64 || physical == pq.Double) && size == 8:
		n = int64(binary.LittleEndian.Uint64(bound))
	default:
		return false
	}
	if b.Type.Kind != schema.Decimal {
		b.add(values{ints: []int64{n}})
		return true
	}
	wide := binary.BigEndian.AppendUint64(nil, uint64(n>>63))
	return b.addPlain(pq.FixedLenByteArray, binary.BigEndian.AppendUint64(wide, uint64(n)))
}

func compareSigned(a, b []byte) int {
	if (a[0]^b[0])&0x80 != 0 {
		return int(int8(a[0])) - int(int8(b[0]))
	}
	return bytes.Compare(a, b)
}

func (b *Bounds) addTexts(c values, first bool, compare func(a, b []byte) int) {
	low := b.MinText
	high := b.MaxText
	start := uint32(0)
	if first {
		low = c.bytes[:c.ends[0]]
		high = c.bytes[:c.ends[0]]
	}
	// Most strings are seen to lie between the bounds by their first bytes.
	text := b.Type.Kind != schema.Decimal
	lowLead := lead(low)
	highLead := lead(high)
	for _, end := range c.ends {
		v := c.bytes[start:end]
		start = end
		if l := lead(v); (!text || l >= highLead) && compare(v, high) > 0 {
			high = v
			highLead = l
		} else if (!text || l <= lowLead) && compare(v, low) < 0 {
			low = v
			lowLead = l
		}
	}
	b.MinText = bytes.Clone(low[:min(len(low), keptBytes)])
	b.MaxText = bytes.Clone(high[:min(len(high), keptBytes)])
}

// lead returns the first eight bytes of v, padded with zeros, as a number that sorts as they do.
func lead(v []byte) uint64 {
	if cap(v) < 8 {
		v = append(make([]byte, 0, 8), v...)
	}
	return binary.BigEndian.Uint64(v[:8]) &^ (math.MaxUint64 >> (8 * uint(len(v))))
}
