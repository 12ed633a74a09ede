package parquetread

import (
	"slices"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/compression"
)

// slack is left after a buffer's bytes, so that they can be read and written in whole words.
const slack = 64

// unpacker has the codecs and buffers that serve all columns, one page at a time.
type unpacker struct {
	// limit is the most bytes of a page.
	limit   int
	streams compression.Decompressor
	zstd    *zstd.Decoder

	indexes []int32
	texts   []byte
	offsets []uint32
}

// decompress returns a page's bytes, in dst if they fit. Its header has given their size.
func (u *unpacker) decompress(dst, src []byte, codec pq.CompressionCodec, size int) (_ []byte, err error) {
	dst = slices.Grow(dst[:0], size+slack)
	if len(src) == 0 {
		return dst, nil
	}
	switch codec {
	case pq.Snappy:
		// This decoder refuses the extensions of S2, as the engines do that may get the page.
		if n, err := snappy.DecodedLen(src); err == nil && n > size {
			return nil, compression.ErrTooLarge
		}
		return snappy.Decode(dst[:size], src)
	case pq.Zstd:
		return u.decompressZstd(dst, src, size)
	case pq.Gzip:
		return u.streams.Block(compression.Gzip, dst, src, size)
	case pq.Brotli:
		return u.streams.Block(compression.Brotli, dst, src, size)
	}
	// LZ4 bounds its own ratio.
	return parquet.LookupCompressionCodec(codec).Decode(dst[:0:size], src)
}

// decompressZstd writes straight into dst, where a stream would go through its window.
func (u *unpacker) decompressZstd(dst, src []byte, size int) (_ []byte, err error) {
	if u.zstd == nil {
		// With no concurrency a Decoder starts no goroutine and needs no Close.
		u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
	}
	dst, err = u.zstd.DecodeAll(src, dst)
	if err == nil && len(dst) > size {
		return nil, compression.ErrTooLarge
	}
	return dst, err
}

// maxZstdWindow is the most that engines read.
const maxZstdWindow = 128 << 20
