package parquetread

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/readahead"
	"github.com/alluvia-dev/alluvia/schema"
)

const (
	// Most headers are short. The longest leaves room for statistics of long values.
	usualPageHeader = 1 << 8
	maxPageHeader   = 1 << 20
	// keptBuffer is the largest that a column keeps for its next chunk.
	keptBuffer = 8 << 20
)

// read parses the header at an offset, of a page that must end before another. It returns where the page's body starts.
func (h *pageHeader) read(source *readahead.Reader, offset, end int64) (body int64, err error) {
	for length := int64(usualPageHeader); ; length *= 16 {
		data, err := source.View(offset, min(offset+length, end))
		if err != nil {
			return 0, err
		}
		size, err := h.parse(data)
		body = offset + int64(size)
		switch {
		case errors.Is(err, errThriftShort) && offset+length < end && length < maxPageHeader:
		case err != nil:
			return 0, fmt.Errorf("the page header at offset %d: %w", offset, err)
		case int64(h.size) > end-body:
			return 0, fmt.Errorf("the page at offset %d runs past the column's end", offset)
		default:
			return body, nil
		}
	}
}

// page is a page that has been checked and decompressed. Its levels and values are read from it in order.
type page struct {
	pageHeader
	// stored is its body as the file has it, at an offset.
	stored []byte
	offset int64
	// left is how many levels have not been decoded.
	left     int
	rep, def runs
	// values are in the PLAIN encoding, whatever the file has. If the page is indexed, indexes reads them.
	values  plainValues
	indexed bool
	indexes runs
}

// pageReader reads a column chunk's pages in order.
type pageReader struct {
	leaf     *leaf
	unpacker *unpacker
	source   *readahead.Reader
	codec    pq.CompressionCodec
	at, end  int64
	// entries is the size of the chunk's dictionary, or -1 before one.
	entries int

	page            page
	unpacked, plain []byte
}

func (r *pageReader) start(source *readahead.Reader, c *chunk, l *leaf, u *unpacker) {
	r.leaf = l
	r.unpacker = u
	r.source = source
	r.codec = c.codec
	r.at = c.start
	r.end = c.end()
	r.entries = -1
	r.page = page{}
}

// stop lets go of the file's bytes.
func (r *pageReader) stop() {
	r.source = nil
	r.page = page{}
	if cap(r.unpacked)+cap(r.plain) > keptBuffer {
		r.unpacked = nil
		r.plain = nil
	}
}

// finish checks the rest of a page whose levels and values have been read.
func (p *page) finish() error { return cmp.Or(p.rep.finish(), p.def.finish(), p.indexes.finish()) }

// next reports whether there is another page, and loads it. The last one must have been read to its end.
func (r *pageReader) next() (more bool, err error) {
	p := &r.page
	if err := p.finish(); err != nil || r.at == r.end {
		return false, err
	}
	start := r.at
	*p = page{}
	if p.offset, err = p.read(r.source, start, r.end); err != nil {
		return false, err
	}
	r.at = p.offset + int64(p.size)
	if limit := r.unpacker.limit; int(max(p.unpackedSize, p.size)) > limit || int(p.count) > limit/8 {
		cause := column.Refusef("the page at offset %d claims more than %d bytes or %d values", start, limit, limit/8)
		return false, options.MaxRecordBytes.Exceeded(cause)
	}
	if p.stored, err = r.source.View(p.offset, r.at); err != nil {
		return false, err
	}
	if err := r.open(p); err != nil {
		return false, fmt.Errorf("the page at offset %d: %w", start, err)
	}
	return true, nil
}

func (r *pageReader) open(p *page) (err error) {
	if p.checksum != 0 && p.checksum != crc32.ChecksumIEEE(p.stored) {
		return errors.New("its checksum does not match")
	}
	var values []byte
	switch p.kind {
	case pq.DictionaryPage:
		return r.openDictionary(p)
	case pq.DataPage:
		values, err = r.splitV1(p)
	default:
		values, err = r.splitV2(p)
	}
	if err != nil {
		return err
	}
	p.left = int(p.count)
	return r.openValues(p, values)
}

func (r *pageReader) decompress(data []byte, size int32) (_ []byte, err error) {
	if r.codec == pq.Uncompressed {
		return data, nil
	}
	r.unpacked, err = r.unpacker.decompress(r.unpacked, data, r.codec, int(size))
	return r.unpacked, err
}

