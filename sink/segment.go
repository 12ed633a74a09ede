package sink

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// A segment is some rows of one partition that wait in a spool. It is packed only in
// ways that cost next to nothing, since its rows are compressed once they are in their file.
//
//	segment: its length, its rows, its size unpacked and its source, in 8 bytes each; columns; slack
//	column:  MaxDef; definition levels; repetition levels; integers; texts
//
// Each of a column's four lists starts with its count, and an empty one has no more.
const segmentHeader = 4 * 8

// stride is how many bytes are copied at once for a short text, with no call and no
// branch on its length. A segment ends with as many, so that reading ahead stays inside it.
const stride = 32

var littleEndian = binary.LittleEndian

// segmentEncoder appends a segment to others, a column at a time.
type segmentEncoder struct {
	data            []byte
	start, unpacked int
}

func (e *segmentEncoder) begin(others []byte) {
	e.start = len(others)
	e.data = others
	e.data = append(e.data, make([]byte, segmentHeader)...)
}

// finish takes the number of the last row's source file.
func (e *segmentEncoder) finish(rows, source int) []byte {
	e.data = append(e.data, make([]byte, stride)...)
	segment := e.data[e.start:]
	for i, n := range [...]int{len(segment), rows, e.unpacked, source} {
		littleEndian.PutUint64(segment[8*i:], uint64(n))
	}
	return e.data
}

// add appends some rows of the picker's column.
func (e *segmentEncoder) add(p *picker, rows []int32) error {
	def, rep, values := p.pick(rows)
	e.unpacked += len(def) + len(rep) + 8*len(values)
	e.data = append(e.data, p.MaxDef)
	if err := e.addLevels(p, def); err != nil {
		return err
	}
	if err := e.addLevels(p, rep); err != nil {
		return err
	}
	if len(p.Ints) > 0 {
		e.addInts(p, values)
		e.addNumber(0)
	} else {
		e.addNumber(0)
		e.addTexts(p, values)
	}
	return nil
}

func (e *segmentEncoder) addNumber(n int) { e.data = binary.AppendUvarint(e.data, uint64(n)) }

// addLevels appends a length and Parquet's own encoding, or a length of 0 and the one level that all have.
func (e *segmentEncoder) addLevels(p *picker, levels []byte) (err error) {
	e.addNumber(len(levels))
	switch {
	case len(levels) == 0:
	case p.alike || isRun(levels):
		e.data = append(e.data, 0, levels[0])
	default:
		p.encoded, err = (&rle.Encoding{BitWidth: bits.Len8(p.MaxDef)}).EncodeLevels(p.encoded, levels)
		e.addNumber(len(p.encoded))
		e.data = append(e.data, p.encoded...)
	}
	return err
}

// addInts appends a width, a base, and how far each is above the base in so many bytes.
func (e *segmentEncoder) addInts(p *picker, values []int32) {
	e.addNumber(len(values))
	if len(values) == 0 {
		return
	}
	ints, least, width := p.Ints, p.least, p.width
	e.addNumber(width)
	e.data = littleEndian.AppendUint64(e.data, uint64(least))
	if width == 0 {
		return
	}
	data := withRoom(e.data, len(e.data), width*len(values)+8)
	at := len(e.data)
	for _, i := range values {
		littleEndian.PutUint64(data[at:], uint64(ints[i]-least))
		at += width
	}
	e.data = data[:at]
}

// addTexts appends each after its length plus one. A 0 and a count repeat the last, as a file's name is in each of its rows.
func (e *segmentEncoder) addTexts(p *picker, values []int32) {
	e.addNumber(len(values))
	for len(values) > 0 {
		values = e.addShortTexts(p, values)
		if len(values) == 0 {
			return
		}
		text := p.Entry(values[0])
		e.addNumber(len(text) + 1)
		e.data = withRoom(e.data, len(e.data), len(text))[:len(e.data)]
		e.data = append(e.data, text...)
		count := p.countRun(values)
		if count > 1 {
			e.addNumber(0)
			e.addNumber(count - 1)
		}
		e.unpacked += count * len(text)
		values = values[count:]
	}
}

// addShortTexts stops at the first text that takes more than a stride, and returns those that are left.
func (e *segmentEncoder) addShortTexts(p *picker, values []int32) []int32 {
	data := e.data[:cap(e.data)]
	at := len(e.data)
	for len(values) > 0 {
		text := p.Entry(values[0])
		if len(text) > stride || cap(text) < stride {
			break
		}
		if len(data)-at <= stride {
			data = withRoom(data, at, 1+stride)
		}
		data[at] = byte(len(text) + 1)
		copyStride(data[at+1:], text)
		at += 1 + len(text)
		values = values[1:]
	}
	e.unpacked += at - len(e.data)
	e.data = data[:at]
	return values
}

