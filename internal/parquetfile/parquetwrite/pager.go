package parquetwrite

import (
	"github.com/parquet-go/parquet-go/compress"
	pq "github.com/parquet-go/parquet-go/format"
)

// pager compresses the pages of all of a file's columns, and holds them until their row group ends.
type pager struct {
	codec compress.Codec
	// adaptive lets a column have a codec or an encoding that suits it better.
	adaptive bool
	pageSize int
	memory   memory

	// These buffers serve one page at a time.
	levels, encoded, raw, piece, compressed, header []byte
	lookedUp                                        values

	// Pages lie in slabs, of which those before the one at hand are full.
	slabs [][]byte
	slab  int
}

// page is one that has not been compressed. Its body is its levels and then its values.
type page struct {
	kind           pq.PageType
	count          int
	encoding       pq.Encoding
	levels, values []byte
}

func (g *page) size() int { return len(g.levels) + len(g.values) }

const maxSlab = 4 << 20

// hold returns a copy of a page that lasts until release.
func (p *pager) hold(header, body []byte) []byte {
	size := len(header) + len(body)
	for p.slab < len(p.slabs) && cap(p.slabs[p.slab])-len(p.slabs[p.slab]) < size {
		p.slab++
	}
	if p.slab == len(p.slabs) {
		p.slabs = append(p.slabs, make([]byte, 0, max(size, maxSlab>>max(10-p.slab, 0))))
	}
	slab := append(append(p.slabs[p.slab], header...), body...)
	p.slabs[p.slab] = slab
	return slab[len(slab)-size:]
}

func (p *pager) release() {
	p.slabs = p.slabs[:min(p.slab+1, len(p.slabs))]
	for i := range p.slabs {
		p.slabs[i] = p.slabs[i][:0]
	}
	p.slab = 0
}

// seal returns a page of a chunk as the file has it.
func (p *pager) seal(c *chunk, g page) ([]byte, error) {
	if err := p.compress(c, &g); err != nil {
		return nil, err
	}
	if err := p.tryEntropy(c, &g); err != nil {
		return nil, err
	}
	c.saved += int64(g.size() - len(p.compressed))
	p.header = g.appendHeader(p.header[:0], p.compressed)
	return p.hold(p.header, p.compressed), nil
}

// compress leaves a page's body in p.compressed.
func (p *pager) compress(c *chunk, g *page) (err error) {
	if c.codec == Snappy {
		p.compressSnappy(g, g.encoding == pq.Plain && c.physical != pq.ByteArray)
		return nil
	}
	p.compressed, err = c.codec.Encode(p.compressed[:0], p.body(g))
	return err
}

func (p *pager) body(g *page) []byte {
	p.raw = append(p.raw[:0], g.levels...)
	p.raw = append(p.raw, g.values...)
	return p.raw
}

// tryEntropy may give a chunk another codec at its first page. Snappy only finds repeats. Text with few different
// characters and none of those, such as UUIDs and hashes, halves under a codec that weighs the characters.
func (p *pager) tryEntropy(c *chunk, g *page) (err error) {
	size := g.size()
	firstPlainText := len(c.pages) == 0 && c.physical == pq.ByteArray && g.kind == pq.DataPage && g.encoding == pq.Plain
	barelyShrank := size >= 2<<10 && len(p.compressed) > size-size/8
	if !p.adaptive || !firstPlainText || !barelyShrank {
		return nil
	}
	p.piece, err = entropy.Encode(p.piece, p.body(g))
	if err == nil && len(p.piece) < size-size/4 {
		c.codec = entropy
		p.compressed, p.piece = p.piece, p.compressed
	}
	return err
}