func (r *pageReader) openDictionary(p *page) (err error) {
	if r.entries >= 0 {
		return errors.New("it is a second dictionary")
	}
	r.entries = int(p.count)
	if p.encoding == oldDictionary {
		p.encoding = pq.Plain
	}
	p.values.data, err = r.decompress(p.stored, p.unpackedSize)
	switch {
	case err != nil, r.leaf.Kind == schema.None:
		return err
	case p.encoding == pq.Plain:
		return r.checkWidth(p.values.data)
	}
	return r.convert(p, p.values.data)
}

func (r *pageReader) checkWidth(plain []byte) error {
	if width := r.leaf.width; width > 0 && len(plain)%width != 0 {
		return fmt.Errorf("its %d bytes are not values of %d each", len(plain), width)
	}
	return nil
}

// splitV1 sets the page's levels, and returns its values.
func (r *pageReader) splitV1(p *page) ([]byte, error) {
	data, err := r.decompress(p.stored, p.unpackedSize)
	if err == nil {
		p.rep, data, err = cutLevels(data, r.leaf.maxRep, p.repEncoding, int(p.count))
	}
	if err == nil {
		p.def, data, err = cutLevels(data, r.leaf.maxDef, p.defEncoding, int(p.count))
	}
	return data, err
}

func cutLevels(data []byte, most byte, encoding pq.Encoding, count int) (_ runs, rest []byte, err error) {
	if most == 0 {
		return runs{}, data, nil
	}
	width := bits.Len8(most)
	if size := (count*width + 7) / 8; encoding == pq.BitPacked && size <= len(data) {
		levels := levelRuns(rewriteBitPacked(data, count, width), most)
		levels.irregular = true
		return levels, data[size:], nil
	}
	levels, rest := cutText(data)
	if levels == nil || encoding != pq.RLE {
		return runs{}, nil, errRuns
	}
	return levelRuns(levels, most), rest, nil
}

// levelRuns ignores levels that the column cannot have. Some writers give them.
func levelRuns(data []byte, most byte) runs {
	if most == 0 {
		return runs{}
	}
	return runs{data: data, width: bits.Len8(most), bound: int(most) + 1}
}

// splitV2 is splitV1 for a page whose levels are not compressed.
func (r *pageReader) splitV2(p *page) ([]byte, error) {
	levelsSize := int(p.repSize) + int(p.defSize)
	if levelsSize > len(p.stored) {
		return nil, errRuns
	}
	p.rep = levelRuns(p.stored[:p.repSize], r.leaf.maxRep)
	p.def = levelRuns(p.stored[p.repSize:levelsSize], r.leaf.maxDef)
	if p.uncompressed {
		return p.stored[levelsSize:], nil
	}
	return r.decompress(p.stored[levelsSize:], p.unpackedSize)
}

// oldDictionary is what version 1 of the format calls the encoding of a dictionary, and of indexes into it.
const oldDictionary = pq.PlainDictionary //nolint:staticcheck // files still have it

func (h *pageHeader) hasIndexes() bool {
	return h.encoding == oldDictionary || h.encoding == pq.RLEDictionary
}

func (r *pageReader) openValues(p *page, data []byte) error {
	p.values.data = data
	switch {
	case r.leaf.Kind == schema.None:
	case p.encoding == pq.Plain:
		return r.checkWidth(data)
	case p.hasIndexes():
		p.indexed = true
		p.indexes = runs{width: 1, bound: r.entries, irregular: len(data) == 0}
		if len(data) > 0 {
			p.indexes.width = int(data[0])
			p.indexes.data = data[1:]
		}
		if r.entries < 0 || p.indexes.width > 32 {
			return errors.New("its indexes fit no dictionary")
		}
	case p.encoding == pq.RLE && r.leaf.physical == pq.Boolean:
		p.indexed = true
		p.indexes = runs{width: 1, bound: 2}
		p.indexes.data, _ = cutText(data)
	default:
		return r.convert(p, data)
	}
	return nil
}

func (r *pageReader) convert(p *page, data []byte) (err error) {
	r.plain, err = r.unpacker.toPlain(r.plain, data, &r.leaf.valueType, p.encoding, int(p.count))
	p.values.data = r.plain
	return err
}
