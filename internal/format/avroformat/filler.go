package avroformat

import (
	"encoding/binary"
	"math"
	"time"
	"unicode/utf8"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// The rows that are offered at once stay within a core's cache, unless one alone is larger.
const (
	offerRows   = 1024
	offerWeight = 4 << 20
)

// filler puts rows straight into vectors. It takes only those that are sound, well within the limits
// and of the declared types, and reports nothing: the decoder reads all others, and has the errors.
type filler struct {
	decoder *decoder
	rows    *column.Vector
	plan    []step
	// room is the weight that the row at hand may still gain.
	room int
}

// newFiller takes a decoder whose columns have been matched.
func newFiller(d *decoder) *filler {
	rows := column.NewVector("", d.declared)
	return &filler{decoder: d, rows: rows, plan: []step{planRows(d, rows)}}
}

// fillRows fills f.rows with some of the next rows, and at least one. If ok is false, the last of them cannot be taken.
func (f *filler) fillRows(data []byte, most int64) (rows int, rest []byte, ok bool) {
	f.rows.Reset()
	limit := f.decoder.settings.limits.RecordBytes
	for weight := 0; int64(rows) < min(most, offerRows) && weight < offerWeight; weight += limit - f.room {
		f.room = limit - f.plan[0].weight
		rest, ok = f.fill(f.plan, data, int32(rows))
		rows++
		f.room -= column.JSONPerByte * (len(data) - len(rest))
		if !ok || f.room < 0 {
			return rows, nil, false
		}
		data = rest
	}
	return rows, data, true
}

// fill runs some steps for one owner.
func (f *filler) fill(steps []step, data []byte, owner int32) (rest []byte, ok bool) {
	for i := range steps {
		s := &steps[i]
		if s.action == pickBranch {
			// An index of one byte has neither the bit for more bytes nor that of the sign.
			if len(data) == 0 || data[0]&0x81 != 0 || int(data[0]>>1) >= len(s.parts) {
				return nil, false
			}
			s = &s.parts[data[0]>>1]
			data = data[1:]
		}
		v := s.into
		switch s.action {
		case skipNull:
			continue
		case fillInteger:
			n, size := varint(data)
			if size <= 0 {
				return nil, false
			}
			v.Ints = append(v.Ints, n)
			data = data[size:]
		case fillDouble:
			if len(data) < 8 {
				return nil, false
			}
			v.Ints = append(v.Ints, int64(binary.LittleEndian.Uint64(data)))
			data = data[8:]
		case fillFloat:
			if len(data) < 4 {
				return nil, false
			}
			wide := float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
			v.Ints = append(v.Ints, int64(math.Float64bits(wide)))
			data = data[4:]
		case fillBoolean:
			if len(data) == 0 {
				return nil, false
			}
			v.Ints = append(v.Ints, int64(min(data[0], 1)))
			data = data[1:]
		case fillBytes:
			var value []byte
			value, data, ok = cutSized(data)
			if !ok {
				return nil, false
			}
			v.Bytes = append(v.Bytes, value...)
			v.EndBytes()
		default:
			data, ok = f.fillOther(s, data, owner)
			if !ok {
				return nil, false
			}
			if s.action < fillStruct {
				continue
			}
		}
		v.Owners = append(v.Owners, owner)
	}
	return data, true
}

// fillOther runs the steps that are too long for fill's own loop.
func (f *filler) fillOther(s *step, data []byte, owner int32) (rest []byte, ok bool) {
	switch s.action {
	case fillParts:
		return f.fill(s.parts, data, owner)
	case fillDefault:
		_, ok = f.fill(s.parts, s.encoded, owner)
		return data, ok
	case fillStruct:
		return f.fill(s.parts, data, int32(len(s.into.Owners)))
	case fillEntries:
		return f.entries(s, data)
	case fillDate, fillTime, fillSymbol:
		n, size := varint(data)
		if size <= 0 {
			return nil, false
		}
		return data[size:], f.addNumber(s, n)
	case fillFixed, fillDecimal:
		return addBytes(s, data)
	case fillText:
		return f.addText(s, data)
	}
	return nil, false
}

// entries fills those of one array or map.
func (f *filler) entries(s *step, data []byte) (rest []byte, ok bool) {
	v := s.into
	entry := v.Entries()
	weight := column.JSONPerValue + s.parts[0].weight
	for {
		var count int64
		count, data, ok = cutCount(data)
		if !ok || count > math.MaxInt32 {
			return nil, false
		}
		if count == 0 {
			v.Ends = append(v.Ends, uint32(entry))
			return data, true
		}
		f.room -= int(count) * weight
		if f.room < 0 {
			return nil, false
		}
		for end := entry + int32(count); entry < end; entry++ {
			if v.Key != nil {
				data, ok = addKey(v.Key, data, entry)
			}
			if ok {
				data, ok = f.fill(s.parts, data, entry)
			}
			if !ok {
				return nil, false
			}
		}
	}
}

func addKey(keys *column.Vector, data []byte, entry int32) (rest []byte, ok bool) {
	key, rest, ok := cutSized(data)
	keys.Bytes = append(keys.Bytes, key...)
	keys.EndBytes()
	keys.Owners = append(keys.Owners, entry)
	return rest, ok && utf8.Valid(key)
}

// farMicros is some 9,000 years. A time within it is no overflow, and no number that stands for infinity.
const farMicros = 1 << 58

// addNumber adds a symbol, a date or a time.
func (f *filler) addNumber(s *step, n int64) bool {
	v := s.into
	if s.action == fillSymbol {
		if n < 0 || n >= int64(len(s.symbols)) || s.symbols[n] == nil {
			return false
		}
		v.Bytes = append(v.Bytes, s.symbols[n]...)
		v.EndBytes()
		return true
	}
	far := int64(farMicros)
	microsEach := int64(1)
	switch {
	case s.action == fillDate:
		far = farMicros / int64(24*time.Hour/time.Microsecond)
	case s.unit == time.Millisecond:
		far = farMicros / 1000
		microsEach = 1000
	case s.unit == time.Nanosecond && n%1000 == 0:
		n /= 1000
	case s.unit != time.Microsecond:
		return false
	}
	value := n * microsEach
	v.Ints = append(v.Ints, value)
	calendar := &f.decoder.calendar
	return -far < n && n < far && (!calendar.Doubted || calendar.Check(v.Type.Kind, value) == nil)
}

// addBytes adds a fixed or a decimal.
func addBytes(s *step, data []byte) (rest []byte, ok bool) {
	var value []byte
	if s.written.kind == avroFixed {
		value, rest, ok = cut(data, int64(s.written.Size))
	} else {
		value, rest, ok = cutSized(data)
	}
	v := s.into
	if s.action == fillDecimal {
		if len(value) == 0 || len(value) > column.DecimalSize {
			return nil, false
		}
		sign := byte(int8(value[0]) >> 7)
		for range column.DecimalSize - len(value) {
			v.Bytes = append(v.Bytes, sign)
		}
	}
	v.Bytes = append(v.Bytes, value...)
	v.EndBytes()
	return rest, ok
}

// addText adds a value that is loaded as text, such as a UUID, as the decoder spells it.
func (f *filler) addText(s *step, data []byte) (rest []byte, ok bool) {
	d := f.decoder
	d.start(data)
	d.value(s.written, s.wanted)
	c := &d.composer
	if d.err != nil || c.Values[0].Stated != schema.String {
		return nil, false
	}
	s.into.Bytes = append(s.into.Bytes, c.Bytes(c.Values[0].Text)...)
	s.into.EndBytes()
	return d.data, true
}
