package datafile

import (
	"bytes"
	"context"
	"io"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// A rewrite reads a data file several times: to see whether it changes, to plan, to decode and to copy.
// One of up to maxHeld bytes is fetched only once for all that.
const maxHeld = 2 << 20

// hold fetches a small data file, which must be the only one that s goes on to read.
func (s *scanner) hold(ctx context.Context, add *delta.Add) error {
	if add.Size <= 0 || add.Size > maxHeld {
		return nil
	}
	path, err := s.pathOf(add)
	if err != nil {
		return err
	}
	data, err := storage.ReadRange(ctx, s.table.Store, path, storage.Range{Length: add.Size}, storage.Version{})
	// A file that is shorter than the log says is left to the usual reading, which reports that.
	if err == nil && int64(len(data)) == add.Size {
		s.held = data
	}
	return err
}

// storeOf returns the store to read an input from.
func (s *scanner) storeOf(in *input) storage.Store {
	if in.held == nil {
		return s.table.Store
	}
	return heldStore{Store: s.table.Store, data: in.held}
}

// heldStore serves the ranges of one object from memory.
type heldStore struct {
	storage.Store
	data []byte
}

// Open implements storage.Store, for a range that has a length.
func (s heldStore) Open(_ context.Context, _ string, r storage.Range, _ storage.Version) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(s.data), r.Offset, r.Length)), nil
}
