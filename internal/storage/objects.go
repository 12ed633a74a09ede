package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// Read returns a whole object.
func Read(ctx context.Context, s Store, path string) ([]byte, error) {
	r, err := s.Open(ctx, path, 0, Version{})
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	return data, errors.Join(err, r.Close())
}

// Write creates an object with the bytes that fill writes, if its path is free.
func Write(ctx context.Context, s Store, path string, fill func(io.Writer) error) error {
	w, err := s.Create(ctx, path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := fill(w); err != nil {
		return err
	}
	return w.Commit()
}

// WriteBytes creates an object that holds data, if its path is free.
func WriteBytes(ctx context.Context, s Store, path string, data []byte) error {
	return Write(ctx, s, path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ListFiles returns the files directly in a folder whose paths sort after the
// given one. A folder that is not there has none.
func ListFiles(ctx context.Context, s Store, folder, after string) ([]Object, error) {
	var files []Object
	q := Query{Folder: folder, After: after, Enter: func(Object) bool { return false }}
	err := s.List(ctx, q, func(o Object) error {
		if o.Kind == File {
			files = append(files, o)
		}
		return nil
	})
	if errors.Is(err, ErrNotExist) {
		return nil, nil
	}
	return files, err
}

// wholeRead is the size up to which one read beats a read for each range.
const wholeRead = 4 << 20

// ReaderAt gives random access to an immutable object of a known size.
func ReaderAt(ctx context.Context, s Store, path string, size int64) (io.ReaderAt, error) {
	if size > wholeRead {
		return rangeReader{ctx, s, path}, nil
	}
	data, err := Read(ctx, s, path)
	return bytes.NewReader(data), err
}

type rangeReader struct {
	ctx   context.Context
	store Store
	path  string
}

func (r rangeReader) ReadAt(p []byte, offset int64) (int, error) {
	in, err := r.store.Open(r.ctx, r.path, offset, Version{})
	if err != nil {
		return 0, err
	}
	defer in.Close()
	n, err := io.ReadFull(in, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
