package parquetwrite

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

var compact = new(thrift.CompactProtocol)

// In Thrift's compact protocol a field starts with a byte: how far its id is above the last one's, and its type.
const (
	nextInt32  = 1<<4 | 5
	structType = 12
	endStruct  = 0
)

// appendHeader appends a page's PageHeader. It has no statistics, which parquet-go's always has.
func (g *page) appendHeader(dst, compressed []byte) []byte {
	dst = appendFields(dst, int32(g.kind), int32(g.size()), int32(len(compressed)), int32(crc32.ChecksumIEEE(compressed)))
	// The checksum is field 4. A data page's own header is field 5, and a dictionary page's is field 7.
	if g.kind == pq.DataPage {
		dst = append(dst, (5-4)<<4|structType)
		dst = appendFields(dst, int32(g.count), int32(g.encoding), int32(pq.RLE), int32(pq.RLE))
	} else {
		dst = append(dst, (7-4)<<4|structType)
		dst = appendFields(dst, int32(g.count), int32(g.encoding))
	}
	return append(dst, endStruct, endStruct)
}

// appendFields appends a struct's first fields, whose ids count from 1.
func appendFields(dst []byte, fields ...int32) []byte {
	for _, n := range fields {
		dst = binary.AppendVarint(append(dst, nextInt32), int64(n))
	}
	return dst
}
