package parquetread

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// parquet-go allocates what a page's header asks for, and lets a codec unpack any
// amount. This file stands between it and the file, and checks both.

// maxPageHeader leaves room for statistics of long values.
const maxPageHeader = 1 << 20

// checkedChunk gives out a column chunk's bytes only after the headers of the pages among them.
type checkedChunk struct {
	io.ReaderAt
	next, end int64 // next is where the first header that is not checked starts
	limit     int
	codec     compress.Codec
	levels    int // how many kinds the column has
	buffer    *bufio.Reader
	// Where the first data page starts, and where each that has been checked ends.
	dataStart int64
	dataEnds  []int64
}

func (d *Decoder) openChunk(l *leaf, chunk *parquet.FileColumnChunk, meta *pq.ColumnMetaData, source chunkSource) (*chunkPages, error) {
	c := &checkedChunk{
		next:   chunkStart(meta),
		end:    chunkStart(meta) + meta.TotalCompressedSize,
		limit:  d.settings.MaxPageBytes,
		codec:  parquet.LookupCompressionCodec(meta.Codec),
		levels: int(min(l.maxDef, 1)),
		buffer: bufio.NewReaderSize(nil, 256),
	}
	if l.repeated {
		c.levels++
	}
	if i := slices.IndexFunc(d.codecs, func(c compress.Codec) bool { return c.CompressionCodec() == meta.Codec }); i >= 0 {
		c.codec = d.codecs[i]
	}
	var err error
	if c.ReaderAt, err = source(c.end); err != nil {
		return nil, err
	}
	return &chunkPages{chunk: chunk, bytes: c}, nil
}

func (c *checkedChunk) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.ReaderAt.ReadAt(p, offset)
	for c.next < min(offset+int64(n), c.end) {
		if err := c.checkHeader(); err != nil {
			return 0, err
		}
	}
	return n, err
}

// readPageHeader returns the header at an offset, which must end before another, and where the page's body starts.
func readPageHeader(buffer *bufio.Reader, file io.ReaderAt, offset, end int64) (h pq.PageHeader, body int64, err error) {
	section := io.NewSectionReader(file, offset, min(end-offset, maxPageHeader))
	buffer.Reset(section)
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffer)).Decode(&h); err != nil {
		// The cause is not wrapped, since an io.EOF would be taken for the chunk's end.
		return h, 0, fmt.Errorf("the page header at offset %d: %s", offset, err.Error())
	}
	read, _ := section.Seek(0, io.SeekCurrent) // It cannot fail.
	return h, offset + read - int64(buffer.Buffered()), nil
}

func (c *checkedChunk) checkHeader() error {
	h, body, err := readPageHeader(c.buffer, c.ReaderAt, c.next, c.end)
	if err != nil {
		return err
	}
	values := max(h.DataPageHeader.V.NumValues, h.DataPageHeaderV2.V.NumValues, h.DictionaryPageHeader.V.NumValues)
	switch {
	case h.CompressedPageSize < 0 || int64(h.CompressedPageSize) > c.end-body:
		return fmt.Errorf("the page at offset %d runs past the column's end", c.next)
	case int(max(h.UncompressedPageSize, h.CompressedPageSize)) > c.limit || int(values) > c.limit/8:
		cause := column.Refusef("the page at offset %d claims more than %d bytes or %d values", c.next, c.limit, c.limit/8)
		return options.MaxRecordBytes.Exceeded(cause)
	}
	if err := c.checkDelta(&h, body); err != nil {
		return err
	}
	end := body + int64(h.CompressedPageSize)
	if h.Type != pq.DictionaryPage {
		if len(c.dataEnds) == 0 {
			c.dataStart = c.next
		}
		c.dataEnds = append(c.dataEnds, end)
	}
	c.next = end
	return nil
}

// boundedCodec unpacks no more than the buffer holds that the page's header asked for.
type boundedCodec struct {
	compress.Codec
	name   compression.Codec
	blocks *compression.Decompressor
}

// boundedCodecs leaves out LZ4, whose own ratio is bounded.
func boundedCodecs() []compress.Codec {
	d := &compression.Decompressor{}
	return []compress.Codec{
		boundedCodec{&parquet.Snappy, compression.Snappy, d},
		boundedCodec{&parquet.Gzip, compression.Gzip, d},
		boundedCodec{&parquet.Zstd, compression.Zstd, d},
		boundedCodec{&parquet.Brotli, compression.Brotli, d},
	}
}

func (c boundedCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.blocks.Block(c.name, dst[:0], src, cap(dst))
}
