package sink

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
)

// file is one data file in the making.
type file struct {
	path    string
	out     storage.Writer
	parquet *parquet.GenericWriter[any]
	leaves  []leaf
	stats   *statistics
	rows    int64
	flushed int64 // bytes in finished row groups
}

const (
	// pageMemory is shared between the open pages of all columns.
	pageMemory     = 32 << 20
	dictionarySize = 1 << 20
)

// create starts a file. repetitive says of each column whether it gets a dictionary.
func (w *Writer) create(ctx context.Context, repetitive []bool) (*file, error) {
	codec, name := codecOf(w.properties["delta.parquet.compression.codec"])
	path := fmt.Sprintf("part-alluvia-%s%s.parquet", uuid.NewString(), name)
	out, err := w.store.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	root := parquetNode(w.schema, func() (dictionary bool) {
		dictionary, repetitive = repetitive[0], repetitive[1:]
		return dictionary
	})
	layout := parquet.NewSchema("table", root)
	page := min(max(pageMemory/len(w.leaves), 2<<10), 256<<10)
	settings := parquetfile.WriterOptions(
		layout,
		parquet.Compression(codec),
		parquet.PageBufferSize(page),
		parquet.DictionaryMaxBytes(int64(min(4*page, dictionarySize))),
	)
	if page < 32<<10 { // the default pool would take that much for every column
		settings = append(settings, parquet.ColumnPageBuffers(parquet.NewChunkBufferPool(page/2)))
	}
	for i, path := range layout.Columns() {
		// Parquet's bounds pass over NaN, which engines sort above every number,
		// so a filter would skip its rows. The log's bounds serve instead.
		if kind := w.leaves[i].typ.Kind; kind == schema.Float || kind == schema.Double {
			settings = append(settings, parquet.SkipPageBounds(path...))
		}
	}
	return &file{path: path, out: out, parquet: parquet.NewGenericWriter[any](out, settings...), leaves: w.leaves}, nil
}

// isRepetitive reports whether a column's first values repeat enough for a dictionary to pay.
func isRepetitive(t schema.Type, c column.Column) bool {
	const sample = 1024
	ints, texts := map[int64]bool{}, map[string]bool{}
	for _, v := range c.Ints[:min(len(c.Ints), sample)] {
		ints[v] = true
	}
	start := uint32(0)
	for _, end := range c.Ends[:min(len(c.Ends), sample)] {
		texts[string(c.Bytes[start:end])], start = true, end
	}
	count := min(len(c.Ints)+len(c.Ends), sample)
	return t.Kind != schema.Boolean && count >= 32 && len(ints)+len(texts) <= count/2
}

func (f *file) write(b *column.Batch, scratch *[]parquet.Value, groupSize int64) error {
	writers, i := f.parquet.ColumnWriters(), 0
	err := b.Columns(func(c column.Column) error {
		f.stats.add(i, c)
		*scratch = toValues(*scratch, f.leaves[i].typ, c)
		rows, err := writers[i].WriteRowValues(*scratch)
		if err == nil && rows != b.Rows {
			err = fmt.Errorf("column %d took %d of %d rows", i, rows, b.Rows)
		}
		i++
		return err
	})
	if f.rows += int64(b.Rows); err == nil && f.parquet.Size()-f.flushed >= groupSize {
		err = f.parquet.Flush()
		f.flushed = f.parquet.Size()
	}
	return err
}

func (f *file) close(stats string) (delta.DataFile, error) {
	data := delta.DataFile{Path: f.path, Rows: f.rows, Stats: stats}
	if err := f.parquet.Close(); err != nil {
		return data, err
	}
	if written := f.parquet.File().NumRows(); written != f.rows {
		return data, fmt.Errorf("it holds %d of %d rows", written, f.rows)
	}
	data.Size = f.parquet.File().Size()
	return data, f.out.Commit()
}
