package parquetwrite

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
)

const (
	// trailerSize is that of a file's end: its footer's length, and the magic.
	trailerSize = int64(4 + len(magic))
	// tailSize is enough for most footers, and for all of a small file.
	tailSize = 64 << 10
)

// Source is an object that an Encoder wrote, as one to copy chunks from.
type Source struct {
	store storage.Store
	path  string
	// tail has the object's last bytes, from tailStart on.
	tail      []byte
	tailStart int64

	groups []Group
	// columns has the elements that lead to each leaf, and first the first leaf under each name at the top.
	columns [][]pq.SchemaElement
	first   map[string]int
}

// Group is one of a Source's row groups.
type Group struct {
	Rows int64
	// Range is where its pages lie.
	storage.Range

	chunks []pq.ColumnChunk
}

// OpenSource reads an object's footer. It returns ErrBrokenSeal for one that no Encoder would write.
func OpenSource(ctx context.Context, store storage.Store, path string, size int64) (s *Source, err error) {
	if size < int64(len(magic))+trailerSize {
		return nil, ErrBrokenSeal
	}
	s = &Source{store: store, path: path, tailStart: max(size-tailSize, 0)}
	s.tail, err = storage.ReadRange(ctx, store, path, storage.Range{Offset: s.tailStart, Length: size - s.tailStart}, storage.Version{})
	if err != nil {
		return nil, err
	}
	if int64(len(s.tail)) != size-s.tailStart || !bytes.HasSuffix(s.tail, []byte(magic)) {
		return nil, ErrBrokenSeal
	}
	length := int64(binary.LittleEndian.Uint32(s.tail[int64(len(s.tail))-trailerSize:]))
	start := size - trailerSize - length
	if start < 0 {
		return nil, ErrBrokenSeal
	}
	footer := s.tail[max(start-s.tailStart, 0) : int64(len(s.tail))-trailerSize]
	if start < s.tailStart {
		footer, err = storage.ReadRange(ctx, store, path, storage.Range{Offset: start, Length: length}, storage.Version{})
	}
	if err != nil {
		return nil, err
	}
	if !s.parse(footer, start) {
		return nil, ErrBrokenSeal
	}
	return s, nil
}

// parse reports whether a footer is sound, and its chunks fill the file up to it.
func (s *Source) parse(data []byte, pagesEnd int64) (sound bool) {
	defer func() { _ = recover() }() // Bad bytes make the library panic, and so does a schema that ends early.
	var footer pq.FileMetaData
	if thrift.Unmarshal(compact, data, &footer) != nil {
		return false
	}
	s.first = map[string]int{}
	rest := []pq.SchemaElement(footer.Schema[1:])
	for range footer.Schema[0].NumChildren.V {
		s.first[rest[0].Name] = len(s.columns)
		rest = s.addColumns(rest, nil)
	}
	offset := int64(len(magic))
	for _, stored := range footer.RowGroups {
		if len(stored.Columns) != len(s.columns) || stored.NumRows <= 0 {
			return false
		}
		group := Group{Rows: stored.NumRows, Range: storage.Range{Offset: offset}, chunks: stored.Columns}
		for i := range stored.Columns {
			meta := &stored.Columns[i].MetaData
			if chunkStart(meta) != offset || meta.TotalCompressedSize <= 0 || meta.TotalCompressedSize > pagesEnd-offset {
				return false
			}
			offset += meta.TotalCompressedSize
		}
		group.Length = offset - group.Offset
		s.groups = append(s.groups, group)
		footer.NumRows -= group.Rows
	}
	return len(rest) == 0 && offset == pagesEnd && footer.NumRows == 0
}

// addColumns takes the first element with those under it, and returns the others.
func (s *Source) addColumns(elements, above []pq.SchemaElement) []pq.SchemaElement {
	path := append(slices.Clip(above), elements[0])
	children := elements[0].NumChildren.V
	if children == 0 {
		s.columns = append(s.columns, path)
	}
	rest := elements[1:]
	for range children {
		rest = s.addColumns(rest, path)
	}
	return rest
}

// Groups returns the row groups.
func (s *Source) Groups() []Group { return s.groups }

// Columns returns how many leaves the file has.
func (s *Source) Columns() int { return len(s.columns) }

