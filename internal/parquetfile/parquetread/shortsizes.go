package parquetread

import (
	"bufio"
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
func (d *Decoder) mendSizes(chunks []pq.ColumnChunk) (end int64) {
	if !earlyWriter.MatchString(d.footer.Metadata().CreatedBy) {
		return 0
	}
	for i := range chunks {
		meta := &chunks[i].MetaData
		start := chunkStart(meta)
		stated := start + meta.TotalCompressedSize
		if actual := d.pagesEnd(meta, min(stated+maxShortfall, d.file.Size)); actual > stated {
			meta.TotalCompressedSize = actual - start
			end = max(end, actual)
		}
	}
	return end
}

// pagesEnd follows a chunk's pages until they have all its values. It returns 0 if they
// are damaged or pass a limit, and leaves it to the reading of them to say so.
func (d *Decoder) pagesEnd(meta *pq.ColumnMetaData, limit int64) int64 {
	buffer := bufio.NewReaderSize(nil, 256)
	offset := chunkStart(meta)
	for values := int64(0); values < meta.NumValues; {
		h, body, err := readPageHeader(buffer, d.whole, offset, limit)
		offset = body + int64(h.CompressedPageSize)
		if err != nil || offset < body || offset > limit {
			return 0
		}
		values += int64(h.DataPageHeader.V.NumValues)
	}
	return offset
}
