package parquetwrite

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"

	pq "github.com/parquet-go/parquet-go/format"
)

// A page's checksum covers neither its header nor the footer. So each chunk also gets a seal: one checksum of
// all its bytes and of its description. A chunk whose seal holds is as it was written, and needs no decoding to show that.

// sealKey names the seal among a chunk's metadata.
const sealKey = "crc32"

// ErrBrokenSeal says that a file has changed since an Encoder wrote it. Only decoding tells whether it is damaged.
var ErrBrokenSeal = errors.New("the data file is not as it was written")

// sealOf takes the checksum of a chunk's pages. The seal does not depend on where the chunk lies.
func sealOf(meta *pq.ColumnMetaData, rows int64, pages uint32) string {
	stats := &meta.Statistics
	numbers := []int64{
		rows, int64(meta.Codec), meta.NumValues, meta.TotalCompressedSize, meta.TotalUncompressedSize,
		meta.DataPageOffset - chunkStart(meta), stats.NullCount, int64(len(stats.MinValue)), int64(len(stats.MaxValue)),
	}
	for _, encoding := range meta.Encoding {
		numbers = append(numbers, int64(encoding))
	}
	var description []byte
	for _, n := range numbers {
		description = binary.AppendVarint(description, n)
	}
	description = append(description, stats.MinValue...)
	description = append(description, stats.MaxValue...)
	return hex.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.Update(pages, crc32.IEEETable, description)))
}

func chunkStart(meta *pq.ColumnMetaData) int64 {
	if meta.DictionaryPageOffset != 0 {
		return meta.DictionaryPageOffset
	}
	return meta.DataPageOffset
}
