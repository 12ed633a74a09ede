package parquetwrite

import "slices"

// All of an Encoder's columns share its memory, so that a wide table takes no more than a narrow one.
// While there is room, a column may have more than its share and keep its buffers.
const (
	pageMemory       = 16 << 20
	dictionaryMemory = 16 << 20
)

// memory is the capacity of buffers, in bytes.
type memory struct{ pages, dictionaries int }

// charge brings the pager's account of the chunk up to date.
func (c *chunk) charge(p *pager) {
	now := memory{pages: cap(c.plain) + 4*cap(c.indexes), dictionaries: c.dictionary.memory()}
	p.memory.pages += now.pages - c.charged.pages
	p.memory.dictionaries += now.dictionaries - c.charged.dictionaries
	c.charged = now
}

// trimPage lets go of the buffers of a page that has ended, if they are large and memory is short.
func (c *chunk) trimPage(p *pager) {
	c.charge(p)
	if p.memory.pages > pageMemory && c.charged.pages > 2*p.pageSize {
		c.plain = nil
		c.indexes = nil
		c.charge(p)
	}
}

// clearDictionary empties it, and lets go of its buffers if memory is short.
func (c *chunk) clearDictionary(p *pager) {
	c.dictionary.reset()
	if p.memory.dictionaries > dictionaryMemory/2 {
		c.dictionary = dictionary{}
	}
	c.charge(p)
}

// grow makes room for n more. It doubles, where append would copy a large slice five times over.
func grow[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(slices.Grow([]T(nil), max(len(s)+n, 2*len(s))), s...)
}
