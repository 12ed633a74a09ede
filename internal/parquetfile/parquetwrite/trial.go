package parquetwrite

// A dictionary is on trial until its first page ends or it is full. A column's first few
// thousand values cannot settle it: they may all differ, and then come round again.

const (
	// A dictionary is full at so many bytes of its page, or so many entries. A larger one would miss the processor's cache.
	dictionarySize    = 1 << 20
	dictionaryEntries = 30_000
	// leastIndexed is the fewest values that are worth a dictionary's page.
	leastIndexed = 32
	// A column that fails its trial goes without a dictionary for so many times the values that the trial took.
	restFactor = 32
)

func (c *chunk) dictionaryIsFull(p *pager) bool {
	d := &c.dictionary
	c.charge(p)
	overShare := p.memory.dictionaries > dictionaryMemory && d.memory() > p.pageSize/2
	return overShare || d.size() > dictionarySize || d.count() > dictionaryEntries
}

// judgeDictionary ends a trial, if there is one. The dictionary is given up unless half of the values were repeats.
func (c *chunk) judgeDictionary(p *pager) {
	tried := len(c.indexes)
	onTrial := c.indexed && c.dictionaryPages == 0 && tried > 0
	pays := 2*c.dictionary.count() <= tried && tried >= leastIndexed
	if !onTrial || pays {
		return
	}
	c.plain = appendPlain(c.plain, c.physical, c.dictionary.lookUp(&p.lookedUp, c.indexes))
	c.bounds.add(c.dictionary.values)
	c.indexes = c.indexes[:0]
	c.indexed = false
	if tried >= leastIndexed {
		c.rest = restFactor * tried
	}
	c.clearDictionary(p)
}
