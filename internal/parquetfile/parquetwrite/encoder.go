// Package parquetwrite encodes batches of columns as Parquet files that every engine reads.
package parquetwrite

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
)

const magic = "PAR1"

// RowGroupSize bounds what a writer holds in memory, in encoded bytes.
const RowGroupSize = 32 << 20

// A row group is large enough for readers with so many rows or bytes, if its chunks are not tiny on average.
const (
	largeGroupRows = 100_000
	largeGroupSize = 8 << 20
	leastChunkSize = 32 << 10
)

// IsLargeGroup reports whether readers would gain little if a row group were merged with others.
func IsLargeGroup(rows, size int64, leaves int) bool {
	leastSize := min(int64(leaves)*leastChunkSize, RowGroupSize*3/4)
	return size >= leastSize && (rows >= largeGroupRows || size >= largeGroupSize)
}

// Settings say how an Encoder writes.
type Settings struct {
	Codec compress.Codec
	// Adaptive lets a column have another codec where that saves much.
	Adaptive bool
	// GroupSize is the size at which a row group ends.
	GroupSize int64
}

// Columns is a column.Batch, or other rows that can be visited as one is.
type Columns interface {
	Columns(visit func(column.Column) error) error
}

// ChunkObserver hears of a leaf's part of each row group: its bounds, and how many values are not null.
type ChunkObserver func(leaf int, bounds *Bounds, values int64)

// Encoder writes files of one layout, one after the other, and keeps its buffers between them.
type Encoder struct {
	layout    *Layout
	groupSize int64
	pager     pager
	chunks    []chunk

	groupRows int64
	// copied marks the leaves whose chunks come ready-made. It is nil but between BeginGroup and EndGroup.
	copied []bool

	*file
	// awaitTurn is set while the Encoder serves another's file.
	awaitTurn func() (*Encoder, error)
}

// file is the state of the one being written.
type file struct {
	// out keeps the first error.
	out     *bufio.Writer
	size    int64
	footer  pq.FileMetaData
	observe ChunkObserver
	// checksum is that of the pages of the chunk at hand.
	checksum uint32
}

// NewEncoder returns one that has no file open.
func NewEncoder(layout *Layout, s Settings) *Encoder {
	leaves := layout.Leaves
	e := &Encoder{layout: layout, groupSize: s.GroupSize, chunks: make([]chunk, len(leaves)), file: &file{}}
	e.pager = pager{codec: s.Codec, adaptive: s.Adaptive, pageSize: min(max(pageMemory/max(len(leaves), 1), 2<<10), 256<<10)}
	for i, l := range leaves {
		e.chunks[i].Leaf = l
	}
	return e
}

// Start begins a file. observe may be nil.
func (e *Encoder) Start(out io.Writer, observe ChunkObserver) {
	e.out = bufio.NewWriterSize(out, 128<<10)
	e.observe = observe
	e.size = 0
	e.groupRows = 0
	e.copied = nil
	e.footer = pq.FileMetaData{
		Version: 1,
		Schema:  e.layout.elements,
		// Readers trust the bounds of strings only from a writer that names itself in this form.
		CreatedBy:    "alluvia version 1",
		ColumnOrders: make([]pq.ColumnOrder, len(e.chunks)),
		// Without this key Spark reads old dates by its rebase mode, and so shifts or refuses them.
		// From a version of 3.1 or later it takes them as stored.
		KeyValueMetadata: []pq.KeyValue{{Key: "org.apache.spark.version", Value: "3.5.0"}},
	}
	for i := range e.footer.ColumnOrders {
		e.footer.ColumnOrders[i].Value = &pq.TypeDefinedOrder{}
	}
	e.emit([]byte(magic))
}

// Size returns the file's bytes so far, without the open row group.
func (e *Encoder) Size() int64 { return e.size }

// Rows returns the file's rows so far, without the open row group.
func (e *Encoder) Rows() int64 { return e.footer.NumRows }

func (e *Encoder) emit(data []byte) {
	_, _ = e.out.Write(data) // Flush reports the error.
	e.size += int64(len(data))
	e.checksum = crc32.Update(e.checksum, crc32.IEEETable, data)
}

// Write adds rows to the open row group, and writes the group if it is full and BeginGroup did not start it.
func (e *Encoder) Write(columns Columns, rows int) error {
	var groupSize int64
	next, given := 0, -1
	err := columns.Columns(func(in column.Column) error {
		given++
		omitted := next == len(e.chunks) || e.chunks[next].given != given
		if omitted {
			return nil
		}
		c := &e.chunks[next]
		next++
		if e.isCopied(next - 1) {
			return nil
		}
		if e.groupRows == 0 {
			c.start(&e.pager)
		}
		err := c.add(&e.pager, in)
		groupSize += int64(c.size())
		return err
	})
	e.groupRows += int64(rows)
	if err != nil || groupSize < e.groupSize || e.copied != nil {
		return err
	}
	return e.Flush()
}

// HasLargeGroup reports whether the open row group would make a good one as it is.
func (e *Encoder) HasLargeGroup() bool {
	if e.groupRows == 0 || e.copied != nil {
		return false
	}
	var size int64
	for i := range e.chunks {
		size += int64(e.chunks[i].size())
	}
	return IsLargeGroup(e.groupRows, size, len(e.chunks))
}

// Flush writes the open row group, if it has rows.
func (e *Encoder) Flush() error { return e.writeGroup(e.groupRows, nil) }

// writeGroup takes the chunks of the copied leaves from ready, and the others from Write.
func (e *Encoder) writeGroup(rows int64, ready []Chunk) (err error) {
	if rows == 0 {
		return nil
	}
	if err := e.takeTurn(); err != nil {
		return err
	}
	group := pq.RowGroup{NumRows: rows, FileOffset: e.size, Columns: make([]pq.ColumnChunk, len(e.chunks))}
	for i := range e.chunks {
		meta := &group.Columns[i].MetaData
		e.checksum = 0
		if e.isCopied(i) {
			*meta, err = e.emitCopied(i, &ready[i])
		} else {
			*meta, err = e.emitEncoded(i)
		}
		if err != nil {
			return err
		}
		seal := sealOf(meta, rows, e.checksum)
		if e.isCopied(i) && ready[i].seal != "" && ready[i].seal != seal {
			return ErrBrokenSeal
		}
		meta.KeyValueMetadata = []pq.KeyValue{{Key: sealKey, Value: seal}}
		group.TotalByteSize += meta.TotalUncompressedSize
	}
	group.TotalCompressedSize = e.size - group.FileOffset
	group.Ordinal = int16(len(e.footer.RowGroups))
	e.footer.RowGroups = append(e.footer.RowGroups, group)
	e.footer.NumRows += rows
	e.groupRows = 0
	e.copied = nil
	e.pager.release()
	return e.out.Flush()
}

func (e *Encoder) emitEncoded(leaf int) (pq.ColumnMetaData, error) {
	c := &e.chunks[leaf]
	meta, dictionary, err := c.finish(&e.pager, e.size)
	if err != nil {
		return meta, err
	}
	c.bounds.addStarts(&meta.Statistics)
	e.emit(dictionary)
	for _, page := range c.pages {
		e.emit(page)
	}
	if e.observe != nil {
		e.observe(leaf, &c.bounds, c.values)
	}
	return meta, nil
}

// Finish writes the last row group and the footer.
func (e *Encoder) Finish() error {
	if err := e.Flush(); err != nil {
		return err
	}
	footer, err := thrift.Marshal(compact, &e.footer)
	if err != nil {
		return err
	}
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
	e.emit(append(footer, magic...))
	return e.out.Flush()
}
