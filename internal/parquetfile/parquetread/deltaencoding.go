package parquetread

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// The delta encodings have counts of their own inside a page, and can stand for
// far more bytes than it has. parquet-go allocates for both.

// checkDelta looks into a page of such an encoding, whose body is at an offset.
func (c *checkedChunk) checkDelta(h *pq.PageHeader, offset int64) (err error) {
	v1, v2 := h.DataPageHeader.V, h.DataPageHeaderV2.V
	encoding := max(v1.Encoding, v2.Encoding)
	count := uint64(max(v1.NumValues, v2.NumValues, 0))
	if encoding != pq.DeltaBinaryPacked && encoding != pq.DeltaLengthByteArray && encoding != pq.DeltaByteArray {
		return nil
	}
	data := make([]byte, h.CompressedPageSize)
	if n, err := c.ReaderAt.ReadAt(data, offset); n < len(data) {
		return err
	}
	data = data[v2.RepetitionLevelsByteLength+v2.DefinitionLevelsByteLength:]
	if c.codec.CompressionCodec() != pq.Uncompressed && (!v2.IsCompressed.Valid || v2.IsCompressed.V) {
		if data, err = c.codec.Decode(make([]byte, h.UncompressedPageSize), data); err != nil {
			return err
		}
	}
	for i := 0; i < c.levels && h.DataPageHeader.Valid; i++ {
		data = data[4+int(littleEndian.Uint32(data)):]
	}
	suffixes, err := skipDeltas(data, count)
	if err != nil || encoding != pq.DeltaByteArray || len(data) == 0 {
		return err
	}
	if _, err := skipDeltas(suffixes, count); err != nil {
		return err
	}
	prefixes, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, data)
	size := len(data)
	for _, n := range prefixes {
		size += max(int(n), 0)
	}
	if size > c.limit {
		return options.MaxRecordBytes.Exceeded(column.Refusef("the page at offset %d unpacks to more than %d bytes", c.next, c.limit))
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
