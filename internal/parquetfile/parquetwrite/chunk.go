package parquetwrite

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// Pages are encoded here, from a batch's own slices: parquet-go's writer takes
// boxed values, which cost more than all the rest. They are of version 1. A chunk
// starts with a dictionary on trial, and falls back to one other encoding.

// chunk is a column's part of a row group.
type chunk struct {
	Leaf
	// The open page has indexes while the chunk is indexed, and plain values after.
	def, rep   levels
	plain      []byte
	indexes    []int32
	indexed    bool
	dictionary dictionary
	// rest is how many more values must pass before the column's next trial. It outlasts the chunk.
	rest int
	// charged is the chunk's part of the pager's memory.
	charged memory

	codec compress.Codec
	// fallback is the encoding of values that are not indexed. The first page that has any chooses it.
	fallback                                  pq.Encoding
	pages                                     [][]byte
	pageBytes, dictionaryPages, fallbackPages int
	levels, values, saved                     int64 // saved is what compression took off
	bounds                                    Bounds
}

func (c *chunk) start(p *pager) {
	c.codec = p.codec
	c.fallback = pq.Plain
	c.pages = c.pages[:0]
	c.pageBytes = 0
	c.indexed = c.physical != pq.Boolean && c.rest == 0
	c.dictionaryPages = 0
	c.fallbackPages = 0
	c.levels = 0
	c.values = 0
	c.saved = 0
	c.bounds = Bounds{Type: c.Type}
}

// open returns the open page's size. Its levels count as a reader holds them, and not as they are encoded.
func (c *chunk) open() int { return len(c.plain) + 2*len(c.indexes) + c.def.count/2 + c.rep.count }

// size returns about how many bytes the chunk has so far.
func (c *chunk) size() int { return c.pageBytes + c.open()/2 + c.dictionary.size()/2 }

func (c *chunk) add(p *pager, in column.Column) (err error) {
	if err := c.def.add(p, in.Def, in.MaxDef); err != nil {
		return err
	}
	if err := c.rep.add(p, in.Rep, c.maxRep); err != nil {
		return err
	}
	v := values{in.Ints, in.Bytes, in.Ends}
	c.levels += int64(len(in.Def))
	c.values += int64(v.count())
	if c.indexed {
		c.indexes = c.dictionary.appendIndexes(c.indexes, &in)
	} else {
		c.plain = appendPlain(c.plain, c.physical, v)
		c.bounds.add(v)
		c.rest = max(c.rest-v.count(), 0)
	}

	full := c.indexed && c.dictionaryIsFull(p)
	if full || c.open() >= p.pageSize {
		c.judgeDictionary(p)
	}
	// A dictionary that has passed its trial and is full keeps the pages so far.
	fallsBack := full && c.indexed
	if fallsBack || c.open() >= p.pageSize {
		err = c.endPage(p)
	}
	if fallsBack {
		c.indexed = false
		c.dictionary = dictionary{values: c.dictionary.values}
	}
	c.charge(p)
	return err
}

// endPage ends the open page, if it has any levels.
func (c *chunk) endPage(p *pager) (err error) {
	if c.def.count == 0 {
		return nil
	}
	g := page{kind: pq.DataPage, count: c.def.count, encoding: pq.Plain}
	p.levels = c.rep.end(p.levels[:0])
	p.levels = c.def.end(p.levels)
	switch {
	case len(c.indexes) > 0:
		width := max(bits.Len(uint(c.dictionary.count()-1)), 1)
		p.levels = append(p.levels, byte(width))
		p.encoded, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(p.encoded, c.indexes)
		g.values = p.encoded
		g.encoding = pq.RLEDictionary
		c.dictionaryPages++
	case len(c.plain) > 0:
		g.values, err = c.encodeFallback(p)
		g.encoding = c.fallback
		c.fallbackPages++
	}
	if err != nil {
		return err
	}
	g.levels = p.levels
	held, err := p.seal(c, g)
	c.pages = append(c.pages, held)
	c.pageBytes += len(held)
	c.plain = c.plain[:0]
	c.indexes = c.indexes[:0]
	c.trimPage(p)
	return err
}

// encodeFallback returns the open page's values, which are not indexed.
func (c *chunk) encodeFallback(p *pager) (_ []byte, err error) {
	if c.fallbackPages == 0 && p.adaptive && p.prefersDeltas(c.physical, c.plain) {
		c.fallback = pq.DeltaBinaryPacked
	}
	switch {
	case c.fallback == pq.DeltaBinaryPacked:
		p.encoded, err = encodeDeltas(p.encoded, c.physical, c.plain)
		return p.encoded, err
	case c.physical == pq.Boolean:
		p.encoded = appendBits(p.encoded[:0], c.plain)
		return p.encoded, nil
	}
	return c.plain, nil
}

// finish ends the chunk, which is to lie at an offset. Its bytes are the dictionary's page and then c.pages.
func (c *chunk) finish(p *pager, offset int64) (meta pq.ColumnMetaData, dictionary []byte, err error) {
	c.judgeDictionary(p)
	if err := c.endPage(p); err != nil {
		return meta, nil, err
	}
	meta = pq.ColumnMetaData{
		Type:         c.physical,
		Encoding:     []pq.Encoding{pq.Plain, pq.RLE},
		PathInSchema: c.Path,
		Codec:        c.codec.CompressionCodec(),
		NumValues:    c.levels,
	}
	if c.dictionaryPages > 0 {
		c.bounds.add(c.dictionary.values)
		p.encoded = appendPlain(p.encoded[:0], c.physical, c.dictionary.values)
		dictionary, err = p.seal(c, page{kind: pq.DictionaryPage, count: c.dictionary.count(), encoding: pq.Plain, values: p.encoded})
		c.clearDictionary(p)
		meta.Encoding = append(meta.Encoding, pq.RLEDictionary)
		meta.DictionaryPageOffset = offset
	}
	if c.fallback != pq.Plain {
		meta.Encoding = append(meta.Encoding, c.fallback)
	}
	meta.DataPageOffset = offset + int64(len(dictionary))
	meta.TotalCompressedSize = int64(len(dictionary) + c.pageBytes)
	meta.TotalUncompressedSize = meta.TotalCompressedSize + c.saved
	meta.Statistics.NullCount = c.levels - c.values
	meta.Statistics.MinValue, meta.Statistics.MaxValue = c.bounds.plain(c.physical)
	return meta, dictionary, err
}