// withRoom returns all of a buffer, or of a larger one with the same used bytes. It has room after those.
func withRoom(buffer []byte, used, room int) []byte {
	if cap(buffer)-used < room {
		buffer = append(make([]byte, 0, 2*used+room), buffer[:used]...)
	}
	return buffer[:cap(buffer)]
}

// copyStride copies by halves, which the compiler moves without a call.
func copyStride(to, from []byte) {
	const half = stride / 2
	to, from = to[:stride], from[:stride]
	*(*[half]byte)(to) = [half]byte(from)
	*(*[half]byte)(to[half:]) = [half]byte(from[half:])
}

// Small segments are decoded together until they reach either of these.
const decodedRows, decodedSize = 4096, 1 << 20

// segmentDecoder gives segments' rows back. It keeps its buffers for the next.
type segmentDecoder struct {
	block []byte
	// unread has the columns that are left of each of the segments at hand.
	unread []segmentReader
	column column.Column
	levels []byte
	// source is that of the last of those segments.
	source int
}

// decode visits the rows of some whole segments.
func (d *segmentDecoder) decode(data []byte, visit func(r rows, count int) error) error {
	for len(data) > 0 {
		d.unread = d.unread[:0]
		var count, size uint64
		for len(data) > 0 && count < decodedRows && size < decodedSize {
			length := littleEndian.Uint64(data)
			count += littleEndian.Uint64(data[8:])
			size += littleEndian.Uint64(data[16:])
			d.source = int(littleEndian.Uint64(data[24:]))
			d.unread = append(d.unread, data[segmentHeader:length])
			data = data[length:]
		}
		if err := visit(d, int(count)); err != nil {
			return err
		}
	}
	return nil
}

// Columns may be called once for each visit.
func (d *segmentDecoder) Columns(visit func(column.Column) error) error {
	for len(d.unread[0]) > stride {
		d.column.Reset()
		for i := range d.unread {
			if err := d.addColumn(&d.unread[i]); err != nil {
				return err
			}
		}
		if err := visit(d.column); err != nil {
			return err
		}
	}
	return nil
}

func (d *segmentDecoder) addColumn(r *segmentReader) (err error) {
	c := &d.column
	c.MaxDef = r.take(1)[0]
	if c.Def, err = d.appendLevels(c.Def, r); err != nil {
		return err
	}
	if c.Rep, err = d.appendLevels(c.Rep, r); err != nil {
		return err
	}
	c.Ints = r.appendInts(c.Ints)
	r.addTexts(c)
	return nil
}

func (d *segmentDecoder) appendLevels(dst []byte, r *segmentReader) (_ []byte, err error) {
	count := r.number()
	if count == 0 {
		return dst, nil
	}
	length := r.number()
	if length == 0 {
		return column.AppendRun(dst, r.take(1)[0], count), nil
	}
	d.levels, err = (&rle.Encoding{BitWidth: bits.Len8(d.column.MaxDef)}).DecodeLevels(d.levels, r.take(length))
	return append(dst, d.levels...), err
}

// segmentReader is what is left of a segment.
type segmentReader []byte

func (r *segmentReader) take(n int) []byte {
	taken := (*r)[:n]
	*r = (*r)[n:]
	return taken
}

func (r *segmentReader) number() int {
	n, length := binary.Uvarint(*r)
	r.take(length)
	return int(n)
}

func (r *segmentReader) appendInts(dst []int64) []int64 {
	count := r.number()
	if count == 0 {
		return dst
	}
	width := r.number()
	least := littleEndian.Uint64(r.take(8))
	mask := uint64(math.MaxUint64) >> (64 - 8*width)
	data := *r
	r.take(width * count)
	dst = slices.Grow(dst, count)
	out := dst[len(dst) : len(dst)+count]
	for i := range out {
		out[i] = int64(least + littleEndian.Uint64(data[i*width:])&mask)
	}
	return dst[:len(dst)+count]
}

func (r *segmentReader) addTexts(c *column.Column) {
	count := r.number()
	c.Ends = slices.Grow(c.Ends, count)[:len(c.Ends)+count]
	ends := c.Ends[len(c.Ends)-count:]
	data := []byte(*r)
	out := c.Bytes[:cap(c.Bytes)]
	at := len(c.Bytes)
	var text []byte
	read := 0
	for i := 0; i < len(ends); {
		mark, length := uint64(data[read]), 1
		if mark >= 0x80 {
			mark, length = binary.Uvarint(data[read:])
		}
		read += length
		times := uint64(1)
		if mark > 0 {
			text = data[read : read+int(mark-1)]
			read += len(text)
		} else {
			times, length = binary.Uvarint(data[read:])
			read += length
		}
		if room := stride + int(times)*len(text); len(out)-at < room {
			out = withRoom(out, at, room)
		}
		for range times {
			if len(text) <= stride {
				copyStride(out[at:], text)
			} else {
				copy(out[at:], text)
			}
			at += len(text)
			ends[i] = uint32(at)
			i++
		}
	}
	c.Bytes = out[:at]
	r.take(read)
}
