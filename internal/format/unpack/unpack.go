// Package unpack takes off a file's layers of compression, and makes its bytes UTF-8.
package unpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
)

// maxLayers is how many times over a file may be compressed.
const maxLayers = 3

// readSize is how much of a file is read at once. Inflating slows down at each end of its input.
const readSize = 64 << 10

// Unpacker opens one file at a time, and keeps its buffers. The zero value is ready for use.
type Unpacker struct {
	raw    bufio.Reader
	layers [maxLayers]layer
}

type layer struct {
	decompressor compression.Decompressor
	out          bufio.Reader
}

// Open returns what a file unpacks to, and the first bytes of that. It notes the compressions in s.
func (u *Unpacker) Open(body io.Reader, s *reader.State) (in *bufio.Reader, head []byte, err error) {
	s.Packing = ""
	if !isUnpacked(body) {
		body = s.Meter.CountPacked(body)
	}
	if u.raw.Size() == 0 {
		u.raw = *bufio.NewReaderSize(nil, readSize)
	}
	in = &u.raw
	in.Reset(body)
	for i := 0; ; i++ {
		head, err = content.Peek(in)
		codec := compression.Detect(head)
		if codec == compression.None || err != nil {
			return in, head, err
		}
		if i == maxLayers {
			return nil, nil, fmt.Errorf("the file is compressed more than %d times over: unpack it first", maxLayers)
		}
		l := &u.layers[i]
		unpacked, headerErr := l.decompressor.Open(codec, in)
		l.out.Reset(Watch(string(codec), unpacked, headerErr, &s.Meter))
		in = &l.out
		s.Packing += ", " + string(codec)
	}
}

// isUnpacked reports whether a body is what a file unpacks to, such as an archive's member. The file's own bytes are counted already.
func isUnpacked(body io.Reader) bool {
	switch body.(type) {
	case *stream, *ahead:
		return true
	}
	return false
}

// Watch meters what a decompressor gives, and gives its errors their place. If
// the decompressor could not be opened, the first read explains openErr.
func Watch(name string, unpacked io.Reader, openErr error, meter *compression.Meter) io.Reader {
	return &stream{name: name, from: unpacked, err: openErr, meter: meter}
}

type stream struct {
	name   string
	from   io.Reader
	meter  *compression.Meter
	offset int64
	err    error
}

func (s *stream) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.from.Read(p)
		s.offset += int64(n)
		if err := s.meter.Add(int64(n)); err != nil {
			s.err = err
		}
	}
	switch {
	case s.err == nil, errors.Is(s.err, io.EOF), errors.Is(s.err, compression.ErrEndless), IsDamage(s.err):
		return n, s.err
	case errors.Is(s.err, io.ErrUnexpectedEOF):
		return n, damage{fmt.Errorf("offset %d of the unpacked text: the %s data is cut short: replace the file with a whole copy", s.offset, s.name)}
	}
	return n, damage{fmt.Errorf("offset %d of the unpacked text: the %s data is damaged (%w): replace the file with a good copy", s.offset, s.name, s.err)}
}

// damage does not unwrap, so that the layers inside the one that failed do not take its cause for their own.
type damage struct{ error }

// IsDamage reports whether an error is about a layer of compression. It already says where, and what to do.
func IsDamage(err error) bool { return errors.As(err, new(damage)) }
