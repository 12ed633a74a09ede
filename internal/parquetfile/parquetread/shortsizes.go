package parquetread

import (
	"regexp"

	pq "github.com/parquet-go/parquet-go/format"
)

// Before version 1.2.9, parquet-mr left the header of a dictionary page out of a column chunk's size (PARQUET-816).

// earlyWriter matches those versions. The first of them did not give their number.
var earlyWriter = regexp.MustCompile(`^parquet-mr($| version (0\.|1\.[01]\.|1\.2\.[0-8]\b))`)

// maxShortfall is more than the header of a dictionary page takes.
const maxShortfall = 100

// mendSizes corrects the sizes of a row group's chunks, if their writer gave them too short.
// It returns where the last that it corrected ends.
func (d *Decoder) mendSizes(chunks []chunk) (end int64) {
	if !earlyWriter.Match(d.footer.createdBy) {
		return 0
	}
	for i := range chunks {
		c := &chunks[i]
		if actual := d.pagesEnd(c, min(c.end()+maxShortfall, d.size)); actual > c.end() {
			c.size = actual - c.start
			end = max(end, actual)
		}
	}
	return end
}

// pagesEnd follows a chunk's pages until they have all its values. It returns 0 if they
// are damaged or pass a limit, and leaves it to the reading of them to say so.
func (d *Decoder) pagesEnd(c *chunk, limit int64) int64 {
	offset := c.start
	for levels := int64(0); levels < c.levels; {
		var h pageHeader
		body, err := h.read(d.whole, offset, limit)
		if err != nil {
			return 0
		}
		offset = body + int64(h.size)
		if h.kind == pq.DataPage {
			levels += int64(h.count)
		}
	}
	return offset
}
