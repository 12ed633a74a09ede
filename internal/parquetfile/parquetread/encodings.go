package parquetread

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// This file turns the values of the rarer encodings into PLAIN ones, so that only those are read anywhere else.

// toPlain returns at most so many values, in dst if they fit.
func (u *unpacker) toPlain(dst, data []byte, t *valueType, encoding pq.Encoding, most int) ([]byte, error) {
	if len(data) == 0 {
		return dst[:0], nil
	}
	if err := u.checkDelta(data, encoding, uint64(most)); err != nil {
		return nil, err
	}
	e := parquet.LookupEncoding(encoding)
	switch {
	case encoding == pq.RLE, encoding == pq.BitPacked:
	case t.physical == pq.Int32:
		return convertAs(e.DecodeInt32, dst, data)
	case t.physical == pq.Int64:
		return convertAs(e.DecodeInt64, dst, data)
	case t.physical == pq.Float:
		return convertAs(e.DecodeFloat, dst, data)
	case t.physical == pq.Double:
		return convertAs(e.DecodeDouble, dst, data)
	case t.physical == pq.FixedLenByteArray:
		return e.DecodeFixedLenByteArray(dst[:0], data, t.width)
	case t.physical == pq.ByteArray:
		var err error
		u.texts, u.offsets, err = e.DecodeByteArray(u.texts[:0], data, u.offsets[:0])
		if err != nil {
			return nil, err
		}
		return appendTexts(dst[:0], u.texts, u.offsets), nil
	}
	return nil, fmt.Errorf("%s is no encoding for %s", encoding, t.physical)
}

func convertAs[T any](decode func([]T, []byte) ([]T, error), dst, data []byte) ([]byte, error) {
	values, err := decode(unsafecast.Slice[T](dst[:0]), data)
	return unsafecast.Slice[byte](values), err
}

func appendTexts(dst, texts []byte, offsets []uint32) []byte {
	dst = slices.Grow(dst, len(texts)+lengthSize*len(offsets)+slack)
	for i := 1; i < len(offsets); i++ {
		dst = littleEndian.AppendUint32(dst, offsets[i]-offsets[i-1])
		dst = append(dst, texts[offsets[i-1]:offsets[i]]...)
	}
	return dst
}

// checkDelta looks into values of a delta encoding. They have counts of their own, and can
// stand for far more bytes than they take. parquet-go allocates for both.
func (u *unpacker) checkDelta(data []byte, encoding pq.Encoding, most uint64) error {
	if encoding != pq.DeltaBinaryPacked && encoding != pq.DeltaLengthByteArray && encoding != pq.DeltaByteArray {
		return nil
	}
	suffixes, err := skipDeltas(data, most)
	if err != nil || encoding != pq.DeltaByteArray {
		return err
	}
	if _, err := skipDeltas(suffixes, most); err != nil {
		return err
	}
	prefixes, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, data)
	size := len(data)
	for _, n := range prefixes {
		size += max(int(n), 0)
	}
	if size > u.limit {
		return options.MaxRecordBytes.Exceeded(column.Refusef("it unpacks to more than %d bytes", u.limit))
	}
	return err
}

// skipDeltas returns what follows a run of at most so many delta-packed numbers.
func skipDeltas(data []byte, most uint64) ([]byte, error) {
	next := func() uint64 {
		v, n := binary.Uvarint(data)
		data = data[max(n, min(len(data), 1)):]
		return v
	}
	if len(data) == 0 {
		return nil, nil
	}
	block := next()
	parts := next()
	count := next()
	next() // The first value is of no use here.
	soundBlocks := parts > 0 && block >= parts && block <= 1<<20
	if count > most || !soundBlocks {
		return nil, errors.New("a page's own count of values is wrong")
	}
	for left := int64(count) - 1; left > 0 && len(data) > 0; {
		next()
		widths := data[:min(parts, uint64(len(data)))]
		data = data[len(widths):]
		for i := 0; i < len(widths) && left > 0; i++ {
			left -= int64(block / parts)
			data = data[min(uint64(widths[i])*block/parts/8, uint64(len(data))):]
		}
	}
	return data, nil
}