// Find takes the leaves of one top-level field, and returns the file's column for each. That is -1 where the file
// has another type. Find returns nil unless the file has the field, with leaves at just these paths.
func (s *Source) Find(leaves []Leaf) (columns []int) {
	name := leaves[0].Path[0]
	first, has := s.first[name]
	end := first + len(leaves)
	if !has || end > len(s.columns) || end < len(s.columns) && s.columns[end][0].Name == name {
		return nil
	}
	for i, l := range leaves {
		stored := s.columns[first+i]
		last := len(stored) - 1
		samePlace := last == len(l.steps)-1 && stored[last].Name == l.steps[last].Name && reflect.DeepEqual(stored[:last], l.steps[:last])
		if !samePlace {
			return nil
		}
		column := -1
		if reflect.DeepEqual(stored[last], l.steps[last]) {
			column = first + i
		}
		columns = append(columns, column)
	}
	return columns
}

func (g Group) chunk(column int) Chunk {
	c := Chunk{Meta: g.chunks[column].MetaData}
	for _, pair := range c.Meta.KeyValueMetadata {
		if pair.Key == sealKey {
			c.seal = pair.Value
		}
	}
	return c
}

// Chunk returns that of a column which Find gave for a leaf. ok is false if it has no seal, or if only its values tell its bounds.
func (g Group) Chunk(column int, l Leaf) (c Chunk, ok bool) {
	c = g.chunk(column)
	stats := &c.Meta.Statistics
	c.Bounds = &Bounds{Type: l.Type}
	c.Values = c.Meta.NumValues - stats.NullCount
	switch {
	case c.seal == "" || c.Meta.Type != l.physical:
		return c, false
	case c.Values == 0 || l.Type.Kind == schema.Binary: // The log has no bounds for bytes.
		return c, true
	}
	hasBounds := stats.MaxValue != nil
	return c, hasBounds && c.Bounds.addPlain(l.physical, stats.MinValue) && c.Bounds.addPlain(l.physical, stats.MaxValue)
}

// EndGroup is Encoder.EndGroup for chunks of this Source. It fetches those that lie together in one request.
func (s *Source) EndGroup(ctx context.Context, e *Encoder, rows int64, ready []Chunk) error {
	pages := &pageReader{ctx: ctx, source: s}
	for i := range ready {
		if c := &ready[i]; e.isCopied(i) {
			pages.add(storage.Range{Offset: chunkStart(&c.Meta), Length: c.Meta.TotalCompressedSize})
			c.Pages = pages
		}
	}
	return errors.Join(e.EndGroup(rows, ready), pages.close())
}

// pageReader reads some ranges of a Source, one after the other.
type pageReader struct {
	ctx    context.Context
	source *Source
	// ranges has what is left. body is open for the first, or nil.
	ranges []storage.Range
	body   io.ReadCloser
}

func (p *pageReader) add(r storage.Range) {
	if n := len(p.ranges); n > 0 && p.ranges[n-1].Offset+p.ranges[n-1].Length == r.Offset {
		p.ranges[n-1].Length += r.Length
		return
	}
	p.ranges = append(p.ranges, r)
}

func (p *pageReader) Read(buffer []byte) (n int, err error) {
	if len(p.ranges) == 0 {
		return 0, io.EOF
	}
	r := &p.ranges[0]
	if p.body == nil {
		if p.body, err = p.open(*r); err != nil {
			return 0, err
		}
	}
	n, err = p.body.Read(buffer[:min(int64(len(buffer)), r.Length)])
	r.Length -= int64(n)
	if r.Length > 0 || err != nil && !errors.Is(err, io.EOF) {
		return n, err
	}
	p.ranges = p.ranges[1:]
	return n, p.close()
}

func (p *pageReader) open(r storage.Range) (io.ReadCloser, error) {
	s := p.source
	if r.Offset >= s.tailStart {
		return io.NopCloser(bytes.NewReader(s.tail[r.Offset-s.tailStart:])), nil
	}
	return s.store.Open(p.ctx, s.path, r, storage.Version{})
}

func (p *pageReader) close() error {
	body := p.body
	if body == nil {
		return nil
	}
	p.body = nil
	return body.Close()
}
