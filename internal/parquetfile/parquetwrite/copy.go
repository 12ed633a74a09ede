package parquetwrite

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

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

	// seal is set for a Source's chunk. It is checked as the chunk is copied, and vouches for the statistics in Meta.
	seal string
}

// Takes reports whether a chunk's codec and encodings belong in the Encoder's files.
func (e *Encoder) Takes(c Chunk) bool {
	hasDeltas := slices.Contains(c.Meta.Encoding, pq.DeltaBinaryPacked)
	return e.takesCodec(c.Meta.Codec) && (e.pager.adaptive || !hasDeltas)
}

func (e *Encoder) takesCodec(codec pq.CompressionCodec) bool {
	return codec == e.pager.codec.CompressionCodec() || e.pager.adaptive && codec == entropy.CompressionCodec()
}

// BeginGroup writes the open row group, and starts one in which the marked leaves are ready-made.
// Write passes over those. The pages of the others stay in memory until EndGroup.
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
	if c.Bounds != nil && c.seal == "" {
		meta.Statistics = pq.Statistics{NullCount: meta.NumValues - c.Values}
		meta.Statistics.MinValue, meta.Statistics.MaxValue = c.Bounds.plain(l.physical)
		c.Bounds.addStarts(&meta.Statistics)
	}
	if c.Bounds != nil && e.observe != nil {
		e.observe(leaf, c.Bounds, c.Values)
	}
	return meta, e.emitPages(c)
}

// emitter lets io.CopyBuffer write to an Encoder's file.
type emitter struct{ *Encoder }

func (e emitter) Write(data []byte) (int, error) {
	e.emit(data)
	return len(data), nil
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func (e *Encoder) emitPages(c *Chunk) error {
	buffer := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	size := c.Meta.TotalCompressedSize
	written, err := io.CopyBuffer(emitter{e}, io.LimitReader(c.Pages, size), buffer[:])
	if err == nil && written < size && c.seal == "" {
		return io.ErrUnexpectedEOF
	}
	return err // Missing bytes break a seal.
}

// Copy appends the row groups of an object that an Encoder wrote with the same layout,
// without decoding them. The ChunkObserver hears nothing.
func (e *Encoder) Copy(ctx context.Context, store storage.Store, path string, size int64) error {
	source, err := OpenSource(ctx, store, path, size)
	if err != nil {
		return err
	}
	if source.Columns() != len(e.chunks) {
		return ErrBrokenSeal
	}
	all := slices.Repeat([]bool{true}, len(e.chunks))
	for _, group := range source.Groups() {
		ready := make([]Chunk, len(all))
		for i := range ready {
			ready[i] = group.chunk(i)
		}
		if err := e.BeginGroup(all); err != nil {
			return err
		}
		if err := source.EndGroup(ctx, e, group.Rows, ready); err != nil {
			return err
		}
	}
	return nil
}
