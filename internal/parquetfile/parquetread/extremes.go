package parquetread

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	pq "github.com/parquet-go/parquet-go/format"
	"github.com/segmentio/asm/utf8"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/swar"
)

// extremes finds the least and the greatest of a chunk's PLAIN values. They give its
// bounds, and stand for all of its values in any check of a range.
type extremes struct {
	*valueType
	// isText says that byte arrays must be UTF-8.
	isText bool
	any    bool
	// low and high are of booleans, integers, and floats by their keys. The bytes are of byte arrays and wide decimals.
	low, high           int64
	lowBytes, highBytes []byte
	// longest is at least the length of each byte array.
	longest int
}

func (e *extremes) start(t *valueType, isText bool) {
	*e = extremes{valueType: t, isText: isText, low: math.MaxInt64, high: math.MinInt64, lowBytes: e.lowBytes, highBytes: e.highBytes}
}

// add takes so many values from the start of data, and returns their bytes.
func (e *extremes) add(data []byte, count int) (taken []byte, err error) {
	size := count * e.width
	if e.physical == pq.Boolean {
		size = (count + 7) / 8
	}
	switch {
	case count == 0:
		return nil, nil
	case e.physical == pq.ByteArray:
		size, err = e.addTexts(data, count)
	case size > len(data):
		return nil, errShortPage
	case e.physical == pq.Boolean:
		e.addBooleans(data[:size], count)
	case e.width == 4:
		e.add32(data[:size])
	case e.width == 8:
		e.add64(data[:size])
	default:
		e.addDecimals(data[:size])
	}
	e.any = true
	return data[:size], err
}

func (e *extremes) addBooleans(data []byte, count int) {
	last := len(data) - 1
	ones := bits.OnesCount8(data[last] << (8*len(data) - count))
	for _, b := range data[:last] {
		ones += bits.OnesCount8(b)
	}
	e.low = min(e.low, int64(ones/count))
	e.high = max(e.high, int64(min(ones, 1)))
}

// keyMask returns the bits that are flipped in a negative number to give its key, and to get it back.
// Floats then sort as integers do, with any NaN at one end.
func (e *extremes) keyMask() int64 {
	if e.physical == pq.Float || e.physical == pq.Double {
		return 1<<(8*e.width-1) - 1
	}
	return 0
}

func (e *extremes) add32(data []byte) {
	low, high, mask := e.low, e.high, e.keyMask()
	for ; len(data) >= 4; data = data[4:] {
		n := int64(int32(littleEndian.Uint32(data)))
		key := n ^ n>>63&mask
		low = min(low, key)
		high = max(high, key)
	}
	e.low, e.high = low, high
}

func (e *extremes) add64(data []byte) {
	low, high, mask := e.low, e.high, e.keyMask()
	for ; len(data) >= 8; data = data[8:] {
		n := int64(littleEndian.Uint64(data))
		key := n ^ n>>63&mask
		low = min(low, key)
		high = max(high, key)
	}
	e.low, e.high = low, high
}

func (e *extremes) addDecimals(data []byte) {
	less := func(a, b []byte) bool {
		highA, highB := int64(binary.BigEndian.Uint64(a)), int64(binary.BigEndian.Uint64(b))
		return highA < highB || highA == highB && binary.BigEndian.Uint64(a[8:]) < binary.BigEndian.Uint64(b[8:])
	}
	low, high := e.startBytes(data[:column.DecimalSize])
	for value := range slices.Chunk(data, column.DecimalSize) {
		if less(value, low) {
			low = value
		} else if less(high, value) {
			high = value
		}
	}
	e.keepBytes(low, high)
}

// startBytes returns the extremes so far, given a page's first value.
func (e *extremes) startBytes(first []byte) (low, high []byte) {
	if e.any {
		return e.lowBytes, e.highBytes
	}
	return first, first
}

func (e *extremes) keepBytes(low, high []byte) {
	e.lowBytes = append(slices.Grow(e.lowBytes[:0], len(low)+slack), low...)
	e.highBytes = append(slices.Grow(e.highBytes[:0], len(high)+slack), high...)
}

// addTexts returns the bytes that they take.
func (e *extremes) addTexts(data []byte, count int) (size int, err error) {
	first, _ := cutText(data)
	scan := textScan{data: data, left: count}
	scan.low, scan.high = e.startBytes(first)
	if !scan.run() {
		return 0, errShortPage
	}
	e.keepBytes(scan.low, scan.high)
	e.longest = max(e.longest, int(scan.lengths))
	size = len(data) - len(scan.data)
	// Where the lengths look like ASCII, they are whole characters between the texts, and one call checks all.
	lengthsAreASCII := uint64(scan.lengths)&swar.HighBits == 0
	switch {
	case !e.isText:
	case lengthsAreASCII && !utf8.Valid(data[:size]), !lengthsAreASCII && !allAreUTF8(data[:size]):
		return 0, ErrDeclined
	}
	return size, nil
}

// allAreUTF8 takes byte arrays that are whole.
func allAreUTF8(data []byte) bool {
	for len(data) > 0 {
		var text []byte
		if text, data = cutText(data); !utf8.Valid(text) {
			return false
		}
	}
	return true
}

// textScan is a pass over the byte arrays of a page.
type textScan struct {
	// data has left more of them at its start.
	data      []byte
	left      int
	low, high []byte
	// lengths has the bits of all their lengths.
	lengths uint32
}

// run reports whether all were whole.
func (s *textScan) run() bool {
	for s.skipUsual(); s.left > 0; s.skipUsual() {
		if !s.step() {
			return false
		}
	}
	return true
}

// step takes one byte array, and reports whether it is whole.
func (s *textScan) step() bool {
	text, rest := cutText(s.data)
	if text == nil {
		return false
	}
	s.data = rest
	s.left--
	s.lengths |= uint32(len(text))
	if bytes.Compare(text, s.high) > 0 {
		s.high = text
	} else if bytes.Compare(text, s.low) < 0 {
		s.low = text
	}
	return true
}

// vector returns the two, decoded as any other values are, or none.
func (e *extremes) vector() (*column.Vector, error) {
	v := &column.Vector{Type: e.Type}
	if !e.any {
		return v, nil
	}
	var plain []byte
	switch e.physical {
	case pq.Boolean:
		plain = []byte{byte(e.low | e.high<<1)}
	case pq.ByteArray:
		for _, text := range [][]byte{e.lowBytes, e.highBytes} {
			plain = littleEndian.AppendUint32(plain, uint32(len(text)))
			plain = append(plain, text...)
		}
	case pq.FixedLenByteArray:
		plain = slices.Concat(e.lowBytes, e.highBytes)
	default:
		for _, key := range []int64{e.low, e.high} {
			n := key ^ key>>63&e.keyMask()
			plain = littleEndian.AppendUint64(plain, uint64(n))[:len(plain)+e.width]
		}
	}
	v.Owners = []int32{0, 1}
	return v, e.decode(v, &plainValues{data: plain}, 2)
}
