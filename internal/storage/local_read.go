package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync"
)

// Open implements Store. A pinned file that another process is known to have
// open for writing is ErrBusy.
func (l *Local) Open(ctx context.Context, path string, part Range, pin Version) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	name := l.Location(path)
	f, err := openFile(name)
	if err != nil {
		return nil, advise(err)
	}
	r := localReader{file: f, name: name, pin: pin, at: part.Offset, end: math.MaxInt64}
	if part.Length > 0 {
		r.end = part.Offset + part.Length
	}
	if pin == (Version{}) {
		return new(r), nil
	}
	r.end = min(r.end, pin.Size) // Close notices any more.
	if r.end-r.at <= smallRead {
		return r.readAhead()
	}
	isBusy := f.hasWriter()
	f.endLease()
	if err := r.refusal(isBusy); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return new(r), nil
}

type localReader struct {
	file    sourceFile
	name    string
	pin     Version
	at, end int64
	closed  bool
}

func (r *localReader) Read(p []byte) (n int, err error) {
	if r.closed {
		return 0, fs.ErrClosed
	} else if r.at >= r.end {
		return 0, io.EOF
	}
	n, err = r.file.ReadAt(p[:min(int64(len(p)), r.end-r.at)], r.at)
	r.at += int64(n)
	return n, err
}

func (r *localReader) Close() error {
	if r.closed {
		return fs.ErrClosed
	}
	r.closed = true
	return errors.Join(r.checkPin(), r.file.Close())
}

func (r *localReader) checkPin() error {
	if r.pin == (Version{}) {
		return nil
	}
	v, err := r.file.version()
	if err == nil && v != r.pin {
		return fmt.Errorf("%s: %w", r.name, ErrChanged)
	}
	return err
}

// refusal returns why the pinned version cannot be read, if it cannot. isBusy is what hasWriter has just said.
// The version is taken after that, so it shows the work of any writer that had finished by then.
func (r *localReader) refusal(isBusy bool) error {
	err := r.checkPin()
	if err == nil && isBusy {
		return fmt.Errorf("%s: %w", r.name, ErrBusy)
	}
	return err
}

// smallRead is the most that is read at once. System calls take longer than copying so much does.
const smallRead = 32 << 10

var smallBuffers = sync.Pool{New: func() any { return new([smallRead]byte) }}

// readAhead reads all of a small range, and closes the file. One check after that stands for those before and after a longer read.
func (r *localReader) readAhead() (io.ReadCloser, error) {
	buffer := smallBuffers.Get().(*[smallRead]byte)
	size := 0
	var readErr error
	for r.at < r.end && readErr == nil {
		var n int
		n, readErr = r.Read(buffer[size:])
		size += n
	}
	err := r.refusal(r.file.hasWriter())
	if err == nil && !errors.Is(readErr, io.EOF) {
		err = readErr
	}
	if err := errors.Join(err, r.file.Close()); err != nil {
		return nil, err
	}
	return &heldReader{Reader: *bytes.NewReader(buffer[:size]), buffer: buffer}, nil
}

// heldReader gives the bytes that readAhead has read.
type heldReader struct {
	bytes.Reader
	buffer *[smallRead]byte
}

func (r *heldReader) Close() error {
	if r.buffer == nil {
		return fs.ErrClosed
	}
	smallBuffers.Put(r.buffer)
	*r = heldReader{}
	return nil
}
