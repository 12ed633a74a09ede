package avroformat

import (
	"encoding/binary"
	"math/bits"
)

// This file cuts Avro's encodings from the start of some bytes.

// varint is binary.Varint. It takes one of up to eight bytes with no branch on its length.
func varint(data []byte) (value int64, size int) {
	if len(data) < 8 {
		return binary.Varint(data)
	}
	word := binary.LittleEndian.Uint64(data)
	ends := ^word & 0x8080808080808080
	if ends == 0 {
		return binary.Varint(data)
	}
	word &= ends ^ (ends - 1)
	// Close the gaps between the groups of 7 bits, then of 14, then of 28.
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	word = word&0x000000000fffffff | word&0x0fffffff00000000>>4
	return int64(word>>1) ^ -int64(word&1), bits.TrailingZeros64(ends)>>3 + 1
}

// cut returns the next bytes.
func cut(data []byte, size int64) (value, rest []byte, ok bool) {
	if size < 0 || size > int64(len(data)) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}

// cutSized returns the bytes that follow their length.
func cutSized(data []byte) (value, rest []byte, ok bool) {
	isShort := len(data) > 0 && data[0]&0x81 == 0
	if isShort {
		return cut(data[1:], int64(data[0]>>1))
	}
	length, size := varint(data)
	if size <= 0 {
		return nil, nil, false
	}
	return cut(data[size:], length)
}

// cutCount returns how many entries the next block of an array or a map has.
func cutCount(data []byte) (count int64, rest []byte, ok bool) {
	count, size := varint(data)
	if size > 0 && count < 0 {
		// The size in bytes that follows such a count is not needed.
		count = -count
		data = data[size:]
		_, size = varint(data)
	}
	if size <= 0 || count < 0 {
		return 0, nil, false
	}
	return count, data[size:], true
}
