package datafile

import (
	"context"
	"net/url"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
)

// Staged is a data file that no commit names yet.
type Staged struct {
	scanner *scanner
	add     *delta.Add
}

// OpenStaged opens a file that was written with this schema and these settings.
func OpenStaged(table storage.Store, f delta.DataFile, t schema.Type, settings delta.Settings) Staged {
	add := &delta.Add{Size: f.Size, PartitionValues: f.Partition}
	add.Path = (&url.URL{Path: f.Path}).EscapedPath()
	return Staged{scanner: newScanner(table, t, settings), add: add}
}

// Keys calls visit for each row of the file. See KeyColumns.
func (f Staged) Keys(ctx context.Context, columns KeyColumns, visit func(key []byte, micros int64) error) error {
	return f.scanner.keys(ctx, f.add, columns, nil, visit)
}

// Without returns a copy that lacks some rows, and calls drop with each one's number and its _source_file or its partition's name.
func (f Staged) Without(ctx context.Context, rows *roaring64.Bitmap, drop func(row uint64, origin string)) ([]delta.DataFile, error) {
	s := f.scanner
	from := f.scanner.origins(f.add)
	s.leaveOut = rows
	err := s.scan(ctx, f.add, from.needs, func(at chunk) error {
		from.start(at.Vector)
		for row := range at.rows {
			if !at.isLive(row) {
				name, _ := from.at(row)
				drop(uint64(at.first)+uint64(row), name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	copied, err := newCopier(s, 1).rewrite(ctx, s, []*delta.Add{f.add})
	return copied.Add, err
}
