package parquetwrite

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// trailerSize is that of a file's end: its footer's length, and the magic.
const trailerSize = int64(4 + len(magic))

// Chunk is a leaf's part of a row group, encoded already. Its pages must have the
// leaf's physical type and levels, and the caller must have checked them.
type Chunk struct {
	// Meta is as the chunk's own file has it.
	Meta pq.ColumnMetaData
	// Pages gives Meta.TotalCompressedSize bytes. A group's chunks are read in order, so they may share a reader.
	Pages io.Reader
	// Bounds are those of its Values that are not null. If they are nil, the
	// statistics in Meta are kept, and the ChunkObserver hears nothing.
	Bounds *Bounds
	Values int64
}

// Takes reports whether a chunk with this codec belongs in the Encoder's files.
func (e *Encoder) Takes(codec pq.CompressionCodec) bool {
	return codec == e.pager.codec.CompressionCodec() || e.pager.adaptive && codec == entropy.CompressionCodec()
}

// BeginGroup writes the open row group, and starts one in which the marked leaves are ready-made.
// Write passes over those. The pages of the others stay in memory until EndGroup or DropGroup.
func (e *Encoder) BeginGroup(copied []bool) error {
	err := e.Flush()
	e.copied = copied
	return err
}

func (e *Encoder) isCopied(leaf int) bool { return e.copied != nil && e.copied[leaf] }

// EndGroup writes the row group that BeginGroup started. ready has an entry for each leaf, of which the marked ones count.
func (e *Encoder) EndGroup(rows int64, ready []Chunk) error {
	if slices.Contains(e.copied, false) && rows != e.groupRows {
		return fmt.Errorf("a row group has %d copied rows and %d encoded ones: please report this", rows, e.groupRows)
	}
	err := e.writeGroup(rows, ready)
	e.copied = nil
	return err
}

// DropGroup forgets the row group that BeginGroup started, of which nothing is in the file yet.
func (e *Encoder) DropGroup() {
	for i := range e.chunks {
		e.chunks[i] = chunk{Leaf: e.chunks[i].Leaf}
	}
	e.groupRows = 0
	e.copied = nil
	e.pager.release()
}

// emitCopied describes the chunk anew, so that nothing points at its old file's indexes and filters.
func (e *Encoder) emitCopied(leaf int, c *Chunk) (pq.ColumnMetaData, error) {
	l := e.layout.Leaves[leaf]
	if c.Meta.Type != l.physical {
		return c.Meta, fmt.Errorf("a copied chunk is %s, and its column %s: please report this", c.Meta.Type, l.physical)
	}
	meta := pq.ColumnMetaData{
		Type:                  l.physical,
		Encoding:              c.Meta.Encoding,
		PathInSchema:          l.Path,
		Codec:                 c.Meta.Codec,
		NumValues:             c.Meta.NumValues,
		TotalUncompressedSize: c.Meta.TotalUncompressedSize,
		TotalCompressedSize:   c.Meta.TotalCompressedSize,
		DataPageOffset:        e.size,
		Statistics:            c.Meta.Statistics,
	}
	if c.Meta.DictionaryPageOffset != 0 {
		meta.DictionaryPageOffset = e.size
		meta.DataPageOffset += c.Meta.DataPageOffset - c.Meta.DictionaryPageOffset
	}
	if c.Bounds != nil {
		meta.Statistics = pq.Statistics{NullCount: meta.NumValues - c.Values}
		meta.Statistics.MinValue, meta.Statistics.MaxValue = c.Bounds.plain(l.physical)
	}
	if c.Bounds != nil && e.observe != nil {
		e.observe(leaf, c.Bounds, c.Values)
	}
	written, err := io.CopyN(e.out, c.Pages, meta.TotalCompressedSize)
	e.size += written
	return meta, err
}

// Copy appends the row groups of an object that an Encoder wrote with the same layout,
// without decoding them. The ChunkObserver hears nothing.
func (e *Encoder) Copy(ctx context.Context, store storage.Store, path string, size int64) (err error) {
	footer, pages, err := readFooter(ctx, store, path, size)
	if err != nil {
		return err
	}
	body, err := store.Open(ctx, path, pages, storage.Version{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, body.Close()) }()
	all := slices.Repeat([]bool{true}, len(e.chunks))
	for _, group := range footer.RowGroups {
		var ready []Chunk
		for _, c := range group.Columns {
			ready = append(ready, Chunk{Meta: c.MetaData, Pages: body})
		}
		if err := e.BeginGroup(all); err != nil {
			return err
		}
		if err := e.EndGroup(group.NumRows, ready); err != nil {
			return err
		}
	}
	return nil
}

// readFooter also returns where the object's pages lie.
func readFooter(ctx context.Context, store storage.Store, path string, size int64) (footer pq.FileMetaData, pages storage.Range, err error) {
	trailer, err := storage.ReadRange(ctx, store, path, storage.Range{Offset: size - trailerSize, Length: trailerSize}, storage.Version{})
	if err != nil {
		return footer, pages, err
	}
	length := min(int64(binary.LittleEndian.Uint32(trailer)), size-trailerSize)
	start := size - trailerSize - length
	data, err := storage.ReadRange(ctx, store, path, storage.Range{Offset: start, Length: length}, storage.Version{})
	if err != nil {
		return footer, pages, err
	}
	err = thrift.Unmarshal(compact, data, &footer)
	return footer, storage.Range{Offset: int64(len(magic)), Length: start - int64(len(magic))}, err
}
