// Package maintain looks into tables and their ledgers. It takes no lock and
// opens no cache, so it never waits for a running stream.
package maintain

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// Table is an existing table, as it was when it was opened.
type Table struct {
	*delta.Snapshot
	table *delta.Table
	open  func(location string) (storage.Store, error)
}

// Open reads a table's log. open gives the stores at checkpoint locations.
func Open(ctx context.Context, store storage.Store, open func(string) (storage.Store, error)) (*Table, error) {
	table := &delta.Table{Store: store}
	s, err := table.Load(ctx, nil)
	if err == nil && !s.Exists() {
		err = fmt.Errorf("there is no Delta table at %s: check the path, or make one with alluvia run", store.Location(""))
	}
	return &Table{s, table, open}, err
}

func (t *Table) ledger(stream string) *ledger.Ledger {
	return &ledger.Ledger{Table: t.table, Stream: stream, Open: t.open, Snapshot: t.Snapshot}
}

// dataFiles calls visit for each file that is in the table.
func (t *Table) dataFiles(ctx context.Context, visit func(*delta.Add) error) error {
	return t.Files(ctx, func(a delta.Action) error {
		if a.Add == nil {
			return nil
		}
		return visit(a.Add)
	})
}

func (t *Table) openData(ctx context.Context, add *delta.Add) (*parquetfile.File, error) {
	return parquetfile.Open(ctx, t.table.Store, delta.StorePath(add.Path), add.Size)
}

// countSources adds up a data file's rows by _source_file. It reads every page
// of the other columns too, if thorough, so that their checksums are checked.
func countSources(file *parquetfile.File, counts map[string]int64, thorough bool) error {
	return file.Guard(func() error {
		source, ok := file.Schema().Lookup(schema.SourceFile)
		if !ok {
			counts[""] += file.NumRows()
		}
		values := make([]parquet.Value, 1024)
		for _, group := range file.RowGroups() {
			for i, chunk := range group.ColumnChunks() {
				isSource := ok && i == source.ColumnIndex
				if !isSource && !thorough {
					continue
				}
				err := eachPage(chunk, func(page parquet.Page) error {
					if !isSource {
						return nil
					}
					return countValues(page.Values(), values, counts)
				})
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func eachPage(chunk parquet.ColumnChunk, visit func(parquet.Page) error) error {
	pages := chunk.Pages()
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(page)
			parquet.Release(page)
		}
		if err != nil {
			return err
		}
	}
}

func countValues(reader parquet.ValueReader, values []parquet.Value, counts map[string]int64) error {
	for {
		n, err := reader.ReadValues(values)
		for start, i := 0, 1; i <= n; i++ { // by runs, since a file's rows lie together
			if first := values[start].ByteArray(); i == n || string(values[i].ByteArray()) != string(first) {
				counts[string(first)] += int64(i - start)
				start = i
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
